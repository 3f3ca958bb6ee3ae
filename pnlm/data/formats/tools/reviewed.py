"""Review hands back a corrected file, with its own columns about each row after the user's. That is read here."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from pnlm.data.export import is_formula, unescaped
from pnlm.data.formats import delimited, workbook
from pnlm.data.table import LABEL_SEPARATOR, RawTable
from pnlm.data.votes import VOTES_SUFFIX

NAME = "reviewed"
OLD_SUFFIX, OLD_LABELS = " (old)", "old labels"
REVIEW_COLUMNS = ("review outcome", "reviewed by", "reviewed at", "review notes", "split", "row id")
OUTCOME, REVIEWED_BY, REVIEWED_AT, NOTES, SPLIT, ROW_ID = REVIEW_COLUMNS
# With several labels a text, an empty cell says that none applies, except beside these outcomes.
LEFT_OUT, UNLABELLED = "left out", "unlabelled"
_NUMBER = re.compile(r" \((\d+)\)$")
_REASONS = {LEFT_OUT: "a reviewer left it out", UNLABELLED: "nobody has labelled it"}


def recognises(table: RawTable) -> bool:
    return bool(added_columns(table.cells))


def read(table: RawTable) -> RawTable:
    if _is_escaped(table):
        cells = {unescaped(name): list(map(unescaped, cells)) for name, cells in table.cells.items()}
        table = replace(table, cells=cells)
    added = added_columns(table.cells)
    corrected = tuple(name for name in table.cells if (name + OLD_SUFFIX).casefold() in map(str.casefold, added))
    return replace(
        table,
        tool=NAME,
        answer_columns=corrected,
        bookkeeping=frozenset([*added, *(name for name in table.cells if name.endswith(VOTES_SUFFIX))]),
        label_separator=LABEL_SEPARATOR if table.label_separator is None else table.label_separator,
        if_unlabelled=[_REASONS.get(cell, "") for cell in table.strings(added_column(table.cells, OUTCOME))],
    )


def added_columns(names: Iterable[str]) -> list[str]:
    """Return the columns that Review added to a table, if it did, in whatever order and case they now are.

    One of the user's may have a name like ours. Ours then has a higher number, as in `reviewed by (2)`.
    """
    names = list(names)
    bases, added = list(map(_base_name, names)), []
    if not (rounds := bases.count(OUTCOME)) or {REVIEWED_BY, REVIEWED_AT, ROW_ID}.isdisjoint(bases):
        return []
    for place, (name, base) in enumerate(zip(names, bases, strict=True)):
        if base == SPLIT:  # the user's own is filled in where it stands, so ours is known by its neighbours
            ours = not {NOTES, ROW_ID}.isdisjoint(bases[max(0, place - 1) : place + 2])
        elif base in REVIEW_COLUMNS:  # an older download had one set of them for each round
            ours = name in sorted((other for other in names if _base_name(other) == base), key=_number)[-rounds:]
        else:
            ours = base == OLD_LABELS or (base.endswith(OLD_SUFFIX) and base.removesuffix(OLD_SUFFIX) in bases)
        added += [name] * ours
    return added


def added_column(names: Iterable[str], base: str) -> str:
    """Return the name that one of Review's columns has in a table, or "" if the table lacks it."""
    return max((name for name in added_columns(names) if _base_name(name) == _base_name(base)), key=_number, default="")


def _base_name(name: str) -> str:
    return _NUMBER.sub("", name).casefold()


def _number(name: str) -> int:
    return int(found[1]) if (found := _NUMBER.search(name)) else 1


def _is_escaped(table: RawTable) -> bool:
    """Return whether the table still has the apostrophes that we put before formulas.

    We escape formulas only in CSV, but a spreadsheet keeps the apostrophes when it saves that as a workbook.
    """
    if table.format == workbook.FORMAT:
        return not any(map(is_formula, chain.from_iterable(table.cells.values())))
    return table.format in delimited.FORMATS
