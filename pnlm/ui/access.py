"""Who this visitor is, and which models they may see."""

import hmac

import streamlit as st

from pnlm import library, sharing

HOST_COOKIE = "pnlm_host"
_UNLOCKED = "host_unlocked"


def has_guests() -> bool:
    return sharing.has_guests(st.get_option("server.address"))


def is_host() -> bool:
    """Where there are guests, even this machine's own browser must unlock: a proxy's visitors look like it."""
    if not has_guests():
        return True
    sharing.announce_secret()
    if _UNLOCKED not in st.session_state:
        token = str(st.context.cookies.get(HOST_COOKIE, ""))
        st.session_state[_UNLOCKED] = hmac.compare_digest(token.encode(errors="replace"), sharing.host_token().encode())
    return bool(st.session_state[_UNLOCKED])


def unlock(guess: str) -> bool:
    st.session_state[_UNLOCKED] = sharing.is_secret(guess)
    return bool(st.session_state[_UNLOCKED])


def lock() -> None:
    st.session_state[_UNLOCKED] = False


def visible_models() -> list[str]:
    host = is_host()
    return [*library.DEMOS, *(name for name in library.saved_names() if host or library.is_shared(name))]


def room_address() -> list[str]:
    """The addresses to hand out, the likeliest first."""
    return sharing.room_addresses(st.get_option("server.address"), st.get_option("server.port"))
