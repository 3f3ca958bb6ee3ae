"""Unsaved edits are on disk. A new `ModelDraft` of the same file stands for a restarted server."""

import pytest

import pnlm
from pnlm import PnlmError
from pnlm.editing.draft import Edit, ModelDraft, draft_path, stored_edits
from pnlm.model import library
from pnlm.model.file import model_bytes
from tests.support.by_hand import model_of

FORMAT_1 = """{"version": 1, "edits": [{"action": "remove", "arguments": ["P0"]},
  {"action": "write", "arguments": ["9", "b"]}, {"action": "swap", "arguments": ["P1", "0"]}]}"""


@pytest.fixture
def path(home):
    (home / "edits").mkdir(parents=True)
    return draft_path("1-2")


@pytest.mark.parametrize(("arch", "task"), [("protolm", "pairs"), ("protovote", "multi")])
def test_after_a_restart_the_edits_give_the_very_same_model(tiny_model, path, arch, task):
    model = tiny_model(arch, task)
    draft, text = ModelDraft(model, path), ("a quiet room", "good food") if model.corpus.paired else "a quiet room"
    draft.add(Edit("write", (text, model.labels[0])))
    draft.add(Edit("remove", ("P2",)))
    draft.undo()
    draft.add(Edit("swap", ("P1", draft.editor().candidates("P1")[0].text)))
    draft.add(Edit("refit"))
    restored = ModelDraft(model, path)
    assert model_bytes(restored.editor().model) == model_bytes(draft.editor().model)
    restored.undo()
    assert len(restored.editor().effects) == len(draft.editor().effects) == 2


def test_saving_twice_makes_one_model_and_ends_the_draft(tiny_model, path):
    draft = ModelDraft(tiny_model(), path)
    draft.add(Edit("remove", ("P2",)))
    with pytest.raises(PnlmError, match="no name"):
        draft.save_as(" ")
    assert "P2" not in pnlm.load(draft.save_as("mine")).head.names
    with pytest.raises(PnlmError, match="no edits to save"):
        draft.save_as("mine")
    assert (library.saved_names(), path.exists()) == (["mine"], False)


def test_the_first_format_opens_and_a_refused_edit_is_not_stored(path):
    path.write_text(FORMAT_1)
    draft = ModelDraft(model_of(), path)
    with pytest.raises(PnlmError, match="no prototype 'P0'"):
        draft.add(Edit("remove", ("P0",)))
    assert [caption.text for caption in draft.editor().model.head.captions] == ["0", "4", "8", "9"]
    assert len(stored_edits(path)) == 3


def test_an_editor_that_is_being_looked_at_does_not_change(path):
    draft = ModelDraft(model_of(), path)
    before = draft.editor()
    draft.add(Edit("remove", ("P0",)))
    assert (len(before.model.head), len(draft.editor().model.head)) == (4, 3)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (FORMAT_1[:50], "can't be read"),
        (FORMAT_1.replace("remove", "save"), "can't be read"),
        (FORMAT_1.replace(": 1,", ": 2,"), "newer"),
        (FORMAT_1.replace("P1", "P77"), "no prototype 'P77'"),
    ],
)
def test_edits_that_cannot_be_restored_are_kept_until_they_are_discarded(path, content, reason):
    path.write_text(content)
    draft = ModelDraft(model_of(), path)
    with pytest.raises(PnlmError, match=reason):
        draft.add(Edit("remove", ("P2",)))
    assert path.read_text() == content
    draft.discard()
    assert draft.editor().effects == ()
