"""`ReadOptions` holds what the user has said about how to read their data."""

from dataclasses import dataclass

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal

# Words for the marks that are awkward to type in a shell, or to see in a form.
_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "none": ""}


@dataclass(frozen=True)
class ReadOptions:
    """Each option overrules a guess, and None leaves it to the guess."""

    charset: str | None = None
    separator: str | None = None  # between the cells of a row; "" says that each line is one text
    label_separator: str | None = None  # between the labels of a cell; "" says that each cell is one label
    sheet: str | int | None = None  # its name, or its position from 1
    split: str | None = None  # the column that holds each row's split; "" says that there is none
    annotator: str | None = None  # the column that says whose label a row holds; "" says that there is none
    votes: tuple[str, ...] | None = None  # the columns that each hold one annotator's labels; () says that none does

    def __post_init__(self) -> None:
        if self.charset:
            _check_charset(self.charset)
        for name in ("split", "annotator"):
            if (column := getattr(self, name)) is not None:
                object.__setattr__(self, name, "" if column == "none" else str(column))
        if self.votes is not None:
            columns = [self.votes] if isinstance(self.votes, str | int) else self.votes
            object.__setattr__(self, "votes", tuple(str(column) for column in columns if column not in ("", "none")))
        for name in ("separator", "label_separator"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _mark(given, name.replace("_", " ")))


def field_title(name: str) -> str:
    """Return the title of an option's field in the app."""
    return name.replace("_", " ").capitalize()


def option_named(name: str) -> str:
    """Return an option as a message names it, for both the command line and the app."""
    return f"--{name.replace('_', '-')} (the {field_title(name)} field in the app)"


def _check_charset(charset: str) -> None:
    try:
        "a".encode(charset)
    except (LookupError, ValueError) as error:
        raise PnlmError(
            f"There is no charset {literal(charset)}. Name one such as utf-8, utf-16, windows-1252 or shift_jis, "
            "or name none to have it guessed."
        ) from error


def _mark(given: object, role: str) -> str:
    if not isinstance(given, str) or set(given) & set('"\r\n\x00'):
        raise PnlmError(
            f"The {role} can't be {literal(repr(given))}. Give a mark such as ; or @, or tab, space or none."
        )
    return _MARKS.get(given.lower(), given)
