"""The Weights page shows the model's own numbers."""

import json
import re

import numpy as np
import pytest

from pnlm.explain.ranking import leaders
from pnlm.render.figures.weights import trust_figure
from pnlm.ui.weights import heatmaps

TEXT = "A slow start, but worth it."


def scenes(shown):
    """What the page gave its scripts."""
    return [json.loads(json.loads(part.proto.json)["scene"]) for part in shown.app.main.get("bidi_component")]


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
            assert [share for _, share, _ in panel["answer"]] == pytest.approx(list(found.probabilities.values()))


def test_a_large_matrix_opens_on_the_part_that_matters_to_the_text(screen, saved, monkeypatch):
    monkeypatch.setattr(heatmaps, "MOST_COLUMNS", 5)
    monkeypatch.setattr(heatmaps, "MOST_ROWS", 1)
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
    head, shown = model.head, screen("weights", model=name)
    leading = leaders(model, model.held_out["test"]).top.tolist()
    assert f"leads {max(map(leading.count, leading))} text" in shown.words
    assert f"{head.trust.median():.0%} for a typical voter" in shown.words
    assert head.captions[head.trust.argmin()].text in shown.words
    trusts = {label: head.trust[head.owners == index].numpy() for index, label in enumerate(model.labels)}
    assert list(trust_figure(trusts).data[-1].x) == pytest.approx([(t >= 0.75).mean() for t in trusts.values()])
