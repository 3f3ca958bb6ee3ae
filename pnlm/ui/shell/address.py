"""The page's address holds the value of every control that changes the view. Only this module touches it.

A control names its parameter and what is allowed, and hands the result to its widget:

    order = st.selectbox("Sort by", ORDERS, **address.choice("order", ORDERS).bind())

The session keeps each page's values, so they outlive leaving the page. The address mirrors them, so they outlive a
reload and a restart, and can be sent to others. A default is left out, and a value that doesn't fit is dropped. So is a
value whose `scope`, such as the model, has changed since its control last asked for it. The model, the stage and the
text follow the visitor from page to page: `shell` keeps those, and they are mirrored here too.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

import streamlit as st

from pnlm.common.paths import home, read_json, write_json
from pnlm.model.library import version_of
from pnlm.ui import shell
from pnlm.ui.shell.navigation import page_named

MOST_SELECTIONS = 200  # anyone can make one, so only the newest are kept

Value = TypeVar("Value")
Number = TypeVar("Number", bound=float | None)
Query = dict[str, list[str]]

PLACES = ("step", "study")  # these count as pages of their own, for Back (see history.js) and for the menu
_STAY, _VIEWS = "address_stay", "address_views"


@dataclass
class _View:
    """A view holds the values of one page's controls, and the scope in which each was last asked for."""

    values: Query = field(default_factory=dict)
    scopes: dict[str, object] = field(default_factory=dict)

    def update(self, values: dict[str, Any]) -> None:
        self.values = {name: got for name, got in (self.values | _query(values)).items() if got}


@dataclass
class _Stay:
    """A stay holds the page that is open, and every address that it has had since the visitor came to it."""

    page: str
    written: set[int] = field(default_factory=set)
    defaults: dict[str, str | None] = field(default_factory=dict)  # of the values from `shell` that it shows


@dataclass(frozen=True)
class Parameter(Generic[Value]):
    """A parameter is one control's place in the address, and its value there."""

    name: str
    value: Value
    default: Value

    def set(self, value: Value) -> None:
        put(**{self.name: None if value == self.default else value})

    def bind(self, key: str | None = None, clears: Iterable[str] = ()) -> dict[str, Any]:
        """Return the options with which a widget shows the value and sets it. Give the widget no default of its own.

        A change also drops the parameters named in `clears`.
        """
        widget = key or f"{_stay().page}_{self.name}"
        st.session_state[widget] = self.value

        def changed() -> None:
            put(**dict.fromkeys(clears))
            self.set(st.session_state[widget])

        return {"key": widget, "on_change": changed}


def choice(
    name: str, options: Collection[Value], default: Value | None = None, scope: object = None
) -> Parameter[Value]:
    """Return a parameter that is one of the `options`. The first is the default, unless another is given."""
    by_text = {str(option): option for option in options}
    return _parameter(name, next(iter(options)) if default is None else default, scope, lambda got: by_text[got[-1]])


def optional(name: str, options: Collection[Value], scope: object = None) -> Parameter[Value | None]:
    """Return a parameter that is one of the `options`, or None by default."""
    by_text = {str(option): option for option in options}
    return _parameter(name, None, scope, lambda got: by_text[got[-1]])


def several(
    name: str, options: Collection[Value], scope: object = None, pages: Iterable[str] = ()
) -> Parameter[list[Value]]:
    """Return a parameter that lists some of the `options`. The address repeats it, or parts its items by commas.

    Its value follows the visitor to the other `pages`.
    """
    by_text = {str(option): option for option in options}

    def parse(got: list[str]) -> list[Value]:
        items = (item for one in got for item in ([one] if one in by_text else one.split(",")))
        return [by_text[item] for item in dict.fromkeys(items) if item in by_text]

    found: Parameter[list[Value]] = _parameter(name, [], scope, parse)
    for page in pages:
        view = st.session_state[_VIEWS].setdefault(page, _View())
        view.update({name: found.value})
        view.scopes[name] = scope
    return found


def switch(name: str, scope: object = None) -> Parameter[bool]:
    """Return a parameter that is off by default, and on where the address has `1`."""
    return _parameter(name, False, scope, lambda got: got[-1] == "1")


def number(name: str, least: int, most: int, default: Number, scope: object = None) -> Parameter[int | Number]:
    """Return a parameter that is a whole number from `least` to `most`."""
    return _parameter(name, default, scope, lambda got: found if least <= (found := int(got[-1])) <= most else default)


def text(name: str, longest: int | None = None, scope: object = None) -> Parameter[str]:
    """Return a parameter that is free text, cut to `longest` characters and empty by default."""
    return _parameter(name, "", scope, lambda got: got[-1][:longest])


def put(**values: object) -> None:
    """Set parameters of this page, as a button or a click in a figure does. None drops one."""
    _view().update(values)
    _write()


def toggle(name: str, item: str) -> None:
    """Add an item to a parameter that lists `several`, or take it out if it is there."""
    items = _view().values.get(name, [])
    put(**{name: [other for other in items if other != item] if item in items else [*items, item]})


def place(name: str) -> str | None:
    """Return one of the `PLACES`. Unlike a control's value, it can be asked for before the page is set up."""
    return st.query_params.get(name)


def go_to(page: str, **values: object) -> None:
    """Open a page, which may be this one, with these values in place of those that it had."""
    _stay().written.clear()
    st.session_state[_VIEWS][page] = _View()
    st.switch_page(page_named(page), query_params={name: got for name, got in _query(values).items() if got})


def start_over(**values: object) -> None:
    """Make these values the whole of this page's address. Unlike `go_to`, it works in a callback."""
    _view().values, _stay().defaults = {}, {}
    put(**values)


def read(page: str) -> set[str]:
    """Take up an address that the visitor brought along, and return the names of `shell`'s values that it sets.

    An address that this page wrote is no news, even an old one: a quick second click is sent with that.
    """
    asked, stay = _asked(), st.session_state.get(_STAY)
    views = st.session_state.setdefault(_VIEWS, {})
    known, same_page = views.setdefault(page, _View()), stay is not None and stay.page == page
    same_place = all(asked.get(name) == known.values.get(name) for name in PLACES)
    if same_page and same_place and _fingerprint(asked) in _stay().written:
        return set()
    st.session_state[_STAY] = _Stay(page)
    own = {name: got for name, got in asked.items() if name not in shell.DEFAULTS}
    from_menu = not own and same_place and not same_page
    if own != known.values and not from_menu:
        views[page] = _View(own)
    news = {name: got[-1] for name, got in asked.items() if name in shell.DEFAULTS}
    shell.put(**news)
    return set(news)


def show(defaults: dict[str, str | None]) -> None:
    """Write this page's address, with those values of `shell` that are named in `defaults` and differ from them."""
    _stay().defaults = defaults
    _write()


def open_review(rows: Sequence[int] | None = None, **filters: str | int) -> None:
    """Open Review on the rows that pass its `filters`, or on `rows`, which are places among the corpus's texts."""
    go_to("review", queue="all", rows=_store_rows(list(rows)) if rows else None, **filters)


def chosen_rows(model_version: str, name: str) -> tuple[int, ...] | None:
    """Return the rows that `open_review` was given, by their name in the address."""
    with suppress(OSError, ValueError):
        return read_json(_selection_path(model_version, name), tuple[int, ...]) if name.isalnum() else None
    return None


def _parameter(name: str, default: Value, scope: object, parse: Callable[[list[str]], Value]) -> Parameter[Value]:
    view, value = _view(), default
    in_scope = view.scopes.get(name, scope) == scope
    view.scopes[name] = scope
    if name in view.values:
        with suppress(KeyError, ValueError):
            value = parse(view.values[name]) if in_scope else default
        Parameter(name, value, default).set(value)
    return Parameter(name, value, default)


def _write() -> None:
    stay = _stay()
    shared = {name: value for name, usual in stay.defaults.items() if (value := shell.get(name)) and value != usual}
    if shell.too_long_for_address():
        shared = {name: value for name, value in shared.items() if name not in ("text", "pair")}
    own = {name: got for name, got in _view().values.items() if len(_encoded({name: got})) <= shell.LONGEST_IN_ADDRESS}
    wanted = _query(shared) | own
    stay.written.add(_fingerprint(wanted))
    if wanted != _asked():
        st.query_params.from_dict(wanted)


def _query(values: dict[str, Any]) -> Query:
    def spelled(value: object) -> list[str]:
        items = [] if value is None else value if isinstance(value, list | tuple) else [value]
        return [str(int(item) if isinstance(item, bool) else item) for item in items]

    return {name: spelled(value) for name, value in values.items()}


def _asked() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _encoded(query: Query) -> str:
    return urlencode(sorted(query.items()), doseq=True, errors="replace")


def _fingerprint(query: Query) -> int:
    return hash(_encoded(query))


def _stay() -> _Stay:
    return st.session_state[_STAY]


def _view() -> _View:
    return st.session_state[_VIEWS][_stay().page]


def _store_rows(rows: list[int]) -> str:
    """Write rows to a file, since they can be too many for an address, and return their name."""
    name = hashlib.sha256(repr(rows).encode()).hexdigest()[:12]
    write_json(path := _selection_path(version_of(str(shell.get("model"))), name), rows)
    with suppress(OSError):  # another visitor is tidying too
        for old in sorted(path.parent.glob("*.json"), key=lambda file: file.stat().st_mtime)[:-MOST_SELECTIONS]:
            old.unlink()
    return name


def _selection_path(model_version: str, name: str) -> Path:
    return home() / "selections" / f"{model_version}-{name}.json"
