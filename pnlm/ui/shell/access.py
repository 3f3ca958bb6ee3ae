"""These checks decide whether a visitor is the host or a guest, and what they may see and do."""

import hmac
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import streamlit as st

from pnlm.common import sharing
from pnlm.common.errors import PnlmError
from pnlm.model import library
from pnlm.ui.shell.navigation import PAGES

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

HOST_COOKIE = "pnlm_host"
LOCKED_OUT = "The explorer was locked or restarted, so you are a guest until you unlock it in the sidebar."
_TOKEN, _FROM_ELSEWHERE, _MODELS_ON_PAGE = "host_token", "from_elsewhere", "models_on_page"


def has_guests() -> bool:
    """Say whether this visitor needs the secret to be the host."""
    return sharing.has_guests(st.get_option("server.address")) or _from_elsewhere()


def is_host() -> bool:
    """Say if this visitor is the host. With guests, even a local one must unlock: a proxy's visitors look local."""
    if not has_guests():
        return True
    sharing.announce_secret()
    return _is_valid(_token())


def was_host() -> bool:
    """Say whether this browser once gave the secret, and a lock or a restart has since made it a guest's."""
    return bool(_token()) and not is_host()


def host_only(action: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """Make a callback, a fragment or a dialog check for the host, since it runs without its page.

    For a visitor who is no longer the host, the page is drawn again in place of the action.
    """

    @wraps(action)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        if not is_host():
            st.rerun()
        action(*arguments, **options)

    return checked


def while_permitted(content: Callable[[], Value]) -> Callable[[], Value]:
    """Make a download check, at the click and outside the session, that its page could still be drawn."""
    token = _token() if has_guests() and is_host() else None
    shared_models = set() if is_host() else _models_on_page() - set(library.DEMOS)

    def checked() -> Value:
        if (token is not None and not _is_valid(token)) or not all(map(library.is_shared, shared_models)):
            raise PnlmError("A download was refused: the explorer has been locked, or the model is no longer shared.")
        return content()

    return checked


def unlock(guess: str) -> bool:
    """Make this session the host's if `guess` is the secret, and say whether it was."""
    if right := sharing.is_secret(guess):
        st.session_state[_TOKEN] = sharing.host_token()
    return right


def unlocked_token() -> str | None:
    """Return what this session got when it gave the secret, if it did."""
    return st.session_state.get(_TOKEN)


@host_only
def lock() -> None:
    """Make every browser a guest's, until it gives the secret again."""
    sharing.lock_everywhere()


def visible_models() -> list[str]:
    return [*library.DEMOS, *(library.saved_names() if is_host() else library.shared_names())]


def start_page() -> None:
    """Forget the models that the last run of a page showed."""
    _models_on_page().clear()


def admit_to(model: str) -> None:
    """Check that the visitor may see a model, and tie the page's downloads to that right."""
    if model not in visible_models():  # a guest can't tell a private model from a missing one
        why = LOCKED_OUT if was_host() else "It may have been renamed or deleted."
        raise PnlmError(f"There is no model '{model[:80]}' here. {why}")
    _models_on_page().add(model)


def room_address() -> list[str]:
    """Return the addresses to hand out, the likeliest first."""
    root, _, last = (st.context.url or "").rpartition("/")
    return sharing.room_addresses(
        st.get_option("server.address"),
        st.get_option("server.port"),
        https=bool(st.get_option("server.sslCertFile")),
        base_path=st.get_option("server.baseUrlPath"),
        opened_at=(root if last in PAGES else st.context.url) if _from_elsewhere() else None,
    )


def _from_elsewhere() -> bool:
    """Say whether the visitor is remote. This is remembered, since a session has no headers while it is offline."""
    if sharing.from_elsewhere(st.context.headers, st.context.url):
        st.session_state[_FROM_ELSEWHERE] = True
    return _FROM_ELSEWHERE in st.session_state


def _token() -> str:
    return str(unlocked_token() or st.context.cookies.get(HOST_COOKIE, ""))


def _is_valid(token: str) -> bool:
    return hmac.compare_digest(token.encode(errors="replace"), sharing.host_token().encode())


def _models_on_page() -> set[str]:
    return st.session_state.setdefault(_MODELS_ON_PAGE, set())
