"""The cache keeps token states on disk, so that a second model on the same texts skips the encoder.

An entry is two files: `KEY.states`, every token's state end to end, and `KEY.index`, which says where each
text's tokens are. The index is written last, so an entry that has one is complete. It also holds each text's
mean state, and a hash by which other entries find the text. If only means are needed, `KEY.states` is empty.
"""

import hashlib
import json
import mmap
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from pnlm.common import limits
from pnlm.common.devices import local_processes, local_rank
from pnlm.common.errors import PnlmError
from pnlm.common.paths import home, write_file, writing_to
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, parts
from pnlm.encoders.encoder import Encoder, get_encoder
from pnlm.encoders.spec import EncoderSpec, fingerprint
from pnlm.encoders.tokenizer import get_tokenizer, has_symbol

RESIDENT_BYTES = 128 * limits.MEGABYTE  # how much of the mapped file may sit in our memory
TEXTS_PER_COPY = 32
INDEX_COLUMNS = ("starts", "lengths", "means", "cut", "hashes")  # an older entry has no hashes

GIGABYTE = 1024 * limits.MEGABYTE
TEXTS_SAMPLED = 300
TEXT_OVERHEAD = 16  # a text's special tokens, as characters
ALWAYS_IN_KEY = ("name", "prefix", "window", "precision")  # the other settings only if they aren't the defaults

_borrowing = ContextVar("borrowing", default=False)


@dataclass(frozen=True)
class EntryPart:
    """A part holds the states of some of an entry's texts, on their way to the disk."""

    rows: Tensor
    lengths: Tensor
    means: Tensor
    cut: Tensor
    tokens: Tensor | None  # (all their tokens, hidden)


class CachedStates:
    """This class reads the token states of some texts from disk, a batch at a time."""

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
        """Return the padded states of these rows, (batch, tokens, hidden), and their mask."""
        lengths = self.lengths[rows]
        states = np.zeros((len(rows), int(lengths.max()), self._tokens.shape[1]), dtype=np.float32)
        for slot, (start, length) in enumerate(zip(self._starts[rows.numpy()], lengths.tolist(), strict=True)):
            states[slot, :length] = self._tokens[start : start + length]
        self._release_pages(states.nbytes)
        return torch.from_numpy(states), torch.arange(states.shape[1]) < lengths[:, None]

    def copies(self, rows: Tensor, new_rows: Tensor, tokens: bool) -> Iterator[EntryPart]:
        """Yield the states of these `rows` as parts of another entry, in which they are `new_rows`."""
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
    """An entry is the pair of files that holds the states of one set of texts."""

    def __init__(self, path: Path) -> None:
        self.states_file, self._index_file = path.with_suffix(".states"), path.with_suffix(".index")
        self.lock = FileLock(path.with_suffix(".lock"))

    def holds(self, tokens: bool) -> bool:
        """Return whether the entry exists, with every token's state if `tokens`. This doesn't look for damage."""
        try:
            return self._index_file.is_file() and self.states_file.stat().st_size >= tokens
        except OSError:
            return False

    def hashes(self) -> Tensor:
        """Return the hash of each of the entry's texts. They can be trusted only once `read` has found it intact."""
        with suppress(OSError, SafetensorError), safe_open(self._index_file, "pt") as index:
            return index.get_tensor("hashes").clone()
        return torch.empty(0, dtype=torch.long)

    def read(self, texts: Sequence[Text] = ()) -> CachedStates | None:
        """Return the entry's states, or None if it is damaged or gone. Give its `texts` to look up their rows."""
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


def cached_states(
    spec: EncoderSpec,
    texts: Sequence[Text],
    on_progress: OnProgress = silent,
    encoder: Encoder | None = None,
    tokens: bool = True,
    borrow: bool = False,
) -> CachedStates:
    """Return the states of these texts, encoded now unless the cache has this very set of them.

    `encoder` spares loading `spec`. Without `tokens`, the means are all that will be read. To `borrow`
    is to copy what other entries hold. Rounding depends on a text's batch, so the result then depends on the cache,
    and is stored where only another borrower will find it.
    """
    distinct = sorted(set(texts))  # so that another split of the same data is the same entry
    request = _StatesRequest(spec, encoder, tokens, on_progress)
    entry = _entry(spec, distinct)
    with writing_to(_folder()):
        _folder().mkdir(parents=True, exist_ok=True)
        if (borrow or _borrowing.get()) and not entry.holds(tokens):
            entry = CacheEntry(entry.states_file.with_stem(f"{entry.states_file.stem}-borrowed"))
            states = request.states(entry, distinct, _entries())
        else:
            shares = request.shared_out(distinct) if local_processes() > 1 else []
            states = request.states(entry, distinct, shares)
            for share in shares:
                share.delete()
        _drop_oldest(keep=entry)
    return states


@contextmanager
def borrowing() -> Iterator[None]:
    """Let every `cached_states` in this block borrow, as a retraining does from the old model's entry."""
    before = _borrowing.set(True)
    try:
        yield
    finally:
        _borrowing.reset(before)


def is_cached(spec: EncoderSpec, texts: Sequence[Text], tokens: bool) -> bool:
    """Return whether `cached_states` would find these texts without encoding them."""
    return _entry(spec, sorted(set(texts))).holds(tokens)


def check_room(encoder: Encoder, texts: Sequence[Text], tokens: bool, copies: int = 1) -> float:
    """Return the bytes that an entry of these texts will take, judged from a sample. Refuse if the disk is too full."""
    per_text = 1.0  # its mean
    if tokens:
        sample = encoder.tokenizer.inputs(encoder.tokenizer(texts[:: 1 + len(texts) // TEXTS_SAMPLED]))
        per_text += float(encoder.pooled_mask(sample["attention_mask"]).sum(1).float().mean())
    needed = 4 * encoder.network.config.hidden_size * per_text * len(texts)
    if shortage := lack_of_room(copies * needed, tokens):
        raise PnlmError(shortage)
    return float(needed)


def lack_of_room(needed: float, tokens: bool) -> str | None:
    """Return a message with the remedies if the cache's disk hasn't this many bytes free, and else None."""
    free = shutil.disk_usage(next(folder for folder in (_folder(), *_folder().parents) if folder.exists())).free
    if needed <= free:
        return None
    remedies = ["make room", "set PNLM_HOME to a folder on a larger disk"]
    if held := cache_bytes():
        remedies.append(f"clear the {disk_size(held)} in the cache now (on the Models page, or delete that folder)")
    if tokens:
        remedies += ["train a ProtoVote or a ProtoTEx, which store one vector for each text", "shorten the window"]
    return (
        f"Encoding these texts needs about {disk_size(needed)} in {_folder()}, but only {disk_size(free)} is free. "
        f"You can {'; '.join(remedies)}; or use fewer rows."
    )


def disk_size(size: float) -> str:
    return f"{size / GIGABYTE:,.1f} GB" if size >= GIGABYTE else f"{size / limits.MEGABYTE:,.1f} MB"


def cache_bytes() -> int:
    with suppress(OSError):  # another process is tidying
        return sum(entry.size() for entry in _entries())
    return 0


def clear_cache() -> None:
    """Delete every entry of the cache. A training that is under way keeps what it is using."""
    for entry in _entries():
        entry.delete()


@dataclass(frozen=True)
class _StatesRequest:
    """A request does the work of one call of `cached_states`. Its methods take texts that are distinct and sorted."""

    spec: EncoderSpec
    given_encoder: Encoder | None
    tokens: bool
    on_progress: OnProgress

    def states(self, entry: CacheEntry, texts: Sequence[Text], sources: Sequence[CacheEntry] = ()) -> CachedStates:
        """Return the entry's states, after writing it if need be. Texts that the `sources` hold aren't encoded."""
        with entry.lock:  # two trainings on the same data encode it once: the second waits here
            states = entry.read(texts) if entry.holds(self.tokens) else None
            if states is None:
                self.on_progress(Progress("Loading the encoder"))
                encoder, hashes = self._encoder(), _hashes(self.spec, texts)
                size = check_room(encoder, texts, self.tokens)
                step = "Encoding the texts" + f", into {disk_size(size)} of cache" * (size >= GIGABYTE)
                states = entry.write(texts, hashes, self._parts(encoder, texts, hashes, sources, step))
            entry.states_file.touch()
            return states

    def shared_out(self, texts: Sequence[Text]) -> list[CacheEntry]:
        """Encode this process's share of the texts, and return the entries of all this machine's processes.

        The processes meet only at the locks, so a share whose process never comes is made by another.
        """
        whole, count = _entry(self.spec, texts), min(local_processes(), len(texts) // 2)
        if whole.holds(self.tokens) or count < 2:
            return []
        shares = [texts[(local_rank() + turn) % count :: count] for turn in range(count)]
        if not any(_entry(self.spec, share).states_file.exists() for share in shares):
            check_room(self._encoder(), texts, self.tokens, copies=2)
        for share in shares:
            if not whole.holds(self.tokens):
                self.states(_entry(self.spec, share), share)
        return [_entry(self.spec, share) for share in shares]

    def _encoder(self) -> Encoder:
        return self.given_encoder or get_encoder(self.spec)

    def _parts(
        self, encoder: Encoder, texts: Sequence[Text], hashes: Tensor, sources: Sequence[CacheEntry], step: str
    ) -> Iterator[EntryPart]:
        """Yield the states of the texts: first copies of those that the `sources` hold, and then new ones."""
        waiting = torch.arange(len(texts))
        for entry in sources:
            theirs = entry.hashes() if entry.holds(self.tokens) else hashes[:0]
            found = torch.isin(hashes[waiting], theirs)
            if found.any() and (states := entry.read()):
                copied, waiting = waiting[found], waiting[~found]
                ordered, rows = theirs.sort()
                yield from states.copies(rows[torch.searchsorted(ordered, hashes[copied])], copied, self.tokens)
        new = [texts[row] for row in waiting.tolist()]
        sizes = np.array([encoder.tokenizer.size_of(text) + TEXT_OVERHEAD for text in new])  # long ones take longer
        done, total = 0, sizes.sum()
        for batch in encoder.batches(new):
            tokens = batch.states[batch.mask] if self.tokens else None
            yield EntryPart(waiting[batch.rows], batch.mask.sum(1), batch.means, batch.cut, tokens)
            done += sizes[batch.rows].sum()
            self.on_progress(Progress(step, float(done / total)))


def _folder() -> Path:
    return home() / "cache"


def _entries() -> list[CacheEntry]:
    return [CacheEntry(path) for path in sorted(_folder().glob("*.states"))]


def _identity(spec: EncoderSpec) -> bytes:
    """Return what tells this encoder from others, as bytes for a key.

    The fingerprint stands for the revision, and the texts as they are read stand for the naming of symbols.
    """
    usual = EncoderSpec("", "", 0, revision=spec.revision, names_symbols=spec.names_symbols).settings
    settings = {name: value for name, value in spec.settings.items() if name in ALWAYS_IN_KEY or value != usual[name]}
    return json.dumps([settings, fingerprint(spec)]).encode()


def _as_read(spec: EncoderSpec, texts: Sequence[Text]) -> Iterator[bytes]:
    """Yield each text as the encoder reads it, as bytes for a key. Only a symbol makes this load the tokenizer."""
    names = None
    for text in texts:
        halves = list(parts(text))
        if spec.names_symbols and any(map(has_symbol, halves)) and (names := names or get_tokenizer(spec).names):
            halves = [names.read(half) for half in halves]
        yield json.dumps(halves[0] if isinstance(text, str) else halves).encode()


def _entry(spec: EncoderSpec, texts: Sequence[Text]) -> CacheEntry:
    digest = hashlib.sha256(_identity(spec))
    for text in _as_read(spec, texts):
        digest.update(text)
    return CacheEntry(_folder() / digest.hexdigest()[:32])


def _hashes(spec: EncoderSpec, texts: Sequence[Text]) -> Tensor:
    """Return a 64-bit hash of each text, as this encoder reads it."""
    key = hashlib.sha256(_identity(spec)).digest()
    digests = (hashlib.blake2b(text, digest_size=8, key=key).digest() for text in _as_read(spec, texts))
    return torch.tensor([int.from_bytes(digest, signed=True) for digest in digests], dtype=torch.long)


def _drop_oldest(keep: CacheEntry) -> None:
    """Delete the entries that were used longest ago, until the cache is within its limit."""
    room = limits.CACHE.value * limits.MEGABYTE
    with suppress(OSError):  # another process is tidying too
        for entry in sorted(_entries(), key=lambda entry: -entry.states_file.stat().st_mtime):
            room -= entry.size()
            if room < 0 and entry.states_file != keep.states_file:
                entry.delete()
