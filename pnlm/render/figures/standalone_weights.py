"""Goes once the model's calls import notebook_weights."""

from pnlm.render.figures.weights_scene import notebook_weights as standalone_weights

__all__ = ["standalone_weights"]
