"""On a shared server, a corner of the sidebar lets the host unlock the app and invite the room."""

import io

import segno
import streamlit as st

from pnlm.common import sharing
from pnlm.ui import shell
from pnlm.ui.shell import access

LOCK_CHECK_SECONDS = 3
REFUSED_MODEL = "refused_model"  # what a guest asked for in vain, and gets on unlocking
_TOLD = "told_of_the_lock"


def sharing_panel() -> None:
    """Draw the host's buttons or the guest's form, unless nobody else can reach the server."""
    if not access.has_guests():
        return
    if access.is_host():
        if st.button("Invite the room", icon=":material/qr_code:", width="stretch"):
            _invite_the_room()
        st.button("Lock, and be a guest", icon=":material/lock:", type="tertiary", on_click=access.lock)
        _watch_for_lock()
    else:
        returning = access.was_host()
        if returning and not st.session_state.get(_TOLD):
            st.session_state[_TOLD] = True
            st.toast(access.LOCKED_OUT, icon=":material/lock:", duration="long")
        with (
            st.expander("You are a guest", icon=":material/person:"),
            st.form("unlock", clear_on_submit=True, border=False),
        ):
            guess = st.text_input(
                "The host's secret", type="password", help="It is printed where the server was started."
            )
            if st.form_submit_button("Unlock"):
                if access.unlock(guess):
                    st.session_state["invite_now"] = not returning
                    st.session_state[_TOLD] = False
                    shell.put(model=st.session_state.pop(REFUSED_MODEL, shell.get("model")))
                    st.rerun()
                st.error("That isn't the secret. Look in the terminal where the server was started.")
    if st.session_state.pop("invite_now", False):
        _invite_the_room()
    if token := access.unlocked_token():  # so that a reload doesn't change who this browser is
        cookie = f"{access.HOST_COOKIE}={token}; path=/; SameSite=Strict"
        cookie += "; Secure" * (st.context.url or "").startswith("https:")
        st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)


def invitation(path: str = "") -> None:
    """Show the address of a page, as others in the room would open it."""
    first, *others = (address + path for address in access.room_address())
    if access.has_guests():
        picture = io.BytesIO()
        segno.make(first, micro=False).save(picture, kind="png", scale=10, border=2)
        with st.container(horizontal_alignment="center"):
            st.image(picture.getvalue(), width=300, alt="A QR code of the address")
    st.code(first, language=None, wrap_lines=True)
    if not access.has_guests():
        st.info(
            "Only this computer can open the link for now. Start the explorer with `pnlm app --share`, "
            "and you get a link and a QR code for the room."
        )
    elif sharing.opens_here_only(first):
        st.warning(f"This address opens on this machine only. Set `{sharing.ADDRESS_VARIABLE}` to the one for others.")
    if others:
        st.caption("If that doesn't open, this machine has other addresses:")
        st.code("\n".join(others), language=None, wrap_lines=True)


@st.fragment(run_every=LOCK_CHECK_SECONDS)
@access.host_only
def _watch_for_lock() -> None:
    """Take the host's page off this screen when another tab locks the app."""


@st.dialog("Open the explorer on your own device")
@access.host_only
def _invite_the_room() -> None:
    invitation()
    st.caption("Guests see the demos, and the models that you mark as shared on the Models page.")
