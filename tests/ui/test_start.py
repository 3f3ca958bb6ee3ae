"""Checks the Start page's live example, and the text that pages open on."""

import pytest

from pnlm.alignment import STAGES
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.explain.ranking import opening_row
from pnlm.model import library
from pnlm.model.file import read_model


def test_start_shows_the_model_as_trained_whatever_stage_is_set(screen, saved):
    name, _ = saved()
    shown = screen("start", model=name, stage="refit")
    assert shown.words == screen("start", model=name).words
    assert "as trained" in shown.app.text_input[0].label


@pytest.mark.parametrize("name", ["demo", "demo-prototex"])
def test_the_opening_texts_rankings_differ_and_its_answer_is_right_at_every_stage(name):
    model = read_model(library.path_of(name)).at("trained")
    row = opening_row(model)
    found = explain(model, encoded_test_row(model, row))
    assert found.by_distance[0].text != found.by_contribution[0].text
    truth = model.corpus.label_names(model.corpus.test.targets[row])
    assert {model.at(stage).test_answers([row])[0] for stage in STAGES} == {truth}
