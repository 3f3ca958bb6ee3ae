"""The Explain page shows the model's own numbers."""

import pytest

from pnlm.explanation import leaders
from pnlm.phrasing import signed

TEXT = "A slow start, but worth it."


def test_explain_shows_both_rankings_and_their_sum(screen, saved):
    name, model = saved()
    found = model.at("trained").explain(TEXT, top_k=4)
    shown = screen("explain", model=name, text=TEXT)
    for ranking, items in zip(
        shown.words.split("By contribution"), (found.by_distance, found.by_contribution), strict=True
    ):
        places = [ranking.index(f"{rank} {item.name} ") for rank, item in enumerate(items, 1)]
        assert places == sorted(places)
        for item in items:
            assert (
                f"distance {item.distance:.3f} weight {signed(item.weight)} contribution {signed(item.contribution)}"
                in ranking
            )
    only_once = {item.id for item in found.by_distance} ^ {item.id for item in found.by_contribution}
    assert shown.words.count("only in this list") == len(only_once)
    assert sum(shown.figures[1]["data"][0]["x"]) == pytest.approx(found.scores[found.label])

    other = next(label for label in model.labels if label != found.label)
    shown.run(shown.widget("selectbox", "… and not").set_value(other))
    assert sum(shown.figures[1]["data"][0]["x"]) == pytest.approx(found.scores[found.label] - found.scores[other])


def test_prototex_is_worded_as_far_from(screen, saved):
    words = screen("explain", model=saved("prototex")[0], stage="fa").words
    assert "far from" in words
    assert "similar to" not in words


def test_each_predicted_label_is_explained(screen, saved):
    name, model = saved(task="multi")
    text = next(text for text in model.corpus.train.texts if len(model.predict([text])[0]) > 1)
    shown = screen("explain", model=name, text=text, stage="refit")
    assert {heading.value for heading in shown.app.header} == {f"Why {label}" for label in model.predict([text])[0]}


def test_the_switches_write_the_one_stage(screen, saved):
    shown = screen("explain", model=saved()[0])
    for switch, on, stage in [("fr", True, "fr"), ("fp", True, "fa"), ("refit", True, "refit"), ("fr", False, "fp")]:
        shown.run(shown.app.toggle(f"switch_{switch}").set_value(on))
        assert shown.app.query_params["stage"] in (stage, [stage])


def test_the_button_offers_texts_on_which_the_rankings_disagree(screen, saved):
    name, model = saved("prototex")
    disagreeing = {
        model.corpus.test.texts[row] for row in leaders(model.at("trained"), model.held_out["test"]).disagreeing
    }
    shown = screen("explain", model=name, text=TEXT)
    offered = {shown.click("Find a disagreement").app.text_area[0].value for _ in range(2)}
    assert len(offered) == 2
    assert offered <= disagreeing


@pytest.mark.parametrize(("text", "message"), [("  ", "is empty"), ("word " * 5000, "limit of 20,000 characters")])
def test_a_text_that_cannot_be_read_gets_a_message(screen, saved, text, message):
    shown = screen("explain", model=saved()[0])
    assert message in shown.run(shown.app.text_area[0].set_value(text)).errors[0]


def test_a_model_of_pairs_asks_for_the_second_text(screen, saved):
    assert "two texts is empty" in screen("explain", model=saved(task="pairs")[0], text=TEXT).errors[0]


def test_a_long_text_is_said_to_be_cut(screen, saved):
    assert "first 64 tokens" in screen("explain", model=saved()[0], text="very good " * 50).warnings[0]
