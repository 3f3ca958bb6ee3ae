"""The job of labelling texts from a codebook, from the Models page to a corrected file, and then once more."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest

import pnlm
from pnlm.cli import main
from pnlm.common import sharing
from pnlm.common.progress import silent
from pnlm.jobs.work import WORK
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model
from pnlm.review.corrections import Corrections, corrected_file
from pnlm.review.decisions import HOST, Reviewer
from pnlm.review.store import GuestRights, ReviewStore, set_guest_rights
from pnlm.training.codebook import least_sure, random_sample, updated
from tests.training.test_codebook import CLASSES, FRESH, TRUTH, true_labels

pytestmark = pytest.mark.filterwarnings("ignore::pnlm.PnlmWarning")

PLACES = [
    *((page, {}) for page in ("start", "map", "weights", "explain", "models", "annotate", "words")),
    ("start", {"step": "99"}),
    ("words", {"tab": "Leaderboard"}),
    *(("audit", {"tab": tab}) for tab in ("Measures", "Mistakes")),
    *(("review", {"tab": tab}) for tab in ("Weak spots", "Codebook", "Corrections")),
    *(("review", {"queue": queue}) for queue in ("unlabelled", "sample", "doubtful", "duplicates", "disputed")),
]


@pytest.fixture(scope="module")
def model(tiny_encoder):
    return pnlm.train(list(TRUTH), classes=CLASSES, encoder=tiny_encoder)


@pytest.fixture
def name(home, model):
    return library.add("pile", model_bytes(model))


@pytest.fixture
def run_job(monkeypatch):
    """Do the work of the last job that a page started, and return the name of its model."""
    requests = []
    monkeypatch.setattr("pnlm.jobs.start_job", lambda request, copy: requests.append(request))
    monkeypatch.setattr("pnlm.jobs.work.map_job", lambda name, version: None)

    def run(**settings):
        return WORK[requests[-1].kind](replace(requests[-1], settings=requests[-1].settings | settings), silent)

    return run


def listed_rows(shown):
    return [int(row) for row in re.findall(r'<tbody data-pick="row:(\d+)"', shown.markup)]


def current_row(shown):
    return int(re.search(r'data-pick="row:(\d+)"[^>]*aria-current', shown.markup)[1])


def label_rightly(shown, model):
    return shown.click(TRUTH[model.corpus.unlabelled.texts[current_row(shown)]])


def saved_model(name):
    return read_model(library.path_of(name))


def test_texts_without_labels_lead_to_the_definitions_and_to_a_vote(screen, home, tmp_path, tiny_encoder, run_job):
    pd.DataFrame({"text": list(TRUTH)}).to_csv(tmp_path / "texts.csv", index=False)
    shown = screen("models")
    shown.run(shown.app.button_group("data_kind").set_value("On this machine"))
    shown.run(shown.app.text_input("training_path").set_value(str(tmp_path / "texts.csv")))
    assert not shown.errors
    shown.run(shown.app.text_area("codebook_lines").set_value("praise: good\nbad"))
    assert "'bad' has no colon" in shown.errors[0]
    shown.run(shown.app.text_area("codebook_lines").set_value("a:1: good: very\n\nblame\tbad\nblame:we bad"))
    shown.click("Train")
    corpus = saved_model(run_job(encoder=tiny_encoder)).corpus
    assert dict(zip(corpus.labels, corpus.definitions, strict=True)) == {
        "a:1": ("good: very",),
        "blame": ("bad", "we bad"),
    }
    assert len(corpus.unlabelled) == len(TRUTH)


def test_the_queue_follows_each_label_below_the_cursor_and_undo_restores_it(screen, name, model):
    shown, ids = screen("review", model=name), model.corpus.source.ids
    first = listed_rows(shown)
    assert [ids[row] for row in first] == least_sure(model)[: len(first)]
    label_rightly(shown.click("Next"), model)
    after = updated(model, true_labels(model, [ids[first[1]]]))
    rows = listed_rows(shown)
    assert rows[:3] == first[:3] and current_row(shown) == first[2] and rows != first
    assert [ids[row] for row in rows[3:]] == [row for row in least_sure(after) if ids.index(row) not in first[:3]][:17]
    assert current_row(screen("review", model=name, row=str(first[2]))) == first[2]

    explained = screen("explain", model=name, text=model.corpus.unlabelled.texts[first[1]])
    assert any("with your 1 new label" in text.value for text in explained.app.markdown)
    assert "(definition)" in explained.words and after.head.names[-1] in explained.words
    assert any("without your 1 new label" in text.value for text in screen("weights", model=name).app.markdown)
    assert listed_rows(shown.click("Undo")) == first and current_row(shown) == first[1]


def test_the_random_sample_hides_the_answers_and_gives_the_accuracy_without_voting(screen, name, model):
    shown = screen("review", model=name, queue="sample")
    assert "no accuracy" in shown.words and "%" not in shown.words
    assert not {"K", "S"} & {button.proto.shortcut.upper() for button in shown.app.button}
    label_rightly(label_rightly(shown, model), model)
    assert "100.0% on 2 test rows (95% interval: 34% to 100%)" in shown.words
    assert "and 0 labels vote" in screen("review", model=name).words


def test_a_rewording_shows_what_changed_and_can_be_undone(screen, name):
    shown = screen("review", model=name, tab="Codebook")
    shown.app.text_area[0].set_value("my bad bad")
    assert "same definition" in shown.click("Reword").errors[0]
    shown.app.text_area[0].set_value("food food food")
    changed = re.search(r"changed the answer on (\d+) of the 120", shown.click("Reword").words)
    assert int(changed[1]) > 0 and "→" in shown.words
    assert changed[0] in screen("review", model=name, tab="Codebook").words
    assert "food food food" not in shown.click("Undo this rewording").words


def test_labels_and_definitions_are_saved_and_downloaded_and_the_job_is_done_again(
    screen, name, model, run_job, tmp_path
):
    store, voting, testing = ReviewStore(model.corpus), least_sure(model)[:5], random_sample(model)[:3]
    for row, label in true_labels(model, voting + testing).items():
        store.label(HOST, row, [label])
    shown = screen("review", model=name, tab="Codebook")
    shown.app.text_area[0].set_value("good good good")
    shown.click("Reword").open_tab("review_tab", "Corrections").click("Retrain")
    second_name = run_job()
    second = saved_model(second_name)
    assert (len(second.corpus.train), len(second.corpus.test)) == (5, 3)
    assert second.corpus.definitions[0] == ("good good good",)
    assert screen("review", model=second_name, tab="Corrections").widget("button", "Retrain").disabled

    shown = screen("review", model=second_name)
    assert "6 labels vote" in label_rightly(shown, second).words
    store.undo(HOST, store.ledger().standing[voting[0]].id)
    assert "5 labels vote" in shown.run().words
    assert main(["review", second_name, "--corrected", str(tmp_path / "out.csv")]) == 0
    table = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    labelled = table[table.label != ""]
    assert list(labelled.label) == [TRUTH[text] for text in labelled.text] and len(table) == len(TRUTH)
    assert labelled.split.value_counts().to_dict() == {"train": 5, "test": 3}

    third = pnlm.train(tmp_path / "out.csv", classes=CLASSES, encoder=model.encoder.name)
    assert set(third.corpus.test.texts) == set(second.corpus.test.texts) and len(third.review()) == 8
    assert not Corrections.of(third, ReviewStore(third.corpus)).changes and third.predict(FRESH) == third.labels


def test_another_codebook_on_the_same_texts_shares_no_label(home, model):
    ReviewStore(model.corpus).label(HOST, least_sure(model)[0], ["praise"])
    other = pnlm.train(list(TRUTH), classes={"praise": "good", "rest": "bad food"}, encoder=model.encoder.name)
    content = corrected_file(Corrections.of(other, ReviewStore(other.corpus)), "csv")
    assert pd.read_csv(io.BytesIO(content)).label.isna().all()


def test_a_guest_labels_only_if_allowed_and_sees_nothing_of_the_hosts_labels(screen, name, model, monkeypatch):
    store = ReviewStore(model.corpus)
    store.label(HOST, least_sure(model)[5], ["praise"])
    library.set_shared(name, True)
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    assert not listed_rows(screen("review", model=name, reviewer="Ann"))
    set_guest_rights(library.version_of(name), GuestRights(may_review=True))
    assert "and 0 labels vote" in label_rightly(screen("review", model=name, reviewer="Ann"), model).words
    assert len(store.ledger(Reviewer("Ann")).decisions) == 1
    assert not screen("review", model=name, reviewer="Ann", tab="Codebook").app.text_area


@pytest.mark.parametrize(("voting", "testing"), [(0, 0), (2, 0), (0, 1)])
def test_every_page_opens_and_none_shows_an_accuracy_without_test_rows(screen, home, model, voting, testing):
    model = updated(model, true_labels(model, least_sure(model)[:voting] + random_sample(model)[:testing]))
    name = library.add("pile", model_bytes(model.with_map() if voting else model))
    for page, address in PLACES:
        shown = screen(page, model=name, **address)
        assert not shown.errors or (testing and page == "annotate"), (page, address)  # one row is no study
        assert testing or "step" in address or not re.search(r"[Aa]ccuracy\D{0,30}\d", shown.words), (page, address)
