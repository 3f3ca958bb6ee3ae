"""A corpus knows the table that it came from."""

import pandas as pd

from pnlm.common.paths import ASSETS
from pnlm.corpus import SPLITS
from pnlm.data import make_corpus, read_data


def test_every_row_of_a_split_points_at_its_own_row_of_the_source():
    frame = pd.read_csv(ASSETS / "reviews" / "train.csv", nrows=60).assign(id=[f"00{row}" for row in range(60)])
    frame.loc[3, "label"], frame.loc[7, "text"] = "", ""
    corpus = make_corpus(read_data(frame, text="text", label="label"), 0)
    source = corpus.source
    assert source.other_columns == ["topic", "id"] and source.cells["id"] == tuple(frame.id)
    assert [row for row, split in enumerate(source.splits) if not split] == [3, 7]
    for name in SPLITS:
        split = corpus.split(name)
        assert [source.texts[row] for row in split.source_rows] == list(split.texts)
        assert [source.labels[row] for row in split.source_rows] == list(map(corpus.label_names, split.targets))
        assert {source.splits[row] for row in split.source_rows} == {name}
