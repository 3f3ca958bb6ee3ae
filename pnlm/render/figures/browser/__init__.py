"""These scripts make figures interactive. They need a page with plotly.js, and know nothing of Streamlit."""

import json
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from pnlm.render.style import ClassStyle

_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)


class BrowserFigure(NamedTuple):
    """An interactive figure is the name of the script that draws it, and the JSON that the script takes."""

    script: str
    data: str


def source(name: str) -> str:
    """Return the text of a script or a style sheet in this folder."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def bundle(name: str) -> str:
    """Join a module and those that it imports, since an inline script has nowhere to import from."""
    return "".join(_IMPORT.sub("", source(module)) for module in dict.fromkeys(_modules(name)))


def browser_figure(script: str, styles: Mapping[str, ClassStyle], **data: Any) -> BrowserFigure:
    """Pack the `data` for a script, together with the look of each class."""
    classes = [{"label": label, "colour": style.colour, "glyph": style.glyph} for label, style in styles.items()]
    return BrowserFigure(script, json.dumps({"classes": classes, **data}, default=_plain, separators=(",", ":")))


def _modules(name: str) -> list[str]:
    """Return the modules that this one imports, directly or not, and then its own name."""
    return [*(module for imported in _IMPORT.findall(source(name)) for module in _modules(imported)), name]


def _plain(value: Any) -> Any:
    """Convert a value for JSON. A figure goes piece by piece, or Plotly would pack its arrays into base64."""
    if isinstance(value, go.Figure):
        return {"data": value.data, "layout": value.layout.to_plotly_json() | {"template": {}}}
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), None, value).tolist()  # type: ignore[call-overload]
    return value.to_plotly_json()
