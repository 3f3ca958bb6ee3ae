"""The training form's report and refusals."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from pnlm.encoders import DEFAULT_ENCODER, cached_states, describe_encoder
from pnlm.encoders.cache import cache_bytes
from pnlm.model import library
from pnlm.training.settings import paper_settings

FILES = Path(__file__).parents[1] / "data" / "files"


@pytest.fixture
def form(screen, saved):
    def fill(path):
        shown = screen("models", model=saved()[0])
        shown.app.session_state["data_kind"] = "On this machine"
        return shown.run(shown.run().app.text_input("training_path").set_value(str(path)))

    return fill


def test_the_card_sets_each_stage_beside_the_baselines(screen, saved):
    name, model = saved()
    baselines = [model.record.baselines[kind].accuracy for kind in ("logistic_regression", "majority")]
    stages = [model.at(stage).measure().accuracy for stage in ("trained", "fr", "fp", "fa", "refit")]
    shown = screen("models", model=name)
    assert shown.figures[0]["data"][0]["x"] == stages + baselines
    assert "word for word" in shown.warnings[0]


def test_columns_are_guessed_and_skipped_rows_reported(form):
    shown = form(FILES / "empty-cells.csv")
    assert shown.widget("selectbox", "Text column").value == "text"
    assert "**12 usable rows** in 2 classes" in [text.value for text in shown.app.markdown]
    assert len(shown.app.dataframe[1].value) == 2


@pytest.mark.parametrize(("file", "message"), [("one-class.csv", "two classes"), ("absent.csv", "no file or folder")])
def test_data_that_cannot_train_gets_a_message_and_no_button(form, file, message):
    shown = form(FILES / file)
    assert message in shown.errors[0]
    assert "Train" not in [button.label for button in shown.app.button]


def test_a_missing_label_column_is_named_and_leads_to_the_codebook(form, tmp_path, reviews):
    reviews[["text"]].head(30).to_csv(tmp_path / "texts.csv", index=False)
    shown = form(tmp_path / "texts.csv")
    assert "only one column, so no labels" in shown.app.info[0].value and not shown.errors
    assert "2. Definitions" in [heading.value for heading in shown.app.subheader]


def test_the_charset_field_overrules_the_guess_and_reaches_the_job(form, monkeypatch):
    requests = []
    monkeypatch.setattr("pnlm.jobs.start_job", lambda request, copy: requests.append(request))
    shown = form(FILES / "excel-europe.csv")
    shown.run(shown.widget("selectbox", "Charset").set_value("utf-8"))
    assert "can't be read as utf" in shown.errors[0]
    shown.run(shown.widget("selectbox", "Charset").set_value("windows-1252")).click("Train")
    assert requests[0].read_options["charset"] == "windows-1252"


def test_the_separator_field_turns_a_refusal_into_a_report(form):
    shown = form(FILES.parent / "exports" / "at-sign.txt")
    assert "Separator field" in shown.app.info[0].value
    shown.run(shown.widget("selectbox", "Separator").set_value("@"))
    assert "**12 usable rows** in 3 classes" in [text.value for text in shown.app.markdown]


def test_the_form_names_a_tools_export_and_guesses_its_answers(form):
    shown = form(FILES.parent / "exports" / "label-studio.json")
    assert any("Read as Label Studio JSON" in caption.value for caption in shown.app.caption)
    assert shown.widget("multiselect", "Label column").value == ["topic"]


def test_more_prototypes_than_rows_are_refused_before_training(form):
    shown = form(FILES / "clean.csv")
    assert "500 prototypes were asked for" in shown.run(shown.app.number_input("prototypes").set_value(500)).errors[0]


def test_pairs_get_advice_on_the_encoder(form, tmp_path, tables):
    tables["pairs"].to_csv(tmp_path / "pairs.csv", index=False)
    assert any("weak on pairs" in note.value for note in form(tmp_path / "pairs.csv").app.info)


def test_other_languages_get_the_multilingual_encoder_until_one_is_named(form, tmp_path, monkeypatch):
    requests, file = [], tmp_path / "german.csv"
    monkeypatch.setattr("pnlm.jobs.start_job", lambda request, copy: requests.append(request))
    file.write_text("text,label\n" + "".join(f"Die Suppe war schon {n} Mal zu kalt,{'ab'[n % 2]}\n" for n in range(20)))
    shown = form(file)
    assert any("training takes the multilingual" in note.value for note in shown.app.info)
    shown.click("Train")
    shown = form(file)
    shown.run(shown.widget("selectbox", "Encoder").set_value(DEFAULT_ENCODER))
    assert any("reads only English" in note.value for note in shown.app.info)
    shown.click("Train")
    assert [request.settings["encoder"] for request in requests] == [None, DEFAULT_ENCODER]


def test_the_papers_settings_fill_the_form_and_the_estimate_follows(screen, saved, monkeypatch):
    requests = []
    monkeypatch.setattr("pnlm.jobs.start_job", lambda request, copy: requests.append(request))
    shown = screen("models", model=saved()[0])

    def estimate():
        shown.open_tab("models_tab", "Train a new one")
        return next(text.value for text in shown.app.markdown if text.value.startswith("**About"))

    frozen = estimate()
    shown.app.pills("paper_settings").set_value("sst5")
    assert estimate() != frozen
    shown.click("Train")
    assert requests[0].settings.items() >= paper_settings("protolm", "sst5").items()


def test_the_form_warns_of_a_disk_too_small_for_the_encoded_texts(screen, saved, home, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=20e6))
    shown = screen("models", model=saved()[0])

    def warned():
        shown.open_tab("models_tab", "Train a new one")
        return any("is free" in warning.value for warning in shown.app.warning)

    assert warned()
    shown.app.radio("arch").set_value("protovote")
    assert not warned()


def test_clearing_the_cache_frees_it_and_leaves_the_models(screen, saved, tiny_encoder):
    name, model = saved()
    in_use = cached_states(describe_encoder(tiny_encoder), model.corpus.texts)
    assert cache_bytes() > 0
    shown = screen("models", model=name).click("Clear the cache")
    assert cache_bytes() == 0 and shown.widget("button", "Clear the cache").disabled
    assert library.saved_names() == [name] and in_use.batch(in_use.rows(model.corpus.texts[:2]))[0].any()


@pytest.mark.parametrize(
    ("arch", "offered"),
    [
        ("protolm", {"epochs", "dimensions", "learning_rate", "weight_learning_rate", "relu"}),
        ("protopatient", {"epochs", "dimensions", "learning_rate"}),
        ("protovote", set()),
    ],
)
def test_the_form_offers_no_setting_that_has_no_effect(screen, saved, arch, offered):
    shown = screen("models", model=saved()[0])
    shown.run(shown.app.radio("arch").set_value(arch))
    keys = {widget.key for widget in (*shown.app.number_input, *shown.app.checkbox)}
    assert keys & {"epochs", "dimensions", "learning_rate", "weight_learning_rate", "relu"} == offered
