"""Annotation tools' exports and corpora's layouts."""

import json
import random
from contextlib import suppress
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import Columns, ReadOptions, make_corpus, open_source, read_data, read_inputs

EXPORTS = Path(__file__).parents[1] / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
SEPARATORS = {"label-then-space.txt": "space", "at-sign.txt": "@"}
TEXTS = [f"This is the text numbered {n}." for n in range(6)]


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def outcome(data):
    """Each usable row's labels, and each skipped row's reason."""
    return ["+".join(row) for row in data.row_labels], {row.row: row.reason for row in data.report.skipped}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "rows" in EXPECTED[name]])
def test_an_export_reads_as_expected(name):
    data = read_data(open_source(EXPORTS / name, ReadOptions(separator=SEPARATORS.get(name))))
    rows = data.frame().to_dict("records")
    order = (lambda row: row["text"]) if name.startswith("folder") else (lambda row: 0)
    assert sorted(rows, key=order) == sorted(EXPECTED[name]["rows"], key=order)


@pytest.mark.parametrize("name", SEPARATORS)
def test_an_unusual_separator_is_asked_for(name):
    with pytest.raises(PnlmError, match="--separator"):
        read_data(EXPORTS / name)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("label-studio.json", "Label Studio JSON"),
        ("label-studio-min.json", "Label Studio JSON-MIN"),
        ("label-studio.csv", "Label Studio CSV"),
        ("prodigy-choice.jsonl", "Prodigy JSON Lines"),
        ("spacy-cats.jsonl", "spaCy JSON Lines"),
        ("doccano.csv", "doccano CSV"),
        ("doccano-old.jsonl", "doccano JSON Lines"),
        ("survey-three-headers.csv", "Qualtrics CSV"),
        ("comma-joined-labels.tsv", "TSV"),
        ("pairs-by-split.json", "JSON pairs"),
        ("folder-per-class", "a folder for each class"),
        ("texts-and-labels-apart", "texts and labels in separate files"),
    ],
)
def test_the_report_names_the_format(name, format):
    assert read_data(EXPORTS / name).report.format == format


@pytest.mark.parametrize(
    "name", ["label-studio.json", "label-studio-min.json", "prodigy-choice.jsonl", "spacy-cats.jsonl"]
)
def test_an_export_that_pandas_has_loaded(name):
    frame = pd.read_json(EXPORTS / name, lines=name.endswith("l"))
    assert read_data(frame).frame().to_dict("records") == EXPECTED[name]["rows"]


def test_the_report_gives_ties_and_agreement():
    report = read_data(EXPORTS / "label-studio-three-annotators.json").report
    assert [row.reason[:25] for row in report.skipped] == ["its annotators are tied b"]
    assert 0 < report.agreement.alpha < 1


def task(number, *answers, **marks):
    results = [[{"from_name": "topic", "value": value} for value in answer] for answer in answers]
    annotations = [{"completed_by": who, "result": result} for who, result in enumerate(results)]
    annotations[-1] |= marks
    return {"id": number, "data": {"body": TEXTS[number], "label": "imported"}, "annotations": annotations}


def test_label_studio_votes(save):
    a, b = [{"choices": ["a"]}], [{"choices": ["b"]}]
    tasks = [task(0, a, b, b), task(1, a, a, b, ground_truth=True), task(2, a, b, was_cancelled=True), task(3, a, b)]
    data = read_data(save("a.json", json.dumps([*tasks, task(4, []), task(5, b, was_cancelled=True)])))
    skipped = {4: "its annotators are tied between 'a' and 'b'", 5: "no class was chosen for it"}
    assert outcome(data) == (["b", "b", "a"], skipped | {6: "its annotator skipped it"})
    assert (data.report.agreement.texts, data.report.agreement.disputed) == (3, 2)
    source = make_corpus(data, 0).source
    assert source.cells["annotator"][:3] == ("0|1|2", "0|1|2", "0") and len(source) == 6


def test_label_studio_decides_several_labels_one_by_one(save):
    answers = [[{"choices": list(labels)}] for labels in ("ab", "a", "bc")]
    assert outcome(read_data(save("a.json", json.dumps([task(0, *answers), task(1, answers[1])])))) == (
        ["a+b", "a"],
        {},
    )


def test_label_studio_taxonomies_in_every_export(save):
    values = [[{"taxonomy": [["Pay", "Late"]]}], [{"taxonomy": [["Pay"], ["Post"]]}]]
    short = [{"text": TEXTS[n], "id": n, "topic": values[n], "annotator": 1, "annotation_id": n} for n in range(2)]
    table = pd.DataFrame(short).assign(topic=list(map(json.dumps, values))).to_csv(index=False)
    full = json.dumps([task(n, value) for n, value in enumerate(values)])
    for path in (save("full.json", full), save("min.json", json.dumps(short)), save("a.csv", table)):
        assert outcome(read_data(path)) == (["Pay / Late", "Pay+Post"], {})


def test_label_studio_rows_of_one_task_are_one_text_but_each_is_predicted(save):
    answers = [(0, "x"), (0, "y"), (0, "y"), (1, "x"), (2, "x"), (2, "y"), (3, "")]
    rows = [f"{n},{n % 3},{id},{mood},{TEXTS[id]},web\n" for n, (id, mood) in enumerate(answers)]
    path = save("a.csv", "annotation_id,annotator,id,mood,text,via\n" + "".join(rows))
    skipped = {6: "its annotators are tied between 'x' and 'y'", 8: "no class was chosen for it"}
    assert outcome(read_data(path)) == (["y", "x"], skipped)
    assert len(read_inputs(path, paired=False).texts) == 7


def test_a_column_of_a_tasks_data_can_be_the_label():
    data = read_data(EXPORTS / "label-studio.json", text="text", label="channel")
    assert (data.labels, data.report.skipped) == (("chat", "mail"), ())


def test_label_studio_without_its_own_columns_and_beside_spans():
    table = pd.read_csv(EXPORTS / "label-studio.csv")
    spans = json.dumps([{"start": 0, "end": 2, "labels": ["A"]}])
    for frame in (table[["text", "topic"]], table.assign(label=spans)):
        assert read_data(frame).frame().to_dict("records") == EXPECTED["label-studio.csv"]["rows"]


def decisions(*rows):
    return lines({"text": TEXTS[n], "_input_hash": n, "answer": answer, **rest} for n, answer, rest in rows)


def test_prodigy_with_yes_or_no_to_several_labels(save):
    a, b, c = ({"label": name} for name in "ABC")
    rows = [(0, "reject", a), (0, "accept", b), (1, "accept", c), (2, "reject", a), (3, "ignore", a)]
    skipped = {4: "it was rejected, which doesn't say what its class is", 5: "its annotator ignored it"}
    assert outcome(read_data(save("a.jsonl", decisions(*rows)))) == (["B", "C"], skipped)


def test_prodigy_choices_with_numbers_for_ids_and_several_annotators(save):
    options = [{"id": 0, "text": "sad"}, {"id": 1, "text": "glad"}]
    sad, glad, neither = ({"options": options, "accept": ids} for ids in ([0], [1], []))
    rows = [(0, "accept", sad), (0, "accept", glad), (0, "accept", glad), (1, "accept", sad), (2, "accept", neither)]
    labels, skipped = outcome(read_data(save("a.jsonl", decisions(*rows, (3, "reject", sad)))))
    assert (labels, list(skipped)) == (["glad", "sad"], [5, 6])


def test_spacy_training_files_of_paragraphs(save):
    paragraphs = [
        {"raw": TEXTS[n], "cats": [{"label": "a", "value": n}, {"label": "b", "value": 1 - n}]} for n in (0, 1)
    ]
    assert outcome(read_data(save("a.json", json.dumps([{"id": 0, "paragraphs": paragraphs}])))) == (["b", "a"], {})


def test_label_studio_pairs_and_the_first_of_two_questions(save):
    results = [[{"from_name": name, "value": {"choices": [name[n % 2]]}} for name in ("ab", "cd")] for n in range(6)]
    pairs = [{"premise": text, "hypothesis": text[::-1]} for text in TEXTS]
    tasks = [{"data": pair, "annotations": [{"result": result}]} for pair, result in zip(pairs, results, strict=True)]
    data = read_data(save("a.json", json.dumps(tasks)))
    assert data.columns == Columns("data.premise", "data.hypothesis", ("ab",))
    assert "If they are in 'cd'" in data.report.warnings[0]


def test_spacy_pairs_and_a_single_class(save):
    pairs = [[TEXTS[n], {"cats": {"SPAM": score}}] for n, score in enumerate([True, "0", 0.9])]
    data = read_data(save("a.json", json.dumps(pairs)))
    assert outcome(data) == (["SPAM", "not SPAM", "SPAM"], {})
    assert "from 0.5 up" in data.report.warnings[0]


@pytest.mark.parametrize("text", ["text", "data"])
def test_doccano_leaves_an_empty_list_where_nobody_has_labelled(save, text):
    records = [{"id": n, text: TEXTS[n], "label": label} for n, label in enumerate([["a"], [], ["b"]])]
    assert outcome(read_data(save("a.jsonl", lines(records)))) == (["a", "b"], {2: "nobody has labelled it"})


def test_a_sheet_that_only_has_doccanos_columns_keeps_its_own_marks(save):
    data = read_data(save("a.csv", "id,text,label,Comments\n1,One,a|b,\n2,Two,a,\n"))
    assert (data.report.format, outcome(data)) == ("CSV", (["a+b", "a"], {}))


def test_doccano_with_a_file_for_each_annotator(save):
    for user, labels in {"ann": "aab", "bo": "abb", "cy": "bb"}.items():
        records = [{"id": n, "text": TEXTS[n], "label": [label], "Comments": []} for n, label in enumerate(labels)]
        path = save(f"set/{user}.jsonl", lines(records))
    assert outcome(read_data(path.parent)) == (["a", "b", "b"], {})


@pytest.mark.parametrize(
    "records",
    [
        [{"text": text, "entities": [{"label": "A", "start_offset": 0, "end_offset": 4}]} for text in TEXTS],
        [{"id": 1, "text": text, "annotations": [{"label": 1, "start_offset": 0, "user": 1}]} for text in TEXTS],
        [{"text": text, "answer": "accept", "spans": [{"start": 0, "end": 4, "label": "A"}]} for text in TEXTS],
        [[text, {"entities": [[0, n, "A"]]}] for n, text in enumerate(TEXTS)],
        [task(n, [{"start": 0, "end": 4, "labels": ["A"]}]) for n in range(6)],
        [{"text": text, "tags": ["O", "B-PER", "O"]} for text in TEXTS],
        [json.loads(line) for line in (EXPORTS / "doccano-spans.jsonl").read_text().splitlines()],
    ],
)
def test_spans_are_refused(save, records):
    with pytest.raises(PnlmError, match="holds spans"):
        read_data(save("a.jsonl", lines(records)))


def test_a_reviewed_table_is_read_by_its_new_labels():
    own = {"said": TEXTS, "stance": list("ababab"), "stance (old)": list("aaabbb"), "via": list("xyxyxy")}
    added = {"review outcome": ["changed", "kept"] * 3, "reviewed by": "host", "review notes": TEXTS[::-1]}
    data = read_data(pd.DataFrame(own | added))
    assert (list(data.texts), outcome(data), data.report.guesses) == (TEXTS, (list("ababab"), {}), ())


def test_qualtrics_below_a_title(save):
    path = save("a.csv", "Spring survey\n\n" + (EXPORTS / "survey-three-headers.csv").read_text())
    assert read_data(path).frame().to_dict("records") == EXPECTED["survey-three-headers.csv"]["rows"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_qualtrics_own_columns_and_previews_are_no_data(tmp_path, suffix):
    names = ["StartDate", "Status", "ResponseId", "Q1", "Q2", "UserLanguage"]
    grid = [names, ["Start Date", "Response Type", "Response ID", "Why?", "Which team?", "User Language"]]
    grid += [[json.dumps({"ImportId": name}) for name in names]] * (suffix == "csv")
    statuses = ["Survey Preview"] + ["IP Address"] * 5
    grid += [["2026-03-01", statuses[n], f"R_{n}", TEXTS[n], "ab"[n % 2], ["EN", "DE"][n % 2]] for n in range(6)]
    path = tmp_path / f"a.{suffix}"
    if suffix == "csv":
        pd.DataFrame(grid).to_csv(path, header=False, index=False, sep="\t", encoding="utf-16")
    else:
        book = openpyxl.Workbook()
        for row in grid:
            book.active.append(row)
        book.save(path)
    data = read_data(path)
    assert (list(data.texts), outcome(data)) == (TEXTS[1:], (list("babab"), {}))
    assert "previews" in data.report.warnings[0]
    assert list(read_inputs(path, paired=False).texts) == TEXTS[1:]


def mutated(value, draw):
    """With one part, somewhere inside, replaced by a value of another type."""
    if not (value and isinstance(value, list | dict)) or draw.random() < 0.15:
        return draw.choice([None, 0, 1.5, True, "", "x", [], [None], [[1]], [{}], {}, {"a": []}])
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = mutated(value[key], draw)
    return value


@pytest.mark.parametrize("name", [name for name in EXPECTED if ".json" in name])
def test_a_damaged_export_is_read_or_refused_but_never_crashes(save, name):
    text, draw = (EXPORTS / name).read_text(), random.Random(0)
    document = text if name.endswith(".json") else f"[{','.join(text.splitlines())}]"
    for _ in range(30):
        damaged = json.loads(document)
        for _ in range(3):
            damaged = mutated(damaged, draw)
        with suppress(PnlmError):
            assert read_data(save("a.json", json.dumps(damaged))).report.rows > 0
