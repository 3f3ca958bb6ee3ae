"""The Prototypes tab has a card for each prototype, with the rows that it leads, and lets the host edit them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pnlm.audit import PrototypeSummary, gallery
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import change, counted, quoted
from pnlm.corpus import one_line
from pnlm.editing.draft import Edit
from pnlm.editing.editor import Editor
from pnlm.explain.ranking import leaders
from pnlm.model import library
from pnlm.model.model import TrainedModel
from pnlm.review.table import ReviewTable
from pnlm.ui import shell
from pnlm.ui.review.visit import checked_rows
from pnlm.ui.shell import access, address
from pnlm.ui.shell.access import host_only
from pnlm.ui.shell.address import open_review
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, messages, one_page_of, plain, show, show_warning
from pnlm.ui.widgets.edits import draft_of, editor_of, with_edits

CARDS_PER_PAGE = 12
ORDERS: dict[str, Callable[[PrototypeSummary], tuple[float, ...]]] = {
    "Most rows": lambda item: (-item.leads, -item.leads_wrongly),
    "Most mistakes": lambda item: (-item.leads_wrongly, -item.leads),
    "Flagged": lambda item: (-len(item.flags), item.trust or 0, -item.leads),
    "Name": lambda item: (item.column,),
}
MOST_RECOUNTED_UNASKED = 20_000_000  # rows times prototypes: a second or two of work
NOBODY = -1  # leads a row whose prototype was edited away
FLIPS_SHOWN = 100


@dataclass(frozen=True, eq=False)
class Leads:
    """Holds each prototype's card, and the column of the prototype that leads each row."""

    summaries: list[PrototypeSummary]
    leader: np.ndarray


def prototypes_tab(visit: Visit) -> None:
    answer = st.container()
    editor = _toolbar(visit) if access.is_host() else None
    shown = with_edits(visit, editor) if editor else visit
    model, edited = shown.model.at("refit"), shown is not visit
    with answer, st.container(gap="xxsmall"):
        headline, leads = st.container(), _counted_leads(visit, shown)
        with headline:
            show("lead", sentence=_headline(leads))

    chosen = _chosen_cards(visit, leads.summaries)
    if edited:  # a new caption comes first, so that its effect is seen
        untouched = set(_saved_columns(visit.model, model).values())
        chosen.sort(key=lambda item: item.column in untouched)
    grid, busiest = st.container(key="once_cards"), max(item.leads for item in leads.summaries)
    cards = one_page_of(chosen, CARDS_PER_PAGE, "gallery_page")
    with grid, st.grid(3, min_column_width=270, border=True):
        for item in cards:
            with st.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
                show("prototype_summary", model.labels, item=item, rows=len(leads.leader), busiest=busiest)
                with st.container(horizontal=True):
                    _rows_link(item, leads, edited)
                    if editor:
                        _card_buttons(visit, item)
    flags = Counter(flag.partition(" of ")[0] for item in leads.summaries for flag in item.flags)
    st.caption(
        "A prototype leads a row when it contributes most to the answer, at the stage refit. "
        "A card's bar shows those rows, and its darker end the ones whose answer isn't their label. "
        f"Flags: {', '.join(f'{flag} ({count:,})' for flag, count in flags.items()) or 'none'}."
    )
    download_table("prototypes", lambda: pd.DataFrame(map(_table_row, leads.summaries)))


def _headline(leads: Leads) -> str:
    busiest, worst = (min(leads.summaries, key=ORDERS[order]) for order in ("Most rows", "Most mistakes"))
    opening = (
        f"The busiest of {len(leads.summaries):,} prototypes, {quoted(one_line(busiest.caption.text), 56)}, leads "
        f"{busiest.leads:,} of the {len(leads.leader):,} rows"
    )
    if not worst.leads_wrongly:
        return f"{opening}. None leads a row wrongly."
    if worst is busiest:
        return f"{opening}. None leads more mistakes than its {worst.leads_wrongly:,}."
    caption = quoted(one_line(worst.caption.text), 56)
    share = f"{worst.leads_wrongly:,} of its {counted(worst.leads, 'row')}"
    return f"{opening}. None leads more mistakes than {caption}: {share}."


def _chosen_cards(visit: Visit, summaries: list[PrototypeSummary]) -> list[PrototypeSummary]:
    """Draw the controls, and return the cards that pass them, in the chosen order."""
    with st.container(horizontal=True, vertical_alignment="center"):
        classes, search = visit.model.labels, "Search the captions"
        order = st.segmented_control("Sort by", ORDERS, required=True, **_control(address.choice("order", ORDERS)))
        of_class, caption = address.optional("class", classes), address.text("caption")
        label = st.selectbox("Class", classes, None, placeholder="All classes", width=170, **_control(of_class))
        query = st.text_input(search, placeholder=search, type="search", **_control(caption)).strip().casefold()
    chosen = [item for item in summaries if label in (None, *item.labels) and query in _searched(item)]
    if not chosen:
        st.info("No prototype fits this class and this search.")
    return sorted(chosen, key=ORDERS[order])


def _control(parameter: address.Parameter) -> dict[str, Any]:
    return parameter.bind(clears=["page"]) | {"label_visibility": "collapsed"}


def _rows_link(item: PrototypeSummary, leads: Leads, edited: bool) -> None:
    """Draw the button that opens a prototype's rows. The table knows no edit, so after one it gets the rows listed."""
    if st.button(
        "Its rows", f"rows_{item.name}", type="tertiary", icon=":material/table_rows:", disabled=not item.leads
    ):
        if edited:
            open_review(rows=np.flatnonzero(leads.leader == item.column).tolist())
        else:
            open_review(leader=item.column)


def _searched(item: PrototypeSummary) -> str:
    return f"{item.name} {one_line(item.caption.text)}".casefold()


def _table_row(item: PrototypeSummary) -> dict[str, object]:
    about = {"prototype": item.name, "caption": one_line(item.caption.text), "class": "|".join(item.labels)}
    numbers = {"weight": item.weight, "leads": item.leads, "leads_wrongly": item.leads_wrongly}
    return about | numbers | {"flags": ", ".join(item.flags)} | ({} if item.trust is None else {"trust": item.trust})


def _counted_leads(saved: Visit, shown: Visit) -> Leads:
    """Return which rows each prototype leads. After an edit, a large model counts again only when it is asked to."""
    model = shown.model.at("refit")
    try:
        table = checked_rows(saved)
    except PnlmError as error:  # the prototypes can be read and edited all the same
        show_warning(f"Only the validation rows are counted. {error}")
        return Leads(gallery(model), leaders(model, model.held_out["validation"]).top.numpy())
    quick = len(table) * len(model.head) <= MOST_RECOUNTED_UNASKED
    if shown is saved or quick or st.session_state.get("recounted") == shown.key:
        with st.spinner("Counting the rows that each prototype leads…", show_time=True):
            return shown.cached("prototypes", lambda: _count(table if shown is saved else table.answered_by(model)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("The counts are from before your edits, so a new caption leads no row yet.", width="content")
        st.button("Count again", type="tertiary", icon=":material/refresh:", on_click=_ask_for_count, args=(shown,))
    return shown.cached("prototypes, as counted before", lambda: _carried_over(table, model))


def _saved_columns(saved: TrainedModel, edited: TrainedModel) -> dict[int, int]:
    """Map the column of each unedited prototype in the saved model to its column in the edited one."""
    old, new = (model.heads["refit"] for model in (saved, edited))
    now = {prototype: column for column, prototype in enumerate(zip(new.names, new.captions, strict=True))}
    before = enumerate(zip(old.names, old.captions, strict=True))
    return {column: now[prototype] for column, prototype in before if prototype in now}


def _ask_for_count(shown: Visit) -> None:
    st.session_state["recounted"] = shown.key


def _count(table: ReviewTable) -> Leads:
    return Leads(gallery(table.model, table.leader, table.wrong), table.leader)


def _carried_over(table: ReviewTable, edited: TrainedModel) -> Leads:
    columns = _saved_columns(table.model, edited)
    leader = np.array([columns.get(column, NOBODY) for column in table.leader.tolist()])
    return Leads(gallery(edited, leader[leader != NOBODY], table.wrong[leader != NOBODY]), leader)


def _toolbar(visit: Visit) -> Editor | None:
    """Draw the editing buttons, and return the editor with the unsaved edits, or None if they can't be restored."""
    try:
        editor = editor_of(visit)
    except PnlmError as error:
        show_warning(f"Your unsaved edits are kept, but they can't be restored now. {error}")
        _discard_button(visit)
        return None
    model, edited = editor.model, bool(editor.effects)
    with st.container(horizontal=True, key="once_toolbar"):
        if st.button("Write a prototype", icon=":material/edit_note:"):
            _write(visit)
        if st.button("Refit the weights", icon=":material/tune:"):
            with st.spinner("Refitting…", show_time=True):
                _attempt(_add, visit, Edit("refit"))
            st.rerun()
        st.button("Undo", icon=":material/undo:", disabled=not edited, on_click=_attempt, args=(draft_of(visit).undo,))
        if st.button("Save as a new model", icon=":material/save:", type="primary", disabled=not edited):
            _save(visit)
    with st.container():
        if model.arch.one_per_class:
            st.caption(
                f"{model.arch.title} has exactly one prototype for each class. So none can be removed, and a "
                "written one takes the place of its class's."
            )
        if edited:
            _last_effect(visit, editor)
        elif st.session_state.get("edits_saved_as") == visit.name:
            st.success(plain(f"Saved as “{visit.name}”, which is now the model on screen."), icon=":material/check:")
        elif model.record.edits:
            with st.expander(f"This model has {counted(len(model.record.edits), 'edit')}"):
                show("facts", pairs=list(enumerate(model.record.edits, 1)))
    return editor


def _card_buttons(visit: Visit, item: PrototypeSummary) -> None:
    if st.button("Swap", f"swap_{item.name}", type="tertiary", icon=":material/swap_horiz:"):
        _swap(visit, item)
    if not visit.model.arch.one_per_class:
        removal = (_add, visit, Edit("remove", (item.name,)))
        st.button(
            "Remove", f"remove_{item.name}", on_click=_attempt, args=removal, type="tertiary", icon=":material/close:"
        )


def _add(visit: Visit, edit: Edit) -> None:
    draft_of(visit).add(edit)
    shell.put(stage="refit")  # so that Explain shows the edit
    st.session_state["announce_effect"] = True


@host_only
def _attempt(action: Callable[..., None], *arguments: object) -> None:
    """Run an edit, and show a refusal as a toast, since its button may be far down the page."""
    try:
        action(*arguments)
    except PnlmError as error:
        st.toast(plain(str(error)), icon=":material/block:", duration="long")


def _last_effect(visit: Visit, editor: Editor) -> None:
    model, effect = editor.model, editor.effects[-1]
    start, before, after = (
        scores.main(model.corpus.multi_label) for scores in (editor.effects[0].before, effect.before, effect.after)
    )
    outcome = (
        f"Validation {model.score_name} {change(before, after)}, and "
        f"{counted(len(effect.flips), 'prediction flips', 'predictions flip')}."
    )
    if st.session_state.pop("announce_effect", False):
        st.toast(outcome)
    with st.container(border=True, gap="xxsmall"):
        st.markdown(f"{plain(effect.description)}  \n**{outcome}**")
        with st.container(horizontal=True, gap="medium"):
            with st.popover(f"{counted(len(editor.effects), 'edit')} not yet saved", type="tertiary"):
                show("facts", pairs=list(enumerate((past.description for past in editor.effects), 1)))
                st.caption(
                    f"Before them, the validation {model.score_name} was {start:.1%}. They are kept on this machine "
                    "until you save, undo or discard them."
                )
                _discard_button(visit)
            if effect.flips:
                with st.popover("The predictions that flip", type="tertiary"):
                    show("flips", model.labels, rows=effect.flips[:FLIPS_SHOWN])
                    rows = [asdict(flip) | {"text": one_line(flip.text)} for flip in effect.flips]
                    download_table("flips", lambda: pd.DataFrame(rows))


def _discard_button(visit: Visit) -> None:
    st.button("Discard the edits", icon=":material/delete:", on_click=_attempt, args=(draft_of(visit).discard,))


@st.dialog("Write a prototype")
@host_only
def _write(visit: Visit) -> None:
    model = visit.model
    with st.container(key="once_write"), st.form("write", border=False), messages():
        first = st.text_area("A typical example, in your own words")
        second = st.text_area("The second text") if model.corpus.paired else None
        label = st.selectbox("Its class", model.labels)
        if st.form_submit_button("Add it", type="primary"):
            with st.spinner("Encoding…"):
                _add(visit, Edit("write", (first if second is None else (first, second), label)))
            st.rerun()


@st.dialog("Swap a caption", width="medium")
@host_only
def _swap(visit: Visit, item: PrototypeSummary) -> None:
    show("input_text", text=item.caption.text, title=f"{item.name} is now")
    query = st.text_input("Search the training texts", placeholder="or choose among the nearest, below", type="search")
    with st.container(key="once_swap"), messages():
        editor = editor_of(visit)
        model, candidates = editor.model, editor.candidates(item.name, containing=query)
        now = model.measure("validation").main(model.corpus.multi_label)
        st.caption(
            f"Beside each text is the validation {model.score_name} with it. It is now {now:.1%}."
            if candidates
            else "No other training text fits."
        )
        for index, candidate in enumerate(candidates):
            with st.container(horizontal=True, vertical_alignment="center"):
                show("quote", text=candidate.text)
                st.text(f"{candidate.validation:.1%}")
                chosen = st.button("Use", key=f"candidate_{index}")
            if chosen:
                with messages(), st.spinner("Encoding…"):
                    _add(visit, Edit("swap", (item.name, candidate.text)))
                    st.rerun()


@st.dialog("Save as a new model")
@host_only
def _save(visit: Visit) -> None:
    with st.container(key="once_save"), st.form("save_edits", border=False), messages():
        name = st.text_input("Name", library.free_name(f"{visit.name} edited"))
        st.caption("The new model lists its edits. The original stays as it was.")
        if st.form_submit_button("Save", type="primary"):
            saved = draft_of(visit).save_as(name)
            st.session_state["edits_saved_as"] = saved
            shell.put(model=saved)
            st.rerun()
