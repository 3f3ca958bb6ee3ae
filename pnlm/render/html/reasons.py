"""What a reader is shown of one explanation: two rankings, or a vote. The pages and the download share it."""

from dataclasses import dataclass, replace

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.common.phrasing import quoted
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Evidence, Explanation, explain, explained_weights, opposition
from pnlm.explain.ranking import contribution_order
from pnlm.explain.wording import vote_points, vote_sentence
from pnlm.model.model import Model


@dataclass(frozen=True)
class Rankings:
    """The prototypes by distance beside the prototypes by contribution."""

    found: Explanation
    against: str | None
    relation: str  # how the text stands to those that contribute most, if one phrase is true of them all
    distance_places: dict[int, int]  # by prototype, from 1
    contribution_places: dict[int, int]  # without those that take no part

    @property
    def items(self) -> list[Evidence]:
        return [*self.found.by_contribution, *self.found.by_distance]

    @property
    def goal(self) -> str:
        return self.found.label + (f" rather than {self.against}" if self.against else "")

    @property
    def total(self) -> float:
        return self.found.scores[self.found.label] - (self.found.scores[self.against] if self.against else 0)

    @property
    def rival_score(self) -> float:
        return max(score for label, score in self.found.scores.items() if label != self.found.label)

    @property
    def note(self) -> str:
        return NEGATIVE_SCORES if any(item.similarity < 0 for item in self.items) else ""

    @property
    def headline(self) -> str:
        return _not_the_answer(self.found) + self._leaders()

    def _leaders(self) -> str:
        if not self.found.by_contribution:
            return f"No prototype has any weight towards {self.goal}."
        nearest, strongest = self.found.by_distance[0], self.found.by_contribution[0]
        counts = "counts most towards" if strongest.contribution > 0 or self.note else "counts least against"
        if nearest.id == strongest.id:
            return f"The nearest prototype is {caption_of(nearest)}, and it also {counts} {self.goal}."
        if (nearest.text, nearest.text_pair) == (strongest.text, strongest.text_pair):
            return f"The nearest prototype is {caption_of(nearest)}. Another with that caption {counts} {self.goal}."
        part = ", which takes no part" if not nearest.weight else ""
        return (
            f"The nearest prototype is {caption_of(nearest)}{part}. "
            f"But the one that {counts} {self.goal} is {caption_of(strongest)}."
        )


@dataclass(frozen=True)
class Vote:
    """A class's examples beside the best of those against it."""

    found: Explanation
    against: str | None
    supporting: list[Evidence]
    opposing: list[Evidence]

    @property
    def items(self) -> list[Evidence]:
        return [*self.supporting, *self.opposing]

    @property
    def headline(self) -> str:
        return _not_the_answer(self.found) + (vote_sentence(self.found) or f"No example votes for {self.found.label}.")


NEGATIVE_SCORES = (
    "In this model a prototype gives its own class minus its distance, so every score is below zero and the least "
    "negative wins. It takes no part in another class's score."
)


def reasons(model: Model, encoded: EncodedText, found: Explanation, against: str | None = None) -> Rankings | Vote:
    """`found` explains a difference of two scores if a class is set `against` it, unless the model is a vote."""
    if model.arch.shares:
        count = max(VOTES_SHOWN, len(found.by_contribution))
        if against is None:
            opposing = opposition(model, encoded, found.label, count)
        else:
            opposing = whole_points(explain(model, encoded, against, count))
        return Vote(found, against, _as_voters(model, whole_points(found)), _as_voters(model, opposing))
    distances, weights = model.distances(encoded.encoding)[0], explained_weights(model, found.label, against)
    by_distance = distances.argsort(stable=True).argsort() + 1
    by_contribution = contribution_order(weights, model.similarities(encoded.encoding)[0]).argsort() + 1
    shown = {item.id for item in (*found.by_distance, *found.by_contribution)}
    plain = against is None and all(item.weight > 0 for item in found.by_contribution)
    return Rankings(
        found,
        against,
        wording.relation(model.arch) if plain else "",
        {column: int(by_distance[column]) for column in shown},
        {column: int(by_contribution[column]) for column in shown if weights[column]},
    )


def whole_points(found: Explanation) -> list[Evidence]:
    """A vote's examples, with their shares rounded as its sentence rounds them."""
    rounded = zip(found.by_contribution, vote_points(found), strict=False)
    return [replace(item, share=points / 100) for item, points in rounded]


def caption_of(item: Evidence) -> str:
    return quoted(one_line(item.text if item.text_pair is None else (item.text, item.text_pair)))


def _as_voters(model: Model, items: list[Evidence]) -> list[Evidence]:
    """A text with several labels votes once for each, so it is shown with the label of this vote alone."""
    return [replace(item, text_label=model.classes_of(item.id)[0]) for item in items]


def _not_the_answer(found: Explanation) -> str:
    return "" if found.label in found.predicted else f"The answer is {', '.join(found.predicted)}, not {found.label}. "
