"""The one error and the one warning that users are meant to see."""

import warnings


class PnlmError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class PnlmWarning(UserWarning):
    """The work went on, but the user should know about this."""


def warn(*messages: str) -> None:
    """Blames the line that called the caller, which is the user's own."""
    for message in messages:
        warnings.warn(message, PnlmWarning, stacklevel=3)
