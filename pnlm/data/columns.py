"""This module finds the columns that hold the text, its pair, the label and the split."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, literal, named
from pnlm.corpus import Text, first_copies
from pnlm.data import names
from pnlm.data.formats import delimited, workbook
from pnlm.data.options import option_named
from pnlm.data.profiles import ColumnProfile, as_flag
from pnlm.data.table import RawTable

_TOOL_PREFIX = re.compile(r"^(data|fields|Input|Answer)\.")
_SPLIT_PREFIX = re.compile(r"^(data|fields|Input|meta|metadata)\.")  # of the columns that came with a tool's tasks
_ALWAYS_THE_LABEL = ("labeltext", "labelname", "label", "labels", "goldlabel", "class", "classes", "target")
_RUNNING_TEXT = 3  # the wordiness from which a column is surely more than names or labels


@dataclass(frozen=True)
class Columns:
    """These are the names of the columns that hold the text, its pair and the label."""

    text: str
    pair: str | None = None
    label: tuple[str, ...] = ()  # several: one 0/1 column for each label


class ColumnChooser:
    """A chooser takes the columns that the user named, and guesses the others from names and contents."""

    def __init__(self, table: RawTable) -> None:
        self.table = table
        self.profiles = {name: table.profile(name) for name in table.cells if name not in table.bookkeeping}

    def choose(
        self, text: str | None = None, pair: str | None = None, label: str | Sequence[str] | None = None
    ) -> Columns:
        """Return the columns of all roles. None leaves a role to the guess, and an empty value leaves it unfilled."""
        text = require_column(self.table, text) if text else None
        pair = pair and require_column(self.table, pair)
        labels = self.named_labels(label)
        taken = [name for name in (text, pair, *labels) if name]
        if twice := next((name for name in taken if taken.count(name) > 1), None):
            raise PnlmError(f"The column {literal(twice)} is chosen twice. Give each role a column of its own.")
        free = [name for name in self.profiles if name not in taken]
        text = text or self._guess_text(free, pair)
        free = [name for name in free if name != text]
        if pair is None:
            pair = self._guess_pair(text, free)
        if label is None:
            free = [name for name in free if name != pair]
            # Of a tool's questions the first is the main one, where of a table's columns it is the last.
            answers = [name for name in self.table.answer_columns if name in free]
            labels = self.guess_labels(answers[::-1] or free) or tuple(answers[:1])
        return Columns(text, pair or None, labels)

    def other_texts(self, chosen: Columns) -> list[str]:
        """Return the unused columns of running text, the wordiest first."""
        unused = self.unused(chosen)
        wordy = [
            name
            for name in unused
            if self.profiles[name].wordiness >= _RUNNING_TEXT and not self.profiles[name].is_json
        ]
        return sorted(wordy, key=lambda name: -self.profiles[name].wordiness)

    def other_labels(self, chosen: Columns) -> list[str]:
        """Return the unused columns that would have been as good a guess for the label."""
        if answers := self.table.answer_columns:
            return [name for name in self.unused(chosen) if name in answers and self.could_be_label(name)]
        # In a tool's export, a column called 'label' may have been imported with the texts.
        sure = any(names.exact_rank(name, names.SURE_LABEL_NAMES) is not None for name in chosen.label)
        if sure and not self.table.tool:
            return []
        return [name for name in self.unused(chosen) if self.could_be_label(name)]

    def unused(self, chosen: Columns) -> list[str]:
        return [name for name in self.profiles if name not in (chosen.text, chosen.pair, *chosen.label)]

    def named_labels(self, label: str | Sequence[str] | None) -> tuple[str, ...]:
        """Return the label columns that the user named, in a list or with commas between them."""
        wanted = [label] if isinstance(label, str) else list(label or ())
        if len(wanted) == 1 and "," in wanted[0] and not find_column(self.table, wanted[0]):
            wanted = wanted[0].split(",")
        return tuple(require_column(self.table, name.strip()) for name in wanted if name.strip())

    def _guess_text(self, free: list[str], pair: str | None) -> str:
        # A tool's lists and objects have words too, but are no texts.
        worded = [name for name in free if self.profiles[name].words > 0 and not self.profiles[name].is_json]
        for first, second in names.PAIR_NAMES:
            found, partner = find_column(self.table, first), find_column(self.table, second)
            if found in worded and (partner in worded or (pair and partner == pair)):
                return str(found)
        ranks = {name: rank for name in free if (rank := names.rank(name, names.TEXT_NAMES)) is not None}
        if surest := next((name for name in free if ranks.get(name) == 0), None):
            return surest
        if not worded:
            raise PnlmError(
                f"No column of {self.table.file} holds text. Its columns are {named(self.table.cells, 20)}: "
                f"name the text column, or choose another file.{reading_hint(self.table)}"
            )
        wordiest = max(worded, key=lambda name: self.profiles[name].wordiness)
        # A name counts only if the cells bear it out: 'title' may hold Mr and Ms.
        enough = self.profiles[wordiest].wordiness / 3
        if by_name := [name for name in worded if name in ranks and self.profiles[name].wordiness >= enough]:
            return min(by_name, key=ranks.__getitem__)
        running = [name for name in worded if self.profiles[name].wordiness >= _RUNNING_TEXT]
        return running[0] if len(running) == 2 and not self.table.has_header and pair != "" else wordiest

    def _guess_pair(self, text: str, free: list[str]) -> str | None:
        for first, second in names.PAIR_NAMES:
            partner = find_column(self.table, second)
            if find_column(self.table, first) == text and partner is not None and partner in free:
                profile = self.profiles[partner]
                if profile.filled and not (second == "answer" and profile.repeats):  # yes or no is a label
                    return partner
        running = [name for name in free if self.profiles[name].wordiness >= _RUNNING_TEXT]
        if not self.table.has_header and len(running) == 1 and not self.profiles[running[0]].repeats:
            return running[0]
        return None

    def guess_labels(self, free: list[str]) -> tuple[str, ...]:
        """Return the label columns among the `free` ones. One that never varies is taken only as a last resort."""
        filled = [name for name in free if self.profiles[name].filled]
        varying = [name for name in filled if self._varies(name) or names.name_key(name) in _ALWAYS_THE_LABEL]
        return self._likeliest_labels(varying) or self._likeliest_labels(filled)

    def _likeliest_labels(self, filled: list[str]) -> tuple[str, ...]:
        ranks = {name: rank for name in filled if (rank := names.rank(name, names.LABEL_NAMES)) is not None}
        by_name = sorted(ranks, key=ranks.__getitem__)
        if by_name and ranks[by_name[0]] < len(names.SURE_LABEL_NAMES):
            return (by_name[0],)
        if declared := [name for name in filled if name in self.table.class_names]:
            return (declared[0],)
        by_name = [name for name in by_name if self.profiles[name].repeats or len(filled) == 1]
        flags = [name for name in filled if self.profiles[name].flags and not names.is_bookkeeping(name)]
        if len(flags) > 1 and set(by_name) <= set(flags):
            return tuple(flags)
        if by_name:
            return (by_name[0],)
        if likely := [name for name in filled if self._repeats(name)]:
            return (min(reversed(likely), key=self._label_rank),)
        short = [name for name in filled if 0 < self.profiles[name].words < _RUNNING_TEXT]
        too_few_to_repeat = len(self.table) < 10 and len(short) == 1 and not names.is_bookkeeping(short[0])
        return tuple(short) if too_few_to_repeat else ()

    def _label_rank(self, name: str) -> tuple[bool, bool, int]:
        """Rank a column as a label. Of equals the last is taken, and without a header, that with the fewest values."""
        profile = self.profiles[name]
        mostly_empty = profile.filled < profile.size / 2
        return mostly_empty, _is_wordy(profile), 0 if self.table.has_header else len(profile.values)

    def could_be_label(self, name: str) -> bool:
        """Return whether a column holds a few short values that repeat, as classes do."""
        return self._repeats(name) and self._varies(name) and not _is_wordy(self.profiles[name])

    def _repeats(self, name: str) -> bool:
        profile = self.profiles[name]
        return profile.repeats and not profile.dates and not names.is_bookkeeping(name)

    def _varies(self, name: str) -> bool:
        """Tell whether a column has two values. A rare one may be missing from the profile's sample."""
        if len(self.profiles[name].values) > 1:
            return True
        cells = set(map(str.casefold, self.table.strings(name)))
        return len(set(map(as_flag, cells)) if self.profiles[name].flags else cells - {""}) > 1


def find_column(table: RawTable, wanted: str) -> str | None:
    """Return the column of that name, whatever its case and spacing, and with or without a tool's prefix."""
    if wanted in table.cells:
        return wanted
    key = names.name_key(wanted)
    found = (
        name
        for name in table.cells
        if key and key in (names.name_key(name), names.name_key(_TOOL_PREFIX.sub("", name)))
    )
    return next(found, None)


def require_column(table: RawTable, wanted: str) -> str:
    """Return the column of that name or of that position from 1, or refuse with the names that there are."""
    found = find_column(table, wanted)
    if found is None and wanted.isdecimal() and 1 <= int(wanted) <= len(table.cells):
        found = list(table.cells)[int(wanted) - 1]
    if found is None:
        raise PnlmError(
            f"{table.file} has no column {literal(wanted)}. Choose from {named(table.cells, 20)}.{reading_hint(table)}"
        )
    return found


def reading_hint(table: RawTable) -> str:
    """Return a sentence to end a refusal about columns, which names the option that may find the right ones."""
    if table.format in delimited.FORMATS:
        return (
            f" If the cells are parted by another mark, name it with {option_named('separator')}, such as @ or space."
        )
    return f" If the data is on another sheet, name it with {option_named('sheet')}." * (
        table.format == workbook.FORMAT
    )


def row_texts(table: RawTable, columns: Columns) -> Sequence[Text]:
    first = table.strings(require_column(table, columns.text))
    if not columns.pair:
        return first
    return list(zip(first, table.strings(require_column(table, columns.pair)), strict=True))


def with_split_column(table: RawTable, guess: bool) -> RawTable:
    """Return the table with its column of splits settled: the one that the user named, or else a `guess`."""
    if table.split_column is None:
        table = _guess_split_column(table) if guess else replace(table, split_column="")
    if not table.split_column:
        return table
    column = require_column(table, table.split_column)
    return replace(table, split_column=column, bookkeeping=table.bookkeeping | {column})


def row_splits(table: RawTable) -> list[str]:
    """Return the split of each row, which is "" where its cell is empty."""
    if not table.split_column:
        return [table.split or "train"] * len(table)
    cells = table.strings(table.split_column)
    splits = {cell: names.split_in_cell(cell) for cell in set(cells)}
    for number, cell in zip(table.row_numbers, cells, strict=True):
        if cell and not splits[cell] and number not in table.faults:
            raise PnlmError(
                f"In row {number} of {table.file}, the column {literal(table.split_column)} has {literal(cell)}, which "
                "is no split. Write train, validation or test there. To ignore the column, "
                f"set {option_named('split')} to none."
            )
    return [splits[cell] or "" for cell in cells]


def filled_splits(splits: Sequence[str], texts: Sequence[Text]) -> list[str]:
    """Give each row that has no split that of a copy of its text, or else the training split."""
    if all(splits):
        return list(splits)
    copies = first_copies(texts)
    of_copy = {copy: split for copy, split in zip(copies, splits, strict=True) if split}
    return [split or of_copy.get(copy, "train") for copy, split in zip(copies, splits, strict=True)]


def unsplit_note(splits: Sequence[str]) -> list[str]:
    """Return a warning if only some of the rows name their split."""
    rows = counted(splits.count(""), "row")
    note = f"The split is empty in {rows}. Such a row is for training, unless a copy of its text is held out."
    return [note] if any(splits) and not all(splits) else []


def _guess_split_column(table: RawTable) -> RawTable:
    """Return the table with its column of splits, if one seems to be that.

    Of several the last is taken, since a newer one is added after an older.
    """
    keys = {name: names.name_key(_SPLIT_PREFIX.sub("", name)) for name in reversed(list(table.cells))}
    for name in filter(lambda name: names.SPLIT_COLUMN.fullmatch(keys[name]), keys):
        cells = list(filter(None, table.strings(name)))
        naming = set(filter(names.split_in_cell, set(cells)))
        # A column of topics may hold 'training' too, but one that is called split means it.
        if naming and (keys[name] == "split" or sum(cell in naming for cell in cells) > len(cells) / 2):
            return replace(table, split_column=name)
    notes = [
        f"The column {literal(name)} was not read as splits, since it doesn't say train, validation or test."
        for name in keys
        if keys[name] == "split" and any(table.strings(name))
    ]
    return replace(table, split_column="", notes=(*table.notes, *notes))


def _is_wordy(profile: ColumnProfile) -> bool:
    """Tell a column of many long values, such as titles or sources, from one of classes."""
    return profile.words > 4 and profile.variety > 0.3
