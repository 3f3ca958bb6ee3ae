"""The pages, files, notebook and command share this wording of an explanation, as two rankings or as a vote."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.common.phrasing import listed, points, quoted
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import Ablation, EncodedText, ablate
from pnlm.explain.explanation import Evidence, Explanation, evidence, explain, explained_weights, opposition
from pnlm.explain.ranking import contribution_order, is_near_tie
from pnlm.explain.wording import Rounding, effect_rounding, rounding_for, shown_effect, vote_points, vote_sentence
from pnlm.model.model import TrainedModel

NEGATIVE_SCORES = (
    "In this model a prototype gives its own class minus its distance, so every score is below zero and the least "
    "negative wins. It takes no part in another class's score."
)


@dataclass(frozen=True)
class Removal:
    """A removal compares the answer with every prototype on to the answer with some of them off."""

    before: Explanation
    after: Explanation
    off: list[Evidence]
    stepped_in: list[str]  # in a vote, the examples that have a say only because others are off

    @property
    def followed(self) -> list[str]:
        """Return the classes whose change matters: the answer before, the answer now, and the explained class."""
        return list(dict.fromkeys([*self.before.predicted, *self.after.predicted, self.after.label]))

    def percents(self, label: str) -> tuple[str, str]:
        """Return a class's probability before and after, with the decimals that the effects have."""
        rounding = effect_rounding(self.before, self.after.label)
        return rounding.percent(self.before.probabilities[label]), rounding.percent(self.after.probabilities[label])

    @property
    def flipped(self) -> bool:
        return set(self.before.predicted) != set(self.after.predicted)

    @property
    def sentence(self) -> str:
        """Say what switching the prototypes off does to the answer."""
        was, now = self.before.predicted, self.after.predicted
        changes = [self._move(label) for label in self.followed if not (self.flipped and label in (*was, *now))]
        if self.flipped:
            old, new = (listed(f"{one} ({' → '.join(self.percents(one))})" for one in side) for side in (was, now))
            changes.insert(0, f"the answer changes from {old} to {new}")
        steps = f" {listed(self.stepped_in, 4)} {'step' if self.stepped_in[1:] else 'steps'} in."
        return f"Without {listed(self.after.without, 4)}, {', and '.join(changes)}.{steps * bool(self.stepped_in)}"

    def _move(self, label: str) -> str:
        old, new = self.percents(label)
        return f"{label} stays at {old}" if old == new else f"{label} goes from {old} to {new}"


@dataclass(frozen=True)
class Reasons(ABC):
    """Reasons are an explanation in a reader's words and numbers. This base serves both rankings and a vote."""

    model: TrainedModel
    found: Explanation
    against: str | None
    removal: Removal | None

    @property
    @abstractmethod
    def items(self) -> list[Evidence]:
        """Return the prototypes of both lists."""

    @property
    @abstractmethod
    def amounts(self) -> dict[int, str]:
        """Return what each prototype gives, by its id, rounded so that the shown numbers add up."""

    @abstractmethod
    def _leaders(self) -> str:
        """Say which prototypes lead."""

    @property
    def headline(self) -> str:
        """Sum up the explanation in a sentence or two."""
        new = self.removal is not None and self.found.label not in self.removal.before.predicted
        return wording.answer_note(self.model, self.found, new) + self._leaders()

    @property
    def effect_key(self) -> str:
        return wording.effect_key(self.model.arch, self.found.label)

    def effect(self, item: Evidence) -> str:
        """Return a prototype's effect in percentage points, or "" if it has none."""
        before = self.removal.before if self.removal else self.found
        rounding = effect_rounding(before, self.found.label)
        return shown_effect(item.effect, self.found.probabilities[self.found.label], rounding)


@dataclass(frozen=True)
class Rankings(Reasons):
    """Rankings set the prototypes by distance beside the prototypes by contribution."""

    distance_places: dict[int, int]  # by prototype, from 1
    contribution_places: dict[int, int]  # without those that take no part
    runner_up: float | None  # the second largest contribution

    @property
    def items(self) -> list[Evidence]:
        return [*self.found.by_contribution, *self.found.by_distance]

    @property
    def goal(self) -> str:
        return self.found.label + (f" rather than {self.against}" if self.against else "")

    @property
    def relation(self) -> str:
        """Say how the text stands to those that contribute most, if one phrase is true of them all."""
        plain = self.against is None and all(item.weight > 0 for item in self.found.by_contribution)
        return wording.relation(self.model.arch) if plain else ""

    @property
    def note(self) -> str:
        """Say why the contributions have the signs that they have, where similarities are negative."""
        if not self.model.arch.negative_similarity:
            return ""
        if not self.model.arch.one_per_class:
            return "In this model a prototype gives its weight times minus its distance."
        if self.against is None:
            return NEGATIVE_SCORES
        return (
            f"In this model a prototype gives its own class minus its distance. The score of {self.against} is "
            f"subtracted here, so the farther its prototype is, the more that counts towards {self.found.label}."
        )

    @cached_property
    def amounts(self) -> dict[int, str]:
        exact = {item.id: item.contribution for item in self.items}
        units = {column: self._rounding.units(value) for column, value in exact.items()}
        units |= zip((item.id for item in self.found.by_contribution), self._terms, strict=False)
        return {column: self._rounding.signed(units[column], value) for column, value in exact.items()}

    @property
    def working(self) -> list[tuple[str, str]]:
        """Return the sentence that adds up the score, in pieces of some words and the number that follows them."""
        found, rounding, (*shown, rest) = self.found, self._rounding, self._terms
        pieces = [("That makes ", rounding.signed(sum(self._terms), self._total))]
        if found.rest:
            these = f"These {len(shown)} give " if shown[1:] else "This one gives "
            pieces = [
                (these, rounding.signed(sum(shown), self._total - found.rest)),
                (", and all others ", rounding.signed(rest, found.rest)),
                (". That makes ", pieces[0][1]),
            ]
        if self.against:
            return [*pieces, (f", the score of {found.label} minus that of {self.against}.", "")]
        rival = max(score for label, score in found.scores.items() if label != found.label)
        best = rounding.signed(rounding.units(rival), rival)
        return [*pieces, (f", the score of {found.label}. The best other class has {best}.", "")]

    @property
    def _total(self) -> float:
        return self.found.scores[self.found.label] - (self.found.scores[self.against] if self.against else 0)

    @cached_property
    def _rounding(self) -> Rounding:
        return rounding_for([item.contribution for item in self.items])

    @cached_property
    def _terms(self) -> list[int]:
        return self._rounding.terms([item.contribution for item in self.found.by_contribution], self.found.rest)

    def _leaders(self) -> str:
        if not self.found.by_contribution:
            return f"No prototype {'that is on ' * bool(self.removal)}has any weight towards {self.goal}."
        nearest, strongest = self.found.by_distance[0], self.found.by_contribution[0]
        counts = "counts most towards" if strongest.contribution > 0 or self.note else "counts least against"
        opening, leads = f"The nearest prototype is {caption_of(nearest)}", f"{counts} {self.goal}"
        tied = self.runner_up is not None and bool(is_near_tie(self.runner_up, strongest.contribution))
        narrowly = ", in a near tie with the next" * tied
        if nearest.id == strongest.id:
            return f"{opening}, and it also {leads}{narrowly}."
        if nearest.caption == strongest.caption:
            return f"{opening}. Another with that caption {leads}{narrowly}."
        less, more = self.amounts[nearest.id], self.amounts[strongest.id]
        if nearest.weight and is_near_tie(nearest.contribution, strongest.contribution):
            return f"{opening}. It is in a near tie with {caption_of(strongest)}, which {leads}: {more} against {less}."
        part = f"gives {less}" if nearest.weight else "takes no part"
        return f"{opening}, which {part}. But the one that {leads} is {caption_of(strongest)}, with {more}{narrowly}."


@dataclass(frozen=True)
class Vote(Reasons):
    """A vote sets a class's examples beside the best of those against it."""

    supporting: list[Evidence]
    opposing: list[Evidence]

    @property
    def items(self) -> list[Evidence]:
        return [*self.supporting, *self.opposing]

    @cached_property
    def amounts(self) -> dict[int, str]:
        """Return each example's points. Those of any one class add up to its percentage."""
        whole: dict[int, int] = {}
        for label, probability in self.found.probabilities.items():
            if own := [item for item in self.items if item.text_label == label]:
                whole |= zip((item.id for item in own), wording.class_points(own, probability), strict=False)
        return {column: points(value / 100) for column, value in whole.items()}

    def _leaders(self) -> str:
        return vote_sentence(self.found) or f"No example votes for {self.found.label}."


def reasons(
    model: TrainedModel, encoded: EncodedText, found: Explanation, against: str | None = None
) -> Rankings | Vote:
    """Put the explanation `found` into a reader's words.

    If `against` names a class, `found` must have been explained against it too. A vote is the exception, since its
    points are compared and not subtracted.
    """
    ablation = ablate(model, encoded, found.without)
    shared = model, found, against, removal_in(ablation, found)
    if model.arch.contributions_are_shares:
        count = max(VOTES_SHOWN, len(found.by_contribution))
        opposing = opposition(model, encoded, found.label, count, against, found.without)
        return Vote(*shared, _as_voters(model, found.by_contribution), _as_voters(model, opposing))
    output, weights = ablation.output, explained_weights(model, found.label, against) * ~ablation.removed
    by_distance = output.distances[0].masked_fill(ablation.removed, float("inf")).argsort(stable=True).argsort() + 1
    order = contribution_order(weights, output.similarities[0])
    by_contribution, shown = order.argsort() + 1, {item.id for item in (*found.by_distance, *found.by_contribution)}
    return Rankings(
        *shared,
        {column: int(by_distance[column]) for column in shown},
        {column: int(by_contribution[column]) for column in shown if weights[column]},
        float((weights * output.similarities[0])[order[1]]) if weights.count_nonzero() > 1 else None,
    )


def removal_in(ablation: Ablation, found: Explanation) -> Removal | None:
    """Compare `found`, which was made under this `ablation`, with the whole model. It is None if nothing is off."""
    if not ablation.columns:
        return None
    model, encoded = ablation.model, ablation.encoded
    newly_counted = (ablation.output.counted & ~Ablation(model, encoded).output.counted)[0].nonzero()[:, 0]
    return Removal(
        explain(model, encoded, top_k=1, effects=False),
        found,
        evidence(ablation, explained_weights(model, found.label), ablation.columns, None),
        [model.head.names[column] for column in newly_counted.tolist()],
    )


def whole_points(found: Explanation) -> list[Evidence]:
    """Return a vote's examples, with their shares rounded as its sentence rounds them."""
    rounded = zip(found.by_contribution, vote_points(found), strict=False)
    return [replace(item, share=points / 100) for item, points in rounded]


def caption_of(item: Evidence) -> str:
    """Return a prototype's caption in quotation marks, on one line."""
    return quoted(one_line(item.caption))


def _as_voters(model: TrainedModel, items: list[Evidence]) -> list[Evidence]:
    """Give each example the label of this vote alone, since a text with several labels votes once for each."""
    return [replace(item, text_label=model.classes_of(item.id)[0]) for item in items]
