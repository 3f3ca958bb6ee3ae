"""The pages show the model's own numbers."""

import shutil
from pathlib import Path

import pytest

import pnlm
from pnlm.architectures import ARCHITECTURES
from pnlm.model import library
from pnlm.ui.widgets import plain

TEXT = "A slow start, but worth it."


@pytest.mark.parametrize("task", ["single", "pairs", "multi"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_page_answers_for_every_kind_of_model(screen, saved, arch, task):
    name, model = saved(arch, task)
    expected = {
        "start": "point" if model.arch.contributions_are_shares else "By contribution",
        "map": "Faithful Projection",
        "weights": "Faithful Retrieval",
        "explain": "Against" if model.arch.contributions_are_shares else "By contribution",
        "words": "With and without the top word",
        "models": f"is {model.test_score():.1%}",
        "review": "Against it, for",
        "audit": f"On {len(model.corpus.test)} test texts",
    }
    for page, words in expected.items():
        shown = screen(page, model=name, text=TEXT, pair="It was fine.")
        assert (words in shown.words, shown.errors) == (True, []), page
    assert "Click a cell" in shown.open_tab("audit_tab", "Mistakes").words
    assert "busiest" in screen("review", model=name, tab="Prototypes").words


@pytest.mark.parametrize("name", ["version-2", "version-2-vote"])
def test_every_page_opens_a_model_of_an_older_format(screen, home, name, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # the encoder that it started from is gone
    (home / "models").mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).parents[1] / "fixtures" / f"{name}.pnlm", home / "models")
    for page in ("start", "map", "weights", "explain", "words", "models", "audit"):
        shown = screen(page, model=name, text=TEXT)
        assert (shown.errors, shown.app.sidebar.selectbox[0].value) == ([], name), page
    gallery = screen("review", model=name, tab="Prototypes")
    assert "busiest" in gallery.words and "Only the validation rows" in gallery.warnings[0]
    assert "frozen encoder" in screen("review", model=name).errors[0]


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
    assert screen("weights", model="orphan").errors == []
    typed = screen("map", model="orphan", text=TEXT)
    assert typed.app.main.get("bidi_component")
    assert "no encoder" in typed.errors[0]


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("$5 and $6", r"\$5 and \$6"),
        ("![](x.png) **b** <i>", r"!\[\](x.png) \*\*b\*\* \<i\>"),
        ("- great -", r"\- great -"),
        ("1. one", r"1\. one"),
        (":smile: a -> b", r"\::gray[]smile: a -:gray[]\> b"),
        ("Plain words, in reviews.csv: fine.", "Plain words, in reviews.csv: fine."),
    ],
)
def test_text_is_escaped_for_markdown(text, markdown):
    assert plain(text) == markdown
