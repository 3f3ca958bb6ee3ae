import pandas as pd
import pytest

from pnlm.data import Skipped, read_data


def test_a_clean_file_has_nothing_to_report(files):
    report = read_data(files / "clean.csv").report
    assert (report.rows, report.counts) == (12, {"negative": 6, "positive": 6})
    assert (report.skipped, report.warnings) == ((), ())


def test_skipped_rows_are_numbered_as_in_a_spreadsheet(save):
    path = save("a.csv", 'Title\n\ntext,label\n"Two\nlines",a\n,a\n\nNo label,\nFine,b\n')
    assert read_data(path).report.skipped == (
        Skipped(5, "the text is empty", "a.csv"),
        Skipped(7, "the label is empty", "a.csv"),
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("label-spellings.csv", "'NEGATIVE' counted as 'negative'"),
        ("class-of-one-row.csv", "'neutral' (1 row)"),
        ("one-class.csv", "only one class, 'positive'"),
        ("excel-europe.csv", "Windows-1252"),
    ],
)
def test_warnings_name_what_they_are_about(files, name, words):
    assert words in " ".join(read_data(files / name).report.warnings)


def test_duplicates_conflicts_and_overlap(save):
    save("set/train.csv", "text,label\nTwice,a\nTwice,a\nTorn,a\nTorn,b\nLeaked,b\n")
    duplicates, conflicts, overlap, *_ = read_data(
        save("set/test.csv", "text,label\nLeaked,b\n").parent
    ).report.warnings
    assert duplicates.startswith("Duplicates: 3 rows")
    assert conflicts.startswith("Conflicting labels: 1 text") and "'Torn'" in conflicts
    assert overlap.startswith("Overlap: 1 text") and "'Leaked'" in overlap


def test_a_word_among_numbers_is_suspicious():
    data = read_data(pd.DataFrame({"text": ["One", "Two", "Three"], "label": ["1", "2", "n/a"]}))
    assert "numbers, but not 'n/a'" in " ".join(data.report.warnings)
