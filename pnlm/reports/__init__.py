"""HTML, for the pages and for download. Templates escape everything, so users' text stays text."""

from pnlm.reports.documents import audit_page, explanation_page
from pnlm.reports.rendering import STYLE, fragment

__all__ = ["STYLE", "audit_page", "explanation_page", "fragment"]
