"""The annotator's loop: correct, download, fix the file, train on it, and correct again."""

import io
import json
import random
import shutil
from functools import partial
from itertools import count

import pandas as pd
import pytest

import pnlm
from pnlm.api import public_model
from pnlm.cli import main
from pnlm.data import make_corpus, read_data, write_table
from pnlm.data.export import is_formula
from pnlm.model.file import model_bytes, read_model
from pnlm.review.corrections import Changes, Corrections, corrected_file
from pnlm.review.decisions import HOST, Reviewer
from pnlm.review.source import UnlabelledRow, extended
from pnlm.review.store import ReviewStore

FORMS = ["csv", "xlsx", "jsonl"]


@pytest.fixture(autouse=True)
def clock(home, monkeypatch):
    """A second passes between two decisions, as it does for a person."""
    seconds = count()
    monkeypatch.setattr("pnlm.review.store.now", lambda: pd.Timestamp(next(seconds), unit="s", tz="UTC").isoformat())


def corrections(corpus):
    return Corrections(corpus, ReviewStore(corpus))


def with_first_label(label):
    return lambda table: table.assign(stance=[label, *table.stance[1:]])


def first_row(corpus):
    found = corrections(corpus)
    return found.labels[0], found.ledger.outcome(corpus.source.ids[0])


def test_a_label_that_was_fixed_in_the_file_stands_against_an_older_decision(store, corpus, frame, corpus_of):
    store.label(HOST, corpus.source.ids[0], ["positive"])
    fixed = corpus_of(with_first_label("negative")(frame))
    assert first_row(fixed) == (("negative",), "outdated") and not corrections(fixed).changes
    store.label(Reviewer("guest"), corpus.source.ids[0], ["negative"])
    assert first_row(fixed) == (("negative",), "relabelled")
    ReviewStore(fixed).label(HOST, fixed.source.ids[0], ["mixed"])
    assert first_row(fixed) == (("mixed",), "relabelled") and first_row(corpus)[0] == ("mixed",)


@pytest.mark.parametrize("label", ["positive", "mixed"], ids=["back", "to a third"])
def test_so_does_one_that_was_changed_in_the_download(store, corpus, again, label):
    store.label(HOST, corpus.source.ids[0], ["negative"])
    second = again(corpus, edit=with_first_label(label))
    assert first_row(second) == first_row(again(second)) == ((label,), "outdated")


def test_a_text_that_was_mended_in_the_download_keeps_its_decision(store, corpus, again):
    store.label(HOST, corpus.source.ids[0], ["negative"])
    second = again(corpus, edit=lambda table: table.assign(text=["Quite another spelling", *table.text[1:]]))
    assert first_row(second) == (("negative",), "relabelled")


@pytest.mark.parametrize(("labels", "changes"), [(["negative"], Changes(1, 0, 0, 1)), ([], Changes(0, 0, 1, 0))])
def test_undoing_a_decision_of_the_first_round_changes_the_second_model(store, corpus, again, labels, changes):
    place = next(place for place in corpus.test.source_rows if corpus.source.labels[place] == ("positive",))
    store.label(HOST, corpus.source.ids[place], labels)
    second = again(corpus)
    assert not corrections(second).changes
    ReviewStore(second).undo(HOST, store.ledger().decisions[0].id)
    assert corrections(second).changes == changes and corrections(second).corpus().digest == corpus.digest


@pytest.mark.parametrize("zone", ["Asia/Kolkata", None])
def test_it_can_be_undone_after_another_program_has_rewritten_its_time(store, corpus, again, zone):
    def rewritten(table):
        return table.assign(**{"reviewed at": pd.to_datetime(table["reviewed at"]).dt.tz_convert(zone)})

    store.label(HOST, corpus.source.ids[0], ["negative"])
    second = again(corpus, edit=rewritten)
    store.undo(HOST, store.ledger().decisions[0].id)
    assert first_row(second) == (("positive",), "")


def test_a_colleague_who_lacks_the_decisions_keeps_what_the_file_says_of_them(store, corpus, again, home):
    store.label(HOST, corpus.source.ids[0], ["negative"])
    first, second = corrected_file(corrections(corpus), "csv"), again(corpus)
    (home / "reviews.sqlite").unlink()
    assert corrected_file(corrections(second), "csv") == first


@pytest.mark.parametrize("form", FORMS)
def test_cells_that_look_like_formulas_come_back_as_they_were(frame, corpus_of, again, form):
    starts = ["@bob ", "- ", "=", "+1 ", "'@quoted ", "'tis "] * 10
    marks = frame.stance.replace({"positive": "+", "negative": "-", "mixed": "="})
    corpus = corpus_of(frame.assign(text=starts + frame.text, stance=marks, **{"@phone": "+44 20 7946"}))
    ReviewStore(corpus).label(HOST, corpus.source.ids[0], ["="])
    second, first = again(corpus, form), corrections(corpus).corpus()
    assert second.digest == first.digest and set(second.source.cells["@phone"]) == {"+44 20 7946"}
    assert first_row(second) == (("=",), "relabelled")
    lines = corrected_file(corrections(second), "csv").decode("utf-8-sig").replace('"', "").splitlines()
    assert not any(is_formula(line.split(",")[1]) for line in lines)


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.iloc[:, ::-1],
        lambda table: table.rename(columns=str.upper),
        lambda table: table.drop(columns="reviewed by"),
    ],
    ids=["reordered", "upper case", "without names"],
)
def test_a_download_is_still_known_after_its_columns_were_tidied(frame, corpus_of, again, edit):
    corpus = corpus_of(frame.assign(text=frame.text.replace("^.", "@", regex=True)))
    ReviewStore(corpus).label(HOST, corpus.source.ids[0], ["negative"])
    second = again(corpus, edit=edit)
    assert second.digest == corrections(corpus).corpus().digest and first_row(second) == (("negative",), "relabelled")
    assert len(again(second).source.cells) == len(again(corpus).source.cells)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("answers", [(["a", "b"], ["a"], []), (["a|b"], ["c, d"], [])], ids=["several", "one or none"])
def test_unfinished_tasks_stay_apart_from_those_with_no_label(frame, tmp_path, again, form, answers):
    def annotations(row):
        return [{"result": [{"from_name": "tags", "value": {"choices": answers[row % 3]}}]}] * (row < 30)

    tasks = [{"data": {"text": text}, "annotations": annotations(row)} for row, text in enumerate(frame.text[10:])]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    corpus = make_corpus(read_data(tmp_path / "tasks.json"), 0)
    assert len(corpus.texts) == 30 and corpus.multi_label and again(corpus, form).digest == corpus.digest


def test_json_lines_keep_their_types(frame, tmp_path):
    records = [
        {"id": row, "text": text, "label": row % 3, "meta": [{"a": 1.0, "b": [1]}, {"c": None}, None][row % 3]}
        | {"tags": ["x", "y"], "ok": row % 2 == 0, "none": None, "a.b": "007"}
        for row, text in enumerate(frame.text[10:])
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    corpus = make_corpus(read_data(tmp_path / "rows.jsonl"), 0)
    ReviewStore(corpus).label(HOST, corpus.source.ids[0], ["2"])
    records[0]["label"] = 2
    written = map(json.loads, corrected_file(corrections(corpus), "jsonl").splitlines())
    assert json.dumps([{key: row[key] for key in records[0]} for row in written]) == json.dumps(records)


def test_the_users_own_columns_are_kept_whatever_they_are_called(frame, corpus_of, again):
    own = {"reviewed by": "the editor", "Split": ["Train", "dev", "Train", "test"] * 15}
    third = again(again(corpus_of(frame.assign(**own)))).source
    assert list(third.cells) == [
        *("id", "text", "stance", "stance (old)", "topic", "reviewed by", "Split"),
        *("review outcome", "reviewed by (2)", "reviewed at", "review notes", "row id"),
    ]
    assert third.cells["Split"] == tuple(own["Split"]) and set(third.cells["reviewed by"]) == {"the editor"}


@pytest.mark.parametrize("index", [None, "text", ["topic", "sent"], "topic", "sent", "month"], ids=str)
def test_the_review_of_a_frame_lines_up_with_that_frame(train, frame, index):
    days = pd.date_range("2024-03-01", periods=len(frame), tz="Europe/Paris")
    rows = frame.assign(sent=days, month=days.tz_localize(None).to_period("M")).sample(frac=1, random_state=0)
    rows = rows.set_index(index, drop=False) if index else rows
    model = train("protovote", rows, label="stance", text="text")
    for review in (model.review(), public_model(read_model(io.BytesIO(model_bytes(model)))).review()):
        usable = rows.assign(seen=review["text"]).dropna()
        assert len(usable) == 58 and usable.seen.tolist() == usable.text.tolist() and review["row"].is_unique


def test_the_command_writes_the_whole_file_here_and_says_what_is_missing_elsewhere(
    train, frame, home, tmp_path, capsys
):
    model, path, out = train("protovote", frame, label="stance"), tmp_path / "model.pnlm", tmp_path / "out.xlsx"
    path.write_bytes(model_bytes(model))
    ReviewStore(model.corpus).label(HOST, model.corpus.source.ids[0], ["negative"])

    def written():
        assert main(["review", str(path), "--corrected", str(out)]) == 0
        return make_corpus(read_data(out), 0), capsys.readouterr().err

    whole, said = written()
    assert whole.source.cells["id"] == tuple(frame.id) and "other columns" not in said
    shutil.rmtree(home / "columns")
    bare, said = written()
    assert "id" not in bare.source.cells and "stayed on the machine that trained" in said
    assert (
        bare.source.ids == whole.source.ids and bare.digest == whole.digest == corrections(model.corpus).corpus().digest
    )
    with pytest.warns(pnlm.PnlmWarning, match="a DataFrame's index"):
        pnlm.load(path).review()


def test_rows_keep_their_ids_when_more_are_added_to_a_table_without_its_other_columns(frame, corpus_of):
    source = corpus_of(pd.concat([frame.head(9).assign(id="z"), frame])).source
    longer = extended(source.without_other_columns(), [added := UnlabelledRow("A new text", {})])
    assert longer.ids == (*source.ids, added.id)


class Annotator:
    """Takes random steps of the loop, and keeps their own account of what each row should be, by its `uid`."""

    def __init__(self, texts, folder, seed):
        self.random, self.folder, self.texts = random.Random(seed), folder, texts
        self.first, self.made = {}, []  # each row's first label, and (uid, labels) of the decisions not undone
        self.load(pd.DataFrame(self.new_rows(40)), self.random.choice(FORMS))

    def new_rows(self, number):
        """Many share a text, and some a label too."""
        for uid in (f"u{len(self.first)}" for _ in range(number)):
            self.first[uid] = (self.random.choice(["=a", "b", "-c"]),)
            yield {"text": self.random.choice(self.texts), "label": self.first[uid][0], "uid": uid}

    def load(self, table, form):
        path = self.folder / f"own.{form}"
        if form == "csv":
            table.to_csv(path, index=False)
        else:
            write_table(table, path)
        self.table, self.form, self.corpus = table, form, make_corpus(read_data(path), self.random.randrange(99))

    def decide(self):
        source, labels = self.corpus.source, self.random.choice([("=a",), ("b",), ("-c",), ()])
        place = self.random.randrange(15) if self.random.random() < 0.7 else self.random.randrange(len(source))
        ReviewStore(self.corpus).label(HOST, source.ids[place], labels)
        self.made.append((source.cells["uid"][place], labels))

    def undo(self):
        if self.made:
            store, which = ReviewStore(self.corpus), self.random.randrange(len(self.made))
            store.undo(HOST, store.ledger().decisions[which].id)
            del self.made[which]

    def download(self):
        form, splits = self.random.choice(FORMS), self.splits()
        path = self.folder / f"corrected.{form}"
        path.write_bytes(corrected_file(corrections(self.corpus), form))
        self.corpus = make_corpus(read_data(path), self.random.randrange(99))
        if form == "jsonl":
            self.table = pd.DataFrame(map(json.loads, path.read_bytes().splitlines()))
        else:
            read = pd.read_csv if form == "csv" else partial(pd.read_excel, engine="openpyxl")
            self.table = read(path, dtype=str, keep_default_na=False)
        self.form = form
        assert self.splits() == splits

    def shuffle(self):
        self.load(self.table.sample(frac=1, random_state=self.random.randrange(99)), self.form)

    def add_rows(self):
        self.load(pd.concat([pd.DataFrame(self.new_rows(3)), self.table])[self.table.columns], self.form)

    def retrain(self):
        self.corpus = corrections(self.corpus).corpus()

    def splits(self):
        return dict(zip(self.corpus.source.cells["uid"], corrections(self.corpus).splits, strict=True))

    def check(self):
        found = corrections(self.corpus)
        uids = found.source.cells["uid"]
        assert dict(zip(uids, found.labels, strict=True)) == self.first | dict(self.made)
        uid_of = dict(zip(found.source.ids, uids, strict=True))
        assert [(uid_of[made.row], made.labels) for made in found.ledger.decisions] == self.made


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_steps_loses_a_decision_or_moves_it_to_another_row(reviews, tmp_path, seed):
    annotator = Annotator([f"@shop {text}" for text in reviews.text[:30]], tmp_path, seed)
    steps = ["decide"] * 4 + ["undo", "undo", "download", "download", "shuffle", "add_rows", "retrain"]
    for step in annotator.random.choices(steps, k=30):
        getattr(annotator, step)()
        annotator.check()
