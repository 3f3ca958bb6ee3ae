"""The one error and the one warning that users are meant to see."""


class PnlmError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class PnlmWarning(UserWarning):
    """The work went on, but the user should know about this."""
