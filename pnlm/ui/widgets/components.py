"""These components answer in the browser: interactive figures, clicks on HTML, and keys."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

import streamlit as st

from pnlm.render.figures.browser import BrowserFigure, bundle, source
from pnlm.ui.shell.address import Parameter

_ADAPTER = files(__package__).joinpath("component.js").read_text(encoding="utf-8")
_STYLE = files(__package__).joinpath("component.css").read_text(encoding="utf-8")
_NO_CHART = {"data": [{"type": "scatter"}], "layout": {"template": {}, "height": 10}}

_CLICKS_SCRIPT = files(__package__).joinpath("clicks.js").read_text(encoding="utf-8")

_KEYS_SCRIPT = files(__package__).joinpath("keys.js").read_text(encoding="utf-8")


def interactive(
    figure: BrowserFigure,
    key: str,
    marks: Mapping[str, Any] | None = None,
    height: str = "",
    parameters: Sequence[Parameter[Any]] = (),
) -> Any:
    """Draw the figure, and return what the visitor has listed in it. That comes from the browser: check it.

    The script opens on the values of the `parameters`, and the visitor's choices in it set them.
    """

    def chose() -> None:
        choice = st.session_state[key].get("choice")
        for parameter in parameters:
            if isinstance(choice, dict) and parameter.name in choice:
                parameter.set(choice[parameter.name])

    script, style = _assets(figure.script)
    component = st.components.v2.component(f"pnlm_{figure.script}", js=script, css=style, isolate_styles=False)
    address = {parameter.name: parameter.value for parameter in parameters}
    data = {"scene": figure.data, "marks": marks or {}, "height": height, "address": address}
    state = component(key=key, data=data, on_listed_change=lambda: None, on_choice_change=chose)
    with st.container(key=f"plotly_for_{key}"):  # makes Streamlit load plotly.js, which the script then shares
        st.plotly_chart(_NO_CHART, key=f"no_chart_{key}", theme=None, config={"staticPlot": True})
    return state.get("listed")


def on_pick(key: str, react: Callable[[str], None], prefix: str = "") -> None:
    """Call `react` with a clicked element's `data-pick`, before the page is drawn. It comes from the browser: check it.

    With a `prefix`, only picks that start with it count, and `react` gets the rest.
    """

    def picked() -> None:
        if (value := st.session_state[key].get("picked")) is not None:
            react(str(value))

    with st.container(key=f"unseen_{key}"):
        st.components.v2.component("pnlm_picks", js=_CLICKS_SCRIPT)(key=key, data=prefix, on_picked_change=picked)


def keyboard_keys(after_typing: str | None = None, **boxes: str) -> None:
    """Make each key act on an item of its own, however quickly it follows the last.

    Call it once on a page whose buttons declare their keys, as in `st.button("Skip", shortcut="S")`. A held key or a
    double click acts once, and no key acts while one types. Each of `boxes` gives a key, and the `key` of the
    container whose text box it leads to. The key `after_typing` is pressed when Enter has sent a box's text.
    """
    options = escape(json.dumps({"boxes": boxes, "after_typing": after_typing}))
    with st.container(key="unseen_keys"):
        st.html(f'<span data-keys="{options}"></span><script>{_KEYS_SCRIPT}</script>', unsafe_allow_javascript=True)


@cache
def _assets(name: str) -> tuple[str, str]:
    return bundle(f"{name}.js") + _ADAPTER, source("shared.css") + source(f"{name}.css") + _STYLE
