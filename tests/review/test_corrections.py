"""Decisions become a new model, and a corrected file."""

import io

import pandas as pd
import pytest

from pnlm import PnlmError
from pnlm.api import public_model
from pnlm.audit.comparison import compare
from pnlm.corpus import SPLITS, row_id
from pnlm.data import make_corpus, read_data
from pnlm.model.file import model_bytes, read_model
from pnlm.review.corrections import Changes, Corrections, corrected_file, retrain
from pnlm.review.decisions import HOST
from pnlm.review.source import UnlabelledRow
from pnlm.review.store import ReviewStore

NEW = "=1+1, and a text that the file never had"


def labels_by_text(corpus, *splits):
    rows = (
        row for split in map(corpus.split, splits or SPLITS) for row in zip(split.texts, split.targets, strict=True)
    )
    return {text: corpus.label_names(target) for text, target in rows}


def downloaded(corpus, **options):
    content = corrected_file(Corrections(corpus, ReviewStore(corpus)), "csv", **options)
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def decide(store, corpus, frame):
    """Relabels a training and a test row, leaves one out, keeps one, and labels two. Returns the labels to expect."""
    expected, (first, second, third, *_) = labels_by_text(corpus), corpus.train.texts
    store.add_rows([UnlabelledRow(NEW, {"id": "new", "shop": "north"}), UnlabelledRow("Nobody labels this", {})])
    changes = {
        text: ("mixed",) if expected[text] != ("mixed",) else ("positive",) for text in (first, corpus.test.texts[0])
    }
    for text, labels in (
        changes | {second: (), third: expected[third], frame.text[3]: ("mixed",), NEW: ("negative",)}
    ).items():
        store.label(HOST, row_id(text), labels)
        expected.pop(text, None)
        expected |= {text: labels} if labels else {}
    return expected


def test_corrections_change_the_decided_rows_alone_and_move_none_to_another_split(store, corpus, frame):
    assert not Corrections(corpus, store).changes and Corrections(corpus, store).corpus().digest == corpus.digest
    expected, corrections = decide(store, corpus, frame), Corrections(corpus, store)
    corrected = corrections.corpus()
    assert labels_by_text(corrected) == expected and corrections.changes == Changes(2, 1, 2, 1)
    assert (corrected.validation.texts, corrected.test.texts) == (corpus.validation.texts, corpus.test.texts)


def test_the_download_has_the_users_columns_and_order_and_reads_back_as_corrected(store, corpus, frame, again):
    expected = decide(store, corpus, frame)
    store.note(HOST, row_id(frame.text[20]), "Sarcasm?")
    table = downloaded(corpus)
    assert list(table.columns[:6]) == ["id", "text", "stance", "stance (old)", "topic", "shop"]
    assert list(table.id) == [*frame.id, "new"] and list(table["stance (old)"]) == [*frame.stance, ""]
    assert table["review outcome"].value_counts().to_dict() == {
        "": 55,
        "relabelled": 2,
        "labelled": 2,
        "left out": 1,
        "kept": 1,
    }
    assert table["review notes"][20] == "Sarcasm?" and len(downloaded(corpus, with_left_out=False)) == 60
    assert labels_by_text(again(corpus, "xlsx")) == expected
    assert downloaded(again(corpus)).equals(table)


def test_columns_of_zeros_and_ones_are_corrected_in_place(home, reviews):
    rows = reviews.head(40)
    frame = pd.DataFrame({"text": rows.text, "food": rows.topic == "food", "happy": rows.label == "positive"})
    corpus = make_corpus(read_data(frame, label=["food", "happy"]), 0)
    store = ReviewStore(corpus)
    store.label(HOST, row_id(rows.text[0]), corpus.with_blank(["food", corpus.labels[corpus.blank_class]]))
    store.label(HOST, row_id(rows.text[2]), corpus.with_blank([]))
    table = downloaded(corpus)
    assert table.loc[[0, 2], ["food", "happy"]].to_numpy().tolist() == [["1", "0"], ["0", "0"]]
    assert table["old labels"][0] == "happy" and Corrections(corpus, store).corpus().labels == corpus.labels


def test_an_unlabelled_copy_of_a_test_text_is_not_drawn_into_training(home, frame, corpus_of):
    text = frame.text[50]
    corpus = corpus_of({"train": pd.concat([frame[:45], frame[50:51].assign(stance="")]), "test": frame[45:]})
    ReviewStore(corpus).label(HOST, corpus.source.ids[45], ["mixed"])
    corrected = Corrections(corpus, ReviewStore(corpus)).corpus()
    assert text not in corrected.train.texts and corrected.test.texts.count(text) == 2


def test_a_class_that_loses_its_training_rows_is_named(store, corpus):
    for text, labels in labels_by_text(corpus, "train").items():
        store.label(HOST, row_id(text), [] if labels == ("mixed",) else labels)
    with pytest.raises(PnlmError, match="No training row is left with the label 'mixed'"):
        Corrections(corpus, store).corpus()


@pytest.mark.parametrize("arch", ["protovote", "protolm"])
def test_a_retraining_learns_the_corrections_and_they_can_still_be_undone(encoded, train, frame, arch):
    model = train(arch, frame, label="stance", prototypes=None, seed=3)
    with pytest.raises(PnlmError, match="No decision changes"):
        retrain(model)
    expected = decide(ReviewStore(model.corpus), model.corpus, frame)
    encoded.clear()
    after = public_model(read_model(io.BytesIO(model_bytes(retrain(model)))))
    assert labels_by_text(after.corpus) == expected and set(encoded) == {NEW, frame.text[3]}
    assert (after.arch.name, after.record.settings["seed"]) == (arch, 3) and "1 test row" in after.record.notes[0]
    if after.arch.aligned_by_design:
        assert len(after.head) == len(after.corpus.train) and after.predict([NEW]) == ["negative"]

    store = ReviewStore(after.corpus)
    assert not Corrections(after.corpus, store).changes
    for made in store.ledger().decisions:
        store.undo(HOST, made.id)
    assert Corrections(after.corpus, store).corpus().digest == model.corpus.digest


def test_before_and_after_are_compared_even_once_a_class_is_merged_away(home, train, frame):
    before = train("protovote", frame, label="stance", prototypes=None)
    store = ReviewStore(before.corpus)
    for text in (text for text, labels in labels_by_text(before.corpus).items() if labels == ("mixed",)):
        store.label(HOST, row_id(text), ["negative"])
    after = public_model(retrain(before))
    found, truth = compare(before, after, after.corpus.test), labels_by_text(after.corpus, "test")
    assert after.labels == ["negative", "positive"] and found.per_class["mixed"].rows == 0 < found.relabelled
    for model, scores in zip((before, after), found.scores, strict=True):
        right = [(label,) == truth[text] for text, label in zip(truth, model.predict(list(truth)), strict=True)]
        assert scores.accuracy == pytest.approx(sum(right) / len(right))
