"""Models by name."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pnlm import PnlmError
from pnlm.model import library

pytestmark = pytest.mark.usefixtures("home")


def contents():
    return {name: library.path_of(name).read_bytes() for name in library.saved_names()}


def test_adding_never_replaces_a_model():
    assert [library.add(name, name.encode()) for name in ("Films", "films", "FILMS")] == ["Films", "films 2", "FILMS 3"]
    assert contents() == {"Films": b"Films", "films 2": b"films", "FILMS 3": b"FILMS"}


def test_models_that_arrive_together_each_get_a_name():
    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(lambda number: library.add("same", bytes([number])), range(8)))
    assert contents() == {name: bytes([number]) for number, name in enumerate(names)}
    assert len(set(names)) == 8


@pytest.mark.parametrize("name", ["", " ", "../up", "a\\b", "what?", ".hidden", "end.", "NUL", "Demo", "x" * 61])
def test_a_name_that_cannot_be_used_is_refused_when_chosen_and_mended_when_not(home, name):
    with pytest.raises(PnlmError):
        library.check_name(name)
    mended = library.add(name, b"model")
    assert library.check_name(mended) == mended
    assert library.path_of(mended).parent == home / "models"


def test_a_file_a_name_and_a_demo_are_all_found(tmp_path):
    (tmp_path / "mine.pnlm").touch()
    assert library.locate(tmp_path / "mine.pnlm") == tmp_path / "mine.pnlm"
    assert library.locate(library.add("v1.2 café", b"model")).read_bytes() == b"model"
    assert library.locate("demo") == library.locate("demo-protolm") != library.locate("demo-protovote")
    with pytest.raises(PnlmError, match=r"no model 'other'.*demo.*v1\.2 café"):
        library.locate("other")


def test_a_name_is_never_taken_as_a_path(home):
    library.add("inside", b"model")
    (home / "outside.pnlm").touch()
    for use in (library.path_of, library.delete):
        with pytest.raises(PnlmError, match="no model"):
            use("../outside")


def test_renaming_keeps_the_file_and_refuses_a_name_that_is_taken():
    for name in ("first", "second"):
        library.add(name, name.encode())
    with pytest.raises(PnlmError, match="already a model"):
        library.rename("first", "SECOND")
    assert library.rename("first", " First ") == "First"
    assert contents() == {"First": b"first", "second": b"second"}


def test_deleting_takes_one_model_and_never_a_demo():
    for name in ("first", "second"):
        library.add(name, b"model")
    library.delete("first")
    assert library.saved_names() == ["second"]
    for change in (library.delete, lambda name: library.rename(name, "mine")):
        with pytest.raises(PnlmError, match="demos"):
            change("demo-prototex")


def test_a_share_mark_follows_a_rename_but_not_a_new_file_of_that_name():
    name = library.add("class", b"model")
    assert not library.is_shared(name)
    library.set_shared(name, True)
    assert library.is_shared(library.rename(name, "lecture"))
    assert not library.is_shared(library.add("class", b"model"))
    library.path_of("lecture").write_bytes(b"a private model")
    assert not library.is_shared("lecture")


def test_a_model_stops_being_shared_when_asked_or_deleted(home):
    for stop in (library.delete, lambda name: library.set_shared(name, False)):
        library.set_shared(library.add("class", b"model"), True)
        stop("class")
        assert not library.is_shared("class") and not list(home.rglob("*.shared"))
