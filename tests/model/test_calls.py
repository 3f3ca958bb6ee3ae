"""The calls that a notebook makes: what they return, and what they draw."""

import json
import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pnlm
from pnlm import PnlmError, PnlmWarning
from pnlm.audit import audit
from pnlm.render.figures.text_map import map_figure
from pnlm.views.map import map_scene


def test_a_dict_of_frames_keeps_its_splits(train, tables):
    rows = tables["single"]
    model = train(data={"train": rows[:36], "test": rows[36:48]})
    assert list(model.corpus.test.texts) == list(rows.text[36:48])
    found = model.evaluate(rows[36:48])
    assert found.to_dict()["accuracy"] == found.accuracy == model.measure().accuracy and found.rows == 12
    assert sorted(model.review().text) == sorted(rows.text[:48])


def test_a_review_lines_up_with_the_users_frame(train, tables):
    rows = tables["single"].head(36).sample(frac=1, random_state=0).rename(index="id{}".format)
    rows.iloc[3, 0] = None  # a row that training skips
    found = train("protovote", rows).review()
    assert rows.assign(text=found.text).fillna("").equals(rows.fillna("")) and found.row.nunique() == 35


def test_training_warns_the_callers_line_of_rows_left_out(tiny_encoder, tables):
    rows = tables["single"]
    data = {"train": rows[:36].assign(text=["", *rows.text[1:36]]), "test": rows[36:42].replace({"mixed": "new"})}
    with pytest.warns(PnlmWarning) as caught:
        pnlm.train(data, "protovote", encoder=tiny_encoder)
    said = " ".join(str(warning.message) for warning in caught)
    assert "the text is empty" in said and "No training row is labelled 'new'" in said and "seed" not in said
    assert {warning.filename for warning in caught if warning.category is PnlmWarning} == {__file__}


def test_the_audit_has_the_measures_of_its_stage_as_attributes(tiny_model, tables):
    model = tiny_model("protolm")
    trained, expected = model.at("trained").audit(), audit(model, ["trained"])["trained"]
    assert trained.gap_max == approx(expected.values["gap_max"].value) and trained.negative_weights > 0
    assert json.loads(json.dumps(trained.to_dict())) == {key: getattr(trained, key) for key in trained.to_dict()}
    mended = model.audit(tables["single"].head(7))
    assert (mended.stage, mended.rows, mended.negative_weights, mended.replay_agreement) == ("refit", 7, 0, 1)
    assert "✗" in trained._repr_html_() and "✗" not in mended._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: pnlm.train("demo", protoypes=8), r"train\(\) has no keyword 'protoypes'. Did you mean 'prototypes'"),
        (lambda _: pnlm.train("demo", batchsize=8), "Did you mean 'batch_size'"),
        (lambda _: pnlm.train("demo", zzz=None), "Its keywords are: data, arch, .* learning_rate"),
        (lambda _: pnlm.import_model(weight=1), "Did you mean 'weights'"),
        (lambda _: pnlm.PrototypeClassifier(epoch=1), r"PrototypeClassifier\(\) .* Did you mean 'epochs'"),
        (lambda _: pnlm.PrototypeClassifier().set_params(Arch="prototex"), "Did you mean 'arch'"),
        (lambda model: model.explain("good", topk=1), "Did you mean 'top_k'"),
        (lambda model: model.review(rows=1), "Its keywords are: none"),
        (lambda model: model.plot_map(stage="fa"), "has no keyword 'stage'"),
        (lambda model: model.evaluate(pd.DataFrame(), labels="topic"), "Did you mean 'label'"),
    ],
)
def test_a_mistyped_keyword_gets_the_right_one(tiny_model, call, message):
    with pytest.raises(PnlmError, match=message):
        call(tiny_model())


@pytest.mark.parametrize(("arch", "task"), [("prototex", "pairs"), ("protopatient", "multi"), ("protovote", "multi")])
def test_every_kind_of_model_draws_its_own_numbers(tiny_model, arch, task):
    model = tiny_model(arch, task)
    found = model.explain(model.corpus.test.texts[0])
    assert f"{model.test_score():.1%}" in model._repr_html_()
    assert f"<b>{found.by_contribution[0].name}</b>" in found._repr_html_()
    bars = found.plot().data[0 if model.arch.contributions_are_shares else 1]
    if model.arch.contributions_are_shares:
        assert sum(bars.x) == approx(100 * found.probabilities[found.label], abs=1)
        assert sum(trace.customdata.sum() for trace in model.plot_weights().data) == len(model.head)
    else:
        assert list(bars.x) == [item.contribution for item in found.by_contribution]
        assert (model.plot_weights().data[-2].z == model.head.weights.numpy()).all()
    assert model.plot_map().data[-1].hovertext[0].startswith("<b>P")


def test_the_map_is_the_pages_own_and_its_buttons_close_the_gaps(tiny_model):
    model = tiny_model("protolm")
    figure, page = model.plot_map(), json.loads(map_figure(map_scene(model)).data)
    assert [list(trace.x) for trace in figure.data[:3]] == [cloud["x"] for cloud in page["clouds"]]
    assert [list(frame.data[-1].x) for frame in figure.frames] == [
        traces[-1]["x"] for traces in page["frames"].values()
    ]
    assert [button.args[0][0] for button in figure.layout.updatemenus[0].buttons] == [f.name for f in figure.frames]


def test_the_weights_are_shown_before_and_after_with_a_texts_contributions(tiny_model):
    model = tiny_model("protolm")
    traces = model.plot_weights("good food", label="mixed").data
    for stage, heatmap, bars in zip(("trained", "fr", "refit"), traces[::2], traces[1::2], strict=True):
        assert np.array_equal(heatmap.z, model.heads[stage].weights)
        assert bars.y.sum() == approx(model.at(stage).explain("good food").scores["mixed"])
    assert traces[0].zmax == traces[2].zmax


def test_users_markup_stays_text(tiny_model):
    model = tiny_model("protolm", "markup")
    found = model.explain(["<script>alert(1)</script> $5 and $6"] * 12)
    for html in (model._repr_html_(), found._repr_html_()):
        assert "&lt;i&gt;$1$" in html and "<i>$1$" not in html and "<script" not in html
    assert "the first 10 of 12" in found._repr_html_()
    for figure in (model.plot_map(), model.plot_weights(), found[0].plot()):
        drawn = json.dumps(json.loads(figure.to_json()))  # without Plotly's escapes
        assert "$" not in drawn and "<script" not in drawn


def test_an_explanation_is_stored_without_its_model(tiny_model):
    found = tiny_model().explain("good food")
    stored = pickle.loads(pickle.dumps(found))
    assert stored == found and json.dumps(asdict(found)) and len(pickle.dumps(found)) < 5000
    assert stored._repr_html_() is None
    with pytest.raises(PnlmError, match="explain again"):
        stored.plot()
