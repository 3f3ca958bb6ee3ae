"""The pages show the model's own numbers."""

import base64
import re
import shutil

import numpy as np
import pytest

import pnlm
from pnlm import library
from pnlm.architectures import ARCHITECTURES
from pnlm.ui.widgets import plain

TEXT = "A slow start, but worth it."


def numbers(stored):
    """Plotly packs arrays into base64."""
    if not isinstance(stored, dict):
        return np.array(stored)
    flat = np.frombuffer(base64.b64decode(stored["bdata"]), stored["dtype"])
    return flat.reshape([int(size) for size in stored["shape"].split(",")]) if "shape" in stored else flat


def spots(trace):
    return np.stack([numbers(trace["x"]), numbers(trace["y"])], axis=1)


def stars(figure):
    return spots(next(trace for trace in figure["data"] if trace.get("name") == "prototypes"))


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_page_answers_for_every_kind_of_model(screen, saved, arch, task):
    name, model = saved(arch, task)
    expected = {
        "start": "contribution",
        "map": "Faithful Projection",
        "weights": "Faithful Retrieval",
        "explain": "By contribution",
        "words": "With and without the top word",
        "models": f"{model.test_score():.1%} with faithful explanations",
        "audit": f"On {len(model.corpus.test)} test texts",
    }
    for page, words in expected.items():
        shown = screen(page, model=name, text=TEXT, pair="It was fine.")
        assert (words in shown.words, shown.errors) == (True, []), page
    assert "Click a cell" in shown.open_tab("audit_tab", "Mistakes").words
    assert "busiest" in shown.open_tab("audit_tab", "Prototypes").words


def test_the_map_shows_the_true_gaps_and_closes_them(screen, saved):
    name, model = saved()
    trained = model.heads["trained"]
    shown = screen("map", model=name)
    before, after, _ = shown.figures
    assert f"by {trained.gaps.mean():.2f} on average" in shown.words
    assert [metric.value for metric in shown.app.metric] == [
        value
        for stage, gap in (("trained", trained.gaps.mean()), ("fp", 0))
        for value in (f"{gap:.3f}", f"{trained.distinct_captions} of 12", f"{model.at(stage).test_score():.1%}")
    ]
    drawn_at = {
        row: spot
        for members, trace in zip(model.corpus.train.targets.T, after["data"], strict=False)
        for row, spot in zip(np.flatnonzero(members), spots(trace), strict=True)
    }
    assert np.array_equal(stars(after), [drawn_at[caption.row] for caption in trained.captions])
    scale = np.linalg.norm(stars(before) - stars(after), axis=1) / trained.gaps.numpy()
    assert scale == pytest.approx(scale[0], rel=1e-2)
    assert before["layout"]["xaxis"]["range"] == after["layout"]["xaxis"]["range"]


def test_the_map_lists_what_a_search_finds_and_places_a_typed_text(screen, saved):
    name, model = saved()
    shown = screen("map", model=name, text=TEXT)
    shown.run(shown.widget("text_input", "Search").set_value("THE "))
    found = sum("the" in text.lower() for text in model.corpus.train.texts)
    assert f"{found} texts with “THE”" in [heading.value for heading in shown.app.subheader]
    assert all(TEXT in figure["data"][-1]["hovertext"][0] for figure in shown.figures[:2])


def test_a_model_that_is_faithful_as_trained_gets_one_map(screen, saved):
    shown = screen("map", model=saved("protovote")[0])
    assert "nothing to move" in shown.words
    assert len(shown.figures) == 2  # the map, and the gaps


def test_the_heatmaps_are_the_weights_on_one_scale(screen, saved):
    name, model = saved()
    weights = model.heads["trained"].weights.numpy()
    shown = screen("weights", model=name)
    before, after = (figure["data"] for figure in shown.figures[:2])
    assert f"{(weights < 0).sum()} of the {weights.size} weights are negative" in shown.words
    assert np.array_equal(numbers(before[0]["z"]), weights)
    assert np.array_equal(numbers(after[0]["z"]), weights.clip(0))
    assert before[0]["zmax"] == after[0]["zmax"] == -after[0]["zmin"]
    (marks,) = shown.figures[1]["layout"]["shapes"]
    crosses = np.array(re.findall(r"[-\d.]+", marks["path"]), float).reshape(-1, 4, 2).mean(1)
    assert np.allclose(crosses[:, ::-1], np.argwhere(weights < 0), atol=0.01)
    assert np.array_equal(numbers(shown.figures[2]["data"][0]["z"]), model.heads["refit"].weights)

    shown.app.session_state["weight_order"] = "Most negative"
    assert np.array_equal(numbers(shown.run().figures[0]["data"][0]["z"]).min(0), np.sort(weights.min(0)))


def test_protopatient_has_nothing_to_clamp(screen, saved):
    assert "identity" in screen("weights", model=saved("protopatient")[0]).app.info[0].value


def test_a_bad_address_falls_back_to_the_demo(screen, home):
    warnings = screen("map", model="../../etc/passwd", stage="best").warnings
    assert "no stage 'best'" in warnings[0]
    assert "no model" in warnings[1]


def test_a_damaged_or_deleted_model_gets_a_message(screen, saved):
    name, _ = saved()
    shown = screen("weights", model=name)
    library.path_of(name).write_bytes(library.path_of(name).read_bytes()[:900])
    assert "damaged" in screen("weights", model=name).warnings[0]
    library.delete(name)
    assert "renamed or deleted" in shown.run().warnings[0]


def test_start_map_and_weights_draw_without_the_encoder(screen, home, make_encoder, tables, tmp_path):
    model = pnlm.train(tables["single"], encoder=make_encoder(tmp_path / "encoder"), prototypes=6, epochs=1)
    model.save(library.destination("orphan"))
    shutil.rmtree(tmp_path / "encoder")
    assert "contribution" in screen("start", model="orphan").words
    assert len(screen("weights", model="orphan").figures) == 5
    typed = screen("map", model="orphan", text=TEXT)
    assert len(typed.figures) == 3
    assert "no encoder" in typed.errors[0]


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("$5 and $6", r"\$5 and \$6"),
        ("![](x.png) **b** <i>", r"!\[\](x.png) \*\*b\*\* \<i\>"),
        ("- great -", r"\- great -"),
        ("1. one", r"1\. one"),
        (":smile: a -> b", ":\u2060smile: a -\u2060\\> b"),
        ("Plain words, in reviews.csv: fine.", "Plain words, in reviews.csv: fine."),
    ],
)
def test_text_is_escaped_for_markdown(text, markdown):
    assert plain(text) == markdown
