"""The leaderboard over a model's test rows, and stepping through the texts that one method violates."""

import pandas as pd
import streamlit as st

from pnlm import jobs
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit, model_title, show_text
from pnlm.ui.widgets import download_table, show
from pnlm.ui.widgets.clicks import on_pick
from pnlm.ui.widgets.job_panel import job_panels, start_job
from pnlm.ui.words.one_text import JUST_STEPPED
from pnlm.words import FACTORS, METHODS, Leaderboard
from pnlm.words.leaderboard import CACHED_ROWS, ERASURE_TITLES, VIOLATION_TITLES, cached_leaderboard
from pnlm.words.probe import REMOVAL_MEANING


def leaderboard(visit: Visit) -> None:
    running = job_panels("leaderboard", lambda job: jobs.dismiss(job.id)) if access.is_host() else []
    if (board := cached_leaderboard(visit.model)) is None:
        _offer(visit, running)
        return
    show("lead", sentence=board.sentence())
    rows = [(METHODS[name], board.methods[name]) for name in dict.fromkeys([*board.ranked(), *METHODS])]
    show("leaderboard", rows=rows, rates=VIOLATION_TITLES, erasure=ERASURE_TITLES)
    st.caption(
        "A violation: the method says that its top word helps, and removing it shows that it hurts, or the reverse, "
        f"however little. {REMOVAL_MEANING} Under each rate is its 95% interval. The older measures ignore the sign, "
        "so a method can do well on them and still violate. LeaveOneOut can't fail when words are cut."
    )
    st.subheader("Is it the gradient's sign that helps, or its size?", anchor=False)
    rows = [(FACTORS[name], result) for name, result in board.factors.items()]
    show("leaderboard", rows=rows, rates=VIOLATION_TITLES, erasure={})
    download_table("leaderboard", lambda: _frame(board))
    on_pick("method_picks", lambda name: _follow(visit, board, name, 0))


def stepper(visit: Visit) -> str | None:
    """Draw buttons for the followed method's other violations while one is on screen, and return that method."""
    name, place = address.optional("method", METHODS).value, address.number("violation", 1, CACHED_ROWS, 1).value - 1
    board = cached_leaderboard(visit.model) if name else None
    rows = board.methods[name]["violated_rows"] if board and name else []
    with st.container(horizontal=True, vertical_alignment="center"):
        if board is None or place >= len(rows) or visit.text != visit.model.corpus.test.texts[rows[place]]:
            address.put(method=None, violation=None)
            return None
        st.markdown(f"**Text {place + 1} of the {len(rows)} that {name} violates**", width="content")
        for label, icon, step in (("Previous", "arrow_back", -1), ("Next", "arrow_forward", 1)):
            following = (visit, board, name, (place + step) % len(rows))
            st.button(label, icon=f":material/{icon}:", on_click=_follow, args=following, disabled=len(rows) == 1)
    return name


def _follow(visit: Visit, board: Leaderboard, name: str, place: int) -> None:
    if name in board.methods and board.methods[name]["violated_rows"]:
        result = board.methods[name]
        show_text(visit.model.corpus.test.texts[result["violated_rows"][place]])
        address.put(tab=None, method=name, violation=place + 1)
        st.session_state[JUST_STEPPED] = True


def _offer(visit: Visit, running: list[jobs.Job]) -> None:
    model = visit.model
    request = jobs.Request(model_title(visit.name), visit.name, {}, {"stage": model.stage}, kind="leaderboard")
    if any(job.request == request for job in running):
        st.caption("You can leave this page. The leaderboard is kept once it is done.")
        return
    texts = min(CACHED_ROWS, len(model.corpus.test))
    show(
        "lead", sentence=f"The methods have yet to be tested on this model at this stage, on {texts} of its test texts."
    )
    if not access.is_host():
        st.caption("The host can start that. The demo, with every switch off, has its leaderboard already.")
    elif st.button("Test the methods", type="primary", icon=":material/play_arrow:"):
        start_job(request)
    else:
        st.caption("It takes some minutes for short texts, and runs in the background.")


def _frame(board: Leaderboard) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (name, key, result[key], *result["intervals"].get(key, (None, None)))
            for name, result in (board.methods | board.factors).items()
            for key in (*VIOLATION_TITLES, *ERASURE_TITLES)
            if result.get(key) is not None
        ],
        columns=["method", "measure", "value", "interval_low", "interval_high"],
    )
