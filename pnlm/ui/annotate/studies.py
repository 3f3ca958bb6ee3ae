"""The host makes a study beside a live item of it, and invites to it, closes it and deletes it."""

import streamlit as st

from pnlm.alignment import STAGES, stages_title
from pnlm.common.phrasing import counted
from pnlm.study.design import MOST_CAPTIONS, MOST_ITEMS, RANKINGS, Draft, Explainer, draw, left_out
from pnlm.study.records import COMPARE, RATE, SIMULATE, TASKS, Study, Task, choices
from pnlm.study.store import LONGEST_INSTRUCTIONS, LONGEST_TITLE, create_study, delete_study, set_open
from pnlm.ui.annotate import show_item
from pnlm.ui.annotate.annotator import go_to
from pnlm.ui.shell import access, address, session_cached
from pnlm.ui.shell.sharing_panel import invitation
from pnlm.ui.shell.visit import Visit, model_title, open_visit
from pnlm.ui.widgets import draft_key, lasting, messages, plain, show
from pnlm.ui.widgets.background import progress_bar

RESULTS_TAB = "Results"
_JUST_MADE = "study_just_made"

CONTRASTS = ("Two rankings", "Two stages", "Two models")
# Annotators read the title, so none names a model or a side.
TITLES = {COMPARE: "Compare two explanations", RATE: "Rate an explanation", SIMULATE: "Guess the model's answer"}
CHOICES_PREVIEWED, LARGEST_SEED = 9, 10**6

Pick = tuple[Visit, str, str]  # a model, a stage, a ranking


def chosen_study(found: list[Study]) -> Study:
    """Draw the choice of a study, with the buttons that invite to it, close it and delete it, and return it."""
    by_id = {study.id: study for study in found}
    titles = {study.id: f"{study.title} · {study.made_at[:10]}" for study in found}
    chosen = address.choice("results", by_id).bind()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        study = by_id[st.selectbox("Study", list(by_id), 0, titles.__getitem__, label_visibility="collapsed", **chosen)]
        invite = st.button("Invite", icon=":material/qr_code:", type="primary", disabled=not study.is_open)
        label, icon = ("Close", "lock") if study.is_open else ("Reopen", "lock_open")
        switch = st.button(label, icon=f":material/{icon}:", help="A closed study takes no answers, and keeps its own.")
        delete = st.button("Delete", icon=":material/delete:")
    if switch:
        set_open(study, not study.is_open)
        st.rerun()
    if st.session_state.pop(_JUST_MADE, None) or invite:
        _invitation(study)
    elif delete:
        _confirm_deletion(study)
    return study


@st.dialog("Invite annotators")
@access.host_only
def _invitation(study: Study) -> None:
    invitation(f"/annotate?study={study.id}")
    if st.button("Take part yourself", help="Your answers count like anyone's."):
        go_to(study)
        st.rerun()


@st.dialog("Delete this study?")
@access.host_only
def _confirm_deletion(study: Study) -> None:
    st.markdown(
        f"**{plain(study.title)}** and all its answers will be gone for good. Download them first to keep them."
    )
    with messages():
        if st.button("Delete for good", type="primary"):
            delete_study(study)
            st.rerun()


def new_study(visit: Visit, earlier: list[Study]) -> None:
    """Draw the form for a new study, beside a preview of its first item."""
    lead = st.container(horizontal=True, vertical_alignment="center")
    form, preview = st.columns([2, 3], gap="medium")
    with form:
        name = st.segmented_control(
            "Task",
            list(TASKS),
            required=True,
            format_func=str.capitalize,
            width="stretch",
            **address.choice("task", TASKS, COMPARE.name).bind(),
        )
        task = TASKS[name]
        picks = _two_sides(visit) if task is COMPARE else [_side(visit, "", visit.model.stage)]
        with st.container(horizontal=True):
            size = _number("Texts", 1, MOST_ITEMS, 20, "A random sample of the model's test texts.")
            captions = _number("Captions", 1, MOST_CAPTIONS, 3, "How many each explanation shows.")
            seed = _number("Seed", 0, LARGEST_SEED, 0, "The same seed draws the same texts.")
        suggestion = _free_title(task, earlier)
        title = st.text_input(
            "Title, which annotators see",
            max_chars=LONGEST_TITLE,
            placeholder=suggestion,
            **lasting(draft_key("title", [study.id for study in earlier])),  # empty again for the next study
        )
        instructions = st.text_area(
            "Your instructions, shown after the task's",
            height=68,
            max_chars=LONGEST_INSTRUCTIONS,
            **lasting(draft_key("instructions")),
        )
        st.caption("Every guest can take part in an open study, and so read its texts and captions.")
    with preview, messages():
        key = (task.name, [(side.key, stage, ranking) for side, stage, ranking in picks], size, captions, seed)
        draft = session_cached("study_draft", key, lambda: _draft(task, picks, size, captions, seed))
        with lead:
            show("lead", sentence=_summary(draft, size))
            make = st.button("Make the study", type="primary")
        with messages():
            if make:
                _show_new_study(create_study(title.strip() or suggestion, draft, instructions))
        _preview(task, draft)


def _show_new_study(study: Study) -> None:
    """Run the page again, with the study's results and its invitation open."""
    address.put(tab=RESULTS_TAB, results=study.id)
    st.session_state[_JUST_MADE] = study.id
    st.rerun()


def _number(label: str, least: int, most: int, default: int, meaning: str) -> int:
    chosen = address.number(label.lower(), least, most, default)
    return st.number_input(label, least, most, help=meaning, **chosen.bind())


def _two_sides(visit: Visit) -> list[Pick]:
    contrasts = [one for one in CONTRASTS if one != "Two stages" or _has_stages(visit)]
    contrast = st.selectbox("What to compare", contrasts, **address.choice("contrast", contrasts).bind())
    if contrast == "Two rankings":
        stage = _stage_box(visit, "", visit.model.stage)
        return [(visit, stage, ranking) for ranking in RANKINGS]
    if contrast == "Two stages":
        return [_side(visit, "First ", "trained"), _side(visit, "Second ", "refit")]
    first = _side(visit, "First ", visit.model.stage)
    others = [name for name in access.visible_models() if name != visit.name]
    other = st.selectbox(
        "Second model",
        others,
        format_func=model_title,
        help="The first is the sidebar's.",
        **address.choice("with", others).bind(),
    )
    return [first, _side(open_visit(other), "Second ", visit.model.stage)]


def _side(visit: Visit, which: str, stage: str) -> Pick:
    with st.container(horizontal=True):
        stage = _stage_box(visit, which, stage)
        chosen = address.choice(f"{_prefix(which)}_ranking", sorted(RANKINGS))
        ranking = st.selectbox(f"{which}ranking".capitalize(), sorted(RANKINGS), **chosen.bind())
    return visit, stage, ranking


def _has_stages(visit: Visit) -> bool:
    return len(visit.model.distinct_stages()) > 1


def _prefix(which: str) -> str:
    """Return how the address names a side: `first`, `second`, or `study` if it is the only one."""
    return which.strip().lower() or "study"


def _stage_box(visit: Visit, which: str, default: str) -> str:
    if not _has_stages(visit):
        return default
    return st.selectbox(
        f"{which}stage".capitalize(),
        STAGES,
        format_func=lambda stage: stages_title((stage,)),
        **address.choice(f"{_prefix(which)}_stage", STAGES, default).bind(),
    )


def _free_title(task: Task, earlier: list[Study]) -> str:
    taken = {study.title for study in earlier}
    titles = [TITLES[task], *(f"{TITLES[task]} {number}" for number in range(2, len(taken) + 2))]
    return next(title for title in titles if title not in taken)


def _draft(task: Task, picks: list[Pick], size: int, captions: int, seed: int) -> Draft:
    sources = [Explainer(model_title(visit.name), visit.model.at(stage), ranking) for visit, stage, ranking in picks]
    with progress_bar() as on_progress:  # a second model may have to encode the first one's test texts
        return draw(task, sources, size, captions, seed, on_progress)


def _summary(draft: Draft, wanted: int) -> str:
    found = len(draft.items)
    texts = counted(found, "text") + (f", all that could be found of the {wanted} asked for" if found < wanted else "")
    return f"Find out with a blind study of {texts}. " + (
        left_out(draft.design) if len(draft.design.sides) == 2 else ""
    )


def _preview(task: Task, draft: Draft) -> None:
    with st.container(border=True, gap="xsmall"):
        st.caption("An item, as an annotator would see it")
        st.subheader(task.question, anchor=False)
        show_item(draft.design, draft.items[0])
        offered = list(choices(draft.design).values())
        more = len(offered) - CHOICES_PREVIEWED
        st.caption(
            plain(f"They choose: {' · '.join(offered[:CHOICES_PREVIEWED])}") + f" · and {more} more" * (more > 0)
        )
