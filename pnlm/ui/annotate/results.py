"""Only the host sees these sections, which show a study's results and the flags from Explain."""

from collections import Counter
from collections.abc import Callable

import pandas as pd
import streamlit as st

from pnlm.alignment import stages_title
from pnlm.common.phrasing import counted, fixed
from pnlm.corpus import one_line
from pnlm.render.figures.charts import tally_figure
from pnlm.study.design import left_out, side_titles
from pnlm.study.records import COMPARE, Study
from pnlm.study.results import Results, answers_frame, flags_frame, progress_frame, results_of
from pnlm.study.store import Flag, delete_flags, flags
from pnlm.ui.annotate import show_item
from pnlm.ui.shell import access
from pnlm.ui.widgets import chart, download_table, messages, one_page_of, plain, show, show_warning

REFRESH_SECONDS = 10
ITEMS_PER_PAGE, NOTES_PER_PAGE = 3, 10


@st.fragment(run_every=REFRESH_SECONDS)
@access.host_only
def study_results(study: Study) -> None:
    with messages():
        results = results_of(study)
        show("lead", sentence=results.sentence())
        st.caption(plain(_settings(results)))
        if not results.annotators:
            return
        left, right = st.columns(2, gap="large")
        with left:
            st.subheader("Answers", anchor=False)
            chart(tally_figure(results.tally()), "answers", "How often each answer was given")
            st.markdown(_agreement_line(results))
        with right:
            st.subheader("Progress", anchor=False)
            bar = st.column_config.ProgressColumn(min_value=0, max_value=study.size, format=f"%d of {study.size}")
            frame = progress_frame(results)
            st.dataframe(
                frame,
                hide_index=True,
                height="auto" if len(frame) < 6 else 230,
                column_config={"answered": bar},
                alt="How far each annotator is",
            )
            _downloads("answers", f"study-{study.id}", lambda: answers_frame(results_of(study)))
        _splitting_items(results)
        _comments(results)


def flagged_texts() -> None:
    found = flags(on_damage=show_warning)
    if not found:
        show("lead", sentence="No flags yet. Anyone can flag a text on the Explain page, with a note on what they saw.")
        return
    show("lead", sentence=f"{counted(len(found), 'flag')} from the Explain page.")
    with st.container(horizontal=True, vertical_alignment="center"):
        _downloads("flags", "flags", lambda: flags_frame(flags(on_damage=lambda shown_above: None)))
        if st.button("Delete all", icon=":material/delete:", type="tertiary"):
            _confirm_deletion([flag.id for flag in found])
    for flag in one_page_of(found, NOTES_PER_PAGE, "flags_page"):
        with st.container(border=True, gap="xsmall"):
            about = f"{flag.model}, {stages_title((flag.stage,))}: {', '.join(flag.predicted)}"
            show("input_text", text=flag.text, title=about)
            st.caption(plain(f"Contributed most: {' | '.join(map(one_line, flag.captions)) or 'no prototype'}"))
            with st.container(horizontal=True, vertical_alignment="center", key=f"once_flag_{flag.id}"):
                st.markdown(f"**{plain(flag.name or 'No name')}**: {plain(flag.note)}", width="stretch")
                st.button(
                    "Delete",
                    f"delete_flag_{flag.id}",
                    type="tertiary",
                    icon=":material/delete:",
                    on_click=_delete,
                    args=(flag,),
                )


@st.dialog("Delete all flags?")
@access.host_only
def _confirm_deletion(ids: list[int]) -> None:
    st.markdown("They will be gone for good. Download them first to keep them. A flag that arrives meanwhile stays.")
    with messages():
        if st.button(f"Delete {counted(len(ids), 'flag')} for good", type="primary"):
            delete_flags(ids)
            st.rerun()


@access.host_only
def _delete(flag: Flag) -> None:
    with messages():
        delete_flags([flag.id])


def _settings(results: Results) -> str:
    study = results.study
    said = f"{'Open' if study.is_open else 'Closed'}. {counted(study.size, 'item')}: "
    said += " against ".join(f"“{title}”" for title in side_titles(study.design, in_full=True)) + "."
    return said + (f" “Neither” counts half for each. {left_out(study.design)}" if results.task is COMPARE else "")


def _agreement_line(results: Results) -> str:
    found = results.agreement
    if found.alpha is None:
        return f"**Krippendorff's α is undefined:** {found.why_undefined}."
    alpha = fixed(found.alpha, ".2f")
    return (
        f"**Agreement: Krippendorff's α = {alpha}** ({results.task.scale}, over {counted(found.items, 'item')}).  \n"
        "Full agreement gives 1, and chance gives 0."
    )


def _splitting_items(results: Results) -> None:
    splitting = results.splitting_items()
    if not splitting:
        return
    design = results.study.design
    st.subheader(f"The annotators split on {counted(len(splitting), 'item')}", anchor=False)
    for number in one_page_of(splitting, ITEMS_PER_PAGE, f"splitting_{results.study.id}"):
        with st.container(border=True, gap="xsmall"):
            votes = Counter(results.values[number]).most_common()
            said = ", ".join(f"{count} for “{results.wording[value]}”" for value, count in votes)
            st.markdown(f"**Item {number + 1}:** {plain(said)}")
            show_item(design, results.items[number], revealed=side_titles(design))


def _comments(results: Results) -> None:
    commented = [answer for answer in results.answers if answer.comment]
    if not commented:
        return
    st.subheader(counted(len(commented), "comment"), anchor=False)
    for answer in one_page_of(commented, NOTES_PER_PAGE, f"comments_{results.study.id}", "comments_page"):
        given = "skipped" if answer.value is None else f"“{results.wording[answer.value]}”"
        about = f"Item {answer.item + 1}, {given}: {one_line(results.items[answer.item].text)}"
        with st.container(gap=None):
            st.markdown(f"**{plain(results.names[answer.annotator])}**: {plain(answer.comment)}")
            st.caption(plain(about))


def _downloads(what: str, name: str, frame: Callable[[], pd.DataFrame]) -> None:
    with st.container(horizontal=True, width="content"):
        download_table(name, frame, f"All {what} as CSV")
        download_table(name, frame, f"All {what} as JSON Lines", "jsonl")
