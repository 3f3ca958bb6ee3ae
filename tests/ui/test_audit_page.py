"""Audit's confusion matrix, and its comparison of two models."""

import numpy as np

from pnlm.render.figures.charts import confusion_figure


def test_among_many_classes_one_mistake_has_its_number_and_a_plain_colour():
    counts = np.eye(77, dtype=int) * 400
    counts[3, 5] = 1
    *_, mistakes, numbers = confusion_figure(counts, [f"class {number}" for number in range(77)]).data
    assert np.argwhere(~np.isnan(mistakes.z)).tolist() == [[3, 5]]
    assert float(mistakes.colorscale[0][1].rstrip(")").split(",")[-1]) >= 0.3
    assert "text" in numbers.mode and (5, 3, "1") in zip(numbers.x, numbers.y, numbers.text, strict=True)


def test_two_models_are_scored_and_audited_on_the_same_rows(screen, saved):
    (other, first), (name, second) = saved("protovote", name="old"), saved(name="new")
    shown = screen("audit", model=name, tab="Compare models")
    assert f"{first.test_score():.1%} for “{other}” and {second.test_score():.1%} for “{name}”" in shown.words
    assert shown.markup.count("✓") + shown.markup.count("✗") == 2 * sum(
        np.array(first.predict(first.corpus.test.texts)) != second.predict(first.corpus.test.texts)
    )
    shown.app.toggle("audit_both").set_value(True)
    assert "old, refit new, trained new, refit" in shown.open_tab("audit_tab", "Compare models").words


def test_the_address_names_the_other_model_and_one_of_another_task_gets_a_message(screen, saved):
    name, other, _ = saved()[0], saved("protolm", "markup", "odd")[0], saved("protovote")
    shown = screen("audit", model=name, tab="Compare models", **{"with": other})
    assert "different classes" in shown.errors[0]
