"""An `Editor` changes the prototypes of a model at `refit`. Every edit keeps the gap at zero and W non-negative."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from pnlm.alignment import STAGES
from pnlm.alignment.head import Caption, Head, caption_ids
from pnlm.alignment.refit import factor_tensor, refitted, with_thresholds
from pnlm.architectures import NO_CLASS, Architecture
from pnlm.architectures.pooling import exact_distances
from pnlm.common import limits
from pnlm.common.errors import PnlmError, checks_keywords
from pnlm.common.paths import expanded
from pnlm.common.progress import notebook_progress, silent
from pnlm.corpus import Text, copy_key, one_line
from pnlm.corpus.metrics import Scores, score, validation_score
from pnlm.encoders import cached_states
from pnlm.explain.explanation import class_index
from pnlm.model.model import TrainedModel, check_typed_length
from pnlm.saving import save_model
from pnlm.training.regression import tuned_regression
from pnlm.training.states import SplitStates, frozen_means, training_distances
from pnlm.training.voting import calibrated, voter_trust

CANDIDATES_TRIED = 30


@dataclass(frozen=True)
class Flip:
    """A flip is a held-out text whose prediction was changed by an edit, or by alignment."""

    text: Text
    truth: tuple[str, ...]
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class Effect:
    """An effect says what an edit did on the validation rows. The test rows are kept for the final score."""

    description: str
    before: Scores
    after: Scores
    flips: tuple[Flip, ...]


@dataclass(frozen=True)
class Candidate:
    """A candidate is a training text that a prototype could be swapped for."""

    text: Text
    distance: float  # from the prototype as it is
    validation: float  # the accuracy, or macro-F1, with this text in its place


class Editor:
    """An editor makes edits that can be undone. The `model` that it starts from, at `refit`, never changes."""

    @checks_keywords()
    def __init__(self, model: TrainedModel) -> None:
        if model.stage != "refit":
            raise PnlmError(f"Prototypes are edited at the stage refit, not {model.stage}. Use model.at('refit').")
        if model.corpus.definitions:
            raise PnlmError(
                "A model from a codebook follows from its definitions and labels, so its voters aren't edited one by "
                "one. Reword a definition, add one, or change a label."
            )
        self._models: tuple[TrainedModel, ...] = (model,)
        self._effects: tuple[Effect, ...] = ()

    @property
    def model(self) -> TrainedModel:
        """Return the model with every edit so far."""
        return self._models[-1]

    @property
    def effects(self) -> tuple[Effect, ...]:
        """Return what each edit so far did, the oldest first."""
        return self._effects

    @checks_keywords()
    def remove(self, prototype: int | str) -> Effect:
        """Take out `prototype`: a name such as "P12", or its number."""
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

    @checks_keywords()
    def candidates(self, prototype: int | str, count: int = 8, containing: str = "") -> list[Candidate]:
        """Return up to `count` training texts near `prototype` that could take its place, the best first.

        They are ranked by their scores on the validation rows. `containing` keeps only the texts that hold these words.
        """
        model, index = self.model, self._column(prototype)
        head, own = model.head, slice(index, index + 1)
        near, rows = model.bank.nearest(head.prototypes[own], head.owners[own], len(model.bank))
        seen, score_with = set(self._taken(index)), self._swap_scorer(index)
        (wanted,) = copy_key(containing)
        found: list[Candidate] = []
        for distance, row in zip(near[0].tolist(), rows[0].tolist(), strict=True):
            if distance == torch.inf or len(found) >= max(count, CANDIDATES_TRIED):
                break
            key = copy_key(model.bank.texts[row])
            if key not in seen and any(wanted in part for part in key):
                seen.add(key)
                found.append(Candidate(model.bank.texts[row], distance, score_with(row)))
        return sorted(found, key=lambda candidate: -candidate.validation)[:count]

    @checks_keywords()
    def swap(self, prototype: int | str, text: Text) -> Effect:
        """Move `prototype` onto another training `text`, of its own class if it has one. It keeps its weights.

        In a vote that text may be a voter already. It then gives up its own weight for this one. The voter shows the
        new text's trust, and its weight follows that trust at the next `refit`.
        """
        model, index = self.model, self._column(prototype)
        text = self._new_text(text, index)
        wanted = copy_key(text)
        rows = [row for row, known in enumerate(model.bank.texts) if copy_key(known) == wanted]
        if not rows:
            raise PnlmError("That isn't one of the training texts. Pick a candidate, or write it as a new prototype.")
        owner = int(model.head.owners[index])
        rows = [row for row in rows if owner == NO_CLASS or model.bank.targets[row, owner]]
        if not rows:
            raise PnlmError(f"{model.head.names[index]} stands for '{model.labels[owner]}'. Pick a text of that class.")
        row = next((row for row in rows if model.bank.texts[row] == text), rows[0])  # this spelling before others
        caption = model.bank.caption(row)
        description = f"Swapped the caption of {model.head.names[index]} for “{one_line(caption.text)}”"
        if model.bank.means is None:
            encoded = model.encode([caption.text])  # afresh, since the bank may have been encoded in bf16
            encoding, mean = model.encoding_for(index, encoded.encodings[0]), encoded.means[0]
        else:
            encoding, mean = model.bank.encodings[row], model.bank.means[row]
        head = _with_caption(model.head, index, caption, encoding)
        if head.trust is not None:
            head = replace(head, trust=head.trust.index_fill(0, torch.tensor(index), self._trust_of(index, row)))
        means = model.familiarity.captions.index_copy(0, torch.tensor([index]), mean[None])
        kept = (self._peer_ids(index) != model.bank.copy_groups[row]).nonzero()[:, 0].tolist()
        return self._apply(description, _columns(head, kept), means[kept])

    @checks_keywords()
    def write(self, text: Text, label: str) -> Effect:
        """Add your own `text` as a prototype of `label`. Where a class can have only one, this replaces it."""
        model, target = self.model, class_index(self.model, label)
        text, label = self._new_text(text), model.labels[target]
        head, means = model.head, model.familiarity.captions
        encoded = model.encode([text])
        if model.arch.one_per_class:
            index = target
        else:
            limits.PROTOTYPES.check(len(head) + 1, "One more prototype")
            index = len(head)
            if head.trust is None:  # it starts with the weights that are usual for its class
                peers = [column for column in range(len(head)) if label in self.model.classes_of(column)]
                weights, trust = head.weights[:, peers or list(range(len(head)))].mean(1, keepdim=True), None
            else:  # its author vouches for it, and full trust leaves its class's factor as its weight
                weights = factor_tensor(model.record.class_factors, len(model.labels)).diag()[:, [target]]
                trust = torch.cat([head.trust, torch.ones(1)])
            number = 1 + max(int(past.head.numbers.max()) for past in self._models)
            head = replace(
                _columns(head, [*range(len(head)), 0]),
                weights=torch.cat([head.weights, weights], dim=1),
                trust=trust,
                owners=torch.cat([head.owners, torch.tensor([target if model.arch.owned else NO_CLASS])]),
                numbers=torch.cat([head.numbers, torch.tensor([number])]),
            )
            means = torch.cat([means, encoded.means])
        caption = Caption(text, (label,), None)
        head = _with_caption(head, index, caption, model.encoding_for(index, encoded.encodings[0]))
        description = f"Wrote P{int(head.numbers[index])} for '{label}': “{one_line(text)}”"
        return self._apply(description, head, means.index_copy(0, torch.tensor([index]), encoded.means))

    @checks_keywords()
    def refit(self) -> Effect:
        """Learn the weights again, for the prototypes as they now are. In a vote, choose τ and γ again."""
        model, corpus, factors = self.model, self.model.corpus, self.model.record.class_factors
        if model.head.trust is not None:
            arch, head = calibrated(model.arch, model.head, corpus, model.held_out["validation"], factors)
            description = f"Refitted the vote: τ is {arch.temperature:g}, and γ {arch.trust_exponent:g}"
            return self._apply(description, head, model.familiarity.captions, arch)
        to_prototypes = training_distances(
            model.bank,
            model.pooling,
            lambda: SplitStates(cached_states(model.encoder, corpus.texts), corpus.train),
            model.head,
        )
        head = refitted(model.head, model.arch, corpus, to_prototypes, model.held_out["validation"], factors)
        return self._apply("Refitted the weights", head, model.familiarity.captions)

    @checks_keywords()
    def undo(self) -> None:
        """Take back the last edit."""
        if not self._effects:
            raise PnlmError("There is no edit to undo.")
        self._models, self._effects = self._models[:-1], self._effects[:-1]

    @checks_keywords()
    def save(self, path: str | Path) -> None:
        """Write the edited model to a `.pnlm` file at `path`."""
        with notebook_progress() as on_progress:
            save_model(self.model, expanded(path), None, on_progress)

    def _apply(self, description: str, head: Head, caption_means: Tensor, arch: Architecture | None = None) -> Effect:
        """Make a model with this head the present one, and return what that does on the validation rows."""
        old, encodings, arch = self.model, self.model.held_out["validation"], arch or self.model.arch
        head = with_thresholds(head, arch, old.corpus, encodings)
        new = replace(
            old,
            arch=arch,
            heads={**old.heads, **dict.fromkeys(STAGES if arch.aligned_by_design else ["refit"], head)},
            familiarity=replace(old.familiarity, captions=caption_means),
            record=replace(old.record, edits=(*old.record.edits, description)),
        )
        if arch.aligned_by_design and old.map:
            new = replace(new, map=replace(old.map, prototypes=old.map.caption_spots(head, old.bank)))
        before, after = old.decisions(encodings), new.decisions(encodings)
        split, names = old.corpus.validation, old.corpus.label_names
        flips = tuple(
            Flip(split.texts[row], names(split.targets[row]), names(before[row].numpy()), names(after[row].numpy()))
            for row in (before != after).any(1).nonzero()[:, 0].tolist()
        )
        targets = torch.from_numpy(split.targets)
        self._models += (new,)
        self._effects += (Effect(description, score(before, targets), score(after, targets), flips),)
        return self._effects[-1]

    def _column(self, prototype: int | str) -> int:
        numbers = [str(number) for number in self.model.head.numbers.tolist()]
        number = str(prototype).upper().removeprefix("P").split(" ")[0]
        if number not in numbers:
            raise PnlmError(f"This model has no prototype '{prototype}'. Give a name such as P{numbers[0]}.")
        return numbers.index(number)

    def _new_text(self, text: Text, replacing: int | None = None) -> Text:
        """Return the checked text, or refuse one that is already a caption."""
        (text,) = self.model.checked([text])
        check_typed_length(text)
        if name := self._taken(replacing).get(copy_key(text)):
            raise PnlmError(f"{name} already is that text, and a copy would add nothing. Use a different one.")
        return text

    def _taken(self, replacing: int | None) -> dict[tuple[str, ...], str]:
        """Return the prototypes' names by the keys that a new caption may not have. A voter may replace another."""
        head = self.model.head
        columns = range(len(head)) if replacing is None or head.trust is None else [replacing]
        return {copy_key(head.captions[column].text): head.names[column] for column in reversed(columns)}

    def _peer_ids(self, index: int) -> Tensor:
        """Return the `caption_ids` of the other prototypes of this one's class, and −1 for the rest."""
        head = self.model.head
        peers = (head.owners == head.owners[index]) & (torch.arange(len(head)) != index)
        return caption_ids(self.model.corpus, head).where(peers, -1)

    def _trust_of(self, index: int, row: int) -> float:
        """Return the trust in a row of the bank as a voter of this prototype's class."""
        head, model = self.model.head, self.model
        assert head.trust is not None
        written = torch.tensor([caption.written for caption in head.captions])
        known = head.trust[(self._peer_ids(index) == model.bank.copy_groups[row]) & ~written]
        return float(known[0] if len(known) else self._training_trust[row, head.owners[index]])

    @cached_property
    def _training_trust(self) -> Tensor:
        """Work out the trust in every training text again, since a model keeps only its voters'."""
        corpus, record = self.model.corpus, self.model.record
        sizes = [len(corpus.train), len(corpus.validation), len(corpus.test)]
        train, validation, _ = frozen_means(self.model, silent).split(sizes)
        targets = torch.from_numpy(corpus.targets).split(sizes)
        regression = tuned_regression(train, targets[0], validation, targets[1])
        return voter_trust(corpus, train, regression, record.class_factors, record.settings.get("seed", 0))

    def _swap_scorer(self, index: int) -> Callable[[int], float]:
        """Return a function that gives the validation score with a row of the bank in this prototype's place."""
        model, encodings = self.model, self.model.held_out["validation"]
        points = model.encoding_for(index, encodings)
        before, weights = model.forward(encodings), model.head.weights.double()
        # Only the scores that it has a weight in can change, and in a vote most prototypes have no part in those.
        classes = weights[:, index] != 0
        columns = (weights[classes] != 0).any(0).index_fill(0, torch.tensor(index), True)
        to_prototypes, place = before.distances[:, columns], int(columns[:index].sum())
        peer_ids = self._peer_ids(index)[columns]

        def score_with(row: int) -> float:
            to_prototypes[:, place] = exact_distances(points, model.bank.encodings[row : row + 1])[:, 0]
            displaced = peer_ids == model.bank.copy_groups[row]
            after = model.arch.forward(to_prototypes, weights[classes][:, columns], displaced)
            scores = before.scores.clone()
            scores[:, classes] = after.scores
            return validation_score(model.arch.probabilities(scores), model.corpus)

        return score_with


def _columns(head: Head, columns: list[int]) -> Head:
    """Return a head that has only the prototypes in these `columns`."""
    points, captions = head.prototypes[columns], tuple(head.captions[column] for column in columns)
    weights, trust = head.weights[:, columns], None if head.trust is None else head.trust[columns]
    return Head(points, weights, head.owners[columns], head.numbers[columns], captions, points, trust=trust)


def _with_caption(head: Head, index: int, caption: Caption, encoding: Tensor) -> Head:
    """Return the head with one prototype moved onto a new caption."""
    points = head.prototypes.index_copy(0, torch.tensor([index]), encoding[None])
    captions = (*head.captions[:index], caption, *head.captions[index + 1 :])
    return replace(head, prototypes=points, captions=captions, caption_encodings=points)
