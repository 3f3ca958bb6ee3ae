"""The parts of the Map page."""

from pnlm.ui.map.picture import show_map

__all__ = ["show_map"]
