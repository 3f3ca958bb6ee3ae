"""Token states on disk, so that a second model on the same texts skips the encoder."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.paths import home, writing_to
from pnlm.common.processes import local_processes, local_rank
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import Text, parts
from pnlm.encoders.encoder import Encoder, get_encoder, get_tokenizer
from pnlm.encoders.entries import CachedStates, CacheEntry, EntryPart
from pnlm.encoders.spec import EncoderSpec, fingerprint
from pnlm.encoders.symbols import has_symbol

GIGABYTE = 1024 * limits.MEGABYTE
TEXTS_SAMPLED = 300
TEXT_OVERHEAD = 16  # a text's special tokens, as characters
ALWAYS_IN_KEY = ("name", "prefix", "window", "precision")  # the other settings only if they aren't the defaults

_borrowing = ContextVar("borrowing", default=False)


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
    request = _Encoding(spec, encoder, tokens, on_progress)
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
    return _entry(spec, sorted(set(texts))).holds(tokens)


def check_room(encoder: Encoder, texts: Sequence[Text], tokens: bool, copies: int = 1) -> float:
    """The bytes that an entry of these texts will take, judged from a sample. Refuses if the disk lacks them."""
    per_text = 1.0  # its mean
    if tokens:
        sample = encoder.tokenizer.inputs(encoder.tokenizer(texts[:: 1 + len(texts) // TEXTS_SAMPLED]))
        per_text += float(encoder.pooled_mask(sample["attention_mask"]).sum(1).float().mean())
    needed = 4 * encoder.network.config.hidden_size * per_text * len(texts)
    if shortage := lack_of_room(copies * needed, tokens):
        raise PnlmError(shortage)
    return float(needed)


def lack_of_room(needed: float, tokens: bool) -> str | None:
    """A message, if the cache's disk hasn't this many bytes free."""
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
    """A training that is under way keeps what it is using."""
    for entry in _entries():
        entry.delete()


@dataclass(frozen=True)
class _Encoding:
    """One call's work. Its methods take texts that are distinct and sorted."""

    spec: EncoderSpec
    given_encoder: Encoder | None
    tokens: bool
    on_progress: OnProgress

    def states(self, entry: CacheEntry, texts: Sequence[Text], lenders: Sequence[CacheEntry] = ()) -> CachedStates:
        with entry.lock:  # two trainings on the same data encode it once: the second waits here
            states = entry.read(texts) if entry.holds(self.tokens) else None
            if states is None:
                self.on_progress(Progress("Loading the encoder"))
                encoder, hashes = self._encoder(), _hashes(self.spec, texts)
                size = check_room(encoder, texts, self.tokens)
                step = "Encoding the texts" + f", into {disk_size(size)} of cache" * (size >= GIGABYTE)
                states = entry.write(texts, hashes, self._parts(encoder, texts, hashes, lenders, step))
            entry.states_file.touch()
            return states

    def shared_out(self, texts: Sequence[Text]) -> list[CacheEntry]:
        """Each of this machine's processes makes an entry of its share, and then waits for the others' entries.

        They meet only at the locks, so a share whose process never comes is made by another.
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
        self, encoder: Encoder, texts: Sequence[Text], hashes: Tensor, lenders: Sequence[CacheEntry], step: str
    ) -> Iterator[EntryPart]:
        """What the `lenders` hold is copied, and the rest is encoded."""
        waiting = torch.arange(len(texts))
        for entry in lenders:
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
    """One number for each text, as this encoder reads it."""
    key = hashlib.sha256(_identity(spec)).digest()
    digests = (hashlib.blake2b(text, digest_size=8, key=key).digest() for text in _as_read(spec, texts))
    return torch.tensor([int.from_bytes(digest, signed=True) for digest in digests], dtype=torch.long)


def _drop_oldest(keep: CacheEntry) -> None:
    room = limits.CACHE.value * limits.MEGABYTE
    with suppress(OSError):  # another process is tidying too
        for entry in sorted(_entries(), key=lambda entry: -entry.states_file.stat().st_mtime):
            room -= entry.size()
            if room < 0 and entry.states_file != keep.states_file:
                entry.delete()
