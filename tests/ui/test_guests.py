"""What a guest may see and do."""

import pytest

from pnlm.common import sharing
from pnlm.model import library

HOST_ONLY = {"Train", "Rename", "Delete", "Remove", "Swap", "Write a prototype", "Save as a new model", "Open"}
HOST_ONLY |= {"Test the methods", "Run the slow methods too", "Run it", "Clear the cache"}


@pytest.fixture
def room(monkeypatch):
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    monkeypatch.setenv(sharing.SECRET_VARIABLE, "open sesame")


@pytest.mark.parametrize(
    ("address", "guests"),
    [
        ("localhost", False),
        ("127.0.0.1", False),
        ("::1", False),
        (None, True),
        ("", True),
        ("0.0.0.0", True),
        ("::", True),
        ("192.0.2.7", True),
        ("laptop.local", True),
    ],
)
def test_any_address_beyond_this_machine_makes_guests(address, guests):
    assert sharing.has_guests(address) == guests


def test_a_proxy_makes_guests_even_on_localhost(room):
    assert sharing.has_guests("localhost")


@pytest.mark.parametrize("page", ["start", "map", "weights", "explain", "audit", "words", "models"])
def test_a_private_model_is_as_good_as_absent(screen, saved, room, page):
    private, shared = saved(name="private")[0], saved(name="for the class")[0]
    library.set_shared(shared, True)
    shown = screen(page, model=private)
    assert "no model 'private'" in shown.warnings[0]
    assert shown.app.selectbox("model_picker").value == "demo"
    assert [name for name in shown.app.selectbox("model_picker").options if not name.startswith("Demo")] == [shared]


def test_a_guest_has_nothing_to_upload_edit_or_download_a_model_with(screen, saved, room):
    name, _ = saved()
    library.set_shared(name, True)
    gallery = screen("audit", model=name).open_tab("audit_tab", "Prototypes")
    assert "busiest" in gallery.words
    board = screen("words", model=name).open_tab("words_tab", "Leaderboard")
    assert "yet to be tested" in board.words and not screen("experiments").app.main.expander
    for shown in (screen("models", model=name), screen("explain", model=name), gallery, board):
        assert shown.app.selectbox("model_picker").value == name
        assert not HOST_ONLY & {button.label for button in shown.app.button}
        assert not shown.app.get("file_uploader")
        assert "Download the model" not in [button.proto.label for button in shown.app.get("download_button")]


def test_only_the_secret_unlocks_and_only_that_visitor(screen, saved, room):
    name, _ = saved()
    shown = screen("models")
    shown.widget("text_input", "The host's secret").set_value("guess")
    assert "isn't the secret" in shown.click("Unlock").errors[0]
    shown.widget("text_input", "The host's secret").set_value("open sesame")
    assert name in shown.click("Unlock").app.selectbox("model_picker").options
    assert name not in screen("models").app.selectbox("model_picker").options
    assert name not in shown.click("Lock").app.selectbox("model_picker").options


def test_a_model_that_is_no_longer_shared_leaves_the_guests_screen(screen, saved, room):
    name, _ = saved()
    library.set_shared(name, True)
    shown = screen("weights", model=name)
    assert not shown.warnings
    library.set_shared(name, False)
    assert shown.run().app.selectbox("model_picker").value == "demo"


def test_one_students_text_never_reaches_another(screen, saved, room):
    name, model = saved()
    library.set_shared(name, True)
    texts = ["A dull, grey film.", "Lovely fresh bread."]
    students = [screen("explain", model=name, text=text) for text in texts]
    for student, text in zip(students, texts, strict=True):
        nearest = model.at("trained").explain(text).by_distance[0]
        assert student.run().app.text_area[0].value == text
        assert f"distance {nearest.distance:.3f}" in student.words
    assert screen("explain", model=name).app.text_area[0].value in model.corpus.test.texts


def test_locking_one_tab_locks_the_others(screen, saved, room):
    name, _ = saved()
    tabs = [screen("models") for _ in range(2)]
    for tab in tabs:
        tab.widget("text_input", "The host's secret").set_value("open sesame")
        assert name in tab.click("Unlock").app.selectbox("model_picker").options
    tabs[0].click("Lock")
    assert name not in tabs[1].run().app.selectbox("model_picker").options
