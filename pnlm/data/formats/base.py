"""Every reader is given a `DataFile`, which turns its bytes into text by a charset, such as UTF-8."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

import chardet

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.data.options import ReadOptions, option_named
from pnlm.data.table import check_line_lengths

# With the charsets of DOS and of mainframes to choose from, Windows files with few accents are misjudged.
_LIKELY = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_RARE = ("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish")
_OPTION = option_named("charset")


def decode(content: bytes, file: str, charset: str | None) -> tuple[str, list[str]]:
    """Return the text, with every line ending as LF, and a warning if its letters may be wrong."""
    guess = chardet.detect(content, encoding_era=_LIKELY, exclude_encodings=_RARE, max_bytes=len(content) + 1)[
        "encoding"
    ]
    used = charset or guess or "utf-8"
    try:
        text = content.decode(used)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PnlmError(
            f"{file} can't be read as {used}: line {line:,} has bytes that are no letters in that charset. "
            f"Put that line right, or name another charset with {_OPTION}. If it is not text, save the table as XLSX."
        ) from error

    warnings = []
    if guess and guess.lower().startswith(("ascii", "utf")):  # their structure makes these guesses sure
        if charset and _tidied(text) != _tidied(content.decode(guess, "replace")):
            warnings.append(
                f"{file} was read as {charset}, as you asked, but it looks like {guess}. "
                f"If its letters look wrong{_example(text)}, leave out {_OPTION}."
            )
    elif guess and not charset and text != content.decode(errors="replace"):  # ASCII with an escape gets a wild guess
        warnings.append(
            f"{file} is not UTF-8, or not all of it, and was read as {guess}. "
            f"If its letters look wrong{_example(text)}, name its charset with {_OPTION}, or save it as UTF-8."
        )
    return _tidied(text), warnings


def _example(text: str) -> str:
    """Return the first word that depends on the charset, so that a wrong one shows at a glance."""
    found = re.search(r"[^\x00-\x7f]+[^\s,;\"]{0,20}", text)
    if found is None:
        return ""
    start = re.split(r"[^a-zA-Z]", text[max(0, found.start() - 20) : found.start()])[-1]
    return f" (see {literal(start + found[0])})"


def _tidied(text: str) -> str:
    """Return the text without padding and byte-order marks, and with every line ending as LF."""
    text = text.replace("\x00", "").rstrip("\x1a")  # padding, and the end mark of DOS
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined end to end have a byte-order mark in the middle too.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")


@dataclass
class DataFile:
    """A data file holds one file's bytes, unpacked if they came in an archive."""

    name: str
    content: bytes
    options: ReadOptions
    notes: list[str] = field(default_factory=list)  # for the data report

    def __post_init__(self) -> None:
        if not self.content:
            raise self._empty()

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def text(self) -> str:
        is_json = self.content[:100].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith((b"[", b"{"))
        check_line_lengths(self.content, b'"\r\n' if is_json else b"\r\n", self.name)  # JSON may be all on one line
        text, warnings = decode(self.content, self.name, self.options.charset)
        self.notes += warnings
        if text.startswith("```"):  # copied from a chat, with its code fence
            text = text.partition("\n")[2].rstrip().removesuffix("```")
        if not text or text.isspace():
            raise self._empty()
        return text

    def _empty(self) -> PnlmError:
        return PnlmError(f"{self.name} is empty: choose a file with one text a row.")
