"""Every method's highlights on one text, and what happens when words are removed."""

import pandas as pd
import streamlit as st

from pnlm.common.phrasing import change
from pnlm.common.progress import silent
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain
from pnlm.render.html.highlights import word_pieces
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import download_table, show, warn
from pnlm.ui.widgets.background import progress_bar
from pnlm.ui.widgets.clicks import on_pick
from pnlm.ui.widgets.prediction import probabilities
from pnlm.ui.widgets.text_input import text_boxes
from pnlm.ui.words.analysis import Analysis, analysis_of
from pnlm.words import METHODS, REMOVALS, Method, Probe, Verdict
from pnlm.words.probe import REMOVAL_MEANING, REMOVAL_TITLES, UNCHANGED, Removal

JUST_STEPPED = "just_stepped"


def one_text(visit: Visit, followed: str | None) -> None:
    """Draw every method's marks on the text. `followed` is one whose violations the visitor is stepping through."""
    left, right = st.columns([5, 2], vertical_alignment="bottom")
    with left:
        text_boxes(visit, "Your text")
    # The leaderboard's violations are those of whole texts.
    whole = access.is_host() and (bool(followed) or address.switch("whole", scope=visit.text).value)
    analysis = analysis_of(visit, visit.text, whole)
    probe = analysis.probe
    if visit.model.known_encoder_change:
        warn(visit.model.known_encoder_change)
    if analysis.shortened:
        _say_shortened(len(probe.words))
    elif probe.cut:
        warn(f"This text is longer than the encoder's window. Only its first {len(probe.words):,} words were read.")
    if followed and st.session_state.pop(JUST_STEPPED, False) and (whole or not analysis.long):
        _choose_failed_removal(analysis, METHODS[followed])
    lead, experiment = st.empty(), st.container(border=True, gap="xxsmall")
    removal = right.selectbox(
        "A removed word is",
        REMOVALS,
        format_func=REMOVAL_TITLES.__getitem__,
        help=REMOVAL_MEANING,
        **address.choice("removal", REMOVALS).bind("removal"),
    )
    removed = set(address.several("removed", range(len(probe.words)), scope=(visit.key, probe.text)).value)
    with experiment:
        _try_it(probe, removal, removed)
    rows, long = st.empty(), analysis.long

    def draw(working: bool) -> None:
        with lead:
            show("lead", sentence=_tally(analysis, removal))
        with rows:
            _rows(analysis, removal, removed, followed, "Working…" if working else "Not run: slow on so long a text.")

    draw(not long)
    below = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    with below:
        download_table("words", lambda: _frame(analysis))
        asked = long and analysis.waiting and access.is_host() and st.button("Run the slow methods too")
    on_pick("word_picks", lambda pick: address.toggle("removed", pick))
    if analysis.waiting and (asked or not long):
        draw(True)
        for method in analysis.waiting:
            with below, progress_bar() as on_progress:
                analysis.run(method, on_progress)
            draw(True)


def _say_shortened(words: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        warn(f"This text is long, so this page reads only its first {words:,} words. The answer on Explain may differ.")
        if access.is_host():
            st.button("Read all of it", on_click=lambda: address.put(whole=True))


def _choose_failed_removal(analysis: Analysis, method: Method) -> None:
    """Choose the removal under which the method fails most, since the leaderboard lists a text that fails under any."""
    with st.spinner("Running the method…"):
        analysis.run(method, silent)
    if isinstance(verdict := analysis.verdicts[method.name], Verdict):
        failed = filter(verdict.violates, REMOVALS)
        address.put(removal=max(failed, key=lambda removal: abs(verdict.falls[removal]), default=None))


def _try_it(probe: Probe, removal: Removal, removed: set[int]) -> None:
    model, label = probe.model, probe.model.labels[probe.predicted]
    whole, changed = probe.encodings([UNCHANGED, (removal, frozenset(removed)) if removed else UNCHANGED]).split(1)
    before, after = float(probe.target(whole)), float(probe.target(changed))
    with st.container(horizontal=True, vertical_alignment="center"):
        these = "this word" if len(removed) == 1 else f"these {len(removed)} words"
        moved = f"Without {these}, {label} {change(before, after)}."
        title = moved if removed else "Click any word to remove it."
        show("word_picker", parts=word_pieces(probe.text, probe.words, removed=removed), title=title)
        if removed:
            st.button("Undo all", on_click=lambda: address.put(removed=None), icon=":material/undo:", type="tertiary")
    probabilities(model, explain(model, EncodedText(probe.text, changed), top_k=1))


def _rows(analysis: Analysis, removal: Removal, removed: set[int], followed: str | None, otherwise: str) -> None:
    probe, rows = analysis.probe, []
    for name in sorted(METHODS, key=lambda name: name != followed):
        found = analysis.verdicts.get(name, otherwise)
        row = {"method": METHODS[name], "followed": name == followed, "verdict": None}
        if isinstance(found, Verdict):
            parts = word_pieces(probe.text, probe.words, found.weights, removed, found.top)
            rows.append(row | {"verdict": found, "parts": parts, "top": probe.words[found.top].text})
        else:
            rows.append(row | {"reason": f"Unavailable. {found}" if name in analysis.verdicts else found})
    before = float(probe.target(probe.encodings([UNCHANGED])))
    show("method_rows", rows=rows, removal=removal, before=before, label=probe.model.labels[probe.predicted])


def _tally(analysis: Analysis, removal: Removal) -> str:
    answer = f"The model says {analysis.probe.model.labels[analysis.probe.predicted]}."
    judged = [v for name, v in analysis.verdicts.items() if isinstance(v, Verdict) and not METHODS[name].reference]
    clear = [verdict for verdict in judged if not verdict.is_near_tie(removal)]
    wrong, slight = sum(verdict.violates(removal) for verdict in clear), len(judged) - len(clear)
    if not clear:
        return f"{answer} No method's top word moves that by 0.1 point, so this text can't tell them apart."
    count = wrong or len(clear)
    verb, own = ("is", "its") if count == 1 else ("are", "their")
    who = f"All {count}" if count == len(judged) else f"{count} of {len(judged)}"
    rest = f" For {slight}, it is a near tie." if slight else ""
    return f"{answer} {who} methods {verb} {'wrong' if wrong else 'right'} about which way {own} top word counts.{rest}"


def _frame(analysis: Analysis) -> pd.DataFrame:
    weights = {name: found.weights for name, found in analysis.verdicts.items() if isinstance(found, Verdict)}
    return pd.DataFrame({"word": [word.text for word in analysis.probe.words], **weights})
