"""Any Hugging Face encoder becomes token states. transformers is imported only when one is loaded."""

from pnlm.encoders.cache import borrowing, cached_states
from pnlm.encoders.catalogue import SUGGESTED_ENCODERS
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.entries import CachedStates
from pnlm.encoders.habits import describe_encoder
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderSpec, local_folder
