"""The Words page and the Experiments page."""

import re

import pytest

from pnlm import jobs
from pnlm.common import limits, sharing
from pnlm.common.progress import silent
from pnlm.experiments import EXPERIMENTS
from pnlm.experiments.results import SHIPPED, own_results, read_records, setups
from pnlm.jobs.work import WORK
from pnlm.model import library
from pnlm.ui.widgets.background import Allowance
from pnlm.words import METHODS, Probe, judge
from pnlm.words.leaderboard import cached_leaderboard

TEXT = "The soup was cold, but the staff were kind."


@pytest.fixture
def jobs_run_at_once(monkeypatch):
    """Their child process is tested elsewhere, and takes seconds to start."""
    monkeypatch.setattr(jobs, "start_job", lambda request, copy: WORK[request.kind](request, silent))


@pytest.mark.parametrize("removal", ["cut", "zero"])
def test_each_method_shows_its_top_word_and_both_probabilities(screen, saved, removal):
    name, model = saved()
    shown = screen("words", model=name, text=TEXT)
    shown.run(shown.app.selectbox("removal").set_value(removal))
    probe, before = Probe(model.at("trained"), TEXT), model.at("trained").predict_proba([TEXT]).max()
    expected = [
        (
            "Near tie" if abs(found.falls[removal]) < 0.001 else "Violation" if found.violates(removal) else "Holds",
            f"{before:.1%}",
            f"{before - found.falls[removal]:.1%}",
            probe.words[found.top].text,
        )
        for found in judge(probe, list(METHODS.values())).values()
    ]
    assert re.findall(r"(Near tie|Violation|Holds) (\S+) → (\S+) said “ (\S+) ”", shown.words) == expected


@pytest.mark.parametrize("text", ["good", "?!…", "👍🏽", "这部电影", "<img src=x onerror=alert(1)> **a** $b$"])
def test_odd_texts_get_a_verdict_from_every_method_and_stay_text(screen, saved, text):
    shown = screen("words", model=saved()[0], text=text)
    assert (shown.errors, shown.words.count("said “")) == ([], len(METHODS))
    assert "<img" not in shown.markup


@pytest.mark.parametrize(
    ("text", "message"), [("\u200b", "nothing to read"), ("a" * 20_001, "past the limit")], ids=["blank", "huge"]
)
def test_a_text_that_cannot_be_read_gets_a_message(screen, saved, text, message):
    assert message in screen("words", model=saved()[0], text=text).errors[0]


def test_a_long_text_is_cut_and_its_slow_methods_wait_to_be_asked(screen, saved, monkeypatch):
    monkeypatch.setattr("pnlm.ui.words.LONG_TEXT", 30)
    shown = screen("words", model=saved()[0], text="good food " * 100)
    assert "first 62 words" in shown.warnings[0] and shown.words.count("Not run") == 2
    assert shown.click("Run the slow methods too").words.count("said “") == len(METHODS)


def test_only_the_host_can_have_more_than_a_long_texts_opening_read(screen, saved, monkeypatch):
    monkeypatch.setenv(limits.WORDS_TOKENS.variable, "20")
    name, text = saved()[0], "good food " * 25
    shown = screen("words", model=name, text=text)
    assert "only its first 20 words" in shown.warnings[0]
    assert not shown.click("Read all of it").warnings and "good food " * 25 in shown.words
    library.set_shared(name, True)
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    shown.run()
    assert "only its first 20 words" in shown.warnings[0] and "Read all of it" not in str(shown.app.button)


def test_a_guest_may_work_in_a_burst_and_then_gets_a_share_of_the_time():
    allowance, now, worked = Allowance(counted_at=0), 1000.0, []
    while now < 2000:
        if allowance.left(now) >= 0:
            allowance.spend(now, now + 1)
            worked.append(now)
        now += 1
    assert worked[:12] == list(range(1000, 1012)) and len(worked) == 260


@pytest.mark.usefixtures("jobs_run_at_once")
def test_a_leaderboard_is_made_once_and_then_shown_to_everyone(screen, saved):
    name, model = saved()
    shown = screen("words", model=name, stage="refit").open_tab("words_tab", "Leaderboard")
    shown.widget("button", "Test the methods").click()
    shown.open_tab("words_tab", "Leaderboard")
    board = cached_leaderboard(model)
    words = screen("words", model=name, stage="refit").open_tab("words_tab", "Leaderboard").words
    for method in board.ranked():
        assert re.search(rf"{method} (See \d+ texts? › )?{board.methods[method]['violation_rate']:.0%}", words)


@pytest.mark.parametrize("name", sorted(file.stem for file in SHIPPED.glob("*.json")))
def test_a_shipped_experiment_shows_each_claim_with_its_verdict(screen, home, name):
    experiment = EXPERIMENTS[name]
    shown = screen("experiments", experiment=experiment.title)
    for found in experiment.findings(setups(experiment, read_records(SHIPPED, name))[0].results):
        assert f"{found.verdict} {found.claim}" in shown.words
    assert shown.figures and experiment.differences[0] in shown.words and not shown.errors


@pytest.mark.usefixtures("jobs_run_at_once")
def test_a_small_experiment_runs_on_the_users_data(screen, home, tiny_encoder, tables, tmp_path, monkeypatch):
    monkeypatch.setattr("pnlm.ui.experiments.choose_encoder", lambda: tiny_encoder)  # AppTest can't type an option
    tables["single"].to_csv(tmp_path / "<b>mine.csv", index=False)
    shown = screen("experiments", experiment="Gap")
    state = {"data_kind": "On this machine", "training_path": str(tmp_path / "<b>mine.csv")}
    for key, value in state.items():
        shown.app.session_state[key] = value
    shown.open_tab("own_run_open", True).widget("button", "Run it").click()
    shown.open_tab("own_run_open", True)
    (folder,) = own_results().iterdir()
    assert len(read_records(folder, "gap")) == 3
    shown.open_tab("folder_just_run", folder.name)
    assert "ProtoTEx on <b>mine" in shown.words and "<b>mine" not in shown.markup
    reloaded = screen("experiments", experiment="Gap", results=shown.app.selectbox("experiments_results").value)
    assert "ProtoTEx on <b>mine" in reloaded.words
