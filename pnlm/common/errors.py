"""The one error and the one warning that users are meant to see, and a helpful answer to a mistyped keyword."""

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
    """Something the user can put right. The message names the cause and the remedy."""


class PnlmWarning(UserWarning):
    """The work went on, but the user should know about this."""


def warn(*messages: str) -> None:
    """Blames the user's own line: the nearest that is outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe()))
    depth = len(list(takewhile(lambda module: module.partition(".")[0] == "pnlm", modules)))
    for message in messages:
        warnings.warn(message, PnlmWarning, stacklevel=depth + 1)


class KeywordError(PnlmError, TypeError, ValueError):
    """An unknown keyword, for which Python raises a TypeError and scikit-learn a ValueError."""


def check_keywords(call: str, given: Iterable[str], known: Collection[str]) -> None:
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
