"""Whatever table is written, in whatever dialect, reads back the same."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pnlm.data import read_data, table_bytes

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)

WORDS = ["good", "café", "NA", "null", "007", "суп", "很好", "🙂", '"', '""', "'", "\\", "#", "[", "{"]
GLUE = [" ", " ", ",", ", ", ";", "|", "\t", "\n", "\x85", "\u2028", ""]
pieces = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GLUE)).map("".join), min_size=1, max_size=8)
texts = pieces.map(lambda found: "".join(found).strip())
labels = st.sampled_from(["None", "-1", "007", "very good", "naïve", "a/b"])
tables = st.lists(st.fixed_dictionaries({"text": texts, "label": labels}), min_size=1, max_size=12)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
    }
)
orders = st.permutations(["text", "label"])


def written(rows, dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@settings(seeded, max_examples=200)
@given(tables, dialects, orders, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans(), st.booleans())
def test_any_dialect(save, rows, dialect, order, encoding, title, trailing_separator):
    grid = [order] + [[row[key] for key in order] + [""] * trailing_separator for row in rows]
    content = written([["Spring survey"], []] * title + grid, dialect)
    assert read_data(save("a.csv", content, encoding)).frame().to_dict("records") == rows


@settings(seeded, max_examples=60)
@given(st.lists(texts, min_size=6, max_size=12), dialects, orders)
def test_any_dialect_without_a_header(save, endings, dialect, order):
    rows = [{"text": f"Visit {n} was {text}", "label": ("liked", "hated")[n % 2]} for n, text in enumerate(endings)]
    content = written([[row[key] for key in order] for row in rows], dialect)
    assert read_data(save("a.csv", content)).frame().to_dict("records") == rows


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
@settings(seeded, max_examples=20)
@given(rows=tables)
def test_our_own_exports(save, format, rows):
    path = save(f"a.{format}", table_bytes(pd.DataFrame(rows), format))
    assert read_data(path).frame().to_dict("records") == rows


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('"Fresh" they said,a', '"Fresh" they said'),
        ("Slow, cold, dear,a", "Slow, cold, dear"),
        ("text,label\nJoined on,a", "Joined on"),
    ],
)
def test_an_odd_line_late_in_a_large_file(save, line, text):
    start = "text,label\n" + "".join(f"Visit number {n},{'ab'[n % 2]}\n" for n in range(700))
    assert read_data(save("a.csv", f"{start}{line}\n")).texts[700:] == (text,)
