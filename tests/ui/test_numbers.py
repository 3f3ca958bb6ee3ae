"""No page prints a number as 4.6e-05, +0.000 or 50μ. The browser's tests look at what the scripts draw."""

import json
from dataclasses import replace

import pytest

from pnlm.architectures import ARCHITECTURES
from pnlm.experiments import EXPERIMENTS
from pnlm.model import library
from pnlm.model.file import model_bytes
from tests.support.screen import RAW_NUMBER

TINY = 4.6e-05


def assert_readable(shown):
    texts = [element.value for kind in ("markdown", "caption", "metric") for element in getattr(shown.app, kind)]
    assert RAW_NUMBER.findall(" ".join([shown.words, *texts])) == []
    for figure in shown.figures:
        axes = [axis for name, axis in figure["layout"].items() if "axis" in name]
        assert all(axis["exponentformat"] == "none" for axis in axes)
        assert ":+" not in json.dumps([trace.get("hovertemplate") for trace in figure["data"]])


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_on_a_model_with_tiny_weights_and_settings(screen, home, tiny_model, arch):
    model = tiny_model(arch)
    heads = {stage: replace(head, weights=head.weights * TINY) for stage, head in model.heads.items()}
    record = replace(model.record, settings={**model.record.settings, "learning_rate": TINY})
    name = library.add("tiny numbers", model_bytes(replace(model, heads=heads, record=record)))
    assert "0.000046" in screen("models", model=name).words
    for page in ("start", "map", "weights", "explain", "words", "models", "review", "audit"):
        assert_readable(screen(page, model=name))
    assert_readable(screen("review", model=name, tab="Prototypes"))


def test_on_the_experiments(screen, home):
    shown = screen("experiments")
    for name in EXPERIMENTS:
        assert_readable(shown.run(shown.app.button_group[0].set_value(EXPERIMENTS[name].title)))
