"""Which notation a label column is in, judged by all its cells. What can't be meant as labels is refused."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.data.label_cells import PRINTED_LIST, Cell, LabelNotation, cell_items, is_json, label_cells, vector_bits
from pnlm.data.labels import label_key
from pnlm.data.options import option_named
from pnlm.data.profiles import as_number
from pnlm.data.table import LABEL_SEPARATOR, RawTable, Unlabelled, as_string

_SPAN = re.compile(r"""[\[(]\s*\d+\s*,\s*\d+\s*,\s*['"]|['"](start|start_offset|begin)['"]\s*:|\bO[\s|]+[BI]-\w""")
_WHOLE_OR_HALF = re.compile(r"[-+−]?\d+([.,][05]0*)?([eE]\+0+)?")
_HALF_STEP = re.compile(r"\d+[.,][05]0?")
_MOST_FRACTIONS = 20  # as classes: more than a scale of half stars has
_MOST_SINGLE_NUMBERS = 100  # as classes that have about one row each
_OPTION = option_named("label_separator")


def guess_notation(tables: Sequence[RawTable], column: str, source: str) -> LabelNotation:
    """From all splits together, so that they are read alike."""
    counts = Counter(cell for table in tables for cell in label_cells(table, column))
    cells = Counter({cell: count for cell, count in counts.items() if cell and not isinstance(cell, Unlabelled)})
    _refuse_structures(cells, column, source)
    given = tables[0].label_separator
    if given == "":
        return LabelNotation(given)
    if length := _vector_length(cells):
        note = f"The labels are vectors of 0 and 1, so each class is named by its position, from 0 to {length - 1}."
        return LabelNotation(vector_length=length, notes=() if tables[0].label_names else (note,))
    notation = LabelNotation(given) if given else _guess_separator(cells)
    _refuse_measurements(cells, notation, column, source)
    return replace(notation, notes=(*notation.notes, *_repeats_note(cells)))


def _repeats_note(cells: Counter[Cell]) -> tuple[str, ...]:
    repeating = [cell for cell in cells if len(set(items := cell_items(cell, LABEL_SEPARATOR))) < len(items)]
    if sum(map(cells.__getitem__, repeating)) <= cells.total() / 4:
        return ()
    return (
        f"Cells such as {literal(as_string(repeating[0]))} repeat a label, and each was read as a set of classes. "
        "If they hold the votes of several annotators, give each annotator a column of their own.",
    )


def _refuse_structures(cells: Counter[Cell], column: str, source: str) -> None:
    filled = cells.total() - cells["[]"]
    if sum(count for cell, count in cells.items() if _SPAN.search(as_string(cell))) > filled / 2:
        raise PnlmError(
            f"The column {literal(column)} of {source} holds spans, which mark parts of a text, and not classes of "
            "whole texts. Export a project of text classification, or choose another label column."
        )
    found = [cell for cell in cells if is_json(cell)]
    if sum(map(cells.__getitem__, found)) > filled / 2:
        raise PnlmError(
            f"The column {literal(column)} of {source} holds JSON, such as {literal(as_string(found[0]))}, and not "
            "the names of classes. Put each text's class in a column of its own, or choose another label column."
        )


def _refuse_measurements(cells: Counter[Cell], notation: LabelNotation, column: str, source: str) -> None:
    values: Counter[str] = Counter()
    for cell, count in cells.items():
        if isinstance(labels := notation.labels(cell), tuple):
            values.update(dict.fromkeys(labels, count))
    numbers = [value for value in values if as_number(value) is not None]
    fractions = [number for number in numbers if not _WHOLE_OR_HALF.fullmatch(number)]
    seldom_repeat = len(values) > values.total() / 2
    finely_graded = len(fractions) > len(values) / 2 and len(fractions) > (3 if seldom_repeat else _MOST_FRACTIONS)
    if finely_graded or (seldom_repeat and len(numbers) > max(_MOST_SINGLE_NUMBERS, 0.9 * len(values))):
        example = (fractions or numbers)[-1]
        raise PnlmError(
            f"The column {literal(column)} of {source} holds a continuous number, such as {example}, "
            "and not classes. Round it into a few classes, or choose another label column. "
            f"If these are codes of classes, set {_OPTION} to none."
        )


def _vector_length(cells: Counter[Cell]) -> int:
    lengths: Counter[int] = Counter()
    for cell, count in cells.items():
        lengths[len(vector_bits(cell))] += count
    length, count = lengths.most_common(1)[0] if lengths else (0, 0)
    # Among lists of class numbers, [0, 1] is only one of many. A longer list of only 0 and 1 is surely a vector.
    return length if length > 2 or count > 0.9 * cells.total() else 0


def _guess_separator(cells: Counter[Cell]) -> LabelNotation:
    texts = {cell: count for cell, count in cells.items() if isinstance(cell, str) and not PRINTED_LIST.fullmatch(cell)}
    if any(LABEL_SEPARATOR in text for text in texts):
        return LabelNotation()
    doubt: tuple[str, ...] = ()
    for mark in "\n#;,":
        joined = {text: parts for text in texts if len(parts := _parts(text, mark)) > 1}
        if not joined or all(map(_HALF_STEP.fullmatch, joined)):
            continue
        first, later = _shares_that_are_labels(texts, joined, mark)
        example = literal(next(iter(joined)))
        # The names of classes often hold a comma, and seldom the other marks.
        if min(first, later) > 0.5 or (mark != "," and max(first, later) > 0):
            note = f"Cells such as {example} were read as several labels. If each is one class, set {_OPTION} to none."
            return LabelNotation(mark, notes=(note,))
        pieces = Counter(part for parts in joined.values() for part in set(parts))
        if max(first, later) > 0 or max(pieces.values()) > 1:
            doubt = (f"{example} was read as one class. If it is several labels, set {_OPTION} to '{mark}'.",)
    return LabelNotation(notes=doubt)


def _parts(text: str, mark: str) -> list[str]:
    return [key for item in cell_items(text, mark) if (key := label_key(item))]


def _shares_that_are_labels(
    texts: Mapping[str, int], joined: Mapping[str, list[str]], mark: str
) -> tuple[float, float]:
    """Of the first parts of joined cells, and of the later ones: the share that also occur alone or in both places."""
    firsts: Counter[str] = Counter()
    laters: Counter[str] = Counter()
    for text, (first, *later) in joined.items():
        firsts[first] += texts[text]
        laters.update(dict.fromkeys(later, texts[text]))
    alone = {part for text in texts if text not in joined for part in _parts(text, mark)}
    labels = alone | (firsts.keys() & laters.keys())

    def share(parts: Counter[str]) -> float:
        return sum(parts[label] for label in labels) / parts.total()

    return share(firsts), share(laters)
