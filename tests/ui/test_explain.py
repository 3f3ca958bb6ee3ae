"""The Explain page shows the model's own numbers."""

import re

import pytest
from pytest import approx

from pnlm.architectures import ARCHITECTURES
from pnlm.common.phrasing import quoted
from pnlm.explain.encoded import encode_text
from pnlm.explain.explanation import opposition
from tests.support.screen import RAW_NUMBER

TEXT = "A slow start, but worth it."


def address(shown):
    return {name: value if isinstance(value, str) else value[0] for name, value in shown.app.query_params.items()}


def number_after(word, words):
    return float(re.search(rf"{word} ≈?([-+−\d.]*\d)", words)[1].replace("−", "-"))


def test_both_rankings_are_shown_with_each_prototypes_place_in_the_other(screen, saved):
    name, model = saved()
    everything = model.at("trained").explain(TEXT, top_k=len(model.head))
    lists = {"distance": everything.by_distance, "contribution": everything.by_contribution}
    shown = screen("explain", model=name, text=TEXT, k="4")
    halves = shown.words.split("By distance")[1].split("By contribution")
    for words, (own, other) in zip(halves, (list(lists), reversed(lists)), strict=True):
        starts = [words.index(f"{rank} {item.name} ") for rank, item in enumerate(lists[own][:4], 1)]
        assert starts == sorted(starts)
        for item, start, end in zip(lists[own], starts, [*starts[1:], None], strict=False):
            assert f"distance {item.distance:.3f}" in words[start:end]
            assert f"#{lists[other].index(item) + 1} by {other}" in words[start:end]
            assert number_after("gives", words[start:end]) == approx(item.contribution, abs=0.01)
            assert number_after("effect", words[start:end]) == approx(100 * item.effect, abs=0.1)
    in_both = [item for item in everything.by_distance[:4] if item in everything.by_contribution[:4]]
    assert shown.markup.count('class="pn-join ') == len(in_both)
    assert number_after("That makes", shown.words) == approx(everything.scores[everything.label], abs=0.005)
    assert all(quoted(items[0].text) in shown.words for items in lists.values())


def test_the_question_is_in_the_address(screen, saved):
    name, model = saved()
    found = model.at("trained").explain(TEXT)
    other = next(label for label in model.labels if label != found.label)
    shown = screen("explain", model=name, text=TEXT)
    shown.run(shown.widget("selectbox", "Why this class").set_value(other))
    shown.run(shown.widget("selectbox", "… and not").set_value(found.label))
    shown.run(shown.widget("slider", "Prototypes shown").set_value(5))
    assert address(shown) == {"model": name, "text": TEXT, "class": other, "against": found.label, "k": "5"}
    assert screen("explain", **address(shown)).words == shown.words
    assert f"The answer is {found.label}, not {other}." in shown.words
    assert number_after("That makes", shown.words) == approx(found.scores[other] - found.scores[found.label], abs=0.005)


@pytest.mark.parametrize("asked", [{"class": "<b>"}, {"against": ""}, {"k": "0"}, {"k": "13"}, {"k": "²"}])
def test_a_question_that_does_not_fit_the_model_is_dropped(screen, saved, asked):
    name, _ = saved()
    shown = screen("explain", model=name, **asked)
    assert (address(shown), shown.words) == ({"model": name}, screen("explain", model=name).words)


def test_prototypes_are_off_for_one_text_of_one_model(screen, saved):
    (name, model), (other, _) = saved(), saved("prototex")
    whole = model.at("trained").explain(TEXT)
    off = [item.name for item in whole.by_contribution[:2]]
    before, after = (
        found.probabilities[whole.label] for found in (whole, model.at("trained").explain(TEXT, without=off))
    )
    for change in (
        lambda app: app.text_area[0].set_value("Good."),
        lambda app: app.sidebar.selectbox[0].set_value(other),
    ):
        shown = screen("explain", model=name, text=TEXT, without=",".join([*off, "P99"]))
        assert shown.app.query_params["without"] == off
        assert re.search(rf"{before:.1%} → {after:.1%}|{before:.2%} → {after:.2%}", shown.words)
        assert all(f"Switch on {one}" in shown.markup and f'Switch off {one}"' not in shown.markup for one in off)
        assert "without" not in shown.run(change(shown.app)).app.query_params
        assert "Switch on" not in shown.markup


def test_a_text_too_long_for_the_address_is_said_to_be_left_out(screen, saved):
    shown = screen("explain", model=saved()[0])
    shown.run(shown.app.text_area[0].set_value("very good " * 700))
    assert "text" not in address(shown)
    assert any("too long for the page's address" in caption.value for caption in shown.app.caption)


def test_protopatient_says_why_its_score_is_negative(screen, saved):
    name, model = saved("protopatient")
    words = screen("explain", model=name, text=TEXT, without="P0").words
    assert "minus its distance" in words
    assert "No prototype can be switched off" in words and "Switch o" not in words
    assert words.count("no weight: takes no part") == len(model.labels) - 1


def test_a_vote_is_shown_as_points_for_and_against(screen, saved):
    name, model = saved("protovote")
    found = model.explain(TEXT, top_k=3)
    opposing = opposition(model, encode_text(model, TEXT), found.label, 3)
    halves = screen("explain", model=name, text=TEXT).words.split(f"For {found.label}")[1].split("Against")
    for words, items in zip(halves, (found.by_contribution, opposing), strict=True):
        given = [0 if under else int(count) for under, count in re.findall(r"(under )?(\d+) points?", words)]
        assert given == approx([100 * item.share for item in items], abs=1)
        assert all(f"leaning {item.leaning:.2f} Switch off {item.text}" in words for item in items)


def test_a_voter_with_several_labels_is_shown_with_the_one_that_it_votes_for(screen, saved):
    name, model = saved("protovote", "multi")
    voter = next(caption for caption in model.head.captions if len(caption.labels) > 1)
    markup = screen("explain", model=name, text=voter.text, **{"class": voter.labels[0]}).markup
    supporting, opposing = re.findall(r"<section>.*?</section>", markup, re.S)
    assert set(re.findall(r"</i>(\w+)</span>", supporting)) == {voter.labels[0]}
    assert voter.labels[0] not in re.findall(r"</i>(\w+)</span>", opposing)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_no_number_has_an_exponent_or_is_all_zeros(screen, saved, arch):
    name, model = saved(arch)
    for asked in ({}, {"class": model.labels[0], "against": model.labels[1]}):
        words = screen("explain", model=name, text=TEXT, **asked).words
        assert not RAW_NUMBER.search(words)


def test_words_are_marked_only_when_asked_for(screen, saved):
    name, model = saved()
    shown = screen("explain", model=name, text=TEXT)
    assert "pn-word" not in shown.markup
    shown.run(shown.widget("toggle", "Mark words").set_value(True))
    assert f"The caption of {model.at('trained').explain(TEXT).by_contribution[0].name}" in shown.words
    assert 2 <= len(re.findall(r"pn-marked[^>]* title=", shown.markup)) <= 6
    second = model.at("trained").explain(TEXT).by_distance[1].name
    assert f"The caption of {second} " in screen("explain", **address(shown), prototype=second).words


def test_prototex_is_worded_as_far_from(screen, saved):
    words = screen("explain", model=saved("prototex")[0], stage="fa").words
    assert "far from" in words
    assert "similar to" not in words


def test_each_predicted_label_is_explained(screen, saved):
    name, model = saved(task="multi")
    text = next(text for text in model.corpus.train.texts if len(model.predict([text])[0]) > 1)
    shown = screen("explain", model=name, text=text, stage="refit")
    assert all(f"the score of {label}" in shown.words for label in model.predict([text])[0])


def test_the_switches_write_the_one_stage(screen, saved):
    shown = screen("explain", model=saved()[0])
    for switch, on, stage in [("fr", True, "fr"), ("fp", True, "fa"), ("refit", True, "refit"), ("fr", False, "fp")]:
        shown.run(shown.app.toggle(f"switch_{switch}").set_value(on))
        assert shown.app.query_params["stage"] in (stage, [stage])


def test_find_a_disagreement_lands_on_one_whatever_class_was_chosen(screen, saved):
    name, model = saved("prototex")
    shown, offered = screen("explain", model=name, text=TEXT, **{"class": model.labels[0]}), set()
    for _ in range(3):
        offered.add(shown.click("Find a disagreement").app.text_area[0].value)
        assert re.search("But the one that counts|It is in a near tie with", shown.words)
    assert len(offered) == 3 and "class" not in address(shown)


@pytest.mark.parametrize(("text", "message"), [("  ", "is empty"), ("word " * 5000, "limit of 20,000 characters")])
def test_a_text_that_cannot_be_read_gets_a_message(screen, saved, text, message):
    shown = screen("explain", model=saved()[0])
    assert message in shown.run(shown.app.text_area[0].set_value(text)).errors[0]


def test_a_model_of_pairs_asks_for_the_second_text(screen, saved):
    assert "two texts is empty" in screen("explain", model=saved(task="pairs")[0], text=TEXT).errors[0]


def test_a_long_text_is_said_to_be_cut(screen, saved):
    assert "first 64 tokens" in screen("explain", model=saved()[0], text="very good " * 50).warnings[0]
