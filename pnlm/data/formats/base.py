"""What every reader is given: one file, and what the user has said about how to read it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from pnlm.common.errors import PnlmError
from pnlm.data.charset import decode
from pnlm.data.options import ReadOptions
from pnlm.data.sizes import check_stretches


@dataclass
class DataFile:
    """One file's bytes, unpacked if they came in an archive."""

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
        check_stretches(self.content, b'"\r\n' if is_json else b"\r\n", self.name)  # JSON may be all on one line
        text, warnings = decode(self.content, self.name, self.options.charset)
        self.notes += warnings
        if text.startswith("```"):  # copied from a chat, with its code fence
            text = text.partition("\n")[2].rstrip().removesuffix("```")
        if not text or text.isspace():
            raise self._empty()
        return text

    def _empty(self) -> PnlmError:
        return PnlmError(f"{self.name} is empty: choose a file with one text a row.")
