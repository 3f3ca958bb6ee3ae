"""A model, an explanation, a text's word scores and an audit's report draw themselves in a notebook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from pnlm.alignment import STAGE_TITLES, stages_title
from pnlm.audit.measures import MEASURES
from pnlm.audit.run import Audit
from pnlm.corpus import SPLITS
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText, Names
from pnlm.explain.explanation import Evidence, Explanation, explain
from pnlm.explain.reasons import Rankings, Vote, reasons
from pnlm.model.model import TrainedModel
from pnlm.render.figures.reasons import ListEntry, lists_figure
from pnlm.render.html import STYLE, fragment
from pnlm.render.html.highlights import word_pieces
from pnlm.render.style import NEGATIVE, POSITIVE, ClassStyle, class_styles, short_label, wrapped
from pnlm.words import METHODS
from pnlm.words.highlights import WordScores

MOST_EXPLANATIONS, MOST_CLASSES = 10, 24  # that are drawn
CAPTION_WIDTH, CAPTION_LINES = 50, 4  # of a caption in a figure, in characters and lines: the hover has more
TYPE_SIZE = 15  # pixels

# The sheet is nested in a rule for our own output, so that none of it reaches the notebook. A notebook's rem may be
# 10 pixels, so the sheet's sizes are fixed.
_NESTED_STYLE = re.sub(r"(\d*\.?\d+)rem", lambda size: f"{float(size[1]) * TYPE_SIZE:g}px", STYLE).replace(":root", "&")


def model_card(model: TrainedModel) -> str:
    """Return the HTML with which a notebook shows a model."""
    corpus = model.corpus
    scores = [
        (stages_title(group), model.at(group[0]).test_score(), model.stage in group)
        for group in model.distinct_stages()
        if corpus.test
    ]
    baselines = [
        (title, model.baselines[name].main(corpus.multi_label))
        for name, title in wording.BASELINE_TITLES.items()
        if name in model.baselines
    ]
    facts = {
        "Data": corpus.name,
        "Task": wording.task(corpus),
        "Rows": ", ".join(f"{len(corpus.split(name)):,} {name}" for name in SPLITS)
        + f", {len(corpus.unlabelled):,} without a label" * bool(corpus.definitions),
        "Encoder": model.encoder.title,
        "Prototypes": f"{len(model.head):,}",
        "Stage": STAGE_TITLES[model.stage] if len(model.distinct_stages()) > 1 else "All five are the same",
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


@dataclass(frozen=True)
class ExplanationDrawer:
    """This drawer shows the explanations of one text by one model."""

    model: TrainedModel
    encoded: EncodedText

    def figure(self, found: Explanation) -> go.Figure:
        shown, styles = reasons(self.model, self.encoded, found), class_styles(self.model.labels)
        heading = wrapped(self.encoded.text, 90, 2)
        if shown.removal:
            heading += f"<br><b>{wrapped(shown.removal.sentence, 80, 3)}</b>"
        lists = {title: [_entry(shown, item, styles) for item in items] for title, items in _lists(shown).items()}
        return lists_figure(heading, lists)

    def html(self, found: Explanation) -> str:
        return notebook_output("card_list", (), cards=[self.card(found)], count=1)

    def card(self, found: Explanation) -> str:
        model = self.model
        return fragment(
            "explanation_card",
            model.labels,
            text=self.encoded.text,
            shown=reasons(model, self.encoded, found),
            stage=STAGE_TITLES[found.stage] if len(model.distinct_stages()) > 1 else "",
            notes=filter(None, [*wording.cautions(model, found), wording.probability_note(model.arch)]),
        )


def explanation_cards(explanations: Sequence[Explanation]) -> str | None:
    """Return the HTML of the first explanations, or None if they can't be drawn, so that the notebook prints them."""
    first = explanations[:MOST_EXPLANATIONS]
    cards = [found.drawer.card(found) for found in first if isinstance(found.drawer, ExplanationDrawer)]
    if not cards or len(cards) < len(first):
        return None
    return notebook_output("card_list", (), cards=cards, count=len(explanations))


def drawn_explanation(
    model: TrainedModel, encoded: EncodedText, label: str | None, top_k: int, without: Names = ()
) -> Explanation:
    """Return an explanation that can draw itself."""
    found = explain(model, encoded, label, top_k, without=without)
    object.__setattr__(found, "drawer", ExplanationDrawer(model, encoded))
    return found


class ColouredWords(WordScores):
    """This list holds each word's score, and draws the text in colour when a notebook shows it."""

    def _repr_html_(self) -> str:
        about = {"label": self.label, "probability": self.probability, "notes": self.notes}
        pieces = word_pieces(self._text, self._words, self._weights)
        return notebook_output("word_scores", (), parts=pieces, method=METHODS[self.method], **about)


class AuditReport:
    """A report has the keys of `pnlm audit --json` as its attributes. A measure that can't apply is None."""

    def __init__(self, model: TrainedModel, found: Audit) -> None:
        self.title = f"{model.arch.title} at the stage {model.stage}, on {found.rows:,} texts"
        self._found, self._stage = found, model.stage
        vars(self).update(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data, ready for JSON."""
        values = self._found.values
        estimates = {measure.key: values[measure.key] for measure in MEASURES if measure.key in values}
        return {
            "rows": self._found.rows,
            "stage": self._stage,
            **{key: estimate and estimate.value for key, estimate in estimates.items()},
            "intervals": {key: list(found.interval) for key, found in estimates.items() if found and found.interval},
            "caveats": dict(self._found.caveats),
        }

    def __repr__(self) -> str:
        return f"AuditReport({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"

    def _repr_html_(self) -> str:
        return audit_card(self.title, self._stage, self._found)


def audit_card(title: str, stage: str, found: Audit) -> str:
    return notebook_output("audit_card", (), title=title, measures=MEASURES, columns={stages_title((stage,)): found})


def notebook_output(macro: str, labels: Sequence[str], /, **values: Any) -> str:
    """Return a macro's HTML with its own copy of the style sheet, as the output of a notebook's cell."""
    return fragment("notebook_output", (), css=_NESTED_STYLE, body=fragment(macro, labels, **values))


def _lists(shown: Rankings | Vote) -> dict[str, Sequence[Evidence]]:
    found, label = shown.found, short_label(shown.found.label)
    if isinstance(shown, Vote):
        return {f"For {label} ({found.probabilities[found.label]:.0%})": shown.supporting, "Against": shown.opposing}
    why = f", for being {shown.relation} these" * bool(shown.relation)
    return {"By distance": found.by_distance, f"By contribution to {label}{why}": found.by_contribution}


def _entry(shown: Rankings | Vote, item: Evidence, styles: dict[str, ClassStyle]) -> ListEntry:
    labels = [item.text_label] if isinstance(item.text_label, str) else item.text_label
    chips = (
        f'<span style="color:{styles[one].colour}">{styles[one].glyph}</span> {short_label(one)}' for one in labels
    )
    fact = f"distance {item.distance:.3f}" if item.trust is None else f"trust {item.trust:.0%}"
    if effect := shown.effect(item):
        fact += f" · effect {effect}"
    note = f"<b>{item.name}</b>  {' '.join(chips)} · {fact}<br>{wrapped(item.caption, CAPTION_WIDTH, CAPTION_LINES)}"
    amount, hover = shown.amounts[item.id], wrapped(item.caption)
    if item.share is not None:
        return ListEntry(note, 100 * item.share, amount, styles[labels[0]].colour, hover)
    number = f"gives {amount}" if item.weight else "takes no part"
    return ListEntry(note, item.contribution, number, NEGATIVE if item.contribution < 0 else POSITIVE, hover)
