"""Removing, swapping and writing prototypes."""

import pytest
import torch
from pytest import approx

import pnlm
from pnlm import Editor, PnlmError
from pnlm.audit import audit
from pnlm.editing.editor import Flip
from pnlm.model.file import model_bytes
from tests.support.by_hand import corpus_of, model_of

OWN_WEIGHTS = [[1, 3, 0, 0], [0, 0, 1, 1]]
TRAIN = {"0": "a", "3": "a", "2": "a", "-9": "a", "4": "b", "8": "b", "6": "b"}


@pytest.fixture
def editor():
    """P0 and P1 of class a lie at 0 and 3; P2 and P3 of class b at 4 and 8."""
    return Editor(model_of(OWN_WEIGHTS, corpus=corpus_of(TRAIN, {"1": "a", "5": "b", "7": "b"})))


def written_for(model):
    return ("a quiet room", "and good food") if model.corpus.paired else "a quiet room and good food"


def assert_faithful(model):
    found = audit(model, ["refit"])["refit"].values
    assert found["gap_max"].value < 1e-3
    assert found["negative_weights"].value == 0
    several_votes = (
        model.arch.aligned_by_design and model.corpus.multi_label
    )  # a text votes once for each of its labels
    copies = zip(model.head.captions, (model.head.owners * several_votes).tolist(), strict=True)
    assert len({(caption.text, owner) for caption, owner in copies}) == len(set(model.head.names)) == len(model.head)
    captions = model.encode([caption.text for caption in model.head.captions])
    assert torch.allclose(model.familiarity.captions, captions.means, atol=1e-4)
    assert (model.distinct_stages()[0][-1] == "refit") == model.arch.aligned_by_design


def test_every_edit_keeps_the_laws_is_saved_and_can_be_undone(any_model, tmp_path):
    original, editor = model_bytes(any_model), Editor(any_model)
    edits = [
        lambda: editor.swap("P1", editor.candidates("P1")[0].text),
        lambda: editor.write(written_for(any_model), any_model.labels[0]),
        *([] if any_model.arch.one_per_class else [lambda: editor.remove("P0")]),
        editor.refit,
    ]
    for edit in edits:
        before = editor.model.measure("validation")
        effect = edit()
        assert (effect.before, effect.after) == (before, editor.model.measure("validation"))
        assert_faithful(editor.model)

    editor.save(tmp_path / "edited.pnlm")
    loaded = pnlm.load(tmp_path / "edited.pnlm")
    assert loaded.record.edits == tuple(effect.description for effect in editor.effects)
    assert len(loaded.record.edits) == len(edits)
    assert loaded.explain(written_for(loaded), top_k=99) == editor.model.explain(written_for(loaded), top_k=99)
    assert [caption.text for caption in loaded.head.captions if caption.written] == [written_for(loaded)]
    assert model_bytes(any_model) == original
    for _ in edits:
        editor.undo()
    assert model_bytes(editor.model) == original and not editor.effects


def test_an_effect_gives_the_validation_score_and_the_predictions_that_flip(editor):
    effect = editor.remove("P1")  # "5" had a by 1/6 + 1 to 1/2 + 1/4
    assert (effect.before.accuracy, effect.after.accuracy) == approx((2 / 3, 1))
    assert effect.flips == (Flip("5", truth=("b",), before=("a",), after=("b",)),)


def test_the_other_prototypes_keep_their_names_and_no_name_is_used_again(editor):
    editor.remove(0)
    editor.remove("p3")
    editor.write("9", "b")
    assert editor.model.head.names == ("P1", "P2", "P4 (written)")


def test_a_written_prototype_has_its_classs_usual_weight_and_is_marked(editor):
    editor.write(" 1.5 ", "A")
    top = editor.model.explain("1.5").by_contribution[0]
    assert (top.name, top.text, top.text_label, top.written) == ("P4 (written)", "1.5", "a", True)
    assert (top.distance, top.weight) == (0, 2)
    assert editor.model.head.weights[1, 4] == 0
    assert len(editor.model.at("trained").head) == 4


def test_candidates_are_unused_texts_of_the_class_and_their_scores_come_true(editor):
    candidates = editor.candidates("P1")
    assert [(item.text, item.distance) for item in candidates] == [("-9", 12), ("2", 1)]
    for candidate in candidates:
        assert editor.swap("P1", candidate.text).after.accuracy == approx(candidate.validation)
        editor.undo()
    assert [item.text for item in editor.candidates("P1", containing="2")] == ["2"]


def test_a_swap_is_recorded_as_the_training_text_has_it(tiny_model):
    editor = Editor(tiny_model())
    text = editor.candidates("P0")[0].text
    assert text in editor.swap("P0", text.upper().replace(" ", "  ")).description
    assert editor.model.head.captions[0].text == text


def test_of_two_spellings_a_swap_takes_the_one_that_was_asked_for():
    editor = Editor(model_of(OWN_WEIGHTS, corpus=corpus_of(TRAIN | {"1e0": "a", "1E0": "a"})))
    editor.swap("P0", "1E0")
    assert editor.model.head.captions[0].text == "1E0"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda editor: editor.remove("P1"), "last prototype of the class 'a'"),
        (lambda editor: editor.remove("P0"), "no prototype 'P0'"),
        (lambda editor: editor.write(" ", "a"), "empty"),
        (lambda editor: editor.write(" 8", "a"), "P3 already is that text"),
        (lambda editor: editor.write("1", "z"), "no class 'z'"),
        (lambda editor: editor.write("1" * 20_001, "a"), "20,000 characters"),
        (lambda editor: editor.write(("1", "2"), "a"), "single texts"),
        (lambda editor: editor.write("RT @fan: 8 https://example.com/a", "a"), "P3 already is that text"),
        (lambda editor: editor.write("1", lable="a"), "no keyword 'lable'. Did you mean 'label'"),
        (lambda editor: Editor(editor.model, stage="fa"), r"Editor\(\) has no keyword 'stage'"),
        (lambda editor: editor.swap("P1", "3"), "P1 already is that text"),
        (lambda editor: editor.swap("P1", "1"), "isn't one of the training texts"),
        (lambda editor: editor.swap("P1", "6"), "P1 stands for 'a'"),
    ],
)
def test_a_refused_edit_gives_its_reason_and_changes_nothing(editor, edit, reason):
    editor.remove("P0")
    model = editor.model
    with pytest.raises(PnlmError, match=reason):
        edit(editor)
    assert editor.model is model and len(editor.effects) == 1


def test_a_duplicate_is_known_in_any_case_or_spacing(tiny_model):
    model = tiny_model()
    with pytest.raises(PnlmError, match="P2 already is that text"):
        Editor(model).write(model.head.captions[2].text.upper().replace(" ", "  "), model.labels[0])


def test_the_other_refusals(editor, tiny_model, monkeypatch):
    with pytest.raises(PnlmError, match="no edit to undo"):
        editor.undo()
    with pytest.raises(PnlmError, match="at the stage refit, not fa"):
        Editor(editor.model.at("fa"))
    with pytest.raises(PnlmError, match="last prototype"):
        Editor(tiny_model("protopatient")).remove("P0")
    monkeypatch.setenv("PNLM_MAX_PROTOTYPES", "4")
    with pytest.raises(PnlmError, match="limit of 4 prototypes"):
        editor.write("1", "a")
