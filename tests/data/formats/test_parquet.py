import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, Features, Value

from pnlm.data import read_data


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_class_names_are_read_from_the_file_whatever_it_is_called(tmp_path, name):
    features = Features({"text": Value("string"), "label": ClassLabel(names=["warm", "cold"])})
    Dataset.from_dict({"text": ["Beer", "Soup"], "label": [1, 0]}, features).to_parquet(tmp_path / name)
    data = read_data(tmp_path / name)
    assert (data.labels, data.row_labels) == (("warm", "cold"), (("cold",), ("warm",)))


@pytest.mark.parametrize("nested", [["a", "b"], {"name": "a"}, [{"tags": ["a"]}]], ids=str)
def test_a_nested_column_may_span_row_groups(tmp_path, nested):
    texts = [f"Soup number {row}" for row in range(6)]
    table = pa.table({"text": texts, "label": [["warm"], ["warm"], ["cold"]] * 2, "extra": [nested] * 6})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    data = read_data(tmp_path / "a.parquet")
    assert (list(data.texts), data.row_labels) == (texts, (("warm",), ("warm",), ("cold",)) * 2)
