import gzip
import io
import random
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import read_data, table_bytes

FORMATS = ["csv", "xlsx", "json", "jsonl", "parquet"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", b"", "is empty"),
        ("a.xlsx", b"", "is empty"),
        ("a.csv", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.csv", b"text,label\n", "no rows"),
        ("a.json", b"[]", "no rows"),
        ("a.csv", b"%PDF-1.7\n", "is a PDF"),
        ("a.csv", b"\x89PNG\r\n\x1a\n", "is a picture"),
        ("a.csv", b"<!DOCTYPE html>\n<p>Sign in", "is a web page"),
        ("a.csv", random.Random(0).randbytes(3000), "not text"),
        ("a.xlsx", b"PK\x03\x04 cut off", "damaged or password-protected workbook"),
        ("a.parquet", b"PAR1 cut off", "damaged Parquet"),
        ("a.csv.gz", gzip.compress(b"text,label\n" * 99)[:-9], "damaged"),
        ("a.csv.gz", gzip.compress(gzip.compress(b"text")), "archive inside an archive"),
        ("a.jsonl", b'{"text": "One"}\n{"text": "Tw\n', "at line 2"),
        ("a.csv", b"text\nOne\nTwo\n", "Add a label column"),
        ("a.csv", b"'text','label'\n'One','a'\n", "single quotes"),
        ("a.csv", b"a,b\n1,2\n3,4\n", "holds text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_clear_message(save, name, content, words):
    with pytest.raises(PnlmError, match=words) as caught:
        read_data(save(name, content))
    assert name in str(caught.value)


def test_sources_that_are_not_there(tmp_path):
    with pytest.raises(PnlmError, match=r"no file or folder 'revews\.csv'"):
        read_data("revews.csv")
    with pytest.raises(PnlmError, match="holds no data file"):
        read_data(tmp_path)
    with pytest.raises(PnlmError, match="from a list"):
        read_data(["One", "Two"])


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(save, reviews, format):
    sound, draw = table_bytes(pd.DataFrame(reviews), format), random.Random(0)
    for _ in range(60):
        start = draw.randrange(len(sound))
        content = sound[:start] + draw.randbytes(draw.randrange(4)) + sound[start + draw.choice([1, 2, 999]) :]
        with suppress(PnlmError):
            assert read_data(save(f"a.{format}", content)).report.rows > 0


@pytest.mark.parametrize("format", FORMATS)
def test_the_row_limit_is_exact(save, reviews, monkeypatch, format):
    path = save(f"a.{format}", table_bytes(pd.DataFrame(reviews), format))
    monkeypatch.setenv("PNLM_MAX_ROWS", "12")
    assert read_data(path).report.rows == 12
    monkeypatch.setenv("PNLM_MAX_ROWS", "11")
    with pytest.raises(PnlmError, match="limit of 11 rows"):
        read_data(path)


def test_the_limits_on_size_and_classes(save, monkeypatch):
    with pytest.raises(PnlmError, match=r"too many for classes.*limit of 500"):
        read_data(pd.DataFrame({"text": "Some text", "label": [f"c{n}" for n in range(501)]}))
    monkeypatch.setenv("PNLM_MAX_FILE_MB", "1")
    with pytest.raises(PnlmError, match="PNLM_MAX_FILE_MB"):
        read_data(save("a.csv", "x" * 1_100_000))


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    return out.getvalue()


def parquet_of_one_long_text():
    out = io.BytesIO()
    pq.write_table(pa.table({"text": ["word " * 6000] * 100, "label": ["a", "b"] * 50}), out)
    return out.getvalue()


def workbook_with_a_far_cell():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ2000"] = "text", "far away"
    book.save(out)
    return out.getvalue()


BOMBS = {
    "a.csv.gz": lambda: gzip.compress(b"x" * 2_000_000),
    "a.zip": lambda: zipped("x" * 2_000_000),
    "a.parquet": parquet_of_one_long_text,
    "far.xlsx": workbook_with_a_far_cell,
    "shared.xlsx": lambda: table_bytes(pd.DataFrame({"text": ["word " * 6000] * 100, "label": "a"}), "xlsx"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_to_a_huge_one(save, monkeypatch, name):
    monkeypatch.setenv("PNLM_MAX_UNPACKED_MB", "1")
    with pytest.raises(PnlmError, match=r"Once unpacked.*PNLM_MAX_UNPACKED_MB"):
        read_data(save(name, BOMBS[name]()))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", f"text,label\nOne,a\n{'word ' * 999},b\n", "starts on line 3"),
        ("a.csv", f"text,label\nOne,a\n{'word ' * 300},b\n", "cell in row 3"),
        ("a.csv", 'text,label\n"' + "word\n" * 999 + '",b\n', "quoted cell that starts on line 2"),
        ("a.json", f'[{{"text": "{"word " * 999}"}}]', "starts on line 1"),
        ("a.csv", f"text,label\nOne,a\n{',' * 99}\n", "Row 3 of a.csv, with 100 cells"),
    ],
    ids=lambda value: value[:30],
)
def test_a_giant_cell_or_line_is_refused_by_its_place(save, monkeypatch, name, content, words):
    monkeypatch.setenv("PNLM_MAX_CELL_CHARS", "1000")
    monkeypatch.setenv("PNLM_MAX_COLUMNS", "50")
    with pytest.raises(PnlmError, match=words):
        read_data(save(name, content))


def test_json_on_one_long_line_has_no_giant_cell(save, reviews, monkeypatch):
    monkeypatch.setenv("PNLM_MAX_CELL_CHARS", "100")
    assert read_data(save("a.json", pd.DataFrame(reviews).to_json(orient="records"))).report.rows == 12
