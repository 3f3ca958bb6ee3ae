"""Answers, progress and flags as tables. None holds an annotator's code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple

import pandas as pd

from pnlm.corpus import both_texts, one_line
from pnlm.study.design import side_titles
from pnlm.study.flags import Flag
from pnlm.study.records import Answer
from pnlm.study.results import Results
from pnlm.study.tasks import FIRST, SECOND

_ANSWER_COLUMNS = "study task annotator item place text text_pair prediction answer score skipped comment answered_at"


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
