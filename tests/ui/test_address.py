"""Checks that what is on screen is in the address."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Block, Widget

import pnlm
from pnlm.model import library
from pnlm.ui.shell.navigation import PAGES
from tests.support.screen import Screen

TEXT = "A slow start, but worth it."
CHOICES, SWITCHES = ("selectbox", "radio", "button_group", "multiselect"), ("toggle", "checkbox")
NUMBERS, TEXTS = ("number_input", "slider", "pagination"), ("text_input", "text_area")
ACTIONS = ("button", "download_button", "menu_button", "file_uploader")
# These act or store something, and change no view. Nor do the fields of an `st.form`, or those whose text the browser's
# tab keeps as a draft.
FORMS = ("Train a new one", "Load", "Run it on your own data", "Predict a whole file", "Download the corrected data")
NO_VIEW = ("Guests ", "Share", "Your name", "Note", "Another class")


class Opened(Screen):
    """A page with every popover and expander open."""

    folds = ()

    def run(self, changed_widget=None):
        for key in self.folds:
            self.app.session_state[key] = True
        super().run(changed_widget)
        ids = [
            block.proto.id for kind in ("popover", "expander") for block in self.app.get(kind) if self.is_view(block)
        ]
        keys = {found.split("-", 2)[2] for found in ids if found} - {"None"}
        if keys - set(self.folds):
            self.folds = {*self.folds, *keys}
            self.run()
        return self

    @staticmethod
    def is_view(block):
        proto = block.proto.popover if block.type == "popover" else block.proto
        return getattr(proto, "label", "") not in FORMS

    def controls(self, block=None):
        found = {}
        for node in (block or self.app).children.values() if block else (self.app.main, self.app.sidebar):
            if isinstance(node, Block):
                found |= self.controls(node) if node.children and self.is_view(node) else {}
            elif isinstance(node, Widget) and node.type not in ACTIONS and not (node.proto.form_id or node.disabled):
                label = getattr(node.proto, "label", "")
                if not (label.startswith(NO_VIEW) or str(node.key).startswith("draft_")):
                    found[node.type, label] = node
        return found

    @property
    def values(self):
        return {name: control.value for name, control in self.controls().items()}


def changed(control):
    """Give a control another value. The result is false if it has no other."""
    if control.type in SWITCHES:
        return control.set_value(not control.value)
    if control.type in TEXTS:
        return control.set_value("the")
    if control.type in NUMBERS:
        return control.set_value(control.value + 1)
    assert control.type in CHOICES, f"Teach this test to change a {control.type}."
    shown = None if control.value is None else str(control.format_func(control.value))
    others = [option for option in control.options if option != shown]
    return others and control.set_value(others[-1])


@pytest.mark.parametrize("page", PAGES)
def test_every_control_survives_opening_its_address_afresh(page, saved, make_study, monkeypatch):
    names = [saved(arch)[0] for arch in ("protolm", "prototex", "protovote")]
    monkeypatch.setattr("pnlm.ui.shell.access.visible_models", library.saved_names)
    monkeypatch.setattr("pnlm.ui.weights.MOST_COLUMNS", 8)  # so that there are pages
    monkeypatch.setattr("pnlm.ui.weights.MOST_ROWS", 1)  # and classes that are left out
    if page == "annotate":
        make_study(size=2), make_study("rate", size=2)
    shown = Opened(page, model=names[0], text=TEXT)
    tabs = [tab.label for tab in shown.app.tabs if shown.is_view(tab)]
    waiting, tried = {}, {("selectbox", "Model")} if page != "models" else set()

    def note(screen):
        for name in screen.controls().keys() - tried:
            waiting.setdefault(name, dict(screen.app.query_params))

    note(shown)
    for tab in tabs[1:]:
        note(shown := Opened(page, model=names[0], text=TEXT, tab=tab))
    assert waiting
    lost = []  # each control that the address loses, and whether changing it did anything
    while waiting:
        address = waiting.pop(name := next(iter(sorted(waiting))))
        tried.add(name)
        if name not in shown.controls():
            shown = Opened(page, **address)
        before = shown.values[name]
        if control := changed(shown.controls()[name]):
            acted = shown.run(control).values.get(name) != before
            if not acted or Opened(page, **shown.app.query_params).values != shown.values:
                lost.append((name, acted))
                shown = Opened(page, **address)
            note(shown)
    assert lost == []


def test_one_module_alone_touches_the_address():
    root = Path(pnlm.__file__).parents[1]
    sources = {
        path.name: path.read_text(encoding="utf-8")
        for folder in ("pnlm", "pages")
        for path in (root / folder).rglob("*.py")
    }
    assert [name for name, code in sources.items() if "st.query_params" in code or "query-params" in code] == [
        "address.py"
    ]


def small_app():
    import streamlit as st

    from pnlm.ui import shell
    from pnlm.ui.shell import address

    address.read(st.session_state.get("page", "first"))
    address.show(shell.DEFAULTS)
    st.selectbox("Size", ["small", "large"], **address.choice("size", ["small", "large"]).bind())
    st.session_state["found"] = (
        address.several("off", ["P1", "P2", "a,b"], scope=shell.get("model")).value,
        address.number("k", 1, 5, 3).value,
        address.text("search", longest=4).value,
    )


def visit(app=None, page=None, **address):
    app = app or AppTest.from_function(small_app, default_timeout=120)
    if page:
        app.session_state["page"] = page
    app.query_params = address
    assert not app.run().exception
    return app


@pytest.mark.parametrize(
    ("asked", "kept", "found"),
    [
        ({"size": "small", "k": "3", "search": "", "model": "demo"}, {}, ([], 3, "")),
        ({"size": "huge", "k": "9", "off": "P7"}, {}, ([], 3, "")),
        ({"k": "9" * 5000, "off": "P2,P7,P2"}, {"off": "P2"}, (["P2"], 3, "")),
        ({"k": "²", "off": ["a,b", "P1"]}, {"off": ["a,b", "P1"]}, (["a,b", "P1"], 3, "")),
        ({"k": "5", "search": "a&b=cde"}, {"k": "5", "search": "a&b="}, ([], 5, "a&b=")),
    ],
)
def test_defaults_and_misfits_are_left_out(asked, kept, found):
    app = visit(**asked)
    assert (app.query_params, app.session_state["found"]) == (kept, found)


def test_a_scoped_value_comes_with_a_link_and_goes_with_its_model():
    app = visit(model="one", off="P1", k="4")
    assert app.session_state["found"][:2] == (["P1"], 4)
    visit(app, "second", model="two")
    assert visit(app, "first").query_params == {"model": "two", "k": "4"}  # by the menu
    visit(app, "second")
    assert visit(app, "first", model="one", off="P1").session_state["found"][:2] == (["P1"], 3)  # by Back


def test_a_click_that_is_sent_with_an_outdated_address_undoes_nothing():
    app = visit(k="4")
    assert app.selectbox[0].set_value("large").run().query_params == {"k": "4", "size": "large"}
    assert visit(app, k="4").query_params == {"k": "4", "size": "large"}
