"""The table that the Review page hands back: the user's own columns, with the old labels beside the new."""

import re
from dataclasses import replace

from pnlm.data.table import RawTable

OLD_SUFFIX = " (old)"
# A table that is reviewed again has these twice, the second time with a number.
_ADDED = re.compile(rf"(.+{re.escape(OLD_SUFFIX)}|old labels|review (outcome|notes)|reviewed (by|at))( \(\d+\))?")


def recognises(table: RawTable) -> bool:
    return "reviewed by" in table.cells and (bool(_corrected(table)) or "old labels" in table.cells)


def read(table: RawTable) -> RawTable:
    added = frozenset(filter(_ADDED.fullmatch, table.cells))
    return replace(table, tool="reviewed", answer_columns=_corrected(table), bookkeeping=added)


def _corrected(table: RawTable) -> tuple[str, ...]:
    return tuple(name for name in table.cells if name + OLD_SUFFIX in table.cells)
