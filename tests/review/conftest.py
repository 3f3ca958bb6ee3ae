import pandas as pd
import pytest

from pnlm.data import make_corpus, read_data
from pnlm.review.corrections import Corrections, corrected_file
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


@pytest.fixture
def again(tmp_path):
    """`again(corpus)` downloads the corrected file and reads it. `edit` changes its CSV's cells in between."""

    def read(corpus, form="csv", edit=None, **options):
        path = tmp_path / f"corrected.{form}"
        path.write_bytes(corrected_file(Corrections(corpus, ReviewStore(corpus)), form, **options))
        if edit:
            edit(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)
        return make_corpus(read_data(path), seed=9)

    return read
