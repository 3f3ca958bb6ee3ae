"""CSV, TSV and TXT, as people save them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pnlm.data import ReadOptions, open_source, read_data

EXPECTED = json.loads((Path(__file__).parents[1] / "files" / "expected.json").read_text("utf-8"))


def rows_of(path):
    return read_data(path).frame().to_dict("records")


def as_csv(rows, **options):
    return pd.DataFrame(rows).to_csv(**{"index": False, "lineterminator": "\n"} | options)


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_file_reads_as_expected(files, name):
    assert rows_of(files / name) == EXPECTED[name]["rows"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "Survey\nExported:,2024-05-01\n\n" + text,
        lambda text: "# made by hand, in May\n" + text,
        lambda text: "sep=,\n" + text,
        lambda text: "```csv\n" + text + "```\n",
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace(",pos", ", pos").replace(",neg", ", neg"),
        lambda text: text.replace('""', '\\"'),
        lambda text: text.replace('""', '"'),
        lambda text: text.replace("\nEvery", "\n\ufefftext,label\nEvery"),
        lambda text: text.replace("text,label", "What did you think of your visit?,Verdict"),
        lambda text: text.replace("text,label", "text,positive"),
        lambda text: text.replace("text,label", "0,1"),
        lambda text: text.replace("text,label\n", ""),
        lambda text: text.replace("text,label", "Customer reviews\nWas,Urteil"),
        lambda text: text.replace("text,label", "text,label\n-----,-----"),
        lambda text: text + "12 rows\n",
    ],
)
def test_a_changed_csv_reads_like_the_clean_one(save, reviews, change):
    assert rows_of(save("a.csv", change(as_csv(reviews)))) == reviews


@pytest.mark.parametrize("index_label", [None, False])
def test_an_index_column_shifts_nothing(save, reviews, index_label):
    assert rows_of(save("a.csv", as_csv(reviews, index=True, index_label=index_label))) == reviews


@pytest.mark.parametrize("order", [("text", "label"), ("label", "text")])
@pytest.mark.parametrize("header", [True, False])
def test_commas_without_quotes_are_joined_again(save, reviews, order, header):
    reviews[2]["text"] = "Fed 1,000 of us, and well."
    lines = [",".join(order)] * header + [",".join(row[key] for key in order) for row in reviews]
    data = read_data(save("a.csv", "\n".join(lines)))
    assert data.frame().to_dict("records") == reviews
    assert any("joined again" in warning for warning in data.report.warnings)


@pytest.mark.parametrize("extra", ["check this one", "negative"])
def test_a_cell_too_many_is_reported_and_never_becomes_the_label(save, reviews, extra):
    data = read_data(save("a.csv", as_csv(reviews) + f"Lovely,positive,{extra}\n"))
    assert data.frame().to_dict("records") == reviews
    assert [(row.row, row.reason) for row in data.report.skipped] == [(14, "it has 3 cells where the table has 2")]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("copies", [1, 100])
def test_two_stray_quotes_swallow_no_rows(save, separator, copies):
    rows = [{"text": f"Meal number {n} was so so", "label": "ab"[n % 2]} for n in range(10 * copies)]
    rows[-7]["text"], rows[-3]["text"] = '"Opens here', 'and closes here"'
    lines = [f"{row['text']}{separator}{row['label']}\n" for row in rows]
    data = read_data(save("a.csv", f"text{separator}label\n" + "".join(lines)))
    assert data.frame().to_dict("records") == rows
    assert f"In row {len(rows) - 5} of a.csv, a quote opens" in data.report.warnings[0]


@pytest.mark.parametrize("first_line", ["Sent on March 1, 2021", "Sent on March 1,2021", "Day 3, 1"])
def test_a_cell_of_two_lines_whose_first_ends_like_a_row_stays_whole(save, first_line):
    rows = [{"text": f"Meal number {n}", "label": str(n % 3)} for n in range(12)]
    rows[4]["text"] = f"{first_line}\nIt was cold"
    data = read_data(save("a.csv", as_csv(rows)))
    assert data.frame().to_dict("records") == rows
    assert "In row 6 of a.csv, the lines of a quoted cell could also be rows" in data.report.warnings[0]


def test_among_many_cells_of_several_lines_one_that_looks_like_rows_does_so_by_chance(save):
    rows = [{"text": f"Meal {n}\nwas cold", "label": "ab"[n % 2]} for n in range(12)]
    rows[4]["text"] = "Plan,b\nwas cold"
    assert rows_of(save("a.csv", as_csv(rows))) == rows


@pytest.mark.parametrize("separator", ["@", " ", " ||| ", "~"])
@pytest.mark.parametrize("order", [("text", "label"), ("label", "text")])
def test_a_named_separator_that_the_texts_hold_too(save, reviews, separator, order):
    reviews[1]["text"] += " Ask @anna"
    path = save("a.txt", "".join(separator.join(row[key] for key in order) + "\n" for row in reviews))
    assert read_data(open_source(path, ReadOptions(separator=separator))).frame().to_dict("records") == reviews


@pytest.mark.parametrize("separator", ["@", " "])
def test_a_named_separator_with_quotes(save, reviews, separator):
    path = save("a.txt", as_csv(reviews, sep=separator, index=True, index_label="id"))
    assert read_data(open_source(path, ReadOptions(separator=separator))).frame().to_dict("records") == reviews


def test_a_named_separator_overrules_the_guess(save):
    path = save("a.csv", "One;a\nTwo;b\n")
    assert open_source(path, ReadOptions(separator="none")).parts[0].cells == {"text": ["One;a", "Two;b"]}
