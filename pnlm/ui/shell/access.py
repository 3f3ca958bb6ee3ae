"""Who this visitor is, and which models they may see."""

import hmac

import streamlit as st

from pnlm.common import sharing
from pnlm.model import library

HOST_COOKIE = "pnlm_host"
_TOKEN = "host_token"


def has_guests() -> bool:
    return sharing.has_guests(st.get_option("server.address"))


def is_host() -> bool:
    """Where there are guests, even this machine's own browser must unlock: a proxy's visitors look like it."""
    if not has_guests():
        return True
    sharing.announce_secret()
    token = str(unlocked_token() or st.context.cookies.get(HOST_COOKIE, ""))
    return hmac.compare_digest(token.encode(errors="replace"), sharing.host_token().encode())


def unlock(guess: str) -> bool:
    if right := sharing.is_secret(guess):
        st.session_state[_TOKEN] = sharing.host_token()
    return right


def unlocked_token() -> str | None:
    """What this session got when it gave the secret, if it did."""
    return st.session_state.get(_TOKEN)


def lock() -> None:
    if is_host():
        sharing.lock_everywhere()


def visible_models() -> list[str]:
    return [*library.DEMOS, *(library.saved_names() if is_host() else library.shared_names())]


def room_address() -> list[str]:
    """The addresses to hand out, the likeliest first."""
    return sharing.room_addresses(st.get_option("server.address"), st.get_option("server.port"))
