"""What the pages offer as downloads."""

from collections.abc import Sequence

import pandas as pd

from pnlm.audit import MEASURES, Audit, PrototypeSummary
from pnlm.corpus import one_line
from pnlm.explain.explanation import Explanation
from pnlm.model.model import Model


def prototype_frame(model: Model) -> pd.DataFrame:
    head = model.head
    about = {
        "stage": model.stage,
        "prototype": head.names,
        "caption": [one_line(caption.text) for caption in head.captions],
        "caption_label": ["|".join(caption.labels) for caption in head.captions],
        "gap": head.gaps.tolist(),
        **({} if head.trust is None else {"trust": head.trust.tolist()}),
    }
    return pd.DataFrame(
        about | {f"weight: {label}": row.tolist() for label, row in zip(model.labels, head.weights, strict=True)}
    )


def rankings_frame(explanation: Explanation) -> pd.DataFrame:
    return pd.DataFrame(
        {"ranking": ranking, "rank": rank, "class": explanation.label, **item}
        for ranking in ("by_distance", "by_contribution")
        for rank, item in enumerate(explanation[ranking], 1)
    )


def measures_frame(columns: dict[str, Audit]) -> pd.DataFrame:
    rows = [
        (title, measure.key, estimate.value, *(estimate.interval or (None, None)))
        for title, found in columns.items()
        for measure in MEASURES
        if (estimate := found.values.get(measure.key))
    ]
    return pd.DataFrame(rows, columns=["stage", "measure", "value", "interval_low", "interval_high"])


def gallery_frame(summaries: Sequence[PrototypeSummary]) -> pd.DataFrame:
    rows = [
        (
            p.name,
            one_line(p.caption.text),
            "|".join(p.labels),
            p.weight,
            p.leads,
            p.leads_wrongly,
            ", ".join(p.flags),
        )
        for p in summaries
    ]
    return pd.DataFrame(rows, columns=["prototype", "caption", "class", "weight", "leads", "leads_wrongly", "flags"])


def test_rows_frame(model: Model, rows: Sequence[int], stages: Sequence[str]) -> pd.DataFrame:
    test, names = model.corpus.test, model.corpus.label_names
    table = {
        "text": [one_line(test.texts[row]) for row in rows],
        "label": ["|".join(names(test.targets[row])) for row in rows],
    }
    for stage in stages:
        table[f"prediction: {stage}"] = ["|".join(labels) for labels in model.at(stage).test_answers(rows)]
    return pd.DataFrame(table)
