"""Review's prototypes, their editing, and what the other pages say of edits."""

import re

import numpy as np
import pytest

import pnlm
from pnlm.common.phrasing import percent
from pnlm.editing.draft import draft_path
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.review.table import review_table
from pnlm.ui.review import prototypes_tab

CARD = re.compile(r"<b>(P\d+)</b>.*?leads <b>(\d+)</b>.*?wrongly <b>(\d+)</b>", re.S)


@pytest.fixture
def prototypes(screen):
    return lambda name: screen("review", model=name, tab="Prototypes")


def press(shown, key):
    next(button for button in shown.app.button if key in (button.key, button.label)).click()
    return shown.open_tab("review_tab", "Prototypes")


def cards(shown):
    return [(name, int(rows), int(wrongly)) for name, rows, wrongly in CARD.findall(shown.markup)]


def busiest_of(model):
    table = review_table(model)
    led = [(name, table.leader == column) for column, name in enumerate(model.head.names)]
    counts = [(name, rows.sum(), (rows & table.wrong).sum()) for name, rows in led]
    return sorted(counts, key=lambda card: (-card[1], -card[2]))[:12]


def said(shown):
    return " ".join(text.value for text in (*shown.app.markdown, *shown.app.caption))


@pytest.mark.parametrize("arch", ["protolm", "protovote"])
def test_the_cards_count_every_row_the_busiest_first_and_again_after_an_edit(prototypes, saved, arch):
    name, model = saved(arch)
    shown, editor = prototypes(name), pnlm.Editor(model)
    assert cards(shown) == busiest_of(model)
    assert f"of the {len(model.corpus.texts)} rows" in shown.words
    busiest = cards(shown)[0][0]
    effect = editor.remove(busiest)
    assert cards(press(shown, f"remove_{busiest}")) == busiest_of(editor.model)
    assert f"{effect.after.accuracy:.1%}, and {len(effect.flips)} prediction" in said(shown)
    assert cards(press(shown, "Undo")) == busiest_of(model)


def test_a_large_model_keeps_its_counts_and_says_so_until_it_is_asked_to_count_again(prototypes, saved, monkeypatch):
    monkeypatch.setattr(prototypes_tab, "MOST_RECOUNTED_UNASKED", 0)
    name, model = saved()
    (busiest, *_), *others = busiest_of(model)
    shown, editor = press(prototypes(name), f"remove_{busiest}"), pnlm.Editor(model)
    assert cards(shown) == others and "from before your edits" in said(shown)
    editor.remove(busiest)
    assert cards(press(shown, "Count again")) == busiest_of(editor.model) != others


def test_a_card_leads_to_its_rows(prototypes, saved):
    name, model = saved()
    shown = prototypes(name)
    busiest = cards(shown)[0][0]
    shown.run(shown.app.button(f"rows_{busiest}").click())
    assert np.ravel(shown.app.query_params["leader"])[0] == str(model.head.names.index(busiest))
    assert shown.app.session_state["review_tab"] == "Rows"


def test_a_voter_is_found_by_its_text_and_shown_with_its_trust(prototypes, saved):
    name, model = saved("protovote")
    shown = prototypes(name)
    shown.app.text_input("review_caption").set_value(model.head.captions[5].text.upper())
    shown.open_tab("review_tab", "Prototypes")
    assert [card[0] for card in cards(shown)] == [model.head.names[5]]
    assert f"trust {percent(float(model.head.trust[5]))}" in shown.words


def test_unsaved_edits_are_in_a_new_sessions_explain_but_not_in_a_guests(screen, prototypes, saved, monkeypatch):
    name, model = saved()
    original, text = library.path_of(name).read_bytes(), model.corpus.test.texts[0]
    top = model.explain(text).by_contribution[0].name
    press(prototypes(name), f"remove_{top}")
    shown = screen("explain", model=name, text=text)
    assert "leaves out the model's 1 edit" in said(shown)
    assert "with your 1 unsaved edit" in said(shown.click("Switch on Refit")) and f"{top} " not in shown.words
    assert "1 unsaved edit, seen only in Explain" in said(screen("weights", model=name))
    assert library.path_of(name).read_bytes() == original

    library.set_shared(name, True)
    monkeypatch.setenv("PNLM_BEHIND_PROXY", "1")
    guest = screen("explain", model=name, text=text, stage="refit")
    assert f"{top} " in guest.words and "unsaved" not in said(guest)


def test_a_saved_edited_model_opens_at_the_refit_unless_another_stage_is_asked_for(screen, saved):
    editor = pnlm.Editor(saved()[1])
    editor.remove("P0")
    name = library.add("edited", model_bytes(editor.model))
    picked = screen("explain", stage="fa")
    picked.run(picked.app.selectbox("model_picker").set_value(name))
    for shown in (screen("explain", model=name), picked):
        assert shown.app.toggle("switch_refit").value and "leaves out" not in said(shown)
    asked = screen("explain", model=name, stage="trained").run()
    assert "leaves out the model's 1 edit" in said(asked)
    assert np.ravel(asked.app.query_params["stage"])[0] == "trained"  # or a reload would go to the refit


def test_edits_that_cannot_be_restored_get_a_message_and_can_be_discarded(screen, prototypes, saved):
    name, _ = saved()
    path = draft_path(library.version_of(name))
    path.parent.mkdir()
    path.write_text("{")
    assert "without your unsaved edits" in screen("explain", model=name).warnings[0]
    shown = prototypes(name)
    assert "can't be read" in shown.warnings[0] and cards(shown)
    assert not press(shown, "Discard the edits").warnings and not path.exists()
