"""What a guest may see and do."""

import io
import json
import re
import zipfile
from pathlib import Path

import pytest

from pnlm.common import sharing
from pnlm.common.errors import PnlmError
from pnlm.model import library
from pnlm.ui.shell import access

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


def test_an_address_for_others_makes_guests(monkeypatch):
    monkeypatch.setenv(sharing.ADDRESS_VARIABLE, "https://example.org")
    assert sharing.has_guests("localhost")


@pytest.mark.parametrize("name", ["localhost:8501", "127.0.0.1:8501", "[::1]:8501", "LOCALHOST"])
def test_this_machines_own_browser_is_not_from_elsewhere(name):
    headers = {"Host": name, "Origin": f"http://{name}", "Cookie": "a=b", "Sec-Websocket-Key": "x"}
    assert not sharing.from_elsewhere(headers, f"http://{name}/models")


@pytest.mark.parametrize(
    "changed",
    [
        {"Host": "example.org", "Origin": "https://example.org"},
        {"Host": "localhost.example.org:8501", "Origin": "http://localhost.example.org:8501"},
        {"Host": "[oops"},
        {"Origin": "https://example.org"},
        {"Origin": "http://localhost:8080"},
        *({name: "127.0.0.1"} for name in ("Forwarded", "X-Forwarded-For", "x-forwarded-proto", "Via")),
        *({name: "127.0.0.1"} for name in ("X-Real-IP", "Cf-Connecting-Ip", "X-Original-Host")),
    ],
    ids=str,
)
def test_another_name_or_a_forwarding_header_is_from_elsewhere(changed):
    assert sharing.from_elsewhere({"Host": "localhost:8501", "Origin": "http://localhost:8501"} | changed)


@pytest.mark.parametrize(
    ("listening_on", "options", "public", "addresses"),
    [
        ("192.0.2.7", {"https": True, "base_path": "/pnlm/"}, "", ["https://192.0.2.7:8501/pnlm"]),
        ("localhost", {"base_path": "pnlm"}, "", ["http://localhost:8501/pnlm"]),
        ("localhost", {"opened_at": "https://example.org/a"}, "", ["https://example.org/a"]),
        ("2001:db8::7", {"opened_at": "http://localhost:9000"}, "", ["http://[2001:db8::7]:8501"]),
        ("localhost", {"base_path": "pnlm"}, "https://example.org/", ["https://example.org/pnlm"]),
        ("localhost", {"base_path": "pnlm"}, "https://example.org/pnlm/", ["https://example.org/pnlm"]),
    ],
)
def test_the_address_to_hand_out(monkeypatch, listening_on, options, public, addresses):
    monkeypatch.setenv(sharing.ADDRESS_VARIABLE, public)
    assert sharing.room_addresses(listening_on, 8501, **options) == addresses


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
    gallery = screen("review", model=name, tab="Prototypes")
    assert "busiest" in gallery.words
    board = screen("words", model=name).open_tab("words_tab", "Leaderboard")
    assert "yet to be tested" in board.words and not screen("experiments").app.main.expander
    for shown in (screen("models", model=name), screen("explain", model=name), gallery, board):
        assert shown.app.selectbox("model_picker").value == name
        assert not HOST_ONLY & {button.label for button in shown.app.button}
        assert not shown.app.get("file_uploader")
        assert "Download the model" not in [button.proto.label for button in shown.app.get("download_button")]


def test_a_guest_reads_nothing_of_another_column_in_the_notes_of_an_older_model(screen, room, home):
    notes = [
        "rows.csv is not UTF-8, or not all of it, and was read as cp1252. If its letters look wrong "
        "(see 'O'Müller@example.org'), name its charset.",
        "The column 'topic' was not used.",
    ]
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "version-4.pnlm") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(parts["model.json"])
    description["record"]["notes"] = notes
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in (parts | {"model.json": json.dumps(description)}).items():
            archive.writestr(name, part)
    library.set_shared(library.add("older", content.getvalue()), True)
    captions = " ".join(caption.value for caption in screen("models", model="older").app.caption)
    assert "read as cp1252" in captions and "ller" not in captions and "topic" not in captions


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


@pytest.fixture
def downloads(monkeypatch):
    """What each download button that was drawn would run on a click."""
    offered, guard = [], access.while_permitted
    monkeypatch.setattr(access, "while_permitted", lambda content: offered.append(guard(content)) or offered[-1])
    return offered


def unlocked(shown):
    shown.widget("text_input", "The host's secret").set_value("open sesame")
    return shown.click("Unlock")


def test_after_a_lock_what_is_still_on_screen_does_nothing(screen, saved, room, downloads):
    name, _ = saved()
    tab = screen("models", model=name)
    downloads.clear()  # those of the demo, which a guest may have
    unlocked(tab)
    assert library.path_of(name).read_bytes() in [download() for download in downloads]
    sharing.lock_everywhere()
    for download in downloads:
        with pytest.raises(PnlmError, match="locked"):
            download()
    tab.run(tab.app.toggle("shared").set_value(True))
    assert not library.is_shared(name)
    assert "locked or restarted" in tab.warnings[0]
    assert unlocked(tab).app.selectbox("model_picker").value == name


def test_a_guests_download_ends_with_the_sharing(screen, saved, room, downloads):
    name, _ = saved()
    library.set_shared(name, True)
    screen("weights", model=name)
    assert downloads[-1]()
    library.set_shared(name, False)
    with pytest.raises(PnlmError, match="no longer shared"):
        downloads[-1]()


def test_every_download_and_every_dialog_checks_rights_when_it_runs():
    root = Path(__file__).parents[2]
    files = [*root.glob("pnlm/ui/**/*.py"), *root.glob("pages/*.py")]
    sources = {file.relative_to(root).as_posix(): file.read_text(encoding="utf-8") for file in files}
    assert [name for name, code in sources.items() if "download_button" in code] == ["pnlm/ui/widgets/__init__.py"]
    assert [name for name, code in sources.items() if re.search(r"@st\.dialog.*\n(?!@.*host_only)", code)] == []


def test_locking_one_tab_locks_the_others(screen, saved, room):
    name, _ = saved()
    tabs = [screen("models") for _ in range(2)]
    for tab in tabs:
        assert name in unlocked(tab).app.selectbox("model_picker").options
    tabs[0].click("Lock")
    assert name not in tabs[1].run().app.selectbox("model_picker").options
