"""The one error and the one warning that users are meant to see."""

import inspect
import warnings
from itertools import takewhile
from traceback import walk_stack


class PnlmError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class PnlmWarning(UserWarning):
    """The work went on, but the user should know about this."""


def warn(*messages: str) -> None:
    """Blames the user's own line: the nearest that is outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe()))
    depth = len(list(takewhile(lambda module: module.partition(".")[0] == "pnlm", modules)))
    for message in messages:
        warnings.warn(message, PnlmWarning, stacklevel=depth + 1)
