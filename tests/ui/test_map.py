"""The map's scene and page show the model's own numbers."""

import json
import sys

import numpy as np
import pytest
import torch

from pnlm.explain.ranking import leaders
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.render.figures.text_map import map_figure
from pnlm.views.map import DOUBTED_VOTERS, LONGEST_LINE, map_scene


def sent(shown):
    """What the page gave its script."""
    return json.loads(shown.app.main.get("bidi_component")[0].proto.json)


@pytest.mark.parametrize("arch", ["protolm", "prototex", "protopatient"])
def test_lines_are_in_proportion_to_the_gaps_and_end_on_the_captions(tiny_model, arch):
    model = tiny_model(arch)
    scene = map_scene(model)
    drawn_at = dict(zip(scene.rows.tolist(), scene.spots, strict=True))
    for stage in ("fp", "refit"):
        assert np.array_equal(scene.stars[stage].spots, [drawn_at[c.row] for c in model.heads[stage].captions])
        assert not any(scene.facts[stage]["gaps"])
    gaps = model.heads["trained"].gaps.numpy()
    lengths = np.linalg.norm(scene.stars["trained"].spots - scene.stars["fp"].spots, axis=1)
    assert lengths == pytest.approx(LONGEST_LINE * gaps / gaps.max(), abs=1e-5)


def test_the_gaps_scale_is_the_median_distance_between_neighbours(screen, saved):
    name, model = saved()
    apart = torch.cdist(model.bank.encodings.double(), model.bank.encodings.double()).fill_diagonal_(torch.inf)
    assert map_scene(model).neighbour_distance == pytest.approx(float(apart.amin(1).median()))
    shown, trained = screen("map", model=name), model.heads["trained"]
    telling = (trained.gaps * trained.weights.abs().amax(0)).argmax()  # a wide gap, of a prototype that counts
    assert f"“{trained.captions[telling].text[:20]}" in shown.words
    assert f"is {trained.gaps[telling]:.2f} from the prototype" in shown.words
    assert [metric.value for metric in shown.app.metric][2::3] == [
        f"{model.at(stage).test_score():.1%}" for stage in ("trained", "fp", "refit")
    ]


def test_a_scene_can_hide_the_gaps_and_the_move(tiny_model):
    frames = json.loads(map_figure(map_scene(tiny_model(), lines=False, move=False)).data)["frames"]
    assert list(frames) == ["trained"]
    assert [len(trace["x"]) for trace in frames["trained"]] == [0, 0, 0, 12]


def test_a_search_covers_every_text_in_any_case(screen, saved):
    name, model = saved()
    shown = screen("map", model=name, text="A slow start, but worth it.")
    marks = sent(shown.run(shown.widget("text_input", "Search").set_value("THE ")))["marks"]
    assert marks["found"]["rows"] == [row for row, text in enumerate(model.bank.texts) if "the" in text.lower()]
    assert len(marks["typed"]) == 2


def test_a_model_that_is_faithful_as_trained_has_nothing_to_move(screen, saved):
    shown = screen("map", model=saved("protovote")[0])
    assert "nothing to move" in shown.words
    assert list(json.loads(sent(shown)["scene"])["facts"]) == ["trained"]


def test_of_many_voters_those_that_lead_get_a_star_and_the_least_trusted_a_cross(tiny_model, monkeypatch):
    monkeypatch.setattr("pnlm.views.map.MOST_SHOWN_SINGLY", 5)
    model = tiny_model("protovote").at("trained")
    leading = leaders(model, model.held_out["test"]).top.tolist()
    scene = map_scene(model, cards=True)
    marks = json.loads(map_figure(scene).data)["frames"]["trained"][-1]
    least_trusted = model.head.trust.argsort(stable=True)[:DOUBTED_VOTERS].tolist()
    symbols = dict(zip(marks["customdata"], marks["marker"]["symbol"], strict=True))
    assert symbols == dict.fromkeys(least_trusted, "x") | dict.fromkeys(leading, "star")
    assert scene.facts["trained"]["leads"] == [leading.count(column) for column in range(len(model.head))]
    assert leading.count(scene.opening) == max(map(leading.count, leading))


def test_the_choice_of_a_prototype_and_a_stage_does_not_pass_to_another_model(screen, saved):
    first, second = saved()[0], saved("prototex")[0]
    shown = screen("map", model=first, prototype="P3", after="fp", zoom="3", lasso="0_0_9_9_0_9")
    assert sent(shown)["address"] == {"prototype": "P3", "after": "fp", "zoom": 3, "lasso": "0_0_9_9_0_9"}
    shown.run(shown.app.selectbox("model_picker").set_value(second))
    assert sent(shown)["address"] == {"prototype": None, "after": None, "zoom": 1, "lasso": ""}
    assert shown.app.query_params.keys() == {"model"}


def test_the_demos_open_without_umap(screen, monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)  # so that importing it fails
    assert all(read_model(path).map is not None for path in library.DEMO_FILES.values())
    assert sent(screen("map"))["scene"]
