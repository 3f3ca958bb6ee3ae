"""Where transformers is called: an encoder's network and tokenizer, from its folder or from inside a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch

from pnlm.common.errors import PnlmError
from pnlm.encoders.spec import LOADING, EncoderSpec, fetch, unusable
from pnlm.encoders.tuned import TunedEncoder, Vocabulary

if TYPE_CHECKING:
    from tokenizers import Tokenizer

UNUSED_PARTS = ("pooler.", "decoder.")  # token states never pass through these
# Settings by which a config could make transformers fetch code or files.
FETCHING_KEYS = ("_", "attn_implementation", "experts_implementation", "auto_map", "quantization", "transformers_")


def load_network(spec: EncoderSpec) -> Any:
    """A new copy of the network, frozen. Of an encoder-decoder such as BART, only the encoder."""
    with _transformers(spec) as transformers:
        options = {"dtype": getattr(torch, spec.precision), "output_loading_info": True}
        if spec.tuned:
            network, loading = _rebuilt(transformers, spec.tuned, options)
        else:
            network, loading = transformers.AutoModel.from_pretrained(
                fetch(spec.name, spec.revision), trust_remote_code=False, use_safetensors=True, **options
            )
            network = _encoder_part(network)
        # transformers fills what is missing with random numbers, and with new ones in each process.
        if missing := sorted(name for name in loading["missing_keys"] if not name.startswith(UNUSED_PARTS)):
            raise ValueError(f"its weights lack {missing[0]}")
    network.config.use_cache = False  # a decoder would keep every layer's keys and values, to generate with
    return network.eval().requires_grad_(False)


def load_vocabulary(spec: EncoderSpec) -> tuple["Tokenizer", Vocabulary]:
    from tokenizers import Tokenizer, normalizers, processors

    with _transformers(spec) as transformers:
        if spec.tuned:
            return Tokenizer.from_str(spec.tuned.vocabulary.rules), spec.tuned.vocabulary
        loaded = transformers.AutoTokenizer.from_pretrained(fetch(spec.name, spec.revision), trust_remote_code=False)
        # Without its files, transformers makes up a tokenizer that reads every word as unknown.
        if len(loaded) <= len(loaded.all_special_tokens) + 1:
            raise ValueError("it has no tokenizer")
        backend = loaded.backend_tokenizer
        if spec.lowercase:
            backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
        if loaded.eos_token and not backend.num_special_tokens_to_add(True):
            # A decoder would run the halves of a pair together.
            backend.post_processor = processors.TemplateProcessing(
                single=["$A"],
                pair=["$A", "end", "$B:1"],
                special_tokens=[{"id": "end", "ids": [loaded.eos_token_id], "tokens": [loaded.eos_token]}],
            )
        pad_id = loaded.pad_token_id or 0  # a decoder has none; it is masked anyway
        return backend, Vocabulary(backend.to_str(), pad_id, "token_type_ids" in loaded.model_input_names)


def snapshot(network: Any, vocabulary: Vocabulary) -> TunedEncoder:
    """The network as it is now, on the CPU."""
    config = {key: value for key, value in network.config.to_dict().items() if not key.startswith(FETCHING_KEYS)}
    config.pop("id2label", None)  # its keys are numbers, which JSON would turn into strings
    weights = {name: value.detach().to("cpu", copy=True).contiguous() for name, value in network.state_dict().items()}
    return TunedEncoder(config, vocabulary, weights)


def _rebuilt(transformers: Any, tuned: TunedEncoder, options: dict[str, Any]) -> Any:
    """The file may come from anyone, so nothing is allocated until its config fits its weights."""
    stored = {key: value for key, value in tuned.config.items() if not key.startswith(FETCHING_KEYS)}
    depths = [value for key, value in stored.items() if key.endswith(("layers", "layer")) and type(value) is int]
    if max(depths, default=0) > len(tuned.weights):
        raise ValueError("its config has more layers than its weights")
    config = transformers.AutoConfig.for_model(**stored)
    with torch.device("meta"):
        blank = _encoder_part(transformers.AutoModel.from_config(config, trust_remote_code=False))
    wanted = sum(value.numel() for value in [*blank.parameters(), *blank.buffers()])
    if wanted > 2 * sum(value.numel() for value in tuned.weights.values()):
        raise ValueError("its config is of a larger network than its weights")
    return type(blank).from_pretrained(None, config=blank.config, state_dict=dict(tuned.weights), **options)


def _encoder_part(network: Any) -> Any:
    return network.get_encoder() if hasattr(network, "decoder") else network


@contextmanager
def _transformers(spec: EncoderSpec) -> Iterator[Any]:
    with LOADING:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            yield transformers
        except PnlmError:
            raise
        except Exception as error:
            raise unusable(spec, error) from error
