"""The Weights page shows the model's own numbers."""

import json
import re

import numpy as np
import pytest

from pnlm.common.phrasing import percent
from pnlm.explain.ranking import leaders
from pnlm.render.figures.weights import trust_figure
from pnlm.ui import weights

TEXT = "A slow start, but worth it."


def figures(shown):
    """Return what the page gave the scripts of its figures."""
    parts = shown.app.main.get("bidi_component")
    return [json.loads(part.proto.json) for part in parts if part.proto.component_name == "pnlm_weights"]


def scenes(shown):
    return [json.loads(figure["scene"]) for figure in figures(shown)]


def numbers(words):
    return [float(number) for number in re.findall(r"[-\d.]+", words.replace("−", "-"))]


def test_the_heatmaps_are_the_weights_on_one_scale(screen, saved):
    name, model = saved()
    weights = model.heads["trained"].weights.numpy()
    shown = screen("weights", model=name)
    before, after, refit = (panel["figure"] for scene in scenes(shown) for panel in scene["panels"])
    assert f"{(weights < 0).sum()} of the {weights.size} weights are negative" in shown.words
    assert np.array_equal(before["data"][0]["z"], weights)
    assert np.array_equal(after["data"][0]["z"], weights.clip(0))
    assert np.array_equal(refit["data"][0]["z"], model.heads["refit"].weights)
    assert before["data"][0]["zmax"] == after["data"][0]["zmax"] == -after["data"][0]["zmin"]
    assert before["layout"]["yaxis2"]["range"] == after["layout"]["yaxis2"]["range"]
    (marks,) = after["layout"]["shapes"]
    crosses = np.array(re.findall(r"[-\d.]+", marks["path"]), float).reshape(-1, 4, 2).mean(1)
    assert np.allclose(crosses[:, ::-1], np.argwhere(weights < 0), atol=0.01)

    shown.run(shown.widget("selectbox", "Sort").set_value("Most negative"))
    assert np.array_equal(np.min(scenes(shown)[0]["panels"][0]["figure"]["data"][0]["z"], 0), np.sort(weights.min(0)))


def test_the_bars_add_up_to_the_chosen_classs_score(screen, saved):
    name, model = saved()
    shown = screen("weights", model=name, text=TEXT)
    for label in model.labels:
        for panel in scenes(shown.run(shown.widget("selectbox", "Contributions to").set_value(label)))[0]["panels"]:
            found = model.at(panel["stage"]).explain(TEXT)
            assert sum(panel["figure"]["data"][1]["y"]) == pytest.approx(found.scores[label])
            assert [share for _, share, _ in panel["answer"]] == list(map(percent, found.probabilities.values()))


def test_each_panel_gives_the_answer_and_the_effects_without_the_prototypes_that_are_off(screen, saved):
    name, model = saved()
    label = model.labels[1]
    shown = screen("weights", model=name, text=TEXT, without="P1,P5", order="Widest gap", **{"class": label})
    for figure, scene in zip(figures(shown), scenes(shown), strict=True):
        assert (figure["address"]["without"], scene["towards"]) == (["P1", "P5"], 1)
        marks = figure["marks"]
        for panel, answer, effects in zip(scene["panels"], marks["answers"], marks["effects"], strict=True):
            stage = model.at(panel["stage"])
            on, off, more = (
                100 * stage.explain(TEXT, without=names).probabilities[label]
                for names in ([], ["P1", "P5"], ["P1", "P5", "P6"])
            )
            assert numbers(next(words for index, words, _ in answer if index == 1)) == pytest.approx(
                [on, off], abs=0.06
            )
            assert numbers(effects[scene["names"].index("P6")]) == pytest.approx([more - off], abs=0.1)


def test_each_page_of_many_prototypes_has_some_of_every_class(screen, saved, monkeypatch):
    monkeypatch.setattr(weights, "MOST_COLUMNS", 6)
    name, model = saved()
    shown = screen("weights", model=name)
    pages = [scenes(shown)[0]["names"]]
    shown.app.query_params["page"] = "2"
    pages.append(scenes(shown.run())[0]["names"])
    owners = dict(zip(model.head.names, model.head.owners.tolist(), strict=True))
    assert [[owners[one] for one in page] for page in pages] == [[0, 0, 1, 1, 2, 2]] * 2
    assert sorted(pages[0] + pages[1]) == sorted(model.head.names)


def test_a_large_matrix_opens_on_the_part_that_matters_to_the_text(screen, saved, monkeypatch):
    monkeypatch.setattr(weights, "MOST_COLUMNS", 5)
    monkeypatch.setattr(weights, "MOST_ROWS", 1)
    name, model = saved()
    found = model.at("trained").explain(TEXT, top_k=len(model.head))
    shown = screen("weights", model=name, text=TEXT)
    largest = sorted(found.by_contribution, key=lambda item: -abs(item.contribution))[:5]
    assert scenes(shown)[0]["names"] == [item.name for item in largest]
    assert scenes(shown)[0]["rows"] == [model.labels.index(found.label)]
    assert scenes(shown.run(shown.widget("toggle", "Show all").set_value(True)))[0]["rows"] == [0, 1, 2]


def test_protopatient_says_why_its_winner_is_negative_and_what_its_refit_does(screen, saved):
    name, model = saved("protopatient")
    trained, refit = scenes(screen("weights", model=name))
    assert "minus its distance" in trained["note"]
    assert "rescales" in refit["note"]
    assert np.array_equal(model.heads["refit"].weights > 0, np.eye(3))


def test_a_vote_shows_who_leads_and_who_is_trusted(screen, saved):
    name, model = saved("protovote")
    head, top = model.head, model.explain(TEXT).by_contribution[0].name
    shown = screen("weights", model=name, text=TEXT, without=top)
    assert f"{model.explain(TEXT, without=[top]).by_contribution[0].name} " in shown.words
    assert f"Without {top}, " in shown.words and " steps in." in shown.words
    leading = leaders(model, model.held_out["test"]).top.tolist()
    assert f"leads {max(map(leading.count, leading))} text" in shown.words
    assert f"{head.trust.median():.0%} for a typical voter" in shown.words
    assert head.captions[head.trust.argmin()].text in shown.words
    trusts = {label: head.trust[head.owners == index].numpy() for index, label in enumerate(model.labels)}
    assert list(trust_figure(trusts).data[-1].x) == pytest.approx([(t >= 0.75).mean() for t in trusts.values()])
