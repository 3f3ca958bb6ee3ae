"""A fine-tuned encoder exists nowhere but in its model, so the model carries all of it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

# These keys of a config could make transformers fetch code or files.
FETCHING_KEYS = ("_", "attn_implementation", "experts_implementation", "auto_map", "quantization", "transformers_")


@dataclass(frozen=True)
class Vocabulary:
    """A vocabulary holds all that is needed to rebuild a tokenizer without its files."""

    rules: str  # the tokenizer, as the JSON of the tokenizers library
    pad_id: int
    has_segments: bool  # whether the network is told which half of a pair each token is in


@dataclass(frozen=True, eq=False, repr=False)
class TunedEncoder:
    """A tuned encoder holds a fine-tuned network's config, tokenizer and weights. Equal contents compare equal."""

    config: Mapping[str, Any]
    vocabulary: Vocabulary
    weights: Mapping[str, Tensor]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.config, vars(self.vocabulary)], sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(self.weights[name].numpy().data)
        return digest.hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TunedEncoder) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def tuned_copy(network: Any, vocabulary: Vocabulary) -> TunedEncoder:
    """Return a copy, on the CPU, of the network as it is now."""
    config = {key: value for key, value in network.config.to_dict().items() if not key.startswith(FETCHING_KEYS)}
    config.pop("id2label", None)  # its keys are numbers, which JSON would turn into strings
    weights = {name: value.detach().to("cpu", copy=True).contiguous() for name, value in network.state_dict().items()}
    return TunedEncoder(config, vocabulary, weights)


def rebuild_network(transformers: Any, tuned: TunedEncoder, options: dict[str, Any]) -> Any:
    """Return the network that a model's file holds, and transformers' report on loading it.

    The file may come from anyone, so nothing is allocated until its config fits its weights.
    """
    stored = {key: value for key, value in tuned.config.items() if not key.startswith(FETCHING_KEYS)}
    depths = [value for key, value in stored.items() if key.endswith(("layers", "layer")) and type(value) is int]
    if max(depths, default=0) > len(tuned.weights):
        raise ValueError("its config has more layers than its weights")
    config = transformers.AutoConfig.for_model(**stored)
    with torch.device("meta"):
        blank = encoder_part(transformers.AutoModel.from_config(config, trust_remote_code=False))
    wanted = sum(value.numel() for value in [*blank.parameters(), *blank.buffers()])
    if wanted > 2 * sum(value.numel() for value in tuned.weights.values()):
        raise ValueError("its config is of a larger network than its weights")
    return type(blank).from_pretrained(None, config=blank.config, state_dict=dict(tuned.weights), **options)


def encoder_part(network: Any) -> Any:
    """Return the encoder of an encoder-decoder such as BART, and any other network as it is."""
    return network.get_encoder() if hasattr(network, "decoder") else network
