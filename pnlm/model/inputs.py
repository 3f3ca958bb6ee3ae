"""Whatever a caller gives a model, such as a list, a table or a file, is turned here into the texts that it reads."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal, named
from pnlm.corpus import Corpus, Text
from pnlm.data import Inputs, LabelledData, RawData, ReadOptions, Source, open_source, read_data, read_inputs
from pnlm.data.columns import ColumnChooser, find_column
from pnlm.data.export import unescaped
from pnlm.data.formats import delimited
from pnlm.data.names import name_key
from pnlm.data.table import RawTable

_EARLIER_CAPTIONS = re.compile(r"(input_)*prototype_\d+_text")  # in a file of predictions


def checked_texts(texts: Any, paired: bool, corpus: Corpus | None = None) -> list[Text]:
    """Return the texts of a list, an array or a table, or refuse the first that can't be read.

    Of a table, the columns that `corpus` was read from are preferred.
    """
    rows, checked = listed_rows(texts, paired, corpus), []
    for position, row in enumerate(rows):
        try:
            checked.append(_checked_text(row, paired))
        except PnlmError as error:
            raise PnlmError(f"At position {position}: {error}" if len(rows) > 1 else str(error)) from None
    return checked


def with_blanks_replaced(texts: Any, corpus: Corpus, also_missing: bool = False) -> tuple[list[Text], np.ndarray]:
    """Return the checked texts with a stand-in for each blank one, and which those are. The caller answers for them."""

    def is_blank(half: Any) -> bool:
        return not half.strip() if isinstance(half, str) else also_missing and pd.isna(half) is True

    rows, stand_in = listed_rows(texts, corpus.paired, corpus), (corpus.texts or corpus.unlabelled.texts)[0]
    blank = np.array([any(map(is_blank, _halves(row))) for row in rows], dtype=bool)
    rows = [stand_in if replaced else row for row, replaced in zip(rows, blank, strict=True)]
    return checked_texts(rows, corpus.paired), blank


def listed_rows(texts: Any, paired: bool, corpus: Corpus | None = None) -> list[Any]:
    """Return the rows of a list, an array or a table, unchecked. Iterating over a table would give its headings."""
    if isinstance(texts, str):
        raise PnlmError("Give a list of texts, not one string: model.predict([text]).")
    if (frame := _as_frame(texts)) is not None:
        return _text_cells(frame, paired, corpus) if len(frame) else []
    rows = texts.tolist() if isinstance(texts, np.ndarray) else texts
    if isinstance(rows, str | bytes | os.PathLike) or not isinstance(rows, Iterable):
        raise PnlmError(f"{texts!r:.60} is not a list of texts. Give a list, an array, a column or a DataFrame.")
    return [row.tolist() if isinstance(row, np.ndarray) else row for row in rows]


def one_text_or_list(given: Any, corpus: Corpus) -> Text | list[Any]:
    """Return `given` as one text or pair if it is one, and otherwise as a list of rows."""
    if isinstance(given, str):
        return given
    rows = listed_rows(given, corpus.paired, corpus)
    two_strings = len(rows) == 2 and all(isinstance(row, str) for row in rows)
    # A tuple is a pair on any model, so that a model of single texts can say that it reads none.
    return (rows[0], rows[1]) if two_strings and (corpus.paired or isinstance(given, tuple)) else rows


def inputs_for(corpus: Corpus, data: "Source | RawData", text: str | None = None, pair: str | None = None) -> Inputs:
    """Return the texts of `data` for a model of `corpus` to predict, with a warning if their column is in doubt."""
    tables = _without_earlier_predictions(open_source(data))
    text, pair = _text_columns(corpus, tables.parts[0], text, pair)
    inputs = read_inputs(tables, paired=corpus.paired, text=text, pair=pair)
    if text is None and (rivals := _rivals(tables.parts[0], inputs)):
        doubt = f"The texts were taken from {literal(inputs.columns.text)}. If you meant {literal(rivals[0])}, name it."
        return replace(inputs, warnings=(*inputs.warnings, doubt))
    return inputs


def labelled_rows(
    corpus: Corpus,
    data: Source,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
    **options: Any,
) -> LabelledData:
    """Return the rows of `data` to measure a model of `corpus` on."""
    tables = _without_earlier_predictions(open_source(data, ReadOptions(**options)).with_annotations())
    tables.warn()
    text, pair = _text_columns(corpus, tables.parts[0], text, pair)
    if label is None and corpus.source:
        label = _columns_named(tables.parts[0], corpus.source.label_columns, taken=(text, pair)) or None
    return read_data(tables, text=text, pair=pair, label=label)


def _checked_text(text: Any, paired: bool) -> Text:
    """Return one text, or one pair, without the spaces around it."""
    given = [""] * (1 + paired) if text is None else _halves(text)
    if not all(isinstance(part, str) for part in given):
        raise PnlmError(f"{text!r:.60} is not a text. Give a string, or two strings for a pair.")
    halves = tuple(part.strip() for part in given)
    if paired and len(halves) != 2:
        raise PnlmError("This model reads pairs of texts. Give the second one too (--pair, or a tuple).")
    if not paired and len(halves) != 1:
        raise PnlmError("This model reads single texts, not pairs. Leave out the second text.")
    if not all(halves):
        raise PnlmError(f"{'One of the two texts' if paired else 'The text'} is empty. Type a few words.")
    return (halves[0], halves[1]) if paired else halves[0]


def _halves(text: Any) -> Sequence[Any]:
    return text if isinstance(text, tuple | list) else [text]


def _as_frame(texts: Any) -> pd.DataFrame | None:
    """Return any kind of table as a DataFrame, and anything else as None."""
    if isinstance(texts, pd.DataFrame):
        return texts
    if isinstance(texts, Mapping):
        columns = all(isinstance(cells, list | tuple | np.ndarray | pd.Series) for cells in texts.values())
        if not columns or len(set(map(len, texts.values()))) != 1:
            raise PnlmError(
                "A dict of texts must hold columns of equal length, such as {'text': ['one', 'two']}. "
                "Otherwise give the one value that you mean, or all of them with list(texts.values())."
            )
        return pd.DataFrame({name: list(cells) for name, cells in texts.items()})
    if hasattr(texts, "to_pandas"):  # from Datasets, Arrow or Polars
        converted = texts.to_pandas()
        return converted if isinstance(converted, pd.DataFrame) else pd.DataFrame({"text": converted})
    return None


def _text_cells(frame: pd.DataFrame, paired: bool, corpus: Corpus | None) -> list[Text | None]:
    """Return a frame's texts. A call has no way to name a column, so it refuses where a command would warn."""
    tables = _without_earlier_predictions(open_source(frame))
    table = tables.parts[0]
    text, pair = _text_columns(corpus, table)
    if text is None and len(table.cells) == 1 + paired and not (paired and table.has_header):
        text, pair = [*table.cells, ""][:2]
    inputs = read_inputs(tables, paired=paired, text=text, pair=pair)
    if text is None and name_key(inputs.columns.text) != "text" and (_rivals(table, inputs) or inputs.warnings):
        example = "frame[[first, second]]" if paired else f"frame[{literal(inputs.columns.text)}]"
        raise PnlmError(
            f"It isn't clear which of the columns {named(table.cells, 20)} to read. "
            f"Give the texts alone, as in {example}."
        )
    return list(inputs.texts)


def _text_columns(
    corpus: Corpus | None, table: RawTable, text: str | None = None, pair: str | None = None
) -> tuple[str | None, str | None]:
    """Return the columns that the user named or else those that `corpus` was read from. None is left to the guess.

    This is the one rule by which commands, pages and calls choose a model's columns.
    """
    if corpus is None or corpus.source is None:
        return text, pair
    trained = corpus.source.text_columns
    if text is not None or pair is not None:
        first, second = (_columns_named(table, names, taken=(text, pair)) for names in (trained[:1], trained[1:]))
        return text or next(iter(first), None), next(iter(second), None) if pair is None else pair
    if not (found := _columns_named(table, trained)):
        return None, None
    # A column that the model's own data lacked may be a second text, which must not be dropped in silence.
    no_pair = "" if table.cells.keys() <= corpus.source.cells.keys() else None
    return found[0], found[1] if corpus.paired else no_pair


def _columns_named(table: RawTable, names: Sequence[str], taken: Sequence[str | None] = ()) -> list[str]:
    """Return what `table` calls these columns, or nothing unless it has them all and none is `taken`."""
    found = [column for name in names if (column := find_column(table, name))]
    free = not {find_column(table, name) for name in taken if name} & set(found)
    return found if table.has_header and free and len(set(found)) == len(names) else []


def _rivals(table: RawTable, inputs: Inputs) -> list[str]:
    """Return the other columns that a guess might as well have taken."""
    return [] if name_key(inputs.columns.text) == "text" else ColumnChooser(table).other_texts(inputs.columns)


def _without_earlier_predictions(tables: RawData) -> RawData:
    """Keep the guess away from the captions in a file that `predict` wrote, and undo its guard against formulas."""

    def mended(table: RawTable) -> RawTable:
        if captions := set(filter(_EARLIER_CAPTIONS.fullmatch, table.cells)):
            table = replace(table, bookkeeping=table.bookkeeping | captions)
            if table.format in delimited.FORMATS:
                return replace(table, cells={name: list(map(unescaped, own)) for name, own in table.cells.items()})
        return table

    return replace(tables, parts=tuple(map(mended, tables.parts)))
