"""Token states on disk, so that a second model on the same texts skips the encoder.

An entry is two files: `KEY.states`, every token's state end to end, and `KEY.index`, which says where
each text's tokens are. The index is written last, so an entry that has one is complete. It also holds
each text's mean state. A model that needs no more than that leaves `KEY.states` empty.
"""

import hashlib
import json
import mmap
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from pnlm.common import limits
from pnlm.common.paths import home, write_file, writing_to
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.spec import EncoderSpec, fingerprint

RESIDENT_BYTES = 512 * limits.MEGABYTE  # how much of the mapped file may sit in our memory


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

    def _release_pages(self, just_read: int) -> None:
        self._bytes_read += just_read
        if min(self._bytes_read, len(self._mapped)) > RESIDENT_BYTES and hasattr(mmap, "MADV_DONTNEED"):
            self._mapped.madvise(mmap.MADV_DONTNEED)
            self._bytes_read = 0


def cached_states(
    spec: EncoderSpec,
    texts: Sequence[Text],
    on_progress: OnProgress = silent,
    encoder: Encoder | None = None,
    tokens: bool = True,
) -> CachedStates:
    """The states of these texts, encoded now unless the cache has them whole.

    `encoder` spares loading `spec`. Without `tokens`, the means are all that will be read.
    """
    distinct = sorted(set(texts))  # so that another split of the same data is the same entry
    entry = _folder() / _key(spec, distinct)
    states_file, index_file = entry.with_suffix(".states"), entry.with_suffix(".index")
    with writing_to(entry.parent):
        entry.parent.mkdir(parents=True, exist_ok=True)
        # Two trainings on the same data encode it once: the second waits here.
        with FileLock(entry.with_suffix(".lock")):
            index = _intact_index(states_file, index_file) if _holds(entry, tokens) else None
            if index is None:
                on_progress(Progress("Loading the encoder"))
                index = _encode(encoder or get_encoder(spec), distinct, states_file, tokens, on_progress)
                write_file(index_file, save(index))
            states_file.touch()
            _drop_oldest(keep=states_file)
            return CachedStates(distinct, states_file, index)


def is_cached(spec: EncoderSpec, texts: Sequence[Text], tokens: bool) -> bool:
    return _holds(_folder() / _key(spec, sorted(set(texts))), tokens)


def cache_bytes() -> int:
    with suppress(OSError):  # another process is tidying
        return sum(path.stat().st_size for path in _folder().glob("*"))
    return 0


def clear_cache() -> None:
    """A training that is under way keeps what it is using."""
    for states_file in _folder().glob("*.states"):
        _drop(states_file)


def _folder() -> Path:
    return home() / "cache"


def _holds(entry: Path, tokens: bool) -> bool:
    try:
        return entry.with_suffix(".index").is_file() and entry.with_suffix(".states").stat().st_size >= tokens
    except OSError:
        return False


def _key(spec: EncoderSpec, texts: Sequence[Text]) -> str:
    digest = hashlib.sha256(json.dumps([spec.settings, fingerprint(spec)]).encode())
    for text in texts:
        digest.update(json.dumps(text).encode())
    return digest.hexdigest()[:32]


def _encode(
    encoder: Encoder, texts: Sequence[Text], states_file: Path, tokens: bool, on_progress: OnProgress
) -> dict[str, Tensor]:
    starts, lengths = torch.zeros(len(texts), dtype=torch.long), torch.zeros(len(texts), dtype=torch.long)
    means, cut = torch.empty(0), torch.zeros(len(texts), dtype=torch.bool)
    sizes = np.array([len("".join(text)) + 16 for text in texts]).clip(max=5 * encoder.spec.window)
    shares = sizes / sizes.sum()  # long texts go first and take longer, so a count of texts would mislead
    written, done, checksum = 0, 0.0, 0
    states_file.unlink(missing_ok=True)  # not truncated: another process may have it mapped
    try:
        with states_file.open("wb") as file:
            for batch in encoder.batches(texts):
                counts = batch.mask.sum(1)
                if not len(means):
                    means = torch.empty(len(texts), batch.states.shape[2])
                means[batch.rows] = batch.means
                starts[batch.rows] = written + counts.cumsum(0) - counts
                lengths[batch.rows] = counts
                cut[batch.rows] = batch.cut
                if tokens:
                    chunk = batch.states[batch.mask].numpy().data
                    file.write(chunk)
                    checksum = zlib.crc32(chunk, checksum)
                written += int(counts.sum())
                done += shares[batch.rows].sum()
                on_progress(Progress("Encoding the texts", float(done)))
    except BaseException:
        states_file.unlink(missing_ok=True)
        raise
    index = {"starts": starts, "lengths": lengths, "means": means, "cut": cut}
    return index | {"checksum": torch.tensor(_with_index(checksum, index))}


def _with_index(checksum: int, index: dict[str, Tensor]) -> int:
    for name in ("starts", "lengths", "means", "cut"):
        checksum = zlib.crc32(index[name].numpy().data, checksum)
    return checksum


def _intact_index(states_file: Path, index_file: Path) -> dict[str, Tensor] | None:
    try:
        index = load(index_file.read_bytes())
        checksum = 0
        with states_file.open("rb") as file:
            while chunk := file.read(8 * limits.MEGABYTE):
                checksum = zlib.crc32(chunk, checksum)
        return index if _with_index(checksum, index) == int(index["checksum"]) else None
    except (OSError, SafetensorError, KeyError):
        return None


def _drop_oldest(keep: Path) -> None:
    room = limits.CACHE.value * limits.MEGABYTE
    with suppress(OSError):  # another process is tidying too
        for states_file in sorted(keep.parent.glob("*.states"), key=lambda path: -path.stat().st_mtime):
            room -= sum(path.stat().st_size for path in keep.parent.glob(f"{states_file.stem}.*"))
            if room < 0 and states_file != keep:
                _drop(states_file)


def _drop(states_file: Path) -> None:
    # Not while it is being written or, on Windows, read.
    with suppress(OSError), FileLock(states_file.with_suffix(".lock"), timeout=0):
        states_file.with_suffix(".index").unlink(missing_ok=True)
        states_file.unlink()
