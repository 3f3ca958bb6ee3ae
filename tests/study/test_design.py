"""What goes into a study, and what is kept out of it."""

from dataclasses import replace

import pytest

import pnlm
from pnlm import PnlmError
from pnlm.architectures import ARCHITECTURES
from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.model.model import TrainedModel
from pnlm.study.design import TRIES_AT_LEAST, TRIES_PER_ITEM, Explainer, draw, side_titles
from pnlm.study.records import COMPARE, RATE, SIMULATE, instructions
from pnlm.study.store import create_study, items_of


def rankings(model):
    return [Explainer("m", model, "distance"), Explainer("m", model, "contribution")]


def captions(side):
    return [example.text for example in side]


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_items_are_the_models_own_explanations_and_need_no_encoder(demo, arch, monkeypatch):
    model = demo(f"demo-{arch}")
    monkeypatch.delattr(TrainedModel, "encode")
    for source in rankings(model):
        for item in draw(RATE, [source], size=5, captions=1).items:
            found = explain(model, encoded_test_row(model, model.corpus.test.texts.index(item.text)))
            assert (item.prediction, item.sides[0][0].text) == (found.label, found[f"by_{source.ranking}"][0].text)


def test_every_text_is_either_an_item_or_counted_as_left_out(demo, monkeypatch):
    monkeypatch.setattr("pnlm.study.design.MOST_ITEMS", 10_000)
    sources = [Explainer("m", demo().at(stage), "contribution") for stage in ("trained", "fa")]
    draft = draw(COMPARE, sources, size=10_000, captions=1)
    rows = range(len(demo().corpus.test))
    before, after = (source.model.test_answers(rows) for source in sources)
    assert draft.design.disagreeing == sum(one != other for one, other in zip(before, after, strict=True)) > 0
    assert draft.design.identical > 0
    assert len(draft.items) + draft.design.identical + draft.design.disagreeing == len(rows)
    assert all(first != second for first, second in (item.sides for item in draft.items))
    assert side_titles(draft.design) == ["Trained", "FA"]


def test_a_side_is_not_given_away_by_its_length_its_repeats_or_its_classes(demo):
    head = demo().head
    weights = head.weights.clone()
    weights[:, 4:] = 0
    doubled = tuple(head.captions[column - column % 2] for column in range(len(head)))
    sparse = replace(demo(), heads={"trained": replace(head, weights=weights, captions=doubled)})
    for item in draw(COMPARE, rankings(sparse), captions=5).items:
        assert [len(set(captions(side))) for side in item.sides] == [len(side) for side in item.sides] == [2, 2]
        assert not any(example.labels for side in item.sides for example in side)


def test_only_rating_shows_the_captions_classes(demo):
    source = rankings(demo())[1:]
    assert all(example.labels for example in draw(RATE, source).items[0].sides[0])
    assert not any(example.labels for example in draw(SIMULATE, source).items[0].sides[0])


def test_the_seed_decides_the_sample(demo):
    first, again, other = (draw(COMPARE, rankings(demo()), seed=seed).items for seed in (1, 1, 2))
    assert first == again != other


def test_being_far_is_told_without_telling_of_which_side(demo):
    sources = rankings(demo("demo-prototex"))
    said = instructions(draw(COMPARE, sources).design)
    assert said == instructions(draw(COMPARE, sources[::-1]).design)
    assert "similar to or far from" in said[1]
    assert [draw(RATE, [source]).design.relations for source in sources] == [("similar to",), ("far from",)]


def test_a_written_prototype_is_marked_unless_the_mark_would_name_a_side(tiny_model):
    model = tiny_model()
    editor = pnlm.Editor(model)
    text = model.corpus.test.texts[0]
    editor.write(text, model.test_answers([0])[0][0])

    def marks(task, sources):
        items = draw(task, sources, size=50).items
        return {example.written for item in items for side in item.sides for example in side if example.text == text}

    assert marks(RATE, rankings(editor.model)[:1]) == marks(COMPARE, rankings(editor.model)) == {True}
    assert marks(COMPARE, [Explainer("old", model, "distance"), Explainer("new", editor.model, "distance")]) == {False}


@pytest.mark.parametrize("task", ["pairs", "multi"])
def test_pairs_and_several_labels_survive_the_store(tiny_model, home, task):
    model = tiny_model(task=task)
    draft = draw(RATE, rankings(model)[1:], size=4)
    study = create_study("Kept", draft)
    assert tuple(items_of(study)) == draft.items
    for item in draft.items:
        assert item.prediction in model.test_answers([model.corpus.test.texts.index(item.text)])[0]
        assert isinstance(item.sides[0][0].text, tuple) == (task == "pairs")


def test_a_second_model_reads_the_texts_that_it_has_not_stored(demo, tiny_model):
    other = tiny_model()
    draft = draw(COMPARE, [Explainer("demo", demo(), "distance"), Explainer("tiny", other, "distance")], size=4)
    assert not {item.text for item in draft.items} & set(other.corpus.test.texts)
    assert other.predict([item.text for item in draft.items]) == [item.prediction for item in draft.items]


def test_comparisons_that_make_no_sense_are_refused(demo, tiny_model):
    vote = demo("demo-protovote")
    tried = min(len(vote.corpus.test), TRIES_AT_LEAST + 20 * TRIES_PER_ITEM)
    with pytest.raises(PnlmError, match="same model"):
        draw(COMPARE, [Explainer("m", vote.at(stage), "distance") for stage in ("trained", "refit")])
    with pytest.raises(PnlmError, match=rf"No text is left.*{tried} texts where both sides show the same"):
        draw(COMPARE, [Explainer(name, vote, "distance") for name in ("one", "its copy")])
    with pytest.raises(PnlmError, match="pairs"):
        draw(COMPARE, [Explainer("a", vote, "distance"), Explainer("b", tiny_model(task="pairs"), "distance")])
