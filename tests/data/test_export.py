import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import check_table_path, table_bytes, write_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1+1", "\t=1", "-1+1", "{=1+1}"]
MIXED = pd.DataFrame(
    {
        "label": ["-1", None],
        "score": np.array([-0.1, np.nan], dtype=np.float32),
        "labels": [["a", "b"], []],
        "id": [1234567890123456789, 7],
    }
)


def cells_of(frame, format):
    content = table_bytes(frame, format)
    if format == "xlsx":
        return list(openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows())
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter={"csv": ",", "tsv": "\t"}[format]))


@pytest.mark.parametrize("format", ["csv", "tsv"])
def test_delimited_files_disarm_formulas_and_leave_numbers(format):
    texts = FORMULAS[:-1]
    assert cells_of(pd.DataFrame({"=name": texts}), format) == [[f"'{text}"] for text in ["=name", *texts]]
    assert cells_of(pd.DataFrame({"labels": [["=a", "b"]]}), format)[1] == ["'=a|b"]
    assert cells_of(MIXED, format)[1:] == [["-1", "-0.1", "a|b", "1234567890123456789"], ["", "", "", "7"]]


def test_a_workbook_holds_texts_as_typed_and_no_formula():
    texts = [*FORMULAS, "<r>markup</r>"]
    cells = [row[0] for row in cells_of(pd.DataFrame({"=name": texts}), "xlsx")]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *texts]]
    values = [[cell.value for cell in row] for row in cells_of(MIXED, "xlsx")[1:]]
    assert values == [["-1", -0.1, "a|b", "1234567890123456789"], [None, None, None, 7]]


def test_a_workbook_never_cuts_a_text():
    with pytest.raises(PnlmError, match=r"Row 2 .*CSV"):
        table_bytes(pd.DataFrame({"text": ["x" * 32_768]}), "xlsx")


def test_json_lines_keep_texts_lists_and_nulls():
    lines = table_bytes(MIXED.assign(text=["=1+1", "a\u2028b"]), "jsonl").decode().splitlines()
    assert list(map(json.loads, lines)) == [
        {"label": "-1", "score": -0.1, "labels": ["a", "b"], "id": 1234567890123456789, "text": "=1+1"},
        {"label": None, "score": None, "labels": [], "id": 7, "text": "a\u2028b"},
    ]


def test_the_extension_chooses_the_format(tmp_path):
    write_table(pd.DataFrame({"mixed": [1, "a", None]}), tmp_path / "new" / "a.PARQUET")
    assert pd.read_parquet(tmp_path / "new" / "a.PARQUET")["mixed"].fillna("").tolist() == ["1", "a", ""]
    with pytest.raises(PnlmError, match=r"\.csv, \.tsv"):
        check_table_path(tmp_path / "a.docx")
