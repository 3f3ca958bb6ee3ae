"""Shows the lesson on the Start page. The address names the step and the texts; answers stay in the session."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import streamlit as st

from pnlm.corpus import Text
from pnlm.lesson.course import Lesson, find_stand_in, lesson_page, missing_stand_in, suits
from pnlm.lesson.steps import MAP_STEPS, STEPS, TEXT_STEPS, TITLES, Picture, Step, Switches
from pnlm.model import library
from pnlm.model.file import read_model
from pnlm.render.figures.browser import BrowserFigure
from pnlm.ui.shell import access, address, state
from pnlm.ui.shell.navigation import page_named
from pnlm.ui.shell.visit import Visit, open_visit
from pnlm.ui.widgets import chart, download_file, plain, show, title_row
from pnlm.ui.widgets.clicks import on_pick
from pnlm.ui.widgets.component import interactive
from pnlm.ui.widgets.job_panel import map_is_ready
from pnlm.ui.widgets.text_input import encode_typed

Texts = tuple[Text | None, ...]


def substitute(visit: Visit) -> Visit:
    """Return the model that the open step shows, which the sidebar then names."""
    return visit if address.place("step") is None or suits(visit.model, _number()) else _stand_in(visit)


def go_to_step(number: int) -> None:
    address.put(step=number if 1 <= number <= len(STEPS) else None, without=None)


def lesson_texts(visit: Visit) -> Texts:
    """Draw the boxes in which a teacher names the lesson's texts, and return those."""
    paired, texts = visit.model.corpus.paired, list[Text | None]()
    with st.popover("Texts", type="tertiary", help="Choose the lesson's texts"):
        st.caption("An empty box takes the text above it. With no text at all, the lesson picks test texts.")
        for place, number in enumerate(TEXT_STEPS, 1):
            labels = {f"text{place}": f"The text of step {number}", f"pair{place}": f"The second text of step {number}"}
            first, *second = (
                st.text_input(label, **address.text(name, scope=paired).bind(clears=["without"])).strip()
                for name, label in list(labels.items())[: 1 + paired]
            )
            texts.append(None if not (first or any(second)) else (first, second[0]) if paired else first)
    return tuple(texts)


def lesson_download(visit: Visit, texts: Texts) -> None:
    """Offer the lesson's file. It is made on a click, outside the session, from the models that are visible then."""
    visible = _own_models()

    def page() -> bytes:
        file = find_stand_in(visit.model, map(library.path_of, visible()))
        make = partial(lesson_page, Lesson(visit.model, cache(partial(read_model, file)), texts))
        return make() if any(texts) else visit.cached(("lesson page", file, file.stat().st_mtime_ns), make)

    if (visit if suits(visit.model, 1) else _stand_in(visit)).model.map is None:
        st.button(
            "Download the lesson", type="tertiary", disabled=True, help="The Map page must lay out its map first."
        )
    else:
        download_file("Download the lesson", page, "lesson.html")


def lesson_step(chosen: Visit) -> None:
    number, visit = _number(), substitute(chosen)
    last, answers = number == len(STEPS), st.session_state.setdefault("lesson_answers", {})
    head, body = st.container(), st.container()

    def reset() -> None:
        answers.clear()
        address.put(without=None)

    with head, title_row(TITLES[STEPS[number - 1]]):
        st.caption(f"{number} of {len(STEPS)}", width="content")
        texts = lesson_texts(chosen)
        lesson = Lesson(chosen.model, cache(lambda: _stand_in(chosen).model), texts)
        slot = (visit.key, number, lesson.text(number))
        given = answers.get(slot)
        st.button("Reset answers", type="tertiary", disabled=not answers, on_click=reset)
        st.button("Back", on_click=go_to_step, args=(number - 1,))
        onwards = "Finish" if last else "Next"
        st.button(onwards, type="secondary" if given is None else "primary", on_click=go_to_step, args=(number + 1,))
    with body:
        if number in MAP_STEPS and not map_is_ready(visit):
            return
        step = _step(lesson, number, [chosen, _stand_in(chosen)] if last or visit is not chosen else [chosen])
    with body, st.container(key="lesson"):
        show("lead", sentence=step.idea)
        with st.container(key="lesson_picture", gap="xsmall"):
            if given is None:
                _draw(step.before, f"lesson-{number}-before", slot)
            else:
                _draw(step.after, f"lesson-{number}-after", slot)
            if last and (note := missing_stand_in(chosen.model, lesson.stand_in())) and access.is_host():
                st.caption(plain(note))
        with st.container(gap="xsmall"):
            st.markdown(f"**{plain(step.question)}**")
            if given is None:
                for index, option in enumerate(step.options):
                    key = f"option_{number}_{index}"
                    st.button(plain(option), key, width="stretch", on_click=answers.update, args=({slot: option},))
            else:
                _reveal(step, given)
            if given is not None and last:
                label, query = f"Now try your own texts on {visit.model.arch.title}", {"model": visit.name}
                st.page_link(page_named("explain"), label=label, icon=":material/arrow_forward:", query_params=query)
                lesson_download(chosen, texts)


def _step(lesson: Lesson, number: int, visits: list[Visit]) -> Step:
    """Work out a step on the models of these `visits`: once for everyone or, on a typed text, once for this visitor."""
    text, key = lesson.text(number), ("lesson", number, *(visit.key for visit in visits))
    if text is None:
        return visits[0].cached(key, partial(lesson.step, number))
    by_kind = {visit.model.arch.shares: visit for visit in visits}
    queued = replace(lesson, encode=lambda model, text: encode_typed(by_kind[model.arch.shares], text))
    return state.session_cached("lesson_step", (key, text), partial(queued.step, number))


def _stand_in(chosen: Visit) -> Visit:
    return open_visit(find_stand_in(chosen.model, map(library.path_of, _own_models()())).stem)


def _own_models() -> Callable[[], list[str]]:
    """Return the function that lists the saved models which this visitor may see."""
    return library.saved_names if access.is_host() else library.shared_names


def _number() -> int:
    asked = address.place("step") or ""
    return min(max(int(asked), 1), len(STEPS)) if asked.isdecimal() and len(asked) < 6 else 1


def _reveal(step: Step, given: str) -> None:
    reason = f"{step.reason} {step.invitation}"
    if given == step.answer:
        st.success(plain(reason), title=plain(f"Right: {step.answer}"), icon=":material/check:")
    else:
        st.info(
            plain(f"You said “{given}”. {reason}"),
            title=plain(f"The answer: {step.answer}"),
            icon=":material/lightbulb:",
        )


def _draw(picture: Picture, name: str, scope: object) -> None:
    for piece in picture:
        if isinstance(piece, str):
            st.html(piece)
        elif isinstance(piece, Switches):
            _draw_switches(piece, scope)
        elif isinstance(piece, BrowserFigure):
            interactive(piece, name, height="560px")
        else:
            chart(piece, name, "This step's picture.")


def _draw_switches(switches: Switches, scope: object) -> None:
    without = address.several("without", switches.names, scope)

    def switch(pick: str) -> None:
        way, _, name = pick.partition(" ")
        without.set([other for other in without.value if other != name] + [name] * (way == "off"))

    on_pick("lesson_pick", switch, "switch ")
    st.html(switches.states[frozenset(without.value)])
