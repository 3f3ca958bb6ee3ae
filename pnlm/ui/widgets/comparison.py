"""Two models side by side: which is better, in which classes, and on which rows."""

import pandas as pd
import streamlit as st

from pnlm.audit.comparison import Comparison
from pnlm.common.phrasing import counted, signed_points
from pnlm.corpus import one_line
from pnlm.ui.shell import address
from pnlm.ui.widgets import download_table, one_page_of, plain, show

ROWS_PER_PAGE, MOST_CLASSES_IN_ORDER = 25, 8


def show_comparison(comparison: Comparison, names: tuple[str, str], key: str) -> None:
    """Draw a comparison of two models, whose `names` must differ. `key` also starts the downloads' names."""
    with st.container(gap="xxsmall"):
        show("lead", sentence=comparison.verdict(names))
        if notes := comparison.notes(names):
            st.caption(plain(" ".join(notes)))
    left, right = st.columns(2, gap="medium")
    with left.container(gap="xsmall"):
        _classes(comparison, names, key)
    with right.container(gap="xsmall"):
        _disagreements(comparison, names, key)


def _classes(comparison: Comparison, names: tuple[str, str], key: str) -> None:
    classes = list(comparison.per_class.items())
    if many := len(classes) > MOST_CLASSES_IN_ORDER:
        classes.sort(key=lambda item: -abs(item[1].f1_difference))
    st.subheader("Each class's F1" + many * ", largest change first", anchor=False)
    rows = [(label, scores, signed_points(scores.f1_difference)) for label, scores in classes]
    show("class_comparison", comparison.labels, classes=rows, names=names)
    download_table(f"{key}-classes", lambda: _class_frame(comparison, names), "Download, with precision and recall")


def _disagreements(comparison: Comparison, names: tuple[str, str], key: str) -> None:
    found = comparison.disagreements
    st.subheader(f"They disagree on {counted(len(found), 'row') if found else 'no row'}", anchor=False)
    if not found:
        return
    titles = {"first": f"“{names[0]}” is right", "second": f"“{names[1]}” is right", "neither": "Both are wrong"}
    groups = {
        who: [row for row in found if row.winner == winner] for who, winner in zip(titles, (0, 1, None), strict=True)
    }
    offered = [who for who, group in groups.items() if group]
    chosen = st.pills(
        "Show only the rows on which",
        offered,
        format_func=lambda who: plain(f"{titles[who]}: {len(groups[who]):,}"),
        label_visibility="collapsed",
        **address.optional("right", offered, scope=names).bind(),
    )
    listing = st.container()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        download_table(f"{key}-disagreements", lambda: _row_frame(comparison, names))
        rows = one_page_of(groups[chosen] if chosen else found, ROWS_PER_PAGE, f"{key}_page_{chosen}", "rows_page")
    with listing:
        show("disagreements", comparison.labels, rows=rows, names=names)


def _class_frame(comparison: Comparison, names: tuple[str, str]) -> pd.DataFrame:
    rows = [
        (label, scores.rows, name, *own)
        for label, scores in comparison.per_class.items()
        for name, *own in zip(names, scores.precision, scores.recall, scores.f1, strict=True)
    ]
    return pd.DataFrame(rows, columns=["class", "rows", "model", "precision", "recall", "f1"])


def _row_frame(comparison: Comparison, names: tuple[str, str]) -> pd.DataFrame:
    rows = [(one_line(row.text), *map("|".join, (row.truth, *row.answers))) for row in comparison.disagreements]
    return pd.DataFrame(rows, columns=["text", "label", *(f"prediction: {name}" for name in names)])
