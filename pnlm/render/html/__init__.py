"""HTML, for the pages and for download. Templates escape everything, so users' text stays text."""

from pnlm.render.html.rendering import STYLE, fragment

__all__ = ["STYLE", "fragment"]
