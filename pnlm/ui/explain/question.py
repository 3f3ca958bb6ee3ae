"""Asks which class is explained, against which, and with how many prototypes."""

from dataclasses import dataclass

import streamlit as st

from pnlm.explain.explanation import Explanation
from pnlm.model.model import Model
from pnlm.ui.shell import address

USUAL_K, LARGEST_K = 3, 20


@dataclass(frozen=True)
class Question:
    """Holds the classes to explain, the one to set against them, and how many prototypes to list."""

    labels: list[str]
    against: str | None
    top_k: int


def ask(model: Model, answer: Explanation) -> Question:
    """Draw the controls, and return what they ask."""
    most = min(LARGEST_K, len(model.head))
    label = address.optional("class", model.labels)
    labels = answer.predicted if label.value is None else [label.value]
    others = [name for name in model.labels if name not in labels]
    against, top_k = address.optional("against", others), address.number("k", 1, most, min(USUAL_K, most))
    with st.popover("Ask more", icon=":material/tune:", key="ask_more"):
        st.selectbox("Why this class", model.labels, None, placeholder="the predicted one", **label.bind())
        st.selectbox("… and not that one", others, None, placeholder="no comparison", **against.bind())
        if most > 1:
            st.slider("Prototypes shown (k)", 1, most, **top_k.bind())
    return Question(labels, against.value, top_k.value)
