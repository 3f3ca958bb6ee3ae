"""Which class is explained, against which, and with how many prototypes. The address is where that is kept."""

from dataclasses import dataclass

import streamlit as st

from pnlm.explain.explanation import Explanation
from pnlm.model.model import Model

USUAL_K, LARGEST_K = 3, 20


@dataclass(frozen=True)
class Question:
    """The classes to explain, the one to set against them, and how many prototypes to list."""

    labels: list[str]
    against: str | None
    top_k: int


def asked_top_k(model: Model) -> int:
    most = min(LARGEST_K, len(model.head))
    return int(_in_address("k", [str(k) for k in range(1, most + 1) if k != USUAL_K]) or min(USUAL_K, most))


def ask(model: Model, answer: Explanation) -> Question:
    """Draws the controls. Whatever in the address doesn't fit this model and this answer is dropped."""
    most, address = min(LARGEST_K, len(model.head)), st.query_params
    label = _in_address("class", model.labels)
    labels = answer.predicted if label is None else [label]
    others = [name for name in model.labels if name not in labels]
    against = _in_address("against", others)
    top_k = asked_top_k(model)

    def write(name: str) -> None:
        if (value := st.session_state[f"asked_{name}"]) is None:
            address.pop(name, None)
        else:
            address[name] = str(value)

    st.session_state.update(asked_class=label, asked_against=against, asked_k=top_k)
    with st.popover("Ask more", icon=":material/tune:", key="ask_more"):
        for name, title, options, unset in (
            ("class", "Why this class", model.labels, "the predicted one"),
            ("against", "… and not that one", others, "no comparison"),
        ):
            st.selectbox(title, options, None, placeholder=unset, key=f"asked_{name}", on_change=write, args=(name,))
        if most > 1:
            st.slider("Prototypes shown (k)", 1, most, key="asked_k", on_change=write, args=("k",))
    return Question(labels, against, top_k)


def ask_about_the_answer() -> None:
    for name in ("class", "against"):
        st.query_params.pop(name, None)


def _in_address(name: str, allowed: list[str]) -> str | None:
    if name in st.query_params and st.query_params[name] not in allowed:
        del st.query_params[name]
    return st.query_params.get(name)
