"""`pnlm compare`."""

from pytest import approx

import pnlm


def test_without_data_the_models_test_rows_are_compared(cli, model_file):
    paths = model_file(), model_file("protovote")
    models, found = list(map(pnlm.load, paths)), cli.json("compare", *paths)
    texts = models[0].corpus.test.texts
    assert (found["rows"], found["accuracy"]) == (len(texts), [model.test_score() for model in models])
    assert found["difference"] == approx(found["accuracy"][1] - found["accuracy"][0])
    assert found["interval"][0] <= found["difference"] <= found["interval"][1]
    assert list(found["per_class"]) == models[1].labels
    answers = zip(texts, *(model.predict(texts) for model in models), strict=True)
    differing = [(text, both) for text, *both in answers if both[0] != both[1]]
    assert differing and [(row["text"], row["predicted"]) for row in found["disagreements"]] == differing
    assert f"They disagree on {len(differing)} row" in cli.text("compare", *paths)


def test_of_given_data_only_the_unseen_rows_count(cli, model_file, data_file, tables):
    found = cli.json("compare", model_file(), model_file("protovote"), data_file())
    unseen = set(tables["single"].text[:36]) & set(pnlm.load(model_file()).corpus.test.texts)
    assert (found["rows"], found["seen"]) == (len(unseen), 36 - len(unseen))


def test_models_of_different_tasks_get_a_message_about_the_models(cli, model_file, data_file):
    assert "One of these models" in cli.refusal("compare", model_file(), model_file("protolm", "multi"), data_file())
