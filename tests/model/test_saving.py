"""Saving a model for its users: what is replaced, what stays on this machine, what is kept for the pages; pickles."""

import io
import json
import pickle
import pickletools
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import joblib
import pytest
import torch
from pytest import approx

import pnlm
from pnlm import PnlmError, old_pickles
from pnlm.alignment import STAGES
from pnlm.api import public_model
from pnlm.audit import audit, lead_counts, neighbour_distance
from pnlm.audit.run import kept_audits
from pnlm.cli import main
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model
from pnlm.model.model import Findings
from pnlm.saving import complete_saved_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.usefixtures("home")


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture
def with_addresses(tables):
    """Rows with a private column, which is all that tells the last from the first."""
    rows = tables["single"].iloc[[*range(35), 0]]
    return rows.assign(contact=[f"person{35 - number}@example.org" for number in range(36)])


def test_a_file_that_is_no_model_is_never_written_over(tiny_model, tiny_encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("other.csv", "notes.pnlm", "plain"):
        Path(name).write_text("mine")
        with pytest.raises(PnlmError, match="is not a PNLM model"):
            tiny_model().save(name)
        assert main(["train", "demo", "--out", name, "--encoder", tiny_encoder]) == 2
        assert "is not a PNLM model" in capsys.readouterr().err and Path(name).read_text() == "mine"


def test_the_models_that_were_replaced_last_are_kept(tiny_model, tmp_path):
    file = Path(shutil.copy(FIXTURES / "version-1.pnlm", tmp_path))
    kept = tiny_model().save(file)
    assert kept.read_bytes() == (FIXTURES / "version-1.pnlm").read_bytes()
    later = [tiny_model().save(file) for _ in range(library.REPLACED_KEPT)]
    assert sorted(kept.parent.iterdir()) == later
    assert tiny_model().save(tmp_path / "new.pnlm") is None


def test_the_command_ends_with_the_map_and_says_where_the_replaced_model_is(
    with_addresses, tiny_encoder, tmp_path, capsys
):
    with_addresses.to_csv(data := tmp_path / "data.csv", index=False)
    command = ["train", str(data), "--out", "mine", "--encoder", tiny_encoder, "--epochs", "1", "--prototypes", "6"]
    assert main(command) == 0
    first = library.path_of("mine").read_bytes()
    assert pnlm.load("mine").map is not None and b"example.org" not in unpacked(first)
    capsys.readouterr()
    assert main([*command, "--with-columns", "--json"]) == 0
    assert Path(json.loads(capsys.readouterr().out)["replaced"]).read_bytes() == first
    assert b"example.org" in unpacked(library.path_of("mine").read_bytes())


def test_other_columns_leave_this_machine_only_when_asked(train, with_addresses, tmp_path, monkeypatch):
    model, bare, whole = train(data=with_addresses), tmp_path / "bare.pnlm", tmp_path / "whole.pnlm"
    model.save(bare)
    model.save(whole, with_columns=True)
    for content in (bare.read_bytes(), model_bytes(pnlm.load(whole)), model.__reduce__()[1][0]):
        assert b"example.org" not in unpacked(content) and b"contact" not in unpacked(content)
    assert list(pnlm.load(bare).review().contact) == list(with_addresses.contact)

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("PNLM_HOME", str(tmp_path / "a colleague's"))
        assert list(pnlm.load(whole).review().contact) == list(with_addresses.contact)
        received = pnlm.load(bare)
        with pytest.warns(pnlm.PnlmWarning, match="stayed on the machine"):
            assert list(received.review().row) == list(model.review().row)
        assert received.corpus.source.other_columns == []
        received.save(tmp_path / "sent back.pnlm")
    assert "contact" in pnlm.load(tmp_path / "sent back.pnlm").review()

    train(data=with_addresses, with_columns=True).at("fa").save(bare)
    assert b"example.org" in unpacked(bare.read_bytes())


def test_a_model_opens_with_a_warning_if_its_stored_columns_are_damaged(train, with_addresses, home, tmp_path):
    train(data=with_addresses).save(tmp_path / "model.pnlm")
    next(home.glob("columns/*.json")).write_text("{")
    with pytest.warns(pnlm.PnlmWarning, match="without its data's other columns"):
        assert pnlm.load(tmp_path / "model.pnlm").corpus.source.other_columns == []


@pytest.mark.parametrize("arch", ["protolm", "protovote"])
def test_a_saved_model_keeps_what_its_pages_would_work_out(tiny_model, arch, tmp_path):
    fresh = read_model(io.BytesIO(model_bytes(replace(tiny_model(arch), findings=Findings()))))
    audits, leads = audit(fresh), [lead_counts(fresh.at(stage)) for stage in STAGES]
    assert kept_audits(fresh) is None
    distance = neighbour_distance(fresh)
    public_model(fresh).save(tmp_path / "model.pnlm")
    model = pnlm.load(tmp_path / "model.pnlm")
    assert kept_audits(model.at("fp")) == audits and model.findings.get("neighbour_distance") == distance
    for stage, counts in zip(STAGES, leads, strict=True):
        assert torch.equal(model.findings.tensors[f"leads.{stage}"], counts)
    editor = pnlm.Editor(model)
    editor.remove(model.head.names[0])
    assert editor.model.findings.tensors == {}


def test_a_map_is_added_to_a_saved_model_that_stays_the_same_one(train):
    model = train()
    assert model.map is None
    library.set_shared(name := library.add("first", model_bytes(model)), True)
    version = library.version_of(name)
    complete_saved_model(version, lambda _: name in library.saved_names() and library.rename(name, "second"))
    assert library.saved_names() == ["second"] and library.version_of("second") == version
    assert library.is_shared("second") and kept_audits(pnlm.load("second"))
    assert torch.equal(pnlm.load("second").map.texts, model.with_map().map.texts)


def test_a_model_that_is_deleted_while_its_map_is_laid_out_stays_deleted(train):
    version = library.version_of(library.add("mine", model_bytes(train())))
    complete_saved_model(version, lambda _: library.saved_names() and library.delete("mine"))
    assert library.saved_names() == []


def test_a_pickle_holds_the_models_file_and_names_one_function(tiny_model):
    model = tiny_model("protovote").at("fa")
    content = pickle.dumps(model)
    texts = [value for _, value, _ in pickletools.genops(content) if isinstance(value, str)]
    assert texts == ["pnlm.api", "unpickle_model", "fa"]
    loaded = pickle.loads(content)
    assert loaded.stage == "fa" and model_bytes(loaded) == model_bytes(model)


@pytest.mark.parametrize(("name", "stage"), [("estimator", "fp"), ("estimator-vote", "refit")])
def test_an_older_pickle_of_an_estimator_loads_whole(name, stage, tmp_path):
    stored = json.loads((FIXTURES / "estimators.json").read_text(encoding="utf-8"))
    texts, expected, older = stored["texts"], stored[name], joblib.load(FIXTURES / f"{name}.joblib")
    for estimator in (older, pickle.loads(pickle.dumps(older))):
        model = estimator.model_
        assert estimator.predict_proba(texts).tolist() == [approx(row, abs=2e-4) for row in expected["probabilities"]]
        assert estimator.predict(texts).tolist() == expected["answers"] and estimator.get_params()["stage"] == stage
        assert [item.text for item in model.explain(texts[0]).by_contribution] == expected["captions"]
        assert model.stage == stage and model.map.texts[0].tolist() == expected["map"]
    older.model_.save(tmp_path / "model.pnlm")
    assert pnlm.load(tmp_path / "model.pnlm").labels == older.model_.labels


def test_a_pickled_name_resolves_once_its_module_is_gone(monkeypatch):
    monkeypatch.setattr(old_pickles, "PICKLED_NAMES", {"pnlm.gone.module": {"Old": pnlm.Editor}})
    old_pickles.restore_pickled_names()
    assert pickle.loads(b"cpnlm.gone.module\nOld\n.") is pnlm.Editor
    del sys.modules["pnlm.gone.module"]
