"""The texts' language decides the encoder when the user names none, and cut texts are forecast."""

import json
import warnings

import pytest

import pnlm
from pnlm.cli import main
from pnlm.encoders import DEFAULT_ENCODER, advice
from pnlm.encoders.advice import MULTILINGUAL_ENCODER, automatic_encoder, cut_forecast, fetch_automatic_encoder

GERMAN = [
    f"{thing} war {verdict}."
    for thing in ("Die Suppe", "Das Zimmer", "Der Film", "Die Lieferung", "Das Buch", "Der Kaffee")
    for verdict in ("wirklich ausgezeichnet", "leider eine Enttäuschung", "besser als erwartet", "viel zu teuer")
]
ENGLISH = ["The soup was cold.", "A slow start, but worth it.", "Would buy again", "The parcel never came."]


@pytest.mark.parametrize(
    "texts",
    [
        GERMAN,
        list(zip(GERMAN, reversed(GERMAN), strict=True)),
        [text for pair in zip(ENGLISH * 100, GERMAN * 17, strict=False) for text in pair],
        ["Muy bueno", "No funciona", "Llegó tarde", "Excelente calidad", "No lo recomiendo", "La comida estaba fría"],
        ["很好", "太差了", "物流很快", "不推荐"],
    ],
    ids=["German", "pairs", "half German", "short Spanish", "Chinese"],
)
def test_other_languages_get_the_multilingual_encoder(texts):
    name, (note,) = automatic_encoder(texts)
    assert name == MULTILINGUAL_ENCODER and name in note


@pytest.mark.parametrize(
    "texts",
    [
        ENGLISH * 5 + GERMAN[:2],
        ["lol omg", "@bob_92 lmaooo 😂😂", "brb gonna nap", "ur so cute xoxo", "#tbt", "nah fam", "gr8 m8", "idk tbh"],
        ["Maria Garcia", "Wei Zhang", "Giuseppe Verdi", "Hans Müller", "Priya Patel", "Olga Ivanova", "Jean Dupont"],
        ["ibuprofen 200 mg", "amoxicillin capsule", "atorvastatin", "metformin hydrochloride", "omeprazole"],
        [f"SKU-{n * 7919} 0x{n * 104729:x}" for n in range(30)],
        ["😀", "😡👎", "\ud83d"],
    ],
    ids=["a few foreign rows", "slang", "names", "keywords", "codes", "emoji"],
)
def test_english_keeps_the_default(texts):
    assert automatic_encoder(texts) == (DEFAULT_ENCODER, ())


def test_the_default_is_kept_if_the_multilingual_encoder_cannot_be_fetched(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.warns(pnlm.PnlmWarning) as said:
        assert fetch_automatic_encoder(GERMAN, lambda progress: None) == DEFAULT_ENCODER
    assert f"can't be fetched, so training keeps {DEFAULT_ENCODER}" in str(said[-1].message)


def test_the_choice_is_announced_by_a_check_and_before_training(tiny_encoder, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(advice, "MULTILINGUAL_ENCODER", tiny_encoder)
    file = tmp_path / "german.csv"
    file.write_text("text,label\n" + "".join(f"{text},{'ab'[n % 2]}\n" for n, text in enumerate(GERMAN)), "utf-8")
    for options, announced in (([], True), (["--encoder", tiny_encoder], False)):
        assert main(["check", str(file), "--json", *options]) == 0
        assert ("multilingual" in " ".join(json.loads(capsys.readouterr().out)["warnings"])) == announced
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        steps = {}
        model = pnlm.train(file, prototypes=2, epochs=1, progress=lambda now: steps.setdefault(now.step, list(said)))
    assert model.encoder.name == tiny_encoder
    assert any("training takes the multilingual" in str(note.message) for note in steps["Finding the encoder"])


def test_the_texts_that_will_be_cut_are_counted_before_training(tiny_encoder):
    (note,) = cut_forecast(tiny_encoder, ["good " * 62, "good " * 63, "bad " * 99, "good"])
    assert note.startswith("2 texts are longer")
