"""Naming an encoder, and finding its files: on this machine first, then on the Hub."""

import threading
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.progress import OnProgress, silent
from pnlm.encoders.snapshots import CONFIG, HABIT_FILES, cached_snapshot, download, incomplete
from pnlm.encoders.tuned import TunedEncoder

DEFAULT_ENCODER = "intfloat/e5-small-v2"

# from_pretrained changes global state while it runs, so only one thread may be inside it.
LOADING = threading.RLock()

EncoderPooling = Literal["mean", "cls", "lasttoken", "max", "weightedmean"]  # as sentence-transformers names them

_unobtainable: set[tuple[str, str]] = set()  # revisions that this process has asked the Hub for in vain


@dataclass(frozen=True)
class EncoderSpec:
    """Everything that decides a text's token states."""

    name: str  # a Hub id or a folder
    prefix: str
    window: int  # in tokens
    precision: str = "float32"
    tuned: TunedEncoder | None = None  # if fine-tuned, `name` only says what it started from
    revision: str | None = None  # a commit on the Hub
    pooling: EncoderPooling = "mean"
    pools_prefix: bool = True
    lowercase: bool = False
    names_symbols: bool = False  # whether a symbol that the tokenizer doesn't know is read as its Unicode name

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tuned"}

    @property
    def untuned(self) -> "EncoderSpec":
        return replace(self, tuned=None)

    @property
    def unpooled(self) -> "EncoderSpec":
        """With every token as the network gives it, for a model that has a pooling of its own."""
        return replace(self, pooling="mean", pools_prefix=True)

    @property
    def origin(self) -> str:
        """Its name, without saying where on this machine a folder is."""
        return Path(self.name).name if Path(self.name).is_absolute() else self.name

    @property
    def title(self) -> str:
        return f"{self.origin}, fine-tuned" if self.tuned else self.origin


def is_folder(name: str) -> bool:
    with suppress(OSError, ValueError):  # no possible path
        return expanded(name).is_dir()
    return False


def local_folder(name: str, revision: str | None = None) -> Path | None:
    """The folder with the encoder's files, if they are on this machine. Never uses the network."""
    return expanded(name).resolve() if is_folder(name) else cached_snapshot(name, revision)


def fetch(name: str, revision: str | None = None, on_progress: OnProgress = silent) -> Path:
    """The folder with the encoder's files, downloaded first if need be.

    If `revision` can't be had, another stands in: most commits leave the weights alone, and a model checks them.
    """
    if revision and (name, revision) in _unobtainable:
        revision = None
    if local_folder(name, revision) is None:
        try:
            download(name, revision, on_progress)
        except PnlmError:
            if not revision:
                raise
            folder = fetch(name, None, on_progress)
            _unobtainable.add((name, revision))
            return folder
    found = local_folder(name, revision)
    if found is None or not (found / CONFIG).is_file():
        raise incomplete(name)
    return found


def fingerprint(spec: EncoderSpec) -> Hashable:
    """Changes when the encoder's files or weights do, and costs next to nothing to take."""
    if spec.tuned:
        return spec.tuned.digest
    folder = fetch(spec.name, spec.revision)
    files = {path for path in folder.iterdir() if path.suffix in {".json", ".safetensors", ".txt"}}
    if not is_folder(spec.name):  # a snapshot may gain these later, and `spec` has all that they say
        files -= {path for path in files if any(map(path.match, HABIT_FILES))}
    return tuple((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(files))


def unusable(encoder: EncoderSpec, error: Exception) -> PnlmError:
    reason = str(error).strip().split("\n")[0][:200]
    if encoder.tuned:
        return PnlmError(
            f"The fine-tuned encoder inside this model can't be loaded ({reason}). "
            "Update the explorer, or copy the model's file again."
        )
    return PnlmError(
        f"The encoder '{encoder.name}' can't be loaded ({reason}). Choose a text encoder that has safetensors "
        f"weights and needs no code of its own, such as {DEFAULT_ENCODER}."
    )
