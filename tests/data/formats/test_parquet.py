import pytest
from datasets import ClassLabel, Dataset, Features, Value

from pnlm.data import read_data


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_class_names_are_read_from_the_file_whatever_it_is_called(tmp_path, name):
    features = Features({"text": Value("string"), "label": ClassLabel(names=["warm", "cold"])})
    Dataset.from_dict({"text": ["Beer", "Soup"], "label": [1, 0]}, features).to_parquet(tmp_path / name)
    data = read_data(tmp_path / name)
    assert (data.labels, data.row_labels) == (("warm", "cold"), (("cold",), ("warm",)))
