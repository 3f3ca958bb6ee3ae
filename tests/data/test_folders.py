"""Layouts of folders and archives."""

import shutil
from pathlib import Path

import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import read_data, read_inputs

EXPORTS = Path(__file__).parent / "exports"


@pytest.fixture
def folder(save, tmp_path):
    def folder(files):
        for name, content in files.items():
            save(f"set/{name}", content)
        return tmp_path / "set"

    return folder


def rows(data):
    return list(zip(data.row_splits, data.texts, map("+".join, data.row_labels), strict=True))


@pytest.mark.parametrize("name", ["folder-per-class", "folder-per-split-and-class", "texts-and-labels-apart"])
def test_a_zip_reads_like_its_folder(tmp_path, name):
    archive = shutil.make_archive(tmp_path / "a", "zip", EXPORTS, name)
    assert rows(read_data(archive)) == rows(read_data(EXPORTS / name))


def test_class_folders_as_imdb_ships_them(folder):
    texts = {
        f"{split}/{label}/{n}.txt": f"{label} {n}" for split in ("train", "test") for label in "ab" for n in (1, 2)
    }
    extras = {"README": "About", "train/urls_a.txt": "x", "train/unsup/1.txt": "y", "train/a/.DS_Store": "z"}
    data = read_data(folder(texts | extras | {"train/a/scan.pdf": "%PDF-", "train/b/3.txt": ""}))
    assert rows(data) == [
        (split, f"{label} {n}", label) for split in ("train", "test") for label in "ab" for n in (1, 2)
    ]
    assert "3 files, 'train/a/scan.pdf', 'train/unsup/1.txt' and 'train/urls_a.txt'" in data.report.warnings[0]
    assert [row.reason for row in data.report.skipped] == ["train/b/3.txt is empty"]


def test_a_class_may_have_any_name_and_a_file_no_suffix(folder):
    labels = ["a, b", "license", "training"]
    path = folder({f"{label}/{n}": f"Text {n}\nof {label}" for label in labels for n in (1, 2)})
    assert rows(read_data(path)) == [("train", f"Text {n}\nof {label}", label) for label in labels for n in (1, 2)]
    assert len(read_inputs(path, paired=False).texts) == 6


def test_texts_that_are_called_x_and_y_are_no_texts_and_labels(folder):
    assert read_data(folder({f"{c}/{name}.txt": name for c in "ab" for name in "xy"})).report.counts == {"a": 2, "b": 2}


def test_a_table_above_folders_of_texts_is_the_data(folder):
    path = folder({"train.csv": "text,label\nOne,a\n", **{f"raw/{c}/{n}.txt": "x" for c in "ab" for n in range(3)}})
    assert rows(read_data(path)) == [("train", "One", "a")]


def test_a_file_that_is_not_read_is_named(folder):
    path = folder({"train.csv": "text,label\nOne,a\n", "train2.csv": "text,label\nTwo,b\n", "README.md": "About"})
    assert read_data(path).report.warnings[0] == "Left out of set: 1 file, 'train2.csv'."


@pytest.mark.parametrize(
    "files",
    [
        {"texts.txt": "One, two\nThree\n", "labels.txt": "b\na\n"},
        {"train.txt": "One, two\nThree", "train.labels": "1\n0\n\n", "classes.txt": "a\nb\n"},
        {"train.txt": "One, two\nThree", "train_labels.txt": "2\n1\n", "labels.txt": "a\nb\n"},
        {"train/seq.in": "One, two\nThree", "train/label": "1\n0", "label2id.json": '{"a": 0, "b": 1}'},
        {"texts.txt": "One, two\nThree", "labels.txt": "0 1 0\n1 0 0", "mapping.txt": "0\ta\n1\tb\n2\tc"},
        {"X_train.csv": '0\n"One, two"\nThree\n', "y_train.csv": "0\nb\na\n"},
        {"train_text.txt": "One, two\nThree", "train_labels.txt": "b\na", "test_text.txt": "Hidden"},
        {"X_train.csv": 'id,text\n7,"One, two"\n8,Three\n', "y_train.csv": "id,mood\n8,a\n7,b\n"},
    ],
)
def test_texts_and_labels_in_separate_files(folder, files):
    assert rows(read_data(folder(files))) == [("train", "One, two", "b"), ("train", "Three", "a")]


def test_texts_and_labels_that_are_out_of_step_are_refused(folder):
    with pytest.raises(PnlmError, match=r"texts\.txt has 3 texts, but labels\.txt has 2 labels"):
        read_data(folder({"texts.txt": "One\nand a half\nTwo\n", "labels.txt": "a\nb\n"}))
