import json

import pandas as pd
import pytest

from pnlm.data import read_data


def rows_of(path):
    return read_data(path).frame().to_dict("records")


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "values", "table"])
def test_json_as_pandas_writes_it(save, reviews, orient):
    assert rows_of(save("a.json", pd.DataFrame(reviews).to_json(orient=orient, indent=1))) == reviews


def test_json_of_other_shapes(save, reviews):
    shapes = {
        "wrapped.json": json.dumps({"version": 1, "data": reviews}),
        "lists.json": json.dumps(pd.DataFrame(reviews).to_dict("list")),
        "lines.json": "\n\n".join(map(json.dumps, reviews)),
        "nested.jsonl": "\n".join(json.dumps({"data": row}) for row in reviews),
        "splits.json": json.dumps({"test": reviews[8:], "train": reviews[:8]}),
    }
    for name, content in shapes.items():
        assert rows_of(save(name, content)) == reviews, name


def test_half_an_emoji_is_replaced_and_a_whole_one_kept(save):
    content = json.dumps([{"text": "cut \ud83d", "label": "a"}, {"text": "whole 🙂", "label": "b"}])
    assert read_data(save("a.json", content)).texts == ("cut \ufffd", "whole 🙂")


def test_an_object_of_columns_with_lists_of_labels_under_each_split(save):
    columns = {"said": ["One and all", "Two or more"], "labels": [["a", "b"], ["b", "c"]]}
    data = read_data(save("a.json", json.dumps({"train": columns, "test": columns, "notes": [{"by": "us"}]})))
    assert data.row_labels == (("a", "b"), ("b", "c")) * 2
    assert data.report.warnings[0] == "Left out of a.json: 1 list, 'notes'."
