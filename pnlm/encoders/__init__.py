"""This package turns texts into token states with any Hugging Face encoder, and caches them.

transformers is imported only when an encoder is loaded.
"""

from pnlm.encoders.advice import fetch_automatic_encoder
from pnlm.encoders.cache import borrowing, cached_states
from pnlm.encoders.catalogue import (
    DEEP_ENCODER,
    PAIR_ENCODER,
    PAPER_ENCODER,
    SHALLOW_ENCODER,
    SUGGESTED_ENCODERS,
    size_of,
)
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.entries import CachedStates
from pnlm.encoders.habits import USUAL_WINDOW, describe_encoder
from pnlm.encoders.snapshots import download_under_way
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderSpec, fetch, local_folder
from pnlm.encoders.symbols import SYMBOL
