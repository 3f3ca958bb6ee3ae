"""Draws a model, an explanation and an audit in a notebook."""

import re
from collections.abc import Sequence
from typing import Any

from pnlm.alignment.stages import STAGE_TITLES, stages_title
from pnlm.audit import MEASURES, Audit
from pnlm.corpus import SPLITS
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation
from pnlm.model.model import Model
from pnlm.render.html.reasons import reasons
from pnlm.render.html.rendering import STYLE, fragment

MOST_EXPLANATIONS, MOST_CLASSES = 10, 24  # that are drawn
TYPE_SIZE = 15  # pixels

# The sheet is nested in a rule for our own output, so that none of it reaches the notebook. A notebook's rem may be
# 10 pixels, so the sheet's sizes are fixed.
_NESTED_STYLE = re.sub(r"(\d*\.?\d+)rem", lambda size: f"{float(size[1]) * TYPE_SIZE:g}px", STYLE).replace(":root", "&")


def model_card(model: Model) -> str:
    corpus = model.corpus
    scores = [
        (stages_title(group), model.at(group[0]).test_score(), model.stage in group)
        for group in model.distinct_stages()
    ]
    baselines = [
        (title, model.baselines[name].main(corpus.multi_label))
        for name, title in wording.BASELINE_TITLES.items()
        if name in model.baselines
    ]
    facts = {
        "Data": corpus.name,
        "Task": wording.task(corpus),
        "Rows": ", ".join(f"{len(corpus.split(name)):,} {name}" for name in SPLITS),
        "Encoder": model.encoder.title,
        "Prototypes": f"{len(model.head):,}",
        "Stage": STAGE_TITLES[model.stage] if len(scores) > 1 else "All five are the same",
    }
    return notebook_output(
        "model_card",
        model.labels,
        model=model,
        summary=wording.summary(model.arch),
        about=facts.items(),
        counts=dict(list(corpus.class_sizes.items())[:MOST_CLASSES]),
        scores=scores,
        baselines=baselines,
    )


def explanation_cards(explanations: Sequence[Explanation]) -> str | None:
    """Return the HTML of the first explanations, or None if they can't be drawn, so that the notebook prints them."""
    first = explanations[:MOST_EXPLANATIONS]
    cards = [_explanation_card(found, *found.subject) for found in first if found.subject]
    if not cards or len(cards) < len(first):
        return None
    return notebook_output("card_list", (), cards=cards, count=len(explanations))


def audit_card(title: str, stage: str, found: Audit) -> str:
    return notebook_output("audit_card", (), title=title, measures=MEASURES, columns={stages_title((stage,)): found})


def _explanation_card(found: Explanation, model: Model, encoded: EncodedText) -> str:
    notes = [*wording.cautions(model, found), wording.probability_note(model.arch)]
    shown = reasons(model, encoded, found)
    stage = STAGE_TITLES[found.stage] if len(model.distinct_stages()) > 1 else ""
    values = {"text": encoded.text, "shown": shown, "stage": stage, "notes": filter(None, notes)}
    return fragment("explanation_card", model.labels, **values)


def notebook_output(macro: str, labels: Sequence[str], /, **values: Any) -> str:
    """Return a macro's HTML with its own copy of the style sheet, as the output of a notebook's cell."""
    return fragment("notebook_output", (), css=_NESTED_STYLE, body=fragment(macro, labels, **values))
