"""Any number of different labelled texts, made up from the demo's reviews."""

import random

import pandas as pd

from pnlm.data import read_data


def made_up(count: int, fewest_words: int, most_words: int) -> pd.DataFrame:
    """Each text joins a run of words from one review to a run from another of the same label."""
    demo, draw = read_data("demo"), random.Random(0)
    by_label: dict[str, list[list[str]]] = {}
    for text, (label,) in zip(demo.texts, demo.row_labels, strict=True):
        by_label.setdefault(label, []).append(str(text).split())
    rows: dict[str, str] = {}
    while len(rows) < count:
        label, length, words = draw.choice(demo.labels), draw.randint(fewest_words, most_words), []
        for review, wanted in zip(draw.sample(by_label[label], 2), (length // 2, length - length // 2), strict=True):
            start = draw.randint(0, max(0, len(review) - wanted))
            words += review[start : start + wanted]
        rows[" ".join(words)] = label
    return pd.DataFrame(rows.items(), columns=["text", "label"])
