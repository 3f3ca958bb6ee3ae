"""An explanation and an audit can each be downloaded as a web page."""

from collections.abc import Sequence

from pnlm.alignment import STAGE_TITLES, stages_title
from pnlm.audit import MEASURES, Audit, changed_by_fa, confusion, gallery
from pnlm.editing.editor import Flip
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import Explanation
from pnlm.explain.reasons import reasons
from pnlm.model.model import TrainedModel
from pnlm.render.html import document


def explanation_page(
    model: TrainedModel, encoded: EncodedText, explanations: Sequence[Explanation], against: str | None = None
) -> bytes:
    """Return a page with one explanation, or with one for each predicted label."""
    return document(
        "explanation.html",
        model.labels,
        model=model,
        stage=STAGE_TITLES[model.stage],
        probability_note=wording.probability_note(model.arch),
        text=encoded.text,
        reasons=[reasons(model, encoded, found, against) for found in explanations],
        cautions=wording.cautions(model, explanations[0]),
    )


def audit_page(name: str, model: TrainedModel, audits: dict[str, Audit]) -> bytes:
    """Return a page with the measures at every stage, and the mistakes and prototypes at the model's own."""
    return document(
        "audit.html",
        model.labels,
        name=name,
        model=model,
        stage=STAGE_TITLES[model.stage],
        measures=MEASURES,
        columns={stages_title(group): audits[group[0]] for group in model.distinct_stages()},
        scores=[model.at(group[0]).test_score() for group in model.distinct_stages() if model.corpus.test],
        score_name=model.score_title,
        counts=confusion(model).counts.tolist(),
        summaries=gallery(model),
        changed=_fa_flips(model, changed_by_fa(model)),
    )


def _fa_flips(model: TrainedModel, rows: Sequence[int]) -> list[Flip]:
    """Return the answers to some test rows, as trained and after Faithful Alignment."""
    test, answers = model.corpus.test, [model.at(stage).test_answers(rows) for stage in ("trained", "fa")]
    truths = (model.corpus.label_names(test.targets[row]) for row in rows)
    return list(map(Flip, (test.texts[row] for row in rows), truths, *answers))
