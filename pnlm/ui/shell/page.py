"""Every page starts with this set-up. A page may be run without app.py, so nothing is left to that file."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files

import streamlit as st

from pnlm.alignment import check_stage
from pnlm.common.errors import PnlmError
from pnlm.common.paths import ASSETS, tidy_home
from pnlm.common.phrasing import counted
from pnlm.model.library import DEFAULT_MODEL
from pnlm.render.html import STYLE
from pnlm.ui import shell
from pnlm.ui.shell import access, address
from pnlm.ui.shell.navigation import PAGES, ensure_navigation, icon_style
from pnlm.ui.shell.sharing_panel import REFUSED_MODEL, sharing_panel
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import messages, plain, show_warning
from pnlm.ui.widgets.edits import edits_caption, updates_notice, updates_of
from pnlm.ui.widgets.prediction import warm_up

FOLLOWING_LABELS = ("explain", "review")  # on these pages, a model from a codebook has its unsaved labels
RECONNECT_SCRIPT = files(__package__).joinpath("reconnect.js").read_text(encoding="utf-8")
ICON = str(ASSETS / "icon.svg")
PAGE_STYLE = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
SCRIPTS = "".join(
    files(__package__).joinpath(name).read_text(encoding="utf-8")
    for name in ("history.js", "enter.js", "double_click.js", "drafts.js")
)


@contextmanager
def page(name: str, substitute: Callable[[Visit], Visit] = lambda visit: visit) -> Iterator[Visit]:
    """Set up a page about the sidebar's model. If the page shows a `substitute` instead, so does the sidebar."""
    _set_up(name)
    shell.arrive_at(name)
    asked_for = address.read(name)
    with st.container():  # always there, so that a notice doesn't shift what follows
        visit = _chosen_visit(stage_asked_for="stage" in asked_for)
        if name not in FOLLOWING_LABELS:
            with messages():
                updates_notice(updates_of(visit), shown=False)
    # An edited model opens at the refit, so its address names even the usual stage.
    address.show(shell.DEFAULTS | ({"stage": None} if visit.model.record.edits else {}))
    with st.sidebar:
        _model_picker(substitute(visit), visit)
        sharing_panel()
    with messages():
        yield visit
    warm_up(visit)


@contextmanager
def page_without_model(name: str) -> Iterator[None]:
    """Set up a page about no one model, or one for an annotator, who must not see which they are judging."""
    _set_up(name)
    address.read(name)
    address.show({})
    with st.sidebar:
        sharing_panel()
    with messages():
        yield


def _set_up(name: str) -> None:
    ensure_navigation()
    _tidy_once()
    access.start_page()
    st.set_page_config(f"{PAGES[name][0]} · PNLM Explorer", ICON, "wide")
    st.logo(str(ASSETS / "logo.svg"), icon_image=ICON, size="large")
    st.html(f"<style>{STYLE}{PAGE_STYLE}{icon_style()}</style>")
    with st.sidebar.container(key="unseen"):
        st.html(f"<script>{SCRIPTS}</script>", unsafe_allow_javascript=True)
        _carry_on_after_reconnecting()


def _carry_on_after_reconnecting() -> None:
    """Run the whole page again in a new session, which knows none of its fragments or downloads until then."""
    session = st.session_state.setdefault("session_name", secrets.token_hex(4))
    component = st.components.v2.component("pnlm_reconnect", js=RECONNECT_SCRIPT)
    drawn_by = component(key="reconnect", data=session, on_drawn_by_change=lambda: None).get("drawn_by")
    if drawn_by not in (None, session):
        uploads = " A file that you had only uploaded must be uploaded again." * access.is_host()
        st.toast(f"Connected again. All that was saved is still here.{uploads}", icon=":material/sync:")


@st.cache_resource(show_spinner=False)
def _tidy_once() -> None:
    tidy_home()


def _chosen_visit(stage_asked_for: bool) -> Visit:
    try:
        stage = check_stage(str(shell.get("stage"))[:40])
    except PnlmError as error:
        show_warning(str(error))
        stage = "trained"
    try:
        visit = open_visit(str(shell.get("model")), stage)
    except PnlmError as error:
        show_warning(f"{error} This is the demo instead.")
        st.session_state[REFUSED_MODEL] = shell.get("model")
        visit = open_visit(DEFAULT_MODEL, stage)
    if visit.model.record.edits and st.session_state.get("opened") != visit.version and not stage_asked_for:
        visit = open_visit(visit.name, "refit")  # the only stage that edits change
    st.session_state["opened"] = visit.version
    shell.put(model=visit.name, stage=visit.model.stage)
    paired = visit.model.corpus.paired
    if st.session_state.get("reads_pairs", paired) != paired:  # what was typed doesn't fit this model
        shell.put(text=None, pair=None)
    st.session_state["reads_pairs"] = paired
    return visit


def _model_picker(visit: Visit, chosen: Visit) -> None:
    st.session_state["model_picker"] = visit.name
    st.selectbox(
        "Model",
        list(dict.fromkeys([*access.visible_models(), visit.name])),
        format_func=model_title,
        key="model_picker",
        on_change=lambda: shell.put(model=st.session_state["model_picker"]),
    )
    if visit is not chosen:
        st.caption(plain(f"For this step only, in place of {model_title(chosen.name)}."))
    model = visit.model
    sizes = f"{counted(len(model.labels), 'class', 'classes')}, {counted(len(model.head), 'prototype')}"
    st.caption(plain(f"{model.arch.title} on {model.corpus.name}: {sizes}."))
    edits_caption(visit)
