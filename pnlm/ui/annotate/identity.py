"""Which annotator this tab is. The code is in the address and in a cookie, so it outlives the server's session."""

import streamlit as st

from pnlm.study.answers import find_annotator
from pnlm.study.records import Annotator, Study
from pnlm.ui.shell import address

_JUST_LEFT = "annotator_just_left"
COOKIE_SECONDS = 180 * 24 * 3600


def current(study: Study) -> Annotator | None:
    """Return this tab's annotator. The address and the cookie must agree, since either may be someone else's."""
    if _key(study) in st.session_state:
        return st.session_state[_key(study)]
    in_address = address.text("me").value
    return find_annotator(study, in_address) if in_address and in_address == _cookie(study) else None


def likely(study: Study) -> Annotator | None:
    """Return the annotator who this visitor probably is, to offer going on as them."""
    codes = (st.session_state.get(_JUST_LEFT), _cookie(study), address.text("me").value)
    return next(filter(None, (find_annotator(study, code) for code in codes if code)), None)


def become(study: Study, annotator: Annotator) -> None:
    st.session_state[_key(study)] = annotator


def leave(study: Study, annotator: Annotator) -> None:
    """Stop being this annotator. The cookie stays, so that they can still say that they are back."""
    st.session_state.update({_key(study): None, _JUST_LEFT: annotator.code})
    address.start_over(study=study.id)


def remember(study: Study, annotator: Annotator) -> None:
    become(study, annotator)
    if address.text("me").value != annotator.code:
        address.start_over(study=study.id, me=annotator.code)
    cookie = f"{_key(study)}={annotator.code}; path=/; max-age={COOKIE_SECONDS}; SameSite=Lax"
    st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)


def _key(study: Study) -> str:
    return f"pnlm_study_{study.id}"


def _cookie(study: Study) -> str:
    return str(st.context.cookies.get(_key(study), ""))
