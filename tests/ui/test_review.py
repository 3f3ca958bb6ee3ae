"""The Review page, for the host and for guests."""

import re

import pandas as pd
import pytest

from pnlm.api import public_model
from pnlm.common import sharing
from pnlm.corpus import row_id
from pnlm.data import make_corpus, read_data
from pnlm.data.votes import read_votes
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.corrections import Corrections, corrected_file
from pnlm.review.decisions import HOST, Reviewer
from pnlm.review.store import GuestRights, ReviewStore, set_guest_rights
from pnlm.study.store import add_flag
from pnlm.training import Settings, train_model
from pnlm.ui.review.queues import QUEUES

SECRET = "only-the-host-knows"


@pytest.fixture(scope="module")
def reviewed_model(tiny_encoder, reviews):
    rows = pd.concat([reviews.head(60), reviews.head(1).assign(label="negative"), reviews[60:62].assign(label="")])
    corpus = make_corpus(read_data(rows.assign(author=SECRET), text="text", label="label"), 0)
    return public_model(train_model(corpus, Settings("protovote", tiny_encoder)))


@pytest.fixture
def name(home, reviewed_model):
    return library.add("mine", model_bytes(reviewed_model))


@pytest.fixture
def store(name, reviewed_model):
    return ReviewStore(reviewed_model.corpus)


@pytest.fixture
def as_guest(name, monkeypatch):
    library.set_shared(name, True)
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    return lambda **rights: set_guest_rights(library.version_of(name), GuestRights(**rights))


def listed_rows(shown):
    return [int(row) for row in re.findall(r'data-pick="row:(\d+)"', shown.markup)]


def current_row(shown):
    return int(re.search(r'data-pick="row:(\d+)"[^>]*aria-current', shown.markup)[1])


def test_each_decision_is_stored_and_leads_to_the_next_undecided_row(screen, name, store, reviewed_model):
    shown = screen("review", model=name, queue="unsure")
    rows, texts = listed_rows(shown), reviewed_model.corpus.texts
    for button in ("Keep", "Relabel as", "Leave out"):
        shown.click(button)
    made = store.ledger().decisions
    assert [(one.text, one.action) for one in made] == list(
        zip([texts[row] for row in rows], ["keep", "relabel", "leave out"], strict=False)
    )
    assert current_row(shown) == current_row(screen("review", model=name, queue="unsure")) == rows[3]
    assert current_row(shown.click("Undo")) == rows[2] and len(store.ledger().decisions) == 2
    assert "1 row relabelled" in shown.open_tab("review_tab", "Corrections").words


def test_every_queue_opens_and_says_why_a_row_is_in_it(screen, name, store, reviewed_model):
    text, typed = reviewed_model.corpus.test.texts[0], "Not in the data at all"
    for flagged in (text, typed):
        add_flag(name, flagged, reviewed_model.explain(flagged), "<b>Odd</b>")
    store.label(Reviewer("first"), row_id(text), ["mixed"])
    store.label(Reviewer("second"), row_id(text), [])
    shown = {queue: screen("review", model=name, queue=queue) for queue in QUEUES}
    assert not any(one.errors for one in shown.values())
    assert "Nearly the same as" in shown["duplicates"].words and len(listed_rows(shown["unlabelled"])) == 2
    assert typed in shown["flagged"].words and "&lt;b&gt;Odd" in shown["flagged"].markup
    assert "first (guest)" in shown["disputed"].words and "second (guest) left it out" in shown["disputed"].words
    shown["disputed"].click("Keep")
    assert store.ledger().standing[row_id(text)].reviewer == HOST and not store.ledger().disputed


def test_the_address_filters_and_what_does_not_fit_this_model_is_ignored(screen, name, reviewed_model):
    corpus = reviewed_model.corpus
    first_test = len(corpus.train) + len(corpus.validation)
    expected = [first_test + row for row, target in enumerate(corpus.test.targets) if target[0]]
    assert listed_rows(screen("review", model=name, queue="all", split="test", given=corpus.labels[0])) == expected
    odd = screen("review", model=name, queue="x", given="x", leader="9999", row="²", sort="x", column="x", value="x")
    assert listed_rows(odd) == listed_rows(screen("review", model=name))
    assert "no longer stored" in screen("review", model=name, rows="0123456789ab").app.toast[0].value
    assert "leave 0 of this queue's" in screen("review", model=name, search="zzzz").words


def test_an_outdated_decision_and_a_label_that_cannot_be_checked_are_shown_as_such(screen, store, train, reviews):
    rows = reviews.head(60).assign(split=["train", "train", "train", "validation", "test"] * 12)
    store.label(HOST, row_id(rows.text[1]), [rows.label[1]])
    rows.loc[1, "label"] = "question"
    fixed = library.add("fixed", model_bytes(train("protovote", rows, label="label")))
    shown = screen("review", model=fixed, queue="all", given="question")
    assert "Outdated: the file's label has changed" in shown.words and "not checkable" in shown.words
    assert shown.widget("button", "Keep").label == "Keep question"
    assert "1 label can't be checked" in screen("review", model=fixed).words


def test_a_guest_sees_other_columns_and_decides_only_where_the_host_allows(screen, name, store, as_guest):
    shown = screen("review", model=name, reviewer="first", queue="all")
    assert listed_rows(shown) and SECRET not in shown.markup
    assert not {"Keep", "Leave out"} & {button.label for button in shown.app.button}
    assert not listed_rows(screen("review", model=name, queue="all", search=SECRET))
    assert "author" not in shown.open_tab("review_tab", "Weak spots").widget("selectbox", "Accuracy by").options
    assert not {"Flagged by guests", "Unlabelled"} & set(
        screen("review", model=name).app.selectbox("review_queue").options
    )

    as_guest(may_review=True, see_columns=True)
    shown = screen("review", model=name, reviewer="first", queue="all").click("Leave out")
    assert SECRET in shown.markup and store.ledger().decisions[0].reviewer == Reviewer("first")
    assert "left out" not in screen("review", model=name, reviewer="second", queue="all").words
    as_guest()
    shown.click("Keep")
    assert len(store.ledger().decisions) == 1


@pytest.fixture(scope="module")
def voted_model(tiny_encoder, reviews):
    """Ann and Bo are right, Cy always says mixed, and the first two rows are ties between Ann and Cy."""
    rows = reviews[reviews.label != "mixed"].head(40).reset_index()
    votes = {"coder Ann": rows.label, "coder Bo": rows.label.where(rows.index > 1), "coder Cy": "mixed"}
    return train_model(
        make_corpus(read_data(pd.DataFrame({"text": rows.text} | votes)), 0), Settings("protovote", tiny_encoder)
    )


def everything(shown):
    return " ".join([shown.markup, *(str(one.value) for one in (*shown.app.markdown, *shown.app.dataframe))])


def test_a_tie_is_settled_among_the_disputes_and_the_download_keeps_every_vote(screen, home, voted_model, tmp_path):
    name, store = library.add("voted", model_bytes(voted_model)), ReviewStore(voted_model.corpus)
    assert "coder Cy" in everything(screen("review", model=name, tab="Weak spots"))
    shown = screen("review", model=name, queue="disputes")
    assert "disagreed on 40 rows" in shown.markup and "come first: 2" in shown.markup
    assert all(word in shown.markup for word in ("coder Ann", "coder Cy", "Suggested"))
    shown.click("It's")
    (made,) = store.ledger().decisions
    (tmp_path / "out.csv").write_bytes(corrected_file(Corrections(voted_model.corpus, store), "csv"))
    again = read_data(tmp_path / "out.csv")
    votes = dict(
        zip(again.tables[0].strings("text"), read_votes(again.tables[0].cells, ["label"], again.labels), strict=True)
    )
    assert again.row_labels[again.texts.index(made.text)] == made.labels == votes[made.text]["coder Ann"]
    assert (again.report.rows, sum(map(len, votes.values())), again.report.agreement.disputed) == (39, 118, 40)


def test_a_guest_gets_no_annotators_name(screen, home, voted_model, monkeypatch):
    name = library.add("voted", model_bytes(voted_model))
    library.set_shared(name, True)
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    for where in ({"queue": "disputes"}, {"queue": "all"}, {"tab": "Weak spots"}):
        shown = screen("review", model=name, **where)
        assert not shown.errors and "coder" not in everything(shown)
