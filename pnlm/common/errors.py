"""Users are meant to see only this one error and this one warning. A mistyped keyword gets a helpful answer."""

import functools
import inspect
import warnings
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from itertools import takewhile
from traceback import walk_stack
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
Returned = TypeVar("Returned")


class PnlmError(Exception):
    """The user can put this error right. Its message names the cause and the remedy."""


class PnlmWarning(UserWarning):
    """The work went on, but the user should know what this warning says."""


class KeywordError(PnlmError, TypeError, ValueError):
    """A call got an unknown keyword, for which Python raises a TypeError and scikit-learn a ValueError."""


def warn(*messages: str) -> None:
    """Issue each message as a warning that points to the user's own line, the nearest outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe()))
    depth = len(list(takewhile(lambda module: module.partition(".")[0] == "pnlm", modules)))
    for message in messages:
        warnings.warn(message, PnlmWarning, stacklevel=depth + 1)


def check_keywords(call: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a keyword that isn't `known`, and suggest the closest that is."""
    for name in given:
        if name not in known:
            close = get_close_matches(name.lower(), known, n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"Its keywords are: {', '.join(known) or 'none'}."
            raise KeywordError(f"{call}() has no keyword '{name}'. {remedy}")


def checks_keywords(*others: str) -> Callable[[Callable[P, Returned]], Callable[P, Returned]]:
    """Make a public call refuse a mistyped keyword helpfully. `others` are those that its `**` parameter takes."""

    def decorate(call: Callable[P, Returned]) -> Callable[P, Returned]:
        parameters = inspect.signature(call).parameters.values()
        own = [one.name for one in parameters if one.kind != one.VAR_KEYWORD and one.name != "self"]
        known = dict.fromkeys([*own, *others])
        name = call.__qualname__.removesuffix(".__init__").rpartition(".")[2]

        @functools.wraps(call)
        def checked(*args: P.args, **keywords: P.kwargs) -> Returned:
            check_keywords(name, keywords, known)
            return call(*args, **keywords)

        return checked

    return decorate
