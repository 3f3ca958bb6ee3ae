"""A model from a codebook: it answers before the first label, and follows every label and every rewording."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

import pnlm
from pnlm import PnlmError
from pnlm.api import public_model
from pnlm.audit import audit
from pnlm.cli import main
from pnlm.encoders.encoder import Encoder
from pnlm.explain.wording import vote_sentence
from pnlm.model.file import model_bytes, read_model
from pnlm.training.codebook import changed_answers, least_sure, random_sample, updated
from pnlm.training.self_training import Space, fit_leaning
from pnlm.views.documents import audit_page

pytestmark = pytest.mark.filterwarnings("ignore::pnlm.PnlmWarning")

WORDS = ["the", "a", "it", "was", "and", "but", "is", "of", "to", "in"]
MOODS = {"praise": "good", "blame": "bad", "meals": "food"}
TRUTH = {
    f"{mood} {first} {mood} {second} {mood}": label
    for first in WORDS
    for second in WORDS[:4]
    for label, mood in MOODS.items()
}
CLASSES = {"praise": "my good good", "blame": ["my bad bad", "we bad bad"], "meals": "my food food"}
FRESH = [f"{mood} with {mood} on {mood}" for mood in MOODS.values()]


@pytest.fixture(scope="module")
def model(tiny_encoder):
    return pnlm.train(list(TRUTH), classes=CLASSES, encoder=tiny_encoder)


def true_labels(model, ids):
    text_of = dict(zip(model.corpus.source.ids, model.corpus.source.texts, strict=True))
    return {name: TRUTH[text_of[name]] for name in ids}


def reloaded(model):
    return public_model(read_model(io.BytesIO(model_bytes(model))))


def test_before_any_label_the_definitions_are_the_whole_vote_and_no_guess_is_a_label(model):
    assert model.predict(FRESH) == model.labels == list(MOODS)
    found = model.explain(FRESH[1])
    assert {item.text for item in found.by_contribution} == set(CLASSES["blame"])
    assert all(item.definition and item.name.endswith("(definition)") for item in found.by_contribution)
    assert sum(item.share for item in found.by_contribution) == approx(found.probabilities["blame"])
    assert model.explain(FRESH[1], without=[found.by_contribution[0].name]).probabilities != found.probabilities
    corpus = reloaded(model).corpus
    assert not corpus.texts and set(corpus.source.labels) == {()} and set(corpus.source.cells["label"]) == {""}
    assert model.evaluate().accuracy is None and "no accuracy" in model._repr_html_()
    assert model.audit().gap_max < 1e-3 and np.isfinite(model.predict_proba([""])).all()


def test_a_model_without_labels_can_be_put_into_words_and_audited_in_a_page(model):
    assert "from this definition" in vote_sentence(model.explain(FRESH[1]))
    page = audit_page("moods", model, audit(model)).decode()
    assert "Largest gap" in page and "Test accuracy" not in page


def test_labels_vote_at_once_without_the_encoder_and_can_be_taken_back(model, monkeypatch):
    monkeypatch.delattr(Encoder, "batches")
    labels = true_labels(model, least_sure(model)[:9])
    after = updated(model, labels)
    assert len(after.head) == 4 + 9 and not set(labels) & set(least_sure(after))
    assert all(caption.labels == (TRUTH[caption.text],) for caption in after.head.captions[4:])
    stepwise = reloaded(model)
    for name in reversed(labels):
        stepwise = updated(stepwise, {name: labels[name]})
    assert stepwise.head.same_as(after.head) and stepwise.head.names == after.head.names
    assert updated(after, dict.fromkeys(labels)).head.same_as(model.head)


def test_the_queue_starts_with_the_narrowest_lead(model):
    text_of = dict(zip(model.corpus.source.ids, model.corpus.source.texts, strict=True))
    leads = np.diff(np.sort(model.predict_proba([text_of[name] for name in least_sure(model)]))[:, -2:])[:, 0]
    assert (np.diff(leads) > -1e-4).all() and leads[0] < leads[-1]


def test_labels_of_the_random_sample_score_the_model_and_change_no_answer(model):
    sample = random_sample(model)
    assert len(sample) == 12 and sorted(sample + least_sure(model)) == sorted(model.corpus.source.ids)
    labels = true_labels(model, sample[:8])
    labels[sample[0]] = next(label for label in MOODS if label != labels[sample[0]])
    tested = reloaded(updated(model, labels))
    assert tested.head.same_as(model.head) and random_sample(tested) == sample[8:]
    assert (tested.evaluate().rows, tested.evaluate().accuracy) == (8, 7 / 8)


def test_a_wrong_label_is_trusted_least(model):
    labels = true_labels(model, least_sure(model)[-30:])
    slip = next(name for name, label in labels.items() if label == "praise")
    head = updated(model, labels | {slip: "blame"}).head
    least = head.captions[head.trust.argmin()]
    assert least.labels == ("blame",) and TRUTH[least.text] == "praise"


def test_a_rewording_names_the_texts_that_changed_class(model):
    after = public_model(updated(model, definitions={"praise": CLASSES["meals"], "meals": CLASSES["praise"]}))
    changes = {change.text: (change.before, change.after) for change in changed_answers(model, after)}
    answers = zip(TRUTH, model.predict(list(TRUTH)), after.predict(list(TRUTH)), strict=True)
    assert changes == {text: (was, now) for text, was, now in answers if was != now}
    assert set(changes.values()) == {("praise", "meals"), ("meals", "praise")}
    reworded = public_model(updated(model, definitions={"meals": "food for my food"}))
    assert reworded.explain(FRESH[2]).by_contribution[0].text == "food for my food" and reworded.audit().gap_max < 1e-3


def test_a_file_with_a_few_labels_gives_the_model_that_those_labels_would(model, tiny_encoder):
    after = public_model(updated(model, true_labels(model, least_sure(model)[:5])))
    frame = pd.DataFrame({"text": list(TRUTH), "topic": "x", "prediction": "blame", "prototype_1_label": "blame"})
    frame["mood"] = [cell.upper() for cell in after.corpus.source.cells["label"]]
    codebook = pd.DataFrame(CLASSES.items(), columns=["Class", "Definition"]).explode("Definition")
    trained = pnlm.train(frame, classes=codebook, encoder=tiny_encoder)
    assert trained.predict_proba(FRESH) == approx(after.predict_proba(FRESH), abs=1e-4)
    assert reloaded(trained).predict_proba(FRESH) == approx(trained.predict_proba(FRESH), abs=1e-5)
    assert reloaded(trained).head.captions == trained.head.captions


def test_with_many_labels_a_test_is_drawn_and_no_text_is_left_to_guess(tiny_encoder, monkeypatch):
    monkeypatch.setattr("pnlm.data.codebook.FEWEST_TO_DRAW_A_TEST", 100)
    model = reloaded(
        pnlm.train(pd.DataFrame(TRUTH.items(), columns=["text", "label"]), classes=CLASSES, encoder=tiny_encoder)
    )
    assert model.evaluate().rows == 18 and model.evaluate().accuracy > 0.9
    assert least_sure(model) == random_sample(model) == []


def test_a_small_class_is_not_blown_up_to_the_size_of_the_others():
    dice, classes = torch.Generator().manual_seed(0), torch.tensor([0] * 700 + [1] * 220 + [2] * 80)
    centres = 3 * torch.eye(20)[:3]
    texts = centres[classes] + torch.randn(1000, 20, generator=dice)
    definitions = centres + 5 * torch.eye(20)[-1] + 0.3 * torch.randn(3, 20, generator=dice)
    space = Space(texts - texts.mean(0), definitions - texts.mean(0), torch.eye(3, dtype=torch.bool))
    leaning = fit_leaning(space, torch.zeros(1000, 3, dtype=torch.bool))
    assert (leaning.probabilities.argmax(1) == classes).float().mean() > 0.9
    assert (leaning.sizes / leaning.sizes.sum()).tolist() == approx([0.7, 0.22, 0.08], abs=0.05)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"classes": {"a": "good"}}, "at least two classes"),
        ({"classes": {"a": "good", "b": " "}}, "a definition of 'b' is empty"),
        ({"classes": {"a": "good", "b": []}}, "a definition of 'b' is empty"),
        ({"classes": {"a": "good", "b": "Good"}}, "have the same definition"),
        ({"classes": "missing.csv"}, "no codebook 'missing.csv'"),
        ({"classes": ["a", "b"]}, "can't be read from a list"),
        ({"classes": pd.DataFrame({"code": ["a"], "meaning": ["good"]})}, "the columns 'class' and 'definition'"),
        ({"data": pd.DataFrame({"text": FRESH, "label": ["", "prase", ""]})}, "row 2 .* 'prase' is not one of"),
        ({"data": pd.DataFrame({"text": FRESH, "text_pair": FRESH})}, "single texts"),
        ({"data": ["good", "Good", ""]}, "fewer than two different texts"),
        ({"arch": "protolm"}, "gives a ProtoVote"),
        ({"folds": 3}, "Leave out 'folds'"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_with_its_cause(tiny_encoder, given, reason):
    with pytest.raises(PnlmError, match=reason):
        pnlm.train(**{"data": FRESH, "classes": CLASSES, "encoder": tiny_encoder} | given)


def test_an_update_refuses_what_it_does_not_know(model):
    with pytest.raises(PnlmError, match="no class 'other'"):
        updated(model, {least_sure(model)[0]: "other"})
    with pytest.raises(PnlmError, match="no text with the id 'r0'"):
        updated(model, {"r0": "praise"})
    with pytest.raises(PnlmError, match="Reword a definition"):
        pnlm.Editor(model)
    with pytest.raises(PnlmError, match="no labels to check"):
        model.review()


@pytest.mark.parametrize("labelled", [0, 1])
def test_the_commands_say_that_there_is_no_accuracy(tiny_encoder, tmp_path, capsys, labelled):
    texts, codebook, out = (str(tmp_path / name) for name in ("texts.csv", "codebook.csv", "model.pnlm"))
    pd.DataFrame({"text": list(TRUTH), "label": ["praise"] * labelled + [""] * (120 - labelled)}).to_csv(
        texts, index=False
    )
    pd.DataFrame(CLASSES.items(), columns=["class", "definition"]).explode("definition").to_csv(codebook, index=False)

    def said(*words, status=0):
        assert main(list(words)) == status
        return "".join(capsys.readouterr()[: 1 + bool(status)])

    train = "train", texts, "--classes", codebook, "--encoder", tiny_encoder, "--out", out
    assert "no accuracy" in said(*train) and "no accuracy" in said("evaluate", out)
    assert json.loads(said(*train, "--json"))["scores"]["refit"] == {"accuracy": None, "macro_f1": None}
    assert json.loads(said("evaluate", out, "--json"))["accuracy"] is None
    assert json.loads(said("audit", out, "--json"))["replay_agreement"] == 1
    assert "P0 (definition)" in said("inspect", out) and "P0 (definition)" in said("explain", out, FRESH[0])
    assert f"--classes {codebook}" in said("inspect", out, "--methods")
    said("predict", out, texts, "--out", str(tmp_path / "answers.csv"))
    assert list(pd.read_csv(tmp_path / "answers.csv").prediction) == pnlm.load(out).predict(list(TRUTH))
    for words in (
        ("violations", out),
        ("compare", out, out),
        ("lesson", "--model", out, "--out", str(tmp_path / "lesson.html")),
    ):
        assert "no test row has a label" in said(*words, status=2)
