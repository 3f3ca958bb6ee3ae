"""HTML, for the pages and for download. Templates escape everything, so users' text stays text."""

from pnlm.render.html.documents import audit_page, explanation_page
from pnlm.render.html.rendering import STYLE, fragment

__all__ = ["STYLE", "audit_page", "explanation_page", "fragment"]
