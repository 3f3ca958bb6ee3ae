"""Opening a model file, or saying why it can't be opened."""

import json
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from safetensors import SafetensorError

from pnlm.architectures import ARCHITECTURES, External
from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.model.file.archive import DESCRIPTION, ENCODER_WEIGHTS, FORMAT_NAME, FORMAT_VERSION
from pnlm.model.file.parsing import DamageError, parse_model, require
from pnlm.model.model import Model

_UNREADABLE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, SafetensorError, EOFError, OSError, NotImplementedError)
_INCONSISTENT = (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError, OverflowError)


def read_model(source: Path | BinaryIO, name: str | None = None) -> Model:
    """`name` is what messages call the file."""
    name = name or (source.name if isinstance(source, Path) else "The file")
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                return read_model(file, name)
        except OSError as error:
            raise PnlmError(f"Can't open {name}: {error.strerror}. Check the path.") from error
    foreign = PnlmError(f"{name} is not a PNLM model. Choose a .pnlm file that the explorer or `pnlm train` saved.")
    if source.read(4) != b"PK\x03\x04":
        raise foreign
    try:
        with zipfile.ZipFile(source) as archive:
            unpacked = sum(member.file_size for member in archive.infolist() if not _is_plain_encoder(member))
            limits.MODEL_UNPACKED.check(unpacked / limits.MEGABYTE, f"{name}, once unpacked,")
            if (description := _description(archive)) is None:
                raise foreign
            if description["version"] > FORMAT_VERSION:
                raise PnlmError(
                    f"{name} was saved by a newer PNLM Explorer (format {description['version']}; this one "
                    f"reads up to {FORMAT_VERSION}). Update the explorer to open it."
                )
            require(description["version"] in range(1, FORMAT_VERSION + 1), "its version is unknown")
            if (arch := description["arch"]["name"]) not in (*ARCHITECTURES, External.name):
                raise PnlmError(
                    f"{name} holds an architecture that this explorer doesn't have, {arch!r:.40}. "
                    "Update the explorer to open it."
                )
            return parse_model(description, archive)
    except (DamageError, *_UNREADABLE, *_INCONSISTENT) as error:
        cause = "it is cut off or corrupted" if isinstance(error, _UNREADABLE) else "its parts disagree"
        raise PnlmError(
            f"{name} is damaged: {error if isinstance(error, DamageError) else cause}. "
            "Copy or download it again, or train the model anew."
        ) from error


def is_model_file(path: Path) -> bool:
    """Tell whether the file at `path` says that it is a model, of whatever version."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _description(archive) is not None
    except (*_UNREADABLE, *_INCONSISTENT):
        return False


def _description(archive: zipfile.ZipFile) -> dict[str, Any] | None:
    description = json.loads(archive.read(DESCRIPTION)) if DESCRIPTION in archive.namelist() else None
    return description if isinstance(description, dict) and description.get("format") == FORMAT_NAME else None


def _is_plain_encoder(member: zipfile.ZipInfo) -> bool:
    """A fine-tuned encoder may have any size. Uncompressed, it can't be larger than the file looks."""
    return member.filename == ENCODER_WEIGHTS and member.compress_type == zipfile.ZIP_STORED
