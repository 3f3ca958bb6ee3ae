"""Prototype-based text classifiers whose explanations can be checked, and made true.

The names in `__all__` are public. Every submodule is the explorer's own, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pnlm.errors import PnlmError, PnlmWarning

if TYPE_CHECKING:
    from pnlm.api import load, train
    from pnlm.editing import Editor
    from pnlm.explanation import Explanation
    from pnlm.external import import_model
    from pnlm.model import Model

__all__ = ["Editor", "Explanation", "Model", "PnlmError", "PnlmWarning", "import_model", "load", "train"]

_MODULE_OF = {
    "Editor": "editing",
    "Explanation": "explanation",
    "Model": "model",
    "import_model": "external",
    "load": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands which need no torch don't wait for it."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pnlm' has no attribute '{name}'")
    return getattr(import_module(f"pnlm.{_MODULE_OF[name]}"), name)
