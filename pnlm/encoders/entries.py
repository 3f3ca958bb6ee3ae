"""One entry of the cache: the token states of a set of texts.

An entry is two files: `KEY.states`, every token's state end to end, and `KEY.index`, which says where each
text's tokens are. The index is written last, so an entry that has one is complete. It also holds each text's
mean state, and a hash by which other entries find the text. If only means are needed, `KEY.states` is empty.
"""

import mmap
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from pnlm.common import limits
from pnlm.common.paths import write_file
from pnlm.corpus import Text

RESIDENT_BYTES = 128 * limits.MEGABYTE  # how much of the mapped file may sit in our memory
TEXTS_PER_COPY = 32
INDEX_COLUMNS = ("starts", "lengths", "means", "cut", "hashes")  # an older entry has no hashes


@dataclass(frozen=True)
class EntryPart:
    """Some of an entry's texts, on their way into it."""

    rows: Tensor
    lengths: Tensor
    means: Tensor
    cut: Tensor
    tokens: Tensor | None  # (all their tokens, hidden)


class CachedStates:
    """The token states of some texts, read from disk a batch at a time."""

    def __init__(self, texts: Sequence[Text], states_file: Path, index: dict[str, Tensor]) -> None:
        self._row_of = {text: row for row, text in enumerate(texts)}
        self._starts = index["starts"].numpy()
        self.lengths = index["lengths"]
        self.cut = index["cut"]
        self.means = index["means"]  # (texts, hidden)
        if states_file.stat().st_size:
            with states_file.open("rb") as file:
                self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._tokens = np.frombuffer(self._mapped, dtype=np.float32).reshape(-1, self.means.shape[1])
        self._bytes_read = 0

    def rows(self, texts: Sequence[Text]) -> Tensor:
        return torch.tensor([self._row_of[text] for text in texts], dtype=torch.long)

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Padded states (batch, tokens, hidden), and their mask."""
        lengths = self.lengths[rows]
        states = np.zeros((len(rows), int(lengths.max()), self._tokens.shape[1]), dtype=np.float32)
        for slot, (start, length) in enumerate(zip(self._starts[rows.numpy()], lengths.tolist(), strict=True)):
            states[slot, :length] = self._tokens[start : start + length]
        self._release_pages(states.nbytes)
        return torch.from_numpy(states), torch.arange(states.shape[1]) < lengths[:, None]

    def copies(self, rows: Tensor, new_rows: Tensor, tokens: bool) -> Iterator[EntryPart]:
        """These `rows`, for an entry in which they are `new_rows`."""
        for old, new in zip(rows.split(TEXTS_PER_COPY), new_rows.split(TEXTS_PER_COPY), strict=True):
            states = None
            if tokens:
                padded, mask = self.batch(old)
                states = padded[mask]
            yield EntryPart(new, self.lengths[old], self.means[old], self.cut[old], states)

    def _release_pages(self, just_read: int) -> None:
        self._bytes_read += just_read
        if min(self._bytes_read, len(self._mapped)) > RESIDENT_BYTES and hasattr(mmap, "MADV_DONTNEED"):
            self._mapped.madvise(mmap.MADV_DONTNEED)
            self._bytes_read = 0


class CacheEntry:
    def __init__(self, path: Path) -> None:
        self.states_file, self._index_file = path.with_suffix(".states"), path.with_suffix(".index")
        self.lock = FileLock(path.with_suffix(".lock"))

    def holds(self, tokens: bool) -> bool:
        """A quick look, which doesn't find damage."""
        try:
            return self._index_file.is_file() and self.states_file.stat().st_size >= tokens
        except OSError:
            return False

    def hashes(self) -> Tensor:
        """Of its texts, row by row. They can be trusted only once `read` has found the entry intact."""
        with suppress(OSError, SafetensorError), safe_open(self._index_file, "pt") as index:
            return index.get_tensor("hashes").clone()
        return torch.empty(0, dtype=torch.long)

    def read(self, texts: Sequence[Text] = ()) -> CachedStates | None:
        """None if it is damaged, or gone. `texts` are its own, if their rows will be asked for."""
        try:
            index, checksum = load(self._index_file.read_bytes()), 0
            with self.states_file.open("rb") as file:
                while chunk := file.read(8 * limits.MEGABYTE):
                    checksum = zlib.crc32(chunk, checksum)
            intact = _with_index(checksum, index) == int(index["checksum"])
            return CachedStates(texts, self.states_file, index) if intact else None
        except (OSError, SafetensorError, KeyError):
            return None

    def write(self, texts: Sequence[Text], hashes: Tensor, parts: Iterable[EntryPart]) -> CachedStates:
        starts, lengths = torch.zeros(len(texts), dtype=torch.long), torch.zeros(len(texts), dtype=torch.long)
        means, cut = torch.empty(0), torch.zeros(len(texts), dtype=torch.bool)
        written, checksum = 0, 0
        self.delete()  # not truncated: another process may have it mapped
        try:
            with self.states_file.open("wb") as file:
                for part in parts:
                    if not len(means):
                        means = torch.empty(len(texts), part.means.shape[1])
                    means[part.rows], lengths[part.rows], cut[part.rows] = part.means, part.lengths, part.cut
                    starts[part.rows] = written + part.lengths.cumsum(0) - part.lengths
                    written += int(part.lengths.sum())
                    if part.tokens is not None:
                        file.write(part.tokens.numpy().data)
                        checksum = zlib.crc32(part.tokens.numpy().data, checksum)
            index = dict(zip(INDEX_COLUMNS, (starts, lengths, means, cut, hashes), strict=True))
            write_file(self._index_file, save(index | {"checksum": torch.tensor(_with_index(checksum, index))}))
        except BaseException:
            self.delete()
            raise
        return CachedStates(texts, self.states_file, index)

    def size(self) -> int:
        return sum(path.stat().st_size for path in (self.states_file, self._index_file) if path.exists())

    def delete(self) -> None:
        # Not while another is writing it or, on Windows, reading it.
        with suppress(OSError), self.lock.acquire(timeout=0):
            self._index_file.unlink(missing_ok=True)
            self.states_file.unlink()


def _with_index(checksum: int, index: dict[str, Tensor]) -> int:
    for name in filter(index.__contains__, INDEX_COLUMNS):
        checksum = zlib.crc32(index[name].numpy().data, checksum)
    return checksum
