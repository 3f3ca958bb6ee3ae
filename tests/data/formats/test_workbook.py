import openpyxl
import pandas as pd
import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import ReadOptions, open_source, read_data


def test_a_workbook_with_a_cover_sheet_a_title_and_merged_labels(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("Answers")
    for row in [["Survey"], [], [None, "Comment", "Stars"], [None, "Fine", 4], [None, "Nice"], [None, "Eh"]]:
        sheet.append(row)
    sheet.append([None, "Bad", 1.0])
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "a.xlsx")
    data = read_data(tmp_path / "a.xlsx")
    assert data.frame().to_dict("list") == {"text": ["Fine", "Nice", "Bad"], "label": ["4", "4", "1"]}
    assert [skipped.row for skipped in data.report.skipped] == [6]
    assert "'Answers' was read" in data.report.warnings[0]


def test_sheets_named_after_splits(tmp_path, reviews):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(reviews[8:]).to_excel(book, sheet_name="Test", index=False)
        pd.DataFrame(reviews[:8]).to_excel(book, sheet_name="Train", index=False)
    assert read_data(tmp_path / "a.xlsx").row_splits == ("train",) * 8 + ("test",) * 4


def test_a_named_sheet_overrules_the_guess(tmp_path, reviews):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"id": range(20), "sum": 1}).to_excel(book, sheet_name="Sums", index=False)
        pd.DataFrame(reviews).to_excel(book, sheet_name="Answers", index=False)
    with pytest.raises(PnlmError, match="--sheet"):
        read_data(tmp_path / "a.xlsx")
    for sheet in ("answers", 2, "2"):
        assert read_data(open_source(tmp_path / "a.xlsx", ReadOptions(sheet=sheet))).report.rows == 12
    with pytest.raises(PnlmError, match=r"no sheet '3'\. Choose from 'Sums' and 'Answers'"):
        open_source(tmp_path / "a.xlsx", ReadOptions(sheet=3))


@pytest.mark.parametrize("place", ["XFD1048576", "ZZ20000"])
def test_a_stray_cell_is_named(tmp_path, place):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active[place] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(PnlmError, match=f"stray cell at {place}"):
        read_data(tmp_path / "a.xlsx")
