import pandas as pd
import pytest

from pnlm.data import make_corpus, read_data
from pnlm.review.store import ReviewStore


@pytest.fixture
def frame(reviews):
    """With an id, a row that has no label, and one that has no text."""
    rows = reviews.head(60).rename(columns={"label": "stance"})
    rows.insert(0, "id", [f"00{row}" for row in range(60)])
    rows.loc[3, "stance"], rows.loc[7, "text"] = "", ""
    return pd.DataFrame(rows)


@pytest.fixture
def corpus_of():
    return lambda rows, label="stance", seed=0: make_corpus(read_data(rows, text="text", label=label), seed)


@pytest.fixture
def corpus(frame, corpus_of):
    return corpus_of(frame)


@pytest.fixture
def store(home, corpus):
    return ReviewStore(corpus)
