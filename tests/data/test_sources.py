"""Archives, folders, frames and data sets."""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from pnlm.common import paths
from pnlm.common.errors import PnlmError
from pnlm.data import Columns, ReadOptions, make_corpus, open_source, read_data, read_inputs

ROOT = Path(__file__).parents[2]
REAL_DATA = ROOT.parent / "shared" / "data"


def as_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False)


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"torch", "transformers", "datasets", "sklearn", "streamlit"}
    code = f"import sys, pnlm.data; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_archives(save, tmp_path, reviews):
    packed = save("a.csv.gz", gzip.compress(as_csv(reviews).encode()))
    assert read_data(packed).frame().to_dict("records") == reviews
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("set/train.csv", as_csv(reviews[:8]))
        archive.writestr("set/test.csv", as_csv(reviews[8:]))
        archive.writestr("__MACOSX/set/._train.csv", b"\x00\x05")
    assert read_data(tmp_path / "a.zip").row_splits == ("train",) * 8 + ("test",) * 4


def test_a_folder_whose_files_differ_in_format_and_spelling(save, reviews):
    save("set/train.csv", as_csv(reviews[:6]))
    save("set/dev.jsonl", pd.DataFrame(reviews[6:9]).to_json(orient="records", lines=True))
    save("set/test_predictions.csv", "text,label\nNot data,other\n")
    test = save("set/test.csv", as_csv({"Label": row["label"], "Text": row["text"]} for row in reviews[9:]))
    data = read_data(test.parent)
    assert data.name == "set"
    assert data.frame().to_dict("records") == reviews
    assert data.row_splits == ("train",) * 6 + ("validation",) * 3 + ("test",) * 3


def test_two_candidates_for_a_split_are_not_guessed_between(save, reviews):
    save("glue/rte/train.csv", as_csv(reviews))
    folder = save("glue/qnli/train.csv", as_csv(reviews)).parents[1]
    with pytest.raises(PnlmError, match="more than one train file"):
        read_data(folder)


def test_demo_and_a_path_that_shadows_a_preset(save, tmp_path, reviews, monkeypatch):
    save("assets/reviews/train.csv", as_csv(reviews))
    save("sst5/train.csv", as_csv(reviews[:4]))
    monkeypatch.setattr(paths, "ASSETS", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    assert (read_data("demo").name, read_data("demo").report.rows) == ("demo reviews", 12)
    assert read_data("sst5").report.rows == 4


def test_a_frame_with_missing_values_and_ordered_categories():
    label = pd.Categorical(["hot", "cold", None, "warm"], ["cold", "warm", "hot"], ordered=True)
    data = read_data(pd.DataFrame({"text": ["Soup", "Beer", "Tea", "Bread"], "label": label}))
    assert data.labels == ("cold", "warm", "hot")
    assert [(row.row, row.reason) for row in data.report.skipped] == [(3, "the label is empty")]


def test_preview_shows_raw_cells_by_row_number(files):
    tables = open_source(files / "excel-europe.csv")
    assert tables.column_names == ("Nr", "Comment", "Sentiment")
    assert tables.guess() == Columns("Comment", None, ("Sentiment",))
    assert tables.preview(2)["Nr"].to_dict() == {4: "1", 5: "2"}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("header", ["", "text\n", "Review text\n"])
def test_a_plain_list_of_texts_keeps_its_commas_and_its_gaps(save, name, header):
    texts = (
        "Great review, badly written",
        "Slow, but worth it",
        None,
        "Cold, dear",
        "Fine, I suppose; no more",
    )
    inputs = read_inputs(save(name, header + "".join(f"{text or ''}\n" for text in texts)), paired=False)
    assert inputs.texts == texts
    assert inputs.frame.shape == (5, 1)


def test_inputs_keep_every_row_and_their_own_columns(save):
    inputs = read_inputs(save("a.csv", "id,body\n007,Slow, but good\n008,\n009,Fine\n"), paired=False)
    assert inputs.frame.to_dict("list") == {
        "id": ["007", "008", "009"],
        "body": ["Slow, but good", "", "Fine"],
    }
    assert inputs.texts == ("Slow, but good", None, "Fine")


def test_inputs_in_which_every_text_has_one_unquoted_comma(save):
    path = save("a.csv", "id,text\n1,Slow, but good\n2,Fine, I guess\n")
    assert read_inputs(path, paired=False).texts == ("Slow, but good", "Fine, I guess")


def test_lines_that_may_be_texts_or_rows_get_a_warning_whose_remedy_works(save):
    lines = "Hi, where is my card?\nHi, I lost my PIN\nHello, is it free?\nHi, how do I pay?\n"
    assert "--separator" in read_inputs(save("a.txt", lines), paired=False).warnings[0]
    tables = open_source(save("a.txt", lines), ReadOptions(separator="none"))
    assert read_inputs(tables, paired=False).texts == tuple(lines.splitlines())


def test_inputs_of_a_folder_are_its_test_rows(save, reviews):
    save("set/train.csv", as_csv(reviews))
    assert read_inputs(save("set/test.csv", "text\nNew\n").parent, paired=False).texts == ("New",)


def test_inputs_for_a_model_of_pairs(files):
    frame = pd.DataFrame({"q": ["Who came to dinner?", "Who left so early?"], "a": ["It was Ann who came then.", ""]})
    assert read_inputs(frame, paired=True).texts == (
        ("Who came to dinner?", "It was Ann who came then."),
        None,
    )
    with pytest.raises(PnlmError, match="reads pairs"):
        read_inputs(files / "clean.csv", paired=True)


@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="the public data sets are not in ../shared/data")
@pytest.mark.parametrize(
    "name", ["sst5", "sst2", "rte", "qnli", "hoc", "imdb", "tsatc", "ag_news", "yelp", "banking77"]
)
def test_public_data_sets_need_no_options(name):
    found = [REAL_DATA / name / f"{split}.csv" for split in ("train", "validation", "test")]
    truth = pd.concat(pd.read_csv(path, dtype=str, na_filter=False) for path in found if path.exists())
    data = read_data(REAL_DATA / name)
    assert data.multi_label == (name == "hoc")
    frame = data.frame().assign(label=["|".join(row) for row in data.row_labels])
    expected = truth.filter(["text", "text_pair", "label"]).map(str.strip)
    assert frame.to_dict("list") == expected.to_dict("list")
    assert make_corpus(data, seed=0).train.targets.any(axis=0).all()


def test_a_dict_of_frames_gives_the_splits(reviews):
    frames = {"test": pd.DataFrame(reviews[8:]), "Train": pd.DataFrame(reviews[:8])}
    assert read_data(frames).row_splits == ("train",) * 8 + ("test",) * 4
    with pytest.raises(PnlmError, match="a DataFrame under 'extra'"):
        read_data(frames | {"extra": frames["test"]})
