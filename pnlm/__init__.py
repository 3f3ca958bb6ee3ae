"""PNLM Explorer trains prototype-based text classifiers whose explanations can be checked, and made true.

The names in `__all__` are public. Every submodule is the explorer's own, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pnlm.common.errors import PnlmError, PnlmWarning

if TYPE_CHECKING:
    from pnlm.api import Model, load, train
    from pnlm.editing.editor import Editor
    from pnlm.estimator import PrototypeClassifier
    from pnlm.explain.explanation import Explanation
    from pnlm.importing import import_model

__all__ = [
    "Editor",
    "Explanation",
    "Model",
    "PnlmError",
    "PnlmWarning",
    "PrototypeClassifier",
    "import_model",
    "load",
    "train",
]

_MODULE_OF = {
    "Editor": "editing.editor",
    "Explanation": "explain.explanation",
    "Model": "api",
    "PrototypeClassifier": "estimator",
    "import_model": "importing",
    "load": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import a public name on its first use, so that commands which need no torch don't wait for it."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pnlm' has no attribute '{name}'")
    return getattr(import_module(f"pnlm.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    """List the names that a notebook offers to complete."""
    return sorted({*globals(), *__all__})
