"""Reading results that are stored: whole, in part, and from an earlier release."""

import shutil
from pathlib import Path

import pytest

from pnlm.common.errors import PnlmError
from pnlm.data import make_corpus, read_data
from pnlm.experiments import EXPERIMENTS
from pnlm.experiments.context import PAPER_DIGESTS, source_name
from pnlm.experiments.results import SHIPPED, read_records, records_bytes, setups
from pnlm.render.figures.charts import exhibit_figures

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_whichever_runs_are_done_can_be_shown(name):
    experiment, records = EXPERIMENTS[name], read_records(SHIPPED, name)
    for done in (records[:1], records[:2], records[2:3], records[3:6]):
        (found,) = setups(experiment, done)
        assert not any("nan" in finding.evidence for finding in experiment.findings(found.results))
        exhibits = list(experiment.exhibits(found.results))
        assert exhibits and all(exhibit_figures(plots) for plots in exhibits if isinstance(plots, tuple) and plots)


def test_an_earlier_releases_runs_on_two_files_of_one_name_both_open_without_a_firm_verdict(tmp_path):
    shutil.copy(FIXTURES / "experiment-1.json", tmp_path / "accuracy.json")
    first, second = setups(EXPERIMENTS["accuracy"], read_records(tmp_path, "accuracy"))
    assert (first.results.score[0], second.results.score[0]) == (0.58333, 0.44444) and first.data != second.data
    found = next(iter(EXPERIMENTS["accuracy"].findings(second.results)))
    assert found.held is None and found.evidence.startswith("Mean change: Proto-lm +11.1 (stored with no interval).")


def test_the_papers_settings_are_read_together_though_each_architecture_has_its_own_rate():
    first, second = read_records(SHIPPED, "accuracy")[:2]
    first["key"]["encoder_learning_rate"], second["key"]["encoder_learning_rate"] = 3e-6, 3e-5
    assert setups(EXPERIMENTS["accuracy"], [first, second])[0].results.arch.nunique() == 2


def test_only_a_preset_or_its_content_gets_a_papers_name(tmp_path, shared_data):
    assert {(run["key"]["digest"], run["key"]["data"]) for run in read_records(SHIPPED, "accuracy")} == set(
        PAPER_DIGESTS.items()
    )
    assert source_name(str(tmp_path / "renamed"), make_corpus(read_data(shared_data / "sst2"), 0)) == "sst2"
    named = [source_name(source) for source in ("sst2", "sst2.csv", "a/SST-2.csv", "hf:someone/imdb", "mine.csv")]
    assert named == ["sst2", "sst2.csv", "SST-2.csv", "your imdb", "mine"]


@pytest.mark.parametrize("part", ["key", "about", "settings", "hardware", "rows"])
def test_a_run_that_lacks_a_part_gets_a_message(tmp_path, part):
    records = read_records(SHIPPED, "knn")
    del records[-1][part]
    (tmp_path / "knn.json").write_bytes(records_bytes("knn", records))
    with pytest.raises(PnlmError, match="damaged"):
        read_records(tmp_path, "knn")
