"""Carrying on after a restart of the server, or a drop that outlasted the session."""

import secrets
from importlib.resources import files

import streamlit as st

from pnlm.ui.shell import access

SCRIPT = files(__package__).joinpath("reconnect.js").read_text(encoding="utf-8")


def carry_on_after_reconnecting() -> None:
    """Run the whole page again in a new session, which knows none of its fragments or downloads until then."""
    session = st.session_state.setdefault("session_name", secrets.token_hex(4))
    component = st.components.v2.component("pnlm_reconnect", js=SCRIPT)
    drawn_by = component(key="reconnect", data=session, on_drawn_by_change=lambda: None).get("drawn_by")
    if drawn_by not in (None, session):
        uploads = " A file that you had only uploaded must be uploaded again." * access.is_host()
        st.toast(f"Connected again. All that was saved is still here.{uploads}", icon=":material/sync:")
