"""The table of prototypes that Map and Weights offer as a download."""

from collections.abc import Sequence

import pandas as pd

from pnlm.corpus import one_line
from pnlm.model.model import Model
from pnlm.ui.widgets import download_table


def download_prototypes(model: Model, stages: Sequence[str], name: str) -> None:
    download_table(name, lambda: pd.concat(_frame(model.at(stage)) for stage in stages), f"Download the {name}")


def _frame(model: Model) -> pd.DataFrame:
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
