"""The parts of the Explain page."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from pnlm.explanation import Explanation, Reading, cautions, leaders, vote_sentence
from pnlm.figures.scenes import link_scene, sum_scene
from pnlm.model import Model
from pnlm.phrasing import signed
from pnlm.reports import explanation_page
from pnlm.ui import state
from pnlm.ui.tables import rankings_frame
from pnlm.ui.view import View, show_text
from pnlm.ui.widgets import chart, download_file, download_table, plain, show, warn

MOST_SHOWN = 20
SWITCHES = {  # name: label, help
    "fr": ("No negative weights (FR)", "Faithful Retrieval sets every negative weight to zero."),
    "fp": ("Prototypes on their captions (FP)", "Faithful Projection moves each prototype onto its caption."),
    "refit": ("Refit", "Both, with no caption used twice and the weights learned again."),
}
SWITCHED_ON = {
    "trained": set(),
    "fr": {"fr"},
    "fp": {"fp"},
    "fa": {"fr", "fp"},
    "refit": {"fr", "fp", "refit"},
}


def stage_switches(view: View) -> None:
    """The three switches write the one `stage`."""
    model = view.model
    if len(model.distinct_stages()) == 1:
        st.caption(f"{model.arch.title} is faithful as trained, so there is no FR or FP to switch on.")
        return

    def flip(name: str) -> None:
        on = SWITCHED_ON[model.stage] ^ {name}
        stage = (
            "refit"
            if name == "refit" and name in on
            else next(s for s in SWITCHED_ON if SWITCHED_ON[s] == on - {"refit"})
        )
        state.put(stage=stage)

    with st.container(horizontal=True, gap="medium", key="stage_switches"):
        for name, (label, meaning) in SWITCHES.items():
            st.session_state[f"switch_{name}"] = name in SWITCHED_ON[model.stage]
            idle = name == "fr" and model.arch.no_clamp_reason
            st.toggle(label, key=f"switch_{name}", help=idle or meaning, on_change=flip, args=(name,))


def disagreement_button(view: View) -> None:
    model = view.model
    count = view.remembered(
        ("disagreeing", model.stage), lambda: len(leaders(model, model.held_out["test"]).disagreeing)
    )
    texts = [model.corpus.test.texts[row] for row in view.telling_rows(model.stage)[: count or None]]
    following = texts[(texts.index(view.text) + 1) % len(texts)] if view.text in texts else texts[0]
    st.button(
        "Find a disagreement" if count else "Another test text",
        help=(
            f"The two rankings put a different prototype first on {count:,} of the {len(model.corpus.test):,} "
            "test texts."
        ),
        icon=":material/shuffle:",
        width="stretch",
        on_click=show_text,
        args=(following,),
    )


def caution_notes(view: View, explanation: Explanation) -> None:
    with st.container():
        for note in filter(None, [view.model.known_encoder_change, *cautions(view.model, explanation)]):
            warn(note)


def probabilities(model: Model, explanation: Explanation) -> None:
    with st.container(gap="xxsmall"):
        show("answer", model.labels, explanation=explanation)
        several = "Each label has a threshold of its own, tuned on the validation rows. ✓ marks those that pass."
        if note := f"{model.arch.probability_note} {several * model.corpus.multi_label}".strip():
            st.caption(note)


def question(view: View, top: Explanation) -> tuple[str | None, str | None, int]:
    """The class to explain (None: each predicted one), the class to set it against, and k."""
    model = view.model
    why, why_not, how_many = st.columns(3)
    label = why.selectbox("Why this class", model.labels, None, placeholder="the predicted one", key=f"why_{view.key}")
    explained = top.predicted if label is None else [label]
    others = [name for name in model.labels if name not in explained]
    against = why_not.selectbox(
        "… and not that one", others, None, placeholder="no comparison", key=f"why_not_{view.key}"
    )
    most = min(MOST_SHOWN, len(model.head))
    top_k = (
        how_many.slider("Prototypes shown (k)", 1, most, min(4, most), key=f"top_k_{most}", persist_state="session")
        if most > 1
        else 1
    )
    return label, against, top_k


def verdict(model: Model, found: Explanation, against: str | None = None) -> str:
    """One sentence on whether the nearest prototype is the one that counts."""
    if against is None and (vote := vote_sentence(found)):
        return vote
    goal = found.label if against is None else f"{found.label} over {against}"
    if not found.by_contribution:
        return f"No prototype has any weight towards {goal}."
    nearest, strongest = found.by_distance[0], found.by_contribution[0]
    if nearest.id == strongest.id:
        return f"{nearest.name} is the nearest prototype, and it also counts most towards {goal}."
    how = f", for being {model.arch.relation} the text" if strongest.weight > 0 and against is None else ""
    return (
        f"{nearest.name} is nearest, and gives {signed(nearest.contribution)}. "
        f"But {strongest.name} counts most towards {goal}, with {signed(strongest.contribution)}{how}."
    )


def two_leaders(model: Model, found: Explanation) -> None:
    show("lead", sentence=verdict(model, found))
    titles = ("What a published model shows: the nearest", "What counted most")
    for column, title, items in zip(st.columns(2), titles, (found.by_distance, found.by_contribution), strict=True):
        if items:
            with column.container(gap="xxsmall"):
                st.caption(title)
                show(
                    "evidence",
                    model.labels,
                    item=items[0],
                    stress="distance" if items is found.by_distance else "contribution",
                )


def rankings(view: View, reading: Reading, found: Explanation, against: str | None, headed: bool) -> None:
    model, index = view.model, view.model.labels.index(found.label)
    if headed:
        st.header(plain(f"Why {found.label}"), anchor=False)
    show("rankings", model.labels, explanation=found, relation=model.arch.relation, against=against)
    left, right = st.columns(2)
    with left.container(gap=None):
        st.subheader("How the two rankings relate", anchor=False)
        chart(
            link_scene(model, reading, found, against),
            f"rankings-{index}",
            "Each prototype's place in both rankings.",
        )
    with right.container(gap=None):
        st.subheader("How the score adds up" if against is None else "How the lead adds up", anchor=False)
        figure = sum_scene(model, found, "score" if against is None else "difference")
        chart(figure, f"score-{index}", "The contributions, added one by one.")


def downloads(model: Model, reading: Reading, explanations: Sequence[Explanation], against: str | None) -> None:
    download_file(
        "Download as a web page",
        lambda: explanation_page(model, reading.text, explanations, against),
        "explanation.html",
        "text/html",
    )
    download_table("rankings", lambda: pd.concat(map(rankings_frame, explanations)))
