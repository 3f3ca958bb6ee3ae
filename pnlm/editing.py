"""Editing the prototypes of a model at `refit`. Every edit keeps the gap at zero and W non-negative."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from pnlm import limits
from pnlm.architectures import NO_CLASS
from pnlm.architectures.pooling import distances
from pnlm.data.corpus import Text, one_line
from pnlm.encoding import cached_states
from pnlm.errors import PnlmError
from pnlm.explanation import class_index
from pnlm.head import Caption, Head
from pnlm.metrics import Scores, score, validation_score
from pnlm.model import Model, check_typed_length
from pnlm.refit import refitted, with_thresholds
from pnlm.stages import STAGES
from pnlm.training.assembly import training_distances
from pnlm.training.inputs import SplitStates

CANDIDATES_TRIED = 30


@dataclass(frozen=True)
class Flip:
    text: Text
    truth: tuple[str, ...]
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class Effect:
    """What an edit did on the validation rows. The test rows are kept for reporting."""

    description: str
    before: Scores
    after: Scores
    flips: tuple[Flip, ...]


@dataclass(frozen=True)
class Candidate:
    text: Text
    distance: float  # from the prototype as it is
    validation: float  # the accuracy, or macro-F1, with this text in its place


class Editor:
    """A series of edits that can be undone. The model that it starts from never changes."""

    def __init__(self, model: Model) -> None:
        if model.stage != "refit":
            raise PnlmError(f"Prototypes are edited at the stage refit, not {model.stage}. Use model.at('refit').")
        self._models = [model]
        self._effects: list[Effect] = []

    @property
    def model(self) -> Model:
        """The model with every edit so far."""
        return self._models[-1]

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(self._effects)

    def remove(self, prototype: int | str) -> Effect:
        """`prototype` is a name such as "P12", or its number."""
        head, index = self.model.head, self._column(prototype)
        for label in self.model.classes_of(index):
            if not any(label in self.model.classes_of(other) for other in range(len(head)) if other != index):
                raise PnlmError(
                    f"{head.names[index]} is the last prototype of the class '{label}', which would have no "
                    "example left to stand on. Swap its caption, or write another prototype instead."
                )
        kept = [column for column in range(len(head)) if column != index]
        description = f"Removed {head.names[index]}: “{one_line(head.captions[index].text)}”"
        return self._apply(description, _columns(head, kept), self.model.familiarity.captions[kept])

    def candidates(self, prototype: int | str, count: int = 8, containing: str = "") -> list[Candidate]:
        """Training texts near the prototype that could take its place, the best on validation rows first."""
        model, index = self.model, self._column(prototype)
        head, encodings = model.head, model.held_out["validation"]
        own = slice(index, index + 1)
        near, rows = model.bank.nearest(head.prototypes[own], head.owners[own], len(model.bank))
        view = encodings[:, own] if model.arch.per_label else encodings
        similarities = model.similarities(encodings)
        without = model.scores(similarities.index_fill(1, torch.tensor(index), 0))
        seen = {_plain(caption.text) for caption in head.captions}
        found: list[Candidate] = []
        for distance, row in zip(near[0].tolist(), rows[0].tolist(), strict=True):
            if distance == torch.inf or len(found) >= max(count, CANDIDATES_TRIED):
                break
            words = _plain(model.bank.texts[row])
            if words in seen or _plain(containing) not in words:
                continue
            seen.add(words)
            swapped = model.arch.similarity(distances(view, model.bank.encodings[row : row + 1]).double())
            probabilities = model.arch.probabilities(without + swapped * head.weights[:, index])
            found.append(Candidate(model.bank.texts[row], distance, validation_score(probabilities, model.corpus)))
        return sorted(found, key=lambda candidate: -candidate.validation)[:count]

    def swap(self, prototype: int | str, text: Text) -> Effect:
        """Move a prototype onto another training text, of its own class if it has one."""
        model, index = self.model, self._column(prototype)
        text = self._new_text(text)
        wanted = _plain(text)
        rows = [row for row, known in enumerate(model.bank.texts) if _plain(known) == wanted]
        if not rows:
            raise PnlmError("That isn't one of the training texts. Pick a candidate, or write it as a new prototype.")
        owner = int(model.head.owners[index])
        rows = [row for row in rows if owner == NO_CLASS or model.bank.targets[row, owner]]
        if not rows:
            raise PnlmError(f"{model.head.names[index]} stands for '{model.labels[owner]}'. Pick a text of that class.")
        row = next((row for row in rows if model.bank.texts[row] == text), rows[0])  # this spelling before others
        caption = model.bank.caption(row)
        description = f"Swapped the caption of {model.head.names[index]} for “{one_line(caption.text)}”"
        encoded = model.encode([caption.text])  # afresh, since the bank may have been encoded in bf16
        means = model.familiarity.captions.index_copy(0, torch.tensor([index]), encoded.means)
        head = _with_caption(model.head, index, caption, encoded.encodings[0, model.bank.views[row]])
        return self._apply(description, head, means)

    def write(self, text: Text, label: str) -> Effect:
        """Add a prototype in your own words. Where a class can have only one, this takes its place."""
        model, target = self.model, class_index(self.model, label)
        text, label, head, means = (
            self._new_text(text),
            model.labels[target],
            model.head,
            model.familiarity.captions,
        )
        encoded = model.encode([text])
        if model.arch.per_label:
            index = view = target
        else:
            limits.PROTOTYPES.check(len(head) + 1, "One more prototype")
            index, view = len(head), 0
            # It starts with the weights that are usual for its class.
            peers = [column for column in range(len(head)) if label in self.model.classes_of(column)]
            usual = head.weights[:, peers or list(range(len(head)))].mean(1, keepdim=True)
            number = 1 + max(int(past.head.numbers.max()) for past in self._models)
            head = replace(
                _columns(head, [*range(len(head)), 0]),
                weights=torch.cat([head.weights, usual], dim=1),
                owners=torch.cat([head.owners, torch.tensor([target if model.arch.owned else NO_CLASS])]),
                numbers=torch.cat([head.numbers, torch.tensor([number])]),
            )
            means = torch.cat([means, encoded.means])
        head = _with_caption(head, index, Caption(text, (label,), None), encoded.encodings[0, view])
        description = f"Wrote P{int(head.numbers[index])} for '{label}': “{one_line(text)}”"
        return self._apply(description, head, means.index_copy(0, torch.tensor([index]), encoded.means))

    def refit(self) -> Effect:
        """Learn the weights again, for the prototypes as they now are."""
        model, corpus = self.model, self.model.corpus
        train = SplitStates(cached_states(model.encoder, corpus.texts), corpus.train) if model.bank.per_label else None
        to_prototypes = training_distances(model.head, model.bank, train, model.pooling)
        head = refitted(model.head, model.arch, corpus, to_prototypes, model.held_out["validation"])
        return self._apply("Refitted the weights", head, model.familiarity.captions)

    def undo(self) -> None:
        if not self._effects:
            raise PnlmError("There is no edit to undo.")
        self._models.pop()
        self._effects.pop()

    def save(self, path: str | Path) -> None:
        self.model.save(path)

    def _apply(self, description: str, head: Head, caption_means: Tensor) -> Effect:
        old, encodings = self.model, self.model.held_out["validation"]
        head = with_thresholds(head, old.arch, old.corpus, encodings)
        new = replace(
            old,
            heads={**old.heads, **dict.fromkeys(STAGES if old.arch.tied else ["refit"], head)},
            familiarity=replace(old.familiarity, captions=caption_means),
            record=replace(old.record, edits=(*old.record.edits, description)),
        )
        if old.arch.tied:
            new = replace(new, map=replace(old.map, prototypes=old.map.place(head.prototypes, old.bank.encodings)))
        before, after = old.decisions(encodings), new.decisions(encodings)
        split, names = old.corpus.validation, old.corpus.label_names
        flips = tuple(
            Flip(
                split.texts[row],
                names(split.targets[row]),
                names(before[row].numpy()),
                names(after[row].numpy()),
            )
            for row in (before != after).any(1).nonzero()[:, 0].tolist()
        )
        targets = torch.from_numpy(split.targets)
        self._models.append(new)
        self._effects.append(Effect(description, score(before, targets), score(after, targets), flips))
        return self._effects[-1]

    def _column(self, prototype: int | str) -> int:
        numbers = [str(number) for number in self.model.head.numbers.tolist()]
        number = str(prototype).upper().removeprefix("P").split(" ")[0]
        if number not in numbers:
            raise PnlmError(f"This model has no prototype '{prototype}'. Give a name such as P{numbers[0]}.")
        return numbers.index(number)

    def _new_text(self, text: Text) -> Text:
        (text,) = self.model.checked([text])
        check_typed_length(text)
        for name, caption in zip(self.model.head.names, self.model.head.captions, strict=True):
            if _plain(caption.text) == _plain(text):
                raise PnlmError(f"{name} already is that text, and a copy would add nothing. Use a different one.")
        return text


def _plain(text: Text) -> str:
    return " ".join(one_line(text).casefold().split())


def _columns(head: Head, columns: list[int]) -> Head:
    points, captions = head.prototypes[columns], tuple(head.captions[column] for column in columns)
    return Head(points, head.weights[:, columns], head.owners[columns], head.numbers[columns], captions, points)


def _with_caption(head: Head, index: int, caption: Caption, encoding: Tensor) -> Head:
    points = head.prototypes.index_copy(0, torch.tensor([index]), encoding[None])
    captions = (*head.captions[:index], caption, *head.captions[index + 1 :])
    return replace(head, prototypes=points, captions=captions, caption_encodings=points)
