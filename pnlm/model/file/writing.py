"""A model becomes a file. The same model always gives the same bytes."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from safetensors.torch import save
from torch import Tensor

from pnlm.alignment.head import Caption, Head
from pnlm.common.paths import atomic_write
from pnlm.corpus import SPLITS, Corpus
from pnlm.encoders.tuned import TunedEncoder
from pnlm.model.file.archive import (
    CHECKSUMS,
    DESCRIPTION,
    ENCODER_WEIGHTS,
    FINDINGS,
    FORMAT_NAME,
    FORMAT_VERSION,
    SOURCE,
    TENSORS,
    TEXTS,
    TOKENIZER,
    checksums,
)
from pnlm.model.model import Model
from pnlm.model.private import table_fields


def write_model(model: Model, path: Path, with_columns: bool = False) -> None:
    """Write the model to `path` as it is. Unless `with_columns`, the data's other columns stay on this machine."""
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        _write(model.outgoing(with_columns), file)


def model_bytes(model: Model, with_columns: bool = False) -> bytes:
    """Return what `write_model` would write."""
    file = io.BytesIO()
    _write(model.outgoing(with_columns), file)
    return file.getvalue()


def _write(model: Model, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), json.dumps(_description(model)), zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(TEXTS), _table(model.corpus), zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(TENSORS), save(_tensors(model)))  # floats hardly compress
        if model.corpus.source_rows:
            archive.writestr(zipfile.ZipInfo(SOURCE), _source(model), zipfile.ZIP_DEFLATED)
        if model.findings.tensors:
            findings = {name: found.contiguous().clone() for name, found in model.findings.tensors.items()}
            archive.writestr(zipfile.ZipInfo(FINDINGS), save(findings | {CHECKSUMS: checksums(archive)}))
        if tuned := model.encoder.tuned:
            archive.writestr(zipfile.ZipInfo(TOKENIZER), tuned.vocabulary.rules, zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(ENCODER_WEIGHTS), save(dict(tuned.weights)))


def _description(model: Model) -> dict[str, Any]:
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
        },
        "captions": {stage: list(map(_caption, head.captions)) for stage, head in _heads(model).items()},
        "record": asdict(model.record),
    }


def _heads(model: Model) -> Mapping[str, Head]:
    """Where all stages are one vote, it is stored once."""
    return model.heads if model.bank.means is None else {"refit": model.heads["refit"]}


def _tuned(tuned: TunedEncoder | None) -> dict[str, Any] | None:
    if tuned is None:
        return None
    return {"config": tuned.config, "pad_id": tuned.vocabulary.pad_id, "has_segments": tuned.vocabulary.has_segments}


def _caption(caption: Caption) -> int | dict[str, Any]:
    return {"text": caption.text, "labels": caption.labels} if caption.row is None else caption.row


def _table(corpus: Corpus) -> str:
    return "".join(
        json.dumps({"split": name, "text": text, "labels": np.flatnonzero(target).tolist()}) + "\n"
        for name in SPLITS
        for text, target in zip(corpus.split(name).texts, corpus.split(name).targets, strict=True)
    )


def _source(model: Model) -> str:
    table = model.corpus.source and table_fields(model.corpus.source)
    source = {"table": table, "rows": model.corpus.source_rows, "columns_key": model.columns_key}
    return json.dumps(source, default=str)  # an index may hold dates


def _tensors(model: Model) -> dict[str, Tensor]:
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
        groups["means"] = means | {"train": model.bank.means}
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
