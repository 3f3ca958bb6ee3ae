"""Flagging the text on the Explain page, with a note."""

import streamlit as st

from pnlm.corpus import Text
from pnlm.explain.explanation import Explanation
from pnlm.study.answers import LONGEST_NAME
from pnlm.study.flags import LONGEST_NOTE, add_flag
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import draft_key, messages


@st.fragment
def flag_text(visit: Visit, text: Text, explanation: Explanation) -> None:
    with (
        st.popover("Flag this text", icon=":material/flag:", type="tertiary"),
        st.form("flag", border=False),
        messages(),
    ):
        # A key for each text, so that a note isn't left standing under the next one.
        note = st.text_area("What did you notice?", max_chars=LONGEST_NOTE, key=draft_key("flag", visit.key, text))
        name = st.text_input("Your name, if you like", max_chars=LONGEST_NAME, key="flag_name")
        st.caption("The host will see this text, the model's answer and your note.")
        if st.form_submit_button("Send the flag", type="primary"):
            add_flag(model_title(visit.name), text, explanation, note, name)
            st.success("Flagged. It is under Flags on the host's Annotate page.", icon=":material/check:")
