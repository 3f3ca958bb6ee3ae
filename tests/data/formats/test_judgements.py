"""Several annotators' labels, and the other misreads that their files showed."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from pnlm.common.errors import PnlmError
from pnlm.data import ReadOptions, make_corpus, open_source, read_data
from pnlm.data.votes import read_votes

SAMPLES = Path(__file__).parents[1] / "annotators"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
TEXTS = [f"This is the text numbered {n}." for n in range(30)]
WIDE = pd.read_csv(SAMPLES / "a-column-each.csv")
LONG = pd.read_csv(SAMPLES / "a-row-each.csv")
TRUTH = [row["label"] for row in EXPECTED["a-column-each.csv"]["rows"]]


def read(source, label=None, text=None, **options):
    return read_data(open_source(source, ReadOptions(**options)), label=label, text=text)


def labels(data):
    return ["+".join(row) for row in data.row_labels]


def votes(data):
    return read_votes(data.tables[0].cells, data.columns.label, data.labels)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "rows" in EXPECTED[name]])
def test_a_sample_reads_as_expected(name):
    rows = read_data(SAMPLES / name).frame().to_dict("records")
    assert sorted(rows, key=str) == sorted(EXPECTED[name]["rows"], key=str)


def test_links_in_place_of_texts_are_refused():
    with pytest.raises(PnlmError, match="links to their texts"):
        read_data(SAMPLES / "label-studio-links.json")


def test_ticking_nothing_is_a_vote():
    assert labels(read_data(SAMPLES / "label-studio-nothing-ticked.json")) == ["(no label)"] * 12 + ["quality"] * 12


@pytest.mark.parametrize("frame", [WIDE, LONG])
def test_each_annotators_kappa_is_the_mean_of_their_pairs(frame):
    agreement = read(frame).report.agreement
    coders = [WIDE[f"coder_{n}"] for n in (1, 2, 3)]
    means = [sum(cohen_kappa_score(one, other) for other in coders if other is not one) / 2 for one in coders]
    assert [one.kappa for one in agreement.annotators] == pytest.approx(means)
    assert [one.rows for one in agreement.annotators] == [24] * 3
    assert "3' agrees with the others hardly more than chance" in agreement.summary


def test_nobody_is_judged_on_a_few_shared_rows():
    assert "hardly" not in read(SAMPLES / "argilla-flat.jsonl").report.agreement.summary


@pytest.mark.parametrize("names", [("Ann", "Bo", "Cy"), ("label_a", "label_b", "label_c"), ("Rater 1", "Rater 2", "R")])
def test_annotators_columns_under_other_names(names):
    frame = WIDE.set_axis(["id", "text", *names], axis=1)
    assert labels(read(frame, votes=names)) == TRUTH
    if names[-1] != "R":
        assert labels(read(frame)) == TRUTH


def test_columns_that_rate_different_things_are_no_votes():
    draw = random.Random(0)
    frame = pd.DataFrame({"text": TEXTS} | {name: draw.choices("abc", k=30) for name in ("food", "service", "price")})
    data = read(frame)
    assert (labels(data), data.report.agreement) == (list(frame["price"]), None)
    assert "--votes" in data.report.warnings[0]


def test_a_named_column_is_read_by_itself():
    for data in (read(WIDE, label="coder_3"), read(WIDE, votes=())):
        assert (labels(data), data.report.agreement) == (list(WIDE["coder_3"]), None)
    assert read(LONG, annotator="none").report.rows == len(LONG)


def test_spellings_gaps_ties_and_an_agreed_label():
    rows = [("Yes", "yes ", "no", ""), ("no", "NA", "", ""), ("yes", "no", "", ""), ("yes", "yes", "no", "no")]
    frame = pd.DataFrame(rows, columns=["coder1", "coder2", "coder3", "gold"]).assign(text=TEXTS[:4])
    data = read(frame)
    assert [label.lower() for label in labels(data)] == ["yes", "no", "no"]
    assert [row.reason for row in data.report.skipped] == ["its annotators are tied between 'yes' and 'no'"]
    assert len(votes(data)[3]) == 4 and len(data.report.agreement.annotators) == 3


def test_a_later_answer_replaces_an_earlier_one_whatever_the_files_order():
    said = [
        ("ann", "b", "2026-02-01"),
        ("ann", "a", "2026-01-01"),
        ("bo", "b", "2026-01-01"),
        ("cy", "a", "2026-01-01"),
    ]
    frame = pd.DataFrame(said * 2, columns=["annotator", "label", "date"]).assign(text=sorted(TEXTS[:2] * 4))
    assert votes(read(frame))[0] == {"ann": ("b",), "bo": ("b",), "cy": ("a",)}


def test_rows_that_may_be_several_labels_or_corrections_are_asked_about():
    frame = pd.concat([LONG, LONG.assign(code="other")])
    with pytest.raises(PnlmError, match="--annotator"):
        read(frame)
    assert set(labels(read(frame, annotator="coder"))) == {"other"}


def test_the_rows_of_a_text_may_be_anywhere_and_have_remarks():
    frame = LONG.rename(columns={"text": "utterance", "coder": "by"}).sample(frac=1, random_state=0)
    frame = frame.assign(id=range(len(frame)), comment=[f"My own remark number {n}" for n in range(len(frame))])
    data = read(frame, text="utterance", annotator="by")
    assert dict(zip(data.texts, labels(data), strict=True)) == dict(zip(WIDE["text"], TRUTH, strict=True))
    assert set(make_corpus(data, 0).source.index) <= set(frame.index)


def test_authors_of_equal_texts_are_no_annotators():
    frame = pd.DataFrame(
        {"user": range(30), "text": [*TEXTS[:28], "Thanks a lot", "Thanks a lot"], "label": ["a", "b"] * 15}
    )
    assert read(frame).report.rows == 30


def test_a_column_for_each_class_and_a_row_for_each_annotator():
    ticks = [(1, ""), (1, 1), (0, ""), (0, 1), ("", 1), (1, 1), (1, 0), (0, 0)]
    frame = pd.DataFrame(ticks, columns=["food", "price"])
    frame = frame.assign(text=[TEXTS[n // 3] for n in range(8)], coder=[n % 3 for n in range(8)])
    data = read(frame)
    assert (labels(data), len(data.report.skipped)) == (["food", "price"], 1)
    assert votes(data)[0] == {"0": ("food",), "1": ("food", "price"), "2": ()}


@pytest.mark.parametrize(
    "answer",
    [
        lambda label: {"Answer.taskAnswers": json.dumps([{"mood": {"label": label}}])},
        lambda label: {"Answer.taskAnswers": json.dumps([{"mood": {"a": label == "a", "b": label == "b"}, "why": ""}])},
        lambda label: {"Answer.taskAnswers": json.dumps([{"a": {"on": label == "a"}, "b": {"on": label == "b"}}])},
        lambda label: {"Answer.mood.a": str(label == "a").lower(), "Answer.mood.b": str(label == "b").lower()},
        lambda label: {"Answer.category.labels": json.dumps([label])},
    ],
)
def test_mechanical_turks_ways_to_write_an_answer(save, answer):
    work = [(n, worker, "ab"[(n + (worker == 2)) % 2]) for n in range(6) for worker in range(3)]
    rows = [{"HITId": n, "WorkerId": worker, "Input.text": TEXTS[n], **answer(label)} for n, worker, label in work]
    data = read(save("batch.csv", pd.DataFrame(rows).to_csv(index=False)))
    assert (list(data.texts), labels(data)) == (TEXTS[:6], list("ababab"))


def test_tainted_judgements_are_no_votes():
    frame = pd.read_csv(SAMPLES / "crowdflower.csv")
    data = read(frame.assign(_tainted=frame["_worker_id"] != 100))
    assert labels(data) == list(map(str, frame[frame["_worker_id"] == 100]["is_complaint"]))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_argilla_drafts_and_suggestions_are_no_votes(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "text": TEXTS[:3],
            "mood.responses": [["a", "b", "b"], ["b"], []],
            "mood.responses.users": [["x", "y", "z"], ["x"], []],
            "mood.responses.status": [["submitted", "draft", "discarded"], ["submitted"], []],
            "mood.suggestion": "c",
        }
    )
    path = tmp_path / f"a.{suffix}"
    frame.to_json(path, orient="records", lines=True) if suffix == "jsonl" else getattr(frame, f"to_{suffix}")(path)
    data = read(path)
    assert (labels(data), [row.reason for row in data.report.skipped]) == (["a", "b"], ["nobody has labelled it"])


def test_survey_monkeys_boxes_are_one_question(save):
    header = "Respondent ID,Collector ID,Why?,What was wrong?,\n,,Open-Ended Response,Price,Taste\n"
    ticks = ["Price,", ",Taste", "Price,Taste"] * 3
    data = read(save("a.csv", header + "".join(f"{n},7,{TEXTS[n]},{ticks[n]}\n" for n in range(9))))
    assert labels(data) == ["Price", "Taste", "Price+Taste"] * 3


@pytest.mark.parametrize("name", ["{split}_{label}.txt", "{split}/{label}.txt", "reviews-{split}.{label}"])
def test_a_file_for_each_class_and_split(save, name):
    for place, (split, label) in enumerate((split, label) for split in ("train", "test") for label in ("neg", "pos")):
        lines = (f"Well, {text}\n" for text in TEXTS[place * 5 : place * 5 + 5])
        path = save("set/" + name.format(split=split, label=label), "".join(lines))
    data = read(next(folder for folder in path.parents if folder.name == "set"))
    assert list(data.texts) == [f"Well, {text}" for text in TEXTS[:20]]
    assert (labels(data), data.row_splits) == ((["neg"] * 5 + ["pos"] * 5) * 2, ("train",) * 10 + ("test",) * 10)


def test_a_table_for_each_annotator(save):
    for name in ("coder_1", "coder_2", "coder_3"):
        path = save(f"set/{name}.csv", WIDE[["text"]].assign(label=WIDE[name]).to_csv(index=False))
    assert labels(read(path.parent)) == TRUTH


def test_loose_documents_are_no_classes(save):
    for n, text in enumerate(TEXTS):
        path = save(f"set/{n}.txt", text)
    with pytest.raises(PnlmError, match="none is called train"):
        read(path.parent)


def test_survey_monkeys_second_header_is_no_answer_wherever_the_ids_stand(tmp_path):
    rows = [f"Answer number {n} says a good deal,{'good' if n % 2 else 'bad'},{n + 100},7" for n in range(6)]
    header = ["Why?,How was it?,Respondent ID,Collector ID", "Open-Ended Response,Response,,"]
    (tmp_path / "moved.csv").write_text("\n".join(header + rows))
    data = read_data(tmp_path / "moved.csv")
    assert (len(data.texts), set(data.labels)) == (6, {"good", "bad"})
