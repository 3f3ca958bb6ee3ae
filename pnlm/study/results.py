"""This module sums up a study's answers, and turns them into tables. No table holds an annotator's code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from statistics import fmean

import pandas as pd

from pnlm.common.agreement import Agreement, agreement, disagreement
from pnlm.common.phrasing import counted
from pnlm.common.statistics import Estimate, mean_difference, mean_with_interval
from pnlm.corpus import both_texts, one_line
from pnlm.data.table import unique_names
from pnlm.study.answers import annotators_of, answers_to
from pnlm.study.design import side_titles
from pnlm.study.records import (
    COMPARE,
    FIRST,
    NEITHER,
    RATE,
    RATINGS,
    SECOND,
    SIMULATE,
    TASKS,
    Annotator,
    Answer,
    Item,
    Study,
    Task,
)
from pnlm.study.store import Flag, items_of

_PREFERENCE = {FIRST: 1.0, NEITHER: 0.5, SECOND: 0.0}
_ANSWER_COLUMNS = "study task annotator item place text text_pair prediction answer score skipped comment answered_at"


@dataclass(frozen=True)
class Results:
    """The results of a study are its answers, with the scores and the sentence that sum them up."""

    study: Study
    items: list[Item]
    annotators: list[Annotator]
    answers: list[Answer]  # with the skips

    @property
    def task(self) -> Task:
        return TASKS[self.study.design.task]

    @cached_property
    def values(self) -> dict[int, list[str]]:
        """Return the answers to each item that has any."""
        found: dict[int, list[str]] = {}
        for answer in self.answers:
            if answer.value is not None:
                found.setdefault(answer.item, []).append(answer.value)
        return dict(sorted(found.items()))

    @cached_property
    def names(self) -> dict[int, str]:
        """Return each annotator's name by their id. Namesakes are numbered."""
        numbered = unique_names(annotator.name for annotator in self.annotators)
        return {annotator.id: name for annotator, name in zip(self.annotators, numbered, strict=True)}

    @cached_property
    def wording(self) -> dict[str, str]:
        """Return each stored answer, as the host reads it."""
        if self.task is COMPARE:
            first, second = side_titles(self.study.design)
            return {FIRST: first, NEITHER: "neither", SECOND: second}
        if self.task is RATE:
            return {value: f"{value} · {words}" for value, words in RATINGS.items()}
        return {label: label for label in self.study.design.labels}

    def score(self, item: int, value: str) -> float:
        """Return a preference for the first side, a rating, or 1 for a right guess."""
        if self.task is COMPARE:
            return _PREFERENCE[value]
        return float(value if self.task is RATE else value == self.items[item].prediction)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Return the mean score over the items, each by its own mean, since answers to one item aren't independent.

        The interval of a preference leaves out a half only if the sign test over the items agrees.
        """
        means = [fmean(self.score(item, value) for value in values) for item, values in self.values.items()]
        if not means:
            return None
        found = mean_with_interval(means, (1, len(RATINGS)) if self.task is RATE else (0, 1))
        lead = mean_difference([mean - 0.5 for mean in means]).interval if self.task is COMPARE else None
        return found.covering(0.5 + lead[0], 0.5 + lead[1]) if lead else found

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.values.values(), self.task.scale)

    def tally(self) -> dict[str, int]:
        """Return how often each answer was given, under the words that the host reads."""
        given = [(item, value) for item, values in self.values.items() for value in values]
        if self.task is SIMULATE:
            right = int(sum(self.score(*answer) for answer in given))
            return {"the model's answer": right, "another answer": len(given) - right}
        counts = Counter(value for _, value in given)
        return {words: counts[value] for value, words in self.wording.items()}

    def splitting_items(self) -> list[int]:
        """Return the items on which annotators differ, the most divisive first."""
        spread = {item: disagreement(values, self.task.scale) for item, values in self.values.items()}
        return sorted(filter(spread.get, spread), key=lambda item: (-spread[item], -len(self.values[item])))

    def sentence(self) -> str:
        if self.estimate is None:
            return f"No answers yet to its {counted(self.study.size, 'item')}. Hand out the link to begin."
        if self.task is COMPARE:
            return self._preference_sentence(self.estimate)
        if self.task is RATE:
            interval = self._interval(self.estimate, ".2f")
            return f"The explanations are rated {self.estimate.value:.2f} out of 5 {interval}."
        commonest = max(Counter(self.items[item].prediction for item in self.values).values()) / len(self.values)
        verdict = ("is a near tie with", "is clearly above", "is clearly below")[self.estimate.side_of(commonest)]
        return (
            f"Annotators guess the model's answer {self.estimate.value:.0%} of the time "
            f"{self._interval(self.estimate, '.0%')}. That {verdict} the {commonest:.0%} of always guessing its "
            "commonest answer."
        )

    def _preference_sentence(self, estimate: Estimate) -> str:
        ahead, behind = side_titles(self.study.design)
        if estimate.value < 0.5:
            ahead, behind = behind, ahead
            bounds = estimate.interval
            estimate = Estimate(1 - estimate.value, (1 - bounds[1], 1 - bounds[0]) if bounds else None)
        share = f"{estimate.value:.0%} of the votes {self._interval(estimate, '.0%')}"
        if estimate.side_of(0.5):
            return f"Annotators prefer “{ahead}” to “{behind}”: it gets {share}."
        return (
            f"No clear preference between “{ahead}” and “{behind}”: the former gets {share}. "
            "As far as these answers can tell, it is a near tie."
        )

    def _interval(self, estimate: Estimate, form: str) -> str:
        items = counted(len(self.values), "item")
        if estimate.interval is None:
            return f"(on {items}, too few for an interval)"
        low, high = estimate.interval
        return f"(95% interval {low:{form}} to {high:{form}}, over {items})"


def results_of(study: Study) -> Results:
    answers = answers_to(study)  # before the annotators, so that none is from someone who joined in between
    return Results(study, items_of(study), annotators_of(study), answers)


def answers_frame(results: Results) -> pd.DataFrame:
    """Return a row for each answer or skip, complete without the study."""
    study = results.study
    sources = dict(zip((FIRST, SECOND), side_titles(study.design, in_full=True), strict=False))

    def row(answer: Answer) -> list[object]:
        item = results.items[answer.item]
        cells: list[object] = [study.id, study.design.task, results.names[answer.annotator]]
        cells += [answer.item + 1, answer.place + 1]
        cells += [*both_texts(item.text), item.prediction, answer.value]
        cells += [None if answer.value is None else results.score(answer.item, answer.value), answer.value is None]
        cells += [answer.comment, answer.answered_at]
        for source, side in zip(sources.values(), item.sides, strict=True):
            cells += [source, [one_line(example.text) for example in side]]
        return cells + [SECOND if answer.swapped else FIRST] * (len(sources) == 2)

    columns = _ANSWER_COLUMNS.split() + [f"{side}_{what}" for side in sources for what in ("source", "captions")]
    return pd.DataFrame(map(row, results.answers), columns=columns + ["shown_as_a"] * (len(sources) == 2))


def progress_frame(results: Results) -> pd.DataFrame:
    counts = Counter((answer.annotator, answer.value is None) for answer in results.answers)
    rows = [(name, counts[number, False], counts[number, True]) for number, name in results.names.items()]
    return pd.DataFrame(rows, columns=["annotator", "answered", "skipped"])


def flags_frame(flags: Sequence[Flag]) -> pd.DataFrame:
    rows = [
        (model, stage, *both_texts(text), predicted, list(map(one_line, captions)), *rest)
        for _, model, stage, text, predicted, captions, *rest in map(astuple, flags)
    ]
    columns = ["model", "stage", "text", "text_pair", "predicted", "top_captions", "name", "note", "flagged_at"]
    return pd.DataFrame(rows, columns=columns)
