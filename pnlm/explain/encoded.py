"""One text is encoded once, and can then be run with any of the prototypes switched off."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pnlm.architectures import Architecture, Output
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.corpus import Text
from pnlm.model.model import TrainedModel, check_typed_length

Names = str | Iterable[str] | None  # of prototypes: one, several or none


@dataclass(frozen=True, eq=False)
class EncodedText:
    """An encoded text is what the encoder and the pooling made of one text. It serves every stage."""

    text: Text
    encoding: Tensor  # (1, views, dimensions)
    cut: bool = False
    unfamiliar: bool = False


def encode_text(model: TrainedModel, text: Text) -> EncodedText:
    return encode_texts(model, [text])[0]


def encode_texts(model: TrainedModel, texts: Iterable[Text]) -> list[EncodedText]:
    """Check and encode texts that a user gave, and flag those that are cut or unfamiliar."""
    texts = model.checked(texts)
    for text in texts:
        check_typed_length(text)
    batch = model.encode(texts)
    unfamiliar = model.familiarity.unfamiliar(batch.means).tolist()
    return list(map(EncodedText, texts, batch.encodings[:, None], batch.cut.tolist(), unfamiliar))


def encoded_test_row(model: TrainedModel, row: int) -> EncodedText:
    """Return a test text with its stored encoding, which needs no encoder."""
    return EncodedText(
        model.corpus.test.texts[row],
        model.held_out["test"][row : row + 1],
        row in model.record.cut_test_rows,
        bool(model.familiarity.unfamiliar(model.familiarity.test[row : row + 1])),
    )


@dataclass(frozen=True, eq=False)
class Ablation:
    """An ablation scores one text by Eq. 1, with the similarity of each prototype in `columns` set to 0."""

    model: TrainedModel
    encoded: EncodedText
    columns: Sequence[int] = ()

    @cached_property
    def removed(self) -> Tensor:
        return torch.zeros(len(self.model.head), dtype=torch.bool).index_fill(0, _index(self.columns), True)

    @cached_property
    def output(self) -> Output:
        return self.model.arch.forward(self.model.distances(self.encoded.encoding), self._weights, self.removed[None])

    def effects(self, columns: Sequence[int], target: int) -> list[float | None]:
        """Return, for each of the `columns`, the probability of class `target` without it, less that with it.

        Every other prototype stays on or off as it is. The effects are None where removal has no meaning.
        """
        if no_removal_reason(self.model.arch):
            return [None] * len(columns)
        asked, now = _index(columns), self.output.probabilities[0, target]
        effects = torch.zeros(len(self.removed), dtype=torch.float64)
        # One that has no say changes nothing by leaving, so a vote of thousands needs only a few passes.
        for batch in self.model.batched(asked[(self.output.counted[0] | self.removed)[asked]].unique()):
            flipped = self.removed ^ (torch.arange(len(self.removed)) == batch[:, None])
            after = self.model.arch.forward(self.output.distances.expand_as(flipped), self._weights, flipped)
            effects[batch] = (after.probabilities[:, target] - now) * torch.where(self.removed[batch], -1, 1)
        return effects[asked].tolist()

    @cached_property
    def _weights(self) -> Tensor:
        return self.model.head.weights.double()


def ablate(model: TrainedModel, encoded: EncodedText, without: Names = ()) -> Ablation:
    """Switch off the prototypes that `without` names, in any case, and with or without an ending like "(written)"."""
    names = [] if without is None else [without] if isinstance(without, str) else without
    if not isinstance(names, Iterable):
        raise PnlmError(f"without is {names!r}. Give a list of prototypes' names, such as ['P12'].")
    if not (names := list(map(str, names))):
        return Ablation(model, encoded)
    if reason := no_removal_reason(model.arch):
        raise PnlmError(f"This model's prototypes can't be switched off. {reason} Ask without switching any off.")
    known = list(map(short_name, model.head.names))
    columns = {name: column for column, name in enumerate(known)}
    wanted = [re.sub(r" \(\w+\)$", "", name.upper().strip()) for name in names]
    for name, short in zip(names, wanted, strict=True):
        if short not in columns:
            raise PnlmError(
                f"This model has no prototype {literal(name)} at the stage '{model.stage}'. Name each one on its own, "
                f"as an explanation lists it: the names run from {known[0]} to {known[-1]}."
            )
    return Ablation(model, encoded, [columns[short] for short in dict.fromkeys(wanted)])


def short_name(name: str) -> str:
    """Return the name by which a prototype is switched off: "P12" for "P12 (written)"."""
    return name.partition(" ")[0]


def no_removal_reason(arch: Architecture) -> str:
    """Say why taking a prototype out has no meaning in this architecture, or return "" if it has one."""
    if not arch.negative_similarity:
        return ""
    return (
        f"In {arch.title} a prototype contributes minus its distance from the text. "
        "Taking it away would set that to 0, which raises the score."
    )


def _index(columns: Sequence[int]) -> Tensor:
    return torch.tensor(columns, dtype=torch.long)
