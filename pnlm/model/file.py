"""A model is stored as a `.pnlm` file: a zip of JSON, safetensors and a table of texts. Nothing in it can run.

The same model always gives the same bytes. docs/model-file.md describes the format.
"""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from pnlm.alignment.head import Caption, Head
from pnlm.architectures import ARCHITECTURES, External
from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.paths import atomic_write
from pnlm.corpus import SPLITS, Corpus
from pnlm.encoders.tuned import TunedEncoder
from pnlm.model.model import TrainedModel
from pnlm.model.parsing import DamageError, parse_model, parse_tuned_encoder, require
from pnlm.model.private import table_fields

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
# 2 may hold a fine-tuned encoder, 3 a vote of every training text, and 4 the source's table.
# 5 may lack the map and the table's other columns, and may hold findings or a codebook.
FORMAT_VERSION = 5

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
SOURCE = "source.json"
FINDINGS = "findings.safetensors"
ENCODER_WEIGHTS = "encoder.safetensors"
TOKENIZER = "tokenizer.json"
CHECKSUMS = "checksums"  # among the findings: of the parts that they were worked out from

_UNREADABLE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, SafetensorError, EOFError, OSError, NotImplementedError)
_INCONSISTENT = (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError, OverflowError)


def read_model(source: Path | BinaryIO, name: str | None = None) -> TrainedModel:
    """Open a model file, or raise a PnlmError that says why not. `name` is what messages call the file."""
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
            if (description := _read_description(archive)) is None:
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
            return _read(description, archive)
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
            return _read_description(archive) is not None
    except (*_UNREADABLE, *_INCONSISTENT):
        return False


def write_model(model: TrainedModel, path: Path, with_columns: bool = False) -> None:
    """Write the model to `path` as it is. Unless `with_columns`, the data's other columns stay on this machine."""
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        _write(model.outgoing(with_columns), file)


def model_bytes(model: TrainedModel, with_columns: bool = False) -> bytes:
    """Return what `write_model` would write."""
    file = io.BytesIO()
    _write(model.outgoing(with_columns), file)
    return file.getvalue()


def _read(description: dict[str, Any], archive: zipfile.ZipFile) -> TrainedModel:
    names, tuned = set(archive.namelist()), description.get("tuned")
    needed = {DESCRIPTION, TENSORS, TEXTS, *((ENCODER_WEIGHTS, TOKENIZER) if tuned else ())}
    require(names - {SOURCE, FINDINGS} == needed, "its parts are not a model's")
    model = parse_model(
        description,
        load(archive.read(TENSORS)),
        json.loads(b"[" + b",".join(archive.read(TEXTS).splitlines()) + b"]"),
        json.loads(archive.read(SOURCE)) if SOURCE in names else None,
        parse_tuned_encoder(tuned, load(archive.read(ENCODER_WEIGHTS)), archive.read(TOKENIZER)) if tuned else None,
    )
    if FINDINGS in names:
        findings = load(archive.read(FINDINGS))
        if findings.pop(CHECKSUMS).tolist() == _checksums(archive).tolist():  # else another program changed the model
            model.findings.tensors.update(findings)
    return model.incoming()


def _checksums(archive: zipfile.ZipFile) -> Tensor:
    """Return the checksums of the parts on which findings depend."""
    return torch.tensor([archive.getinfo(name).CRC for name in (DESCRIPTION, TENSORS, TEXTS)])


def _read_description(archive: zipfile.ZipFile) -> dict[str, Any] | None:
    description = json.loads(archive.read(DESCRIPTION)) if DESCRIPTION in archive.namelist() else None
    return description if isinstance(description, dict) and description.get("format") == FORMAT_NAME else None


def _is_plain_encoder(member: zipfile.ZipInfo) -> bool:
    """Tell whether a part is an uncompressed encoder, which may have any size since it can't outgrow the file."""
    return member.filename == ENCODER_WEIGHTS and member.compress_type == zipfile.ZIP_STORED


def _write(model: TrainedModel, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(_description(model)), zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(TEXTS), _texts_jsonl(model.corpus), zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(TENSORS), save(_tensors(model)))  # floats hardly compress
        if model.corpus.source_rows or model.corpus.definitions:
            archive.writestr(zipfile.ZipInfo(SOURCE), _source_json(model), zipfile.ZIP_DEFLATED)
        if model.findings.tensors:
            findings = {name: found.contiguous().clone() for name, found in model.findings.tensors.items()}
            archive.writestr(zipfile.ZipInfo(FINDINGS), save(findings | {CHECKSUMS: _checksums(archive)}))
        if tuned := model.encoder.tuned:
            archive.writestr(zipfile.ZipInfo(TOKENIZER), tuned.vocabulary.rules, zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(ENCODER_WEIGHTS), save(dict(tuned.weights)))


def _description(model: TrainedModel) -> dict[str, Any]:
    """Return what `model.json` holds: all of the model but its tensors and its texts."""
    corpus = model.corpus
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "arch": {"name": model.arch.name, "fields": asdict(model.arch)},
        "encoder": model.encoder.settings,
        "tuned": _tuned(model.encoder.tuned),
        "pooling": asdict(model.pooling.spec),
        "data": {
            "name": corpus.name,
            "labels": corpus.labels,
            "multi_label": corpus.multi_label,
            "own_test": corpus.own_test,
            "definitions": corpus.definitions,
        },
        "captions": {stage: list(map(_caption, head.captions)) for stage, head in _heads(model).items()},
        "record": asdict(model.record),
    }


def _heads(model: TrainedModel) -> Mapping[str, Head]:
    """Return the stages to store. A vote whose encodings follow from its means stores its one head once."""
    return model.heads if model.bank.means is None else {"refit": model.heads["refit"]}


def _tuned(tuned: TunedEncoder | None) -> dict[str, Any] | None:
    if tuned is None:
        return None
    return {"config": tuned.config, "pad_id": tuned.vocabulary.pad_id, "has_segments": tuned.vocabulary.has_segments}


def _caption(caption: Caption) -> int | dict[str, Any]:
    """Return a caption as it is stored: its row in the bank, or else its written text and labels."""
    return {"text": caption.text, "labels": caption.labels} if caption.row is None else caption.row


def _texts_jsonl(corpus: Corpus) -> str:
    """Return the labelled texts as JSON lines."""
    return "".join(
        json.dumps({"split": name, "text": text, "labels": np.flatnonzero(target).tolist()}) + "\n"
        for name in SPLITS
        for text, target in zip(corpus.split(name).texts, corpus.split(name).targets, strict=True)
    )


def _source_json(model: TrainedModel) -> str:
    """Return the data's own table as JSON, with the row of it that each labelled text came from."""
    table = model.corpus.source and table_fields(model.corpus.source)
    source = {"table": table, "rows": model.corpus.source_rows, "columns_key": model.columns_key}
    return json.dumps(source, default=str)  # an index may hold dates


def _tensors(model: TrainedModel) -> dict[str, Tensor]:
    """Return the model's tensors by their names in the file, such as "refit.weights"."""
    groups: dict[str, dict[str, Any]] = {
        "pooling": model.pooling.state_dict(),
        "map": vars(model.map) if model.map else {},
    }
    for stage, head in _heads(model).items():
        groups[stage] = {name: getattr(head, name) for name in ("weights", "owners", "numbers", "thresholds", "trust")}
    means = {name: getattr(model.familiarity, name) for name in ("validation", "test")}
    if model.bank.means is None:
        groups["encodings"] = {"train": model.bank.encodings, **model.held_out}
        groups["means"] = means | {"captions": model.familiarity.captions, "train": model.familiarity.train}
        for stage, head in model.heads.items():
            groups[stage] |= {"prototypes": head.prototypes, "caption_encodings": head.caption_encodings}
    else:  # the encodings follow from the means, and each voter is a training row or was written
        groups["means"] = means | {"train": model.bank.means, "unlabelled": model.familiarity.unlabelled}
        if written := [column for column, caption in enumerate(model.head.captions) if caption.written]:
            groups["written"] = {
                "encodings": model.head.prototypes[written],
                "means": model.familiarity.captions[written],
            }
    return {
        f"{group}.{name}": value.detach().contiguous().clone()  # safetensors refuses shared memory
        for group, values in groups.items()
        for name, value in values.items()
        if isinstance(value, Tensor)
    }
