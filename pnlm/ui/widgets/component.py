"""Draws a figure whose own script answers pointing and choosing in the browser, without waiting for the server."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from pnlm.render.figures.browser import BrowserFigure, bundle, source
from pnlm.ui.shell.address import Parameter

_ADAPTER = files(__package__).joinpath("component.js").read_text(encoding="utf-8")
_STYLE = files(__package__).joinpath("component.css").read_text(encoding="utf-8")
_NO_CHART = {"data": [{"type": "scatter"}], "layout": {"template": {}, "height": 10}}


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


@cache
def _assets(name: str) -> tuple[str, str]:
    return bundle(f"{name}.js") + _ADAPTER, source("shared.css") + source(f"{name}.css") + _STYLE
