"""This package turns texts into token states with any Hugging Face encoder, and caches them.

`files` finds an encoder, `spec` describes it, `tokenizer` and `encoder` run it, and `cache` keeps the result.
transformers is imported only when an encoder is loaded.
"""

from pnlm.encoders.advice import (
    DEEP_ENCODER,
    PAIR_ENCODER,
    PAPER_ENCODER,
    SHALLOW_ENCODER,
    SUGGESTED_ENCODERS,
    fetch_automatic_encoder,
    size_of,
)
from pnlm.encoders.cache import CachedStates, borrowing, cached_states
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.files import download_under_way, fetch, local_folder
from pnlm.encoders.spec import DEFAULT_ENCODER, USUAL_WINDOW, EncoderSpec, describe_encoder
from pnlm.encoders.tokenizer import SYMBOL
