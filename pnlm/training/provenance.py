"""What a colleague needs to repeat a training: the versions, a digest of the data, and the arguments."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pnlm.common.paths import expanded, home
from pnlm.corpus import Corpus

LIBRARIES = ("pnlm", "torch", "transformers", "scikit-learn", "scipy", "numpy")


def versions() -> dict[str, str]:
    """Return the versions of the software that decides what a model learns."""
    return {name: version(name) for name in LIBRARIES} | {"Python": platform.python_version()}


def data_digest(corpus: Corpus) -> str:
    """Return a digest of the texts and their labels, which is the same whatever their order and their splits."""
    rows = zip(corpus.texts, map(corpus.label_names, corpus.targets), strict=True)
    lines = sorted(json.dumps([text, sorted(labels)]) for text, labels in rows)
    if corpus.definitions:
        lines.append(json.dumps([sorted(corpus.unlabelled.texts), corpus.labels, corpus.definitions]))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def recorded_arguments(data: object, keywords: Mapping[str, Any], classes: object = None) -> dict[str, Any]:
    """Return the arguments of `pnlm.train` as plain data. Data that has no name, such as a DataFrame, is None."""
    given = {name: value for name, value in keywords.items() if value is not None and value is not False}
    sources = {"data": data} if classes is None else {"data": data, "classes": classes}
    names = {
        key: _data_name(os.fspath(one)) if isinstance(one, str | os.PathLike) else None for key, one in sources.items()
    }
    return json.loads(json.dumps({**names, **given}, default=list))


def _data_name(given: str) -> str:
    """Return a name for the data that finds it again, and that doesn't tell whose home folder it is in."""
    path = expanded(given)
    if path.is_relative_to(home() / "jobs"):  # the app's copy of an upload, which is soon deleted
        return path.name
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else given
