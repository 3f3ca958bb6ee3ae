"""The map of prototype space: what is on it, and its figure."""

from pnlm.render.figures.map.figure import gap_figure, map_figure, map_json
from pnlm.render.figures.map.scene import MapScene, map_scene

__all__ = ["MapScene", "gap_figure", "map_figure", "map_json", "map_scene"]
