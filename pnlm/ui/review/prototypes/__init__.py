"""Review's tab of prototypes: what each one leads, and the host's edits to them."""

from pnlm.ui.review.prototypes.gallery import prototypes_tab

__all__ = ["prototypes_tab"]
