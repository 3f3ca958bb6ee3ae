"""Texts to predict: every row of the user's file, labelled or not."""

from dataclasses import dataclass

import pandas as pd

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.corpus import Text, parts
from pnlm.data.columns import ColumnChooser, Columns, row_texts
from pnlm.data.formats import delimited
from pnlm.data.options import option_named
from pnlm.data.sources import RawData, Source, open_source
from pnlm.data.table import RawTable


@dataclass(frozen=True, eq=False)
class Inputs:
    """The texts to predict, beside the rows that they came from."""

    name: str  # of their source
    frame: pd.DataFrame  # every row, with its own columns
    texts: tuple[Text | None, ...]  # None where the text is empty
    columns: Columns
    warnings: tuple[str, ...]  # what had to be guessed about the file


def read_inputs(
    source: "Source | RawData", *, paired: bool, text: str | None = None, pair: str | None = None
) -> Inputs:
    """`paired` says whether the model reads pairs. Of several splits, the last is read: the test rows."""
    tables = open_source(source)
    read = [table for table in tables.parts if table.split == tables.parts[-1].split]
    columns = _choose_columns(read[0], paired, text, pair)
    texts = tuple(found for table in read for found in _texts(table, columns))
    frame = pd.concat([table.frame() for table in read], ignore_index=True)
    warnings = tables.notes
    if unread := [table.file for table in tables.parts if table not in read]:
        warnings.append(f"Only the {read[0].split} rows of {tables.name} were read, and not {named(unread)}.")
    if not read[0].has_header and read[0].format in delimited.FORMATS and len(frame.columns) > 1 + paired and not text:
        warnings.append(
            f"{read[0].file} has no header, and the text was taken from {literal(columns.text)}. "
            f"If each whole line is a text, set {option_named('separator')} to none."
        )
    profile = read[0].profile(columns.text)
    if not text and profile.filled and (profile.numeric or (profile.repeats and profile.words < 3)):
        warnings.append(
            f"The texts were taken from {literal(columns.text)}, which looks like labels or numbers. "
            "Check that the file has its texts, and name their column."
        )
    return Inputs(tables.name, frame, texts, columns, tuple(warnings))


def _choose_columns(table: RawTable, paired: bool, text: str | None, pair: str | None) -> Columns:
    if pair and not paired:
        raise PnlmError("This model reads single texts, not pairs. Leave the pair column out.")
    chooser = ColumnChooser(table)
    columns = chooser.choose(text, pair if paired else "", label=())
    if not paired or columns.pair:
        return columns
    others = chooser.other_texts(columns)
    if pair is not None or len(others) != 1:
        raise PnlmError(
            f"This model reads pairs of texts, but the second text of {table.file} wasn't found. Its columns "
            f"are {named(table.cells, 20)}: name the pair column, or add one called text_pair."
        )
    both = [columns.text, others[0]]
    first, second = both if text else sorted(both, key=list(table.cells).index)
    return Columns(first, second)


def _texts(table: RawTable, columns: Columns) -> list[Text | None]:
    if table.faults:
        number = min(table.faults)
        raise PnlmError(
            f"Row {number} of {table.file} can't be read: {table.faults[number]}. "
            "Put quotes around a text that holds the separator, or remove the row."
        )
    return [text if all(parts(text)) else None for text in row_texts(table, columns)]
