"""`pnlm predict`: every row comes back, in order, and no cell runs as a formula."""

import csv
import json
from itertools import zip_longest

import openpyxl
import pandas as pd
import pytest
from pytest import approx

from pnlm.data import read_inputs
from pnlm.explain import prediction

TEXTS = ["the food was cold", "", "=1+1 stars", "good " * 100, "the food was cold", "@everyone loved it"]


def jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def unlabelled(tmp_path):
    pd.DataFrame({"id": [f"00{row}" for row in range(len(TEXTS))], "text": TEXTS}).to_csv(
        tmp_path / "new.csv", index=False
    )
    return tmp_path / "new.csv"


@pytest.mark.parametrize(
    ("arch", "task"), [("protolm", "single"), ("prototex", "multi"), ("protopatient", "single"), ("protovote", "multi")]
)
def test_every_row_comes_back_in_order(cli, model_file, tiny_model, unlabelled, tmp_path, monkeypatch, arch, task):
    monkeypatch.setattr(prediction, "TEXTS_AT_ONCE", 3)
    model, out = tiny_model(arch, task).at("fa"), tmp_path / "out.jsonl"
    found, rows = (
        cli.json("predict", model_file(arch, task), unlabelled, "--out", out, "--stage", "fa"),
        jsonl(out),
    )
    assert found == {"rows": 6, "cut": 1, "unfamiliar": sum(bool(row["unfamiliar"]) for row in rows)}
    assert list(rows[0])[:5] == ["id", "text", "prediction", "probability", "prototype_1"]
    assert [row["id"] for row in rows] == ["000", "001", "002", "003", "004", "005"]
    for text, row in zip(TEXTS, rows, strict=True):
        if not text:
            assert not any(value for key, value in row.items() if key != "id")
            continue
        expected = model.explain(text)
        assert row["text"].strip() == text.strip()
        assert row["prediction"] == (expected.predicted if task == "multi" else expected.label)
        assert row["probability"] == approx(expected.probabilities[expected.label], abs=1e-3)
        for rank, item in zip_longest((1, 2, 3), expected.by_contribution[:3]):
            cells = [row[f"prototype_{rank}{end}"] for end in ("", "_text", "_label", "_contribution")]
            assert cells == (
                [item.name, item.text, item.text_label, approx(item.contribution, rel=1e-2)] if item else [None] * 4
            )
        own = {label: row[f"probability_{label}"] for label in model.labels}
        if task == "multi":
            assert {label for label, probability in own.items() if probability > 0.5} == set(expected.predicted)
        else:
            assert own == approx(expected.probabilities, abs=1e-3)
        assert (row["unfamiliar"], row["cut"]) == (expected.unfamiliar, expected.cut)


def test_a_pair_with_an_empty_half_gets_no_prediction(cli, model_file, tmp_path):
    (tmp_path / "pairs.csv").write_text("text,text_pair\ngood food,cold soup\ngood food,\n")
    cli.json("predict", model_file("protopatient", "pairs"), tmp_path / "pairs.csv", "--out", tmp_path / "out.jsonl")
    whole, half = jsonl(tmp_path / "out.jsonl")
    assert " ⟶ " in whole["prototype_1_text"] and whole["prototype_2"] is None
    assert half["prediction"] is None


def test_no_cell_of_a_csv_starts_as_a_formula(cli, model_file, unlabelled, tmp_path):
    cli.json("predict", model_file("protolm", "markup"), unlabelled, "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[1]["prediction"], rows[2]["text"]) == (6, "", "'=1+1 stars")
    assert not any(cell.startswith(("=", "+", "@", "- ")) for row in rows for cell in row.values())


def test_no_cell_of_a_workbook_is_a_formula(cli, model_file, unlabelled, tmp_path):
    cli.json("predict", model_file("protolm", "markup"), unlabelled, "--out", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.max_row, sheet["B4"].value, sheet["C3"].value) == (7, "=1+1 stars", None)
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_an_earlier_export_keeps_its_predictions(cli, model_file, unlabelled, tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    cli.json("predict", model_file(), unlabelled, "--out", first)
    cli.json("predict", model_file("prototex"), first, "--out", second)
    assert [row["input_probability"] for row in jsonl(second)] == [row["probability"] for row in jsonl(first)]
    assert jsonl(second)[0]["probability"] != jsonl(first)[0]["probability"]


@pytest.mark.parametrize(("cell", "warned"), [("positive", True), ("A fine film, number {}.", False)])
def test_a_file_that_has_lost_its_texts_is_noticed(tmp_path, cell, warned):
    (tmp_path / "new.csv").write_text("\n".join(["label", *(f'"{cell.format(row)}"' for row in range(12))]))
    warnings = read_inputs(tmp_path / "new.csv", paired=False).warnings
    assert any("looks like labels" in warning for warning in warnings) == warned


def test_a_votes_three_shares_sum_to_its_probability(cli, model_file, unlabelled, tmp_path):
    cli.text("predict", model_file("protovote"), unlabelled, "--out", tmp_path / "out.jsonl")
    row = jsonl(tmp_path / "out.jsonl")[0]
    assert sum(row[f"prototype_{rank}_share"] for rank in (1, 2, 3)) == approx(row["probability"])


def test_unsure_rows_are_left_without_a_prediction(cli, model_file, tiny_model, tables, tmp_path):
    model, rows, out = tiny_model(), tables["single"].head(20), tmp_path / "out.jsonl"
    rows.assign(split=["train", "test"] * 10).to_csv(tmp_path / "new.csv", index=False)
    surest = model.predict_proba(rows).max(1)
    least = surest.mean()
    expected = [label if sure >= least else None for label, sure in zip(model.predict(rows), surest, strict=True)]
    said = cli.text("predict", model_file(), tmp_path / "new.csv", "--out", out, "--min-probability", least)
    assert [row["prediction"] for row in jsonl(out)] == expected == model.predict(rows, min_probability=least)
    assert f"without a prediction: {expected.count(None)}." in said and all(row["probability"] for row in jsonl(out))
    assert "from 0 to 1" in cli.refusal("predict", model_file(), "new.csv", "--out", out, "--min-probability", 80)


def test_every_command_reads_the_column_that_the_model_was_trained_on(cli, train, reviews, tmp_path):
    file, data, out = tmp_path / "model.pnlm", tmp_path / "new.csv", tmp_path / "out.jsonl"
    model = train("protovote", reviews[["text", "label"]].head(36).rename(columns={"text": "body"}))
    model.save(file)
    rows = pd.DataFrame(
        {"text": [*reviews.text[60:80]], "Body": [*reviews.text[40:60]], "label": [*reviews.label[40:60]]}
    )
    rows.to_csv(data, index=False)
    assert "Read the texts of 'Body'" in cli.text("predict", file, data, "--out", out)
    expected = model.predict_proba(rows.Body)
    assert [row["probability"] for row in jsonl(out)] == approx(expected.max(1), abs=1e-4)
    assert model.predict_proba(rows) == approx(expected)
    assert cli.json("evaluate", file, data) == cli.json("evaluate", file, data, "--text", "Body")

    rows.set_axis(["title", "comment", "label"], axis=1).to_csv(data, index=False)
    assert "If you meant" in cli.run("predict", file, data, "--out", out).err


def test_a_second_run_reads_the_same_texts_and_not_the_captions(cli, model_file, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    pd.DataFrame({"remark": ["@ann good", "-1 for the soup"]}).to_csv(tmp_path / "new.csv", index=False)
    cli.text("predict", model_file(), tmp_path / "new.csv", "--out", first)
    assert "Warning" not in cli.run("predict", model_file(), first, "--out", second).err
    once, twice = pd.read_csv(first), pd.read_csv(second)
    assert twice[once.columns].equals(once) and twice.input_probability_mixed.equals(once.probability_mixed)


def test_a_file_of_empty_texts_comes_back(cli, model_file, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\n1,\n2, \n")
    for kind in (("protovote", "single"), ("protolm", "multi")):
        assert "Empty: 2." in cli.text(
            "predict", model_file(*kind), tmp_path / "new.csv", "--out", tmp_path / "out.csv"
        )
