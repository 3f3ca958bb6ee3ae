import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pnlm.common.errors import PnlmError
from pnlm.data import make_corpus, measured_rows, read_data


def frame(prefix="Text", **sizes):
    rows = [(f"{prefix} {name} {n}", name) for name, size in sizes.items() for n in range(size)]
    return pd.DataFrame(rows, columns=["text", "label"])


def class_sizes(corpus):
    return [split.targets.sum(axis=0).tolist() for split in (corpus.train, corpus.validation, corpus.test)]


@pytest.fixture
def folder(save):
    def folder(**splits):
        files = [save(f"set/{name}.csv", rows.to_csv(index=False)) for name, rows in splits.items()]
        return read_data(files[0].parent)

    return folder


def test_each_class_is_split_70_15_15():
    corpus = make_corpus(read_data(frame(a=200, b=40, c=1)), seed=0)
    assert class_sizes(corpus) == [[140, 28, 1], [30, 6, 0], [30, 6, 0]]


def test_twelve_rows_still_give_all_three_splits(files):
    assert class_sizes(make_corpus(read_data(files / "clean.csv"), seed=0)) == [[4, 4], [1, 1], [1, 1]]


def test_the_seed_decides():
    data = read_data(frame(a=50, b=50))
    first, again, other = (make_corpus(data, seed).test.texts for seed in (1, 1, 2))
    assert first == again != other


def test_a_made_split_is_capped():
    corpus = make_corpus(read_data(frame(a=30_000, b=10_000)), seed=0)
    assert class_sizes(corpus)[1:] == [[3750, 1250], [3750, 1250]]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 25), st.booleans(), st.sets(st.sampled_from("abcd"), min_size=1)),
        max_size=60,
    )
)
def test_no_row_is_lost_no_copy_straddles_and_every_class_trains(drawn):
    rows = [(f"TEXT  {n}" if loud else f"text {n}", sorted(labels)) for n, loud, labels in drawn]
    rows += [("text 0", ["a"]), ("text 1", ["b"])]
    corpus = make_corpus(read_data(pd.DataFrame(rows, columns=["text", "label"])), seed=0)
    splits = (corpus.train, corpus.validation, corpus.test)
    found = [
        (text, list(corpus.label_names(target)))
        for split in splits
        for text, target in zip(split.texts, split.targets, strict=True)
    ]
    assert sorted(found) == sorted(rows)
    numbers = [{text.split()[1] for text in split.texts} for split in splits]
    assert sum(map(len, numbers)) == len(set().union(*numbers))
    assert corpus.train.targets.any(axis=0).all()


def test_a_given_test_split_is_kept_without_its_untrained_class(folder):
    data = folder(train=frame(a=50, b=50), test=frame("Held", a=3, b=2, c=4))
    corpus = make_corpus(data, seed=0)
    assert class_sizes(corpus) == [[44, 44], [6, 6], [3, 2]]
    assert any("'c'" in note and "4 held-out rows" in note for note in data.report.warnings)


def test_a_text_in_the_given_test_split_never_goes_to_a_made_one(folder):
    corpus = make_corpus(folder(train=frame(a=20, b=20), test=frame(a=15, b=15)), seed=0)
    assert len(corpus.validation) > 0
    assert set(corpus.validation.texts).isdisjoint(corpus.test.texts)


def test_a_folder_with_one_split_is_a_single_file(folder):
    assert class_sizes(make_corpus(folder(test=frame(a=20, b=20)), seed=0)) == [[14, 14], [3, 3], [3, 3]]


def test_a_test_file_without_labels_gives_way_to_validation(folder):
    data = folder(train=frame(a=9, b=9), dev=frame("Dev", a=2, b=2), test=frame("Hidden", a=5)[["text"]])
    assert make_corpus(data, seed=0).test.texts == tuple(frame("Dev", a=2, b=2)["text"])


def test_one_class_is_refused(files):
    with pytest.raises(PnlmError, match="at least two classes"):
        make_corpus(read_data(files / "one-class.csv"), seed=0)


def test_measured_rows_follow_the_models_labels(folder):
    rows = measured_rows(folder(train=frame(a=5, x=5), test=frame("Held", a=1, b=1)), ["B ", "c", "A"], False)
    assert rows.texts == ("Held a 0", "Held b 0")
    assert rows.targets.tolist() == [[False, False, True], [True, False, False]]


def test_measured_rows_refuse_what_the_model_cannot_answer(files):
    with pytest.raises(PnlmError, match="doesn't know: 'positive'"):
        measured_rows(read_data(files / "clean.csv"), ["negative", "other"], False)
    with pytest.raises(PnlmError, match="several labels"):
        measured_rows(read_data(files / "label-lists.jsonl"), ["food", "place", "price", "service"], False)


def test_the_classes_that_no_test_row_has_are_named_once(folder):
    note = "No test row is labelled 'b', so the scores don't cover that class."
    assert make_corpus(read_data(frame(a=198, b=2)), seed=0).notes.count(note) == 1
    data = folder(train=frame(a=9, b=9), test=frame("Held", a=5))
    assert data.report.warnings == (note,) == make_corpus(data, seed=0).notes[:-1]


def test_the_corpus_says_that_rows_were_skipped(files):
    assert "was skipped, since the" in make_corpus(read_data(files / "empty-cells.csv"), seed=0).notes[-2]


def test_splits_that_overlap_entirely_are_refused_for_that(folder):
    with pytest.raises(PnlmError, match="overlap: 40 of its 40 training rows"):
        make_corpus(folder(train=frame(a=20, b=20), test=frame(a=20, b=20)), seed=0)
