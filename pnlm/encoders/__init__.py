"""Any Hugging Face encoder becomes token states. transformers is imported only when one is loaded."""

from pnlm.encoders.cache import CachedStates, cached_states
from pnlm.encoders.catalogue import SUGGESTED_ENCODERS
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderSpec, describe_encoder, local_folder
