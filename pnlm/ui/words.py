"""The Words page shows every method's highlights on one text, and the leaderboard over the test rows."""

from contextlib import nullcontext

import pandas as pd
import streamlit as st

from pnlm import jobs
from pnlm.common import limits
from pnlm.common.phrasing import change
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Text
from pnlm.encoders import get_encoder
from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explain
from pnlm.model.model import NO_TEST_ROWS, TrainedModel, check_typed_length
from pnlm.render.html.highlights import word_pieces
from pnlm.ui.shell import access, address
from pnlm.ui.shell.visit import Visit, model_title, show_text
from pnlm.ui.widgets import download_table, show, show_warning
from pnlm.ui.widgets.background import LONG_TEXT, progress_bar, turn
from pnlm.ui.widgets.components import on_pick
from pnlm.ui.widgets.job_panel import job_panels, start_job
from pnlm.ui.widgets.prediction import probabilities, text_boxes
from pnlm.words import FACTORS, METHODS, REMOVALS, Leaderboard, Method, Probe, Verdict, judge
from pnlm.words.leaderboard import CACHED_ROWS, ERASURE_TITLES, VIOLATION_TITLES, cached_leaderboard
from pnlm.words.probe import REMOVAL_MEANING, REMOVAL_TITLES, UNCHANGED, Removal
from pnlm.words.segmentation import opening

JUST_STEPPED = "just_stepped"


class Analysis:
    """Holds the methods' verdicts on one text in one model. Visitors with the same text share it."""

    def __init__(self, model: TrainedModel, text: Text, whole: bool) -> None:
        (tokens,) = get_encoder(model.encoder).tokenizer([text])
        read = text if whole else opening(text, tokens, model.encoder.prefix, limits.WORDS_TOKENS.value)
        self.probe, self.shortened = Probe(model, read), read != text
        self.long = len(self.probe.embeddings) > LONG_TEXT
        self.verdicts: dict[str, Verdict | str] = {}

    def run_quick(self) -> None:
        if not self.verdicts:
            with turn("long" if self.long else "quick"):
                if not self.verdicts:
                    self.verdicts = judge(self.probe, [method for method in METHODS.values() if not method.slow])
                    del self.probe.trace  # every layer's attention: hundreds of megabytes for a long text

    def run(self, method: Method, on_progress: OnProgress) -> None:
        with turn("long" if self.long else "slow") if method.name not in self.verdicts else nullcontext():
            if method.name not in self.verdicts:  # another visitor may have run it meanwhile
                self.verdicts = self.verdicts | judge(self.probe, [method], on_progress)

    @property
    def waiting(self) -> list[Method]:
        """Return the slow methods that have yet to run. The table's last is the quicker."""
        return [method for name, method in reversed(METHODS.items()) if name not in self.verdicts]


def analysis_of(visit: Visit, text: Text, whole: bool) -> Analysis:
    """Analyse the text's opening, unless it is wanted `whole`: time and memory grow with the square of the length."""
    (text,) = visit.model.checked([text])
    check_typed_length(text)
    found = _shared(visit.key, visit.model.stage, ascii(text), whole, visit.model, text)
    with st.spinner("Looking into the encoder…"):
        found.run_quick()
    return found


@st.cache_resource(max_entries=64, ttl="10m", show_spinner="Starting the encoder…")
def _shared(key: str, stage: str, spelling: str, whole: bool, _model: TrainedModel, _text: Text) -> Analysis:
    return Analysis(_model, _text, whole)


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
        show_warning(visit.model.known_encoder_change)
    if analysis.shortened:
        _say_shortened(len(probe.words))
    elif probe.cut:
        show_warning(
            f"This text is longer than the encoder's window. Only its first {len(probe.words):,} words were read."
        )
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
        show_warning(
            f"This text is long, so this page reads only its first {words:,} words. The answer on Explain may differ."
        )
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


def leaderboard(visit: Visit) -> None:
    if not visit.model.corpus.test:
        show("lead", sentence=f"The methods are ranked on test rows. {NO_TEST_ROWS}")
        return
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
    download_table("leaderboard", lambda: _leaderboard_frame(board))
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


def _leaderboard_frame(board: Leaderboard) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (name, key, result[key], *result["intervals"].get(key, (None, None)))
            for name, result in (board.methods | board.factors).items()
            for key in (*VIOLATION_TITLES, *ERASURE_TITLES)
            if result.get(key) is not None
        ],
        columns=["method", "measure", "value", "interval_low", "interval_high"],
    )
