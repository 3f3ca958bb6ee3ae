"""Dataclasses to and from JSON."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from pnlm.common.paths import when_free, write_file

_adapter = cache(TypeAdapter)


def parsed(kind: Any, value: Any) -> Any:
    """JSON's lists and objects as the type `kind`. Raises a ValueError if they don't fit it."""
    return _adapter(kind).validate_python(value)


def read_json(path: Path, kind: Any = dict) -> Any:
    return parsed(kind, json.loads(when_free(path.read_bytes)))


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, default=asdict).encode() + b"\n")
