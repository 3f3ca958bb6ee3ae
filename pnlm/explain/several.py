"""Explaining what a caller gave: one text, or several."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pnlm.explain.ablation import Names
from pnlm.explain.encoded import encode_text, encode_texts
from pnlm.explain.explanation import Explanation
from pnlm.model.given import listed_rows
from pnlm.model.model import Model
from pnlm.render.html.notebook import Explanations, drawn_explanation


def explain_given(
    model: Model, given: Any, label: str | None, top_k: int, without: Names = ()
) -> Explanation | Explanations:
    without = list(without) if isinstance(without, Iterator) else without  # each text reads it
    explained = partial(drawn_explanation, model, label=label, top_k=top_k, without=without)
    paired = model.corpus.paired
    # A tuple of two strings is a pair on any model, so that a model of single texts can say that it reads none.
    if isinstance(given, str) or (isinstance(given, tuple) and _two_strings(given)):
        return explained(encode_text(model, given))
    rows = listed_rows(given, paired, model.corpus)
    if paired and _two_strings(rows):
        return explained(encode_text(model, (rows[0], rows[1])))
    return Explanations(map(explained, encode_texts(model, rows)))


def _two_strings(rows: tuple[Any, ...] | list[Any]) -> bool:
    return len(rows) == 2 and all(isinstance(row, str) for row in rows)
