"""A figure whose own script answers pointing and choosing, in the browser, without a run of the page."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from pnlm.render.figures.browser import BrowserFigure, bundle, source

_ADAPTER = files(__package__).joinpath("component.js").read_text(encoding="utf-8")
_STYLE = files(__package__).joinpath("component.css").read_text(encoding="utf-8")
_NO_CHART = {"data": [{"type": "scatter"}], "layout": {"template": {}, "height": 10}}


def interactive(figure: BrowserFigure, key: str, marks: Mapping[str, Any] | None = None, height: str = "") -> Any:
    """Returns what the visitor has listed. That comes from the browser: check it."""
    script, style = _assets(figure.script)
    component = st.components.v2.component(f"pnlm_{figure.script}", js=script, css=style, isolate_styles=False)
    data = {"scene": figure.data, "marks": marks or {}, "height": height}
    state = component(key=key, data=data, on_listed_change=lambda: None)
    with st.container(key=f"plotly_for_{key}"):  # makes Streamlit load plotly.js, which the script then shares
        st.plotly_chart(_NO_CHART, key=f"no_chart_{key}", theme=None, config={"staticPlot": True})
    return state.get("listed")


@cache
def _assets(name: str) -> tuple[str, str]:
    return bundle(f"{name}.js") + _ADAPTER, source("shared.css") + source(f"{name}.css") + _STYLE
