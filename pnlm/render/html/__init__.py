"""Templates make the HTML of the pages and the downloads. They escape everything, so users' text stays text."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pnlm.common.phrasing import fixed, percent, points, signed
from pnlm.corpus import parts
from pnlm.render.style import class_styles

STYLE = files("pnlm.render.html").joinpath("templates/style.css").read_text(encoding="utf-8")
MACRO_FILES = ("parts.html", "reasons.html", "words.html", "review.html", "experiments.html", "notebook.html")

_TEMPLATES = Environment(
    loader=PackageLoader("pnlm.render.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


_TEMPLATES.filters |= {
    "signed": signed,
    "points": points,
    "parts": parts,
    "percent": lambda share, digits=0: f"{share:.{digits}%}" if digits else percent(share),
    "fixed": fixed,
}


def fragment(macro: str, labels: Sequence[str], /, **values: Any) -> str:
    """Render one macro of the templates. `labels` are the model's classes, which decide the colours."""
    modules = (_TEMPLATES.get_template(file).make_module({"styles": class_styles(labels)}) for file in MACRO_FILES)
    return str(next(getattr(module, macro) for module in modules if hasattr(module, macro))(**values))


def document(template: str, labels: Sequence[str], /, **values: Any) -> bytes:
    """Render a whole page, which needs no other file."""
    page = _TEMPLATES.get_template(template).render(styles=class_styles(labels), css=STYLE, **values)
    return page.encode(errors="replace")
