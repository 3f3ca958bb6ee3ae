"""A fine-tuned encoder exists nowhere but in its model, so the model carries all of it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor


@dataclass(frozen=True)
class Vocabulary:
    rules: str  # the tokenizer, as the JSON of the tokenizers library
    pad_id: int
    has_segments: bool  # whether the network is told which half of a pair each token is in


@dataclass(frozen=True, eq=False, repr=False)
class TunedEncoder:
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
