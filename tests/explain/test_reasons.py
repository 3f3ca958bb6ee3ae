"""No sentence about an explanation claims more than its numbers, and the numbers add up as they are shown."""

from argparse import Namespace
from decimal import Decimal
from math import log, sqrt

import numpy as np
import pytest

from pnlm.architectures.protovote import ProtoVote
from pnlm.cli import explain as command
from pnlm.explain.encoded import encode_text, encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.explain.reasons import reasons
from pnlm.ui.explain import rankings_frame
from pnlm.views.documents import explanation_page
from tests.support.by_hand import model_of


def shown_for(model, text="1", label=None, top_k=3, against=None, without=()):
    encoded = encode_text(model, text)
    return reasons(model, encoded, explain(model, encoded, label, top_k, against, without), against)


def number(words):
    return Decimal(words.replace("−", "-").replace("≈", "").removesuffix(" pts").removesuffix("%"))


# For the text "1", the nearest prototype has M = 1/2, and the next has M = 1/3.
@pytest.mark.parametrize(
    ("weights", "ending"),
    [
        ((2.5, 3.93), "“0”. It is in a near tie with “3”, which counts most towards a: +1.31 against +1.25."),
        ((1.2, 3.93), "“0”, which gives +0.60. But the one that counts most towards a is “3”, with +1.31."),
        ((0, 3.93), "“0”, which takes no part. But the one that counts most towards a is “3”, with +1.31."),
        ((2.5, 3.6), "“0”, and it also counts most towards a, in a near tie with the next."),
        ((2.5, 1), "“0”, and it also counts most towards a."),
    ],
)
def test_a_near_tie_between_prototypes_is_called_one(weights, ending):
    assert shown_for(model_of([[*weights, 0, 0], [0, 0, 1, 1]])).headline == f"The nearest prototype is {ending}"


def test_a_narrow_lead_is_called_one_when_the_nearest_is_far_behind():
    headline = shown_for(model_of([[0.1, 3.93, 1, 0], [0, 0, 0, 1]])).headline
    assert "near tie" not in headline
    similarity = shown_for(model_of([[0, 0, 1, 0], [0, 0, 0, 0]]), label="a").found.by_contribution[0].similarity
    headline = shown_for(model_of([[0.1, 3.93, 1.3 / similarity, 0], [0, 0, 0, 1]])).headline
    assert headline.endswith("is “3”, with +1.31, in a near tie with the next.")


def test_a_near_tie_between_classes_is_called_one():
    assert "near tie between a (51%) and b (49%)" in shown_for(model_of([[1, 0, 0, 0], [0, 0, 1.84, 0]])).headline
    assert "a tie between a and b" in shown_for(model_of(), without=["P0", "P1", "P2", "P3"]).headline


@pytest.mark.parametrize("scale", [0.003, 0.2, 5])
def test_the_rows_add_up_to_their_sum_and_that_with_the_rest_to_the_score(scale):
    random = np.random.default_rng(0)
    for top_k in [1, 2, 3, 4] * 15:
        weights = scale * random.normal(size=(2, 4)) * 10.0 ** random.choice([0, 0, -3], 4)
        shown = shown_for(model_of(weights.tolist()), top_k=top_k)
        rows = [number(shown.amounts[item.id]) for item in shown.found.by_contribution]
        *terms, total = (number(amount) for _, amount in shown.working if amount)
        assert (terms[0], sum(terms)) == (sum(rows), total) if terms else sum(rows) == total
        assert float(total) == pytest.approx(shown.found.scores[shown.found.label], abs=0.005)
        exact = [item.contribution for item in shown.found.by_contribution]
        assert list(map(float, rows)) == pytest.approx(exact, abs=0.01)
        assert not terms or float(terms[1]) * shown.found.rest >= 0


def test_a_shown_effect_is_the_difference_of_the_shown_percentages():
    for text in map(str, np.linspace(0, 8, 17)):
        whole = shown_for(model_of(), text, "a")
        for item in whole.items:
            before, after = map(number, shown_for(model_of(), text, "a", without=[item.name]).removal.percents("a"))
            assert after - before == number(whole.effect(item))


def test_each_class_of_a_vote_has_as_many_points_as_percent():
    arch = ProtoVote(temperature=0.5, examples=3)
    shown = shown_for(model_of([[0.868, 0, 0, 0], [0, 0.044, 0.044, 0.044]], [0] * 4, [0, 1, 1, 1], arch), "0")
    assert list(shown.amounts.values()) == ["87 points", "5 points", "4 points", "4 points"]


def test_the_sentence_says_what_moved_who_steps_in_and_when_the_answer_changes():
    assert shown_for(model_of(), without=["P0"]).removal.sentence == "Without P0, a goes from 72.1% to 58.7%."
    flipped = shown_for(model_of(), without=["P1"])
    assert flipped.removal.sentence == "Without P1, the answer changes from a (72.1% → 24.0%) to b (27.9% → 76.0%)."
    assert flipped.headline.startswith("This explains the new answer, b.")
    half = sqrt(log(2))
    vote = model_of([[1, 1, 0], [0, 0, 0.5]], [0, half, half], [0, 0, 1], ProtoVote(temperature=0.5, examples=1))
    assert shown_for(vote, "0", without=["P0"]).removal.sentence.endswith("80.0% to 66.7%. P1 steps in.")


def test_a_comparison_names_both_classes_in_its_note_and_its_table(tiny_model):
    model = tiny_model("protopatient")
    encoded, (first, second, _) = encoded_test_row(model, 0), model.labels
    shown = reasons(model, encoded, explain(model, encoded, first, against=second), second)
    assert f"The score of {second} is subtracted" in shown.note and "no part" not in shown.note
    assert set(zip(*(rankings_frame(shown)[name] for name in ("class", "against")), strict=True)) == {(first, second)}


def test_a_votes_table_says_which_class_each_contribution_is_for(tiny_model):
    shown = shown_for(tiny_model("protovote"), "good food")
    table = rankings_frame(shown)
    opposing, own = (table[table.ranking == name] for name in ("opposing", "by_contribution"))
    assert set(own.towards) == {shown.found.label} and shown.found.label not in set(opposing.towards)
    assert list(opposing.towards) == list(opposing.text_label) != []


@pytest.mark.filterwarnings("ignore:This text is unlike")
@pytest.mark.parametrize("arch", ["protolm", "protovote"])
@pytest.mark.parametrize("count", [1, None])
def test_every_face_says_the_same_of_what_is_off(tiny_model, monkeypatch, arch, count):
    model, text = tiny_model(arch), "good food"
    off = [item.name for item in model.explain(text, top_k=len(model.head)).by_distance][:count]
    found = model.explain(text, without=off)
    encoded = encode_text(model, text)
    shown = reasons(model, encoded, found)
    monkeypatch.setattr(command.api, "load", lambda _: model)
    asked = Namespace(model="", stage="refit", text=text, pair=None, label=None, top_k=5, html=None, without=off)
    faces = [
        command.run(asked).text,
        found._repr_html_(),
        explanation_page(model, encoded, [found]).decode(),
        " ".join([found.plot().layout.title.text, *(note.text for note in found.plot().layout.annotations)]),
    ]
    for face in faces:
        words = face.replace("<br>", " ")
        assert shown.removal.sentence in words and "Switch o" not in words
        assert all(shown.effect(item) in words for item in shown.items)
    assert set(rankings_frame(shown).get("without", ())) == set(off if count else ())
