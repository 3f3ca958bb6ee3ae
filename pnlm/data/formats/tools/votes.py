"""Several annotators' answers become one label: that of the majority."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import comb
from typing import Any

from pnlm.common.phrasing import counted, listed, literal, percent
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string

Votes = list[Labels] | Unlabelled  # on one text: each annotator's labels, or why there are none
NOBODY = Unlabelled("nobody has labelled it")


def rows_by(table: RawTable, *columns: str) -> list[list[int]]:
    """The places of the rows that are equal in those of the `columns` that the table has."""
    keys = zip(*(table.strings(name) for name in columns if name in table.cells), strict=True)
    groups = defaultdict(list)
    for place, (number, key) in enumerate(zip(table.row_numbers, keys, strict=True)):
        groups[number if number in table.faults else key].append(place)
    return list(groups.values())


def one_row_each(table: RawTable, groups: Sequence[Sequence[int]], columns: Iterable[str]) -> RawTable:
    """Each group becomes a row, under its first number. Where its cells differ, the row has a list of them."""

    def joined(cells: list[Any]) -> Any:
        distinct = {as_string(cell): cell for cell in cells} if len(cells) > 1 else {}
        return list(distinct.values()) if len(distinct) > 1 else cells[0]

    cells = {name: [joined([table.cells[name][place] for place in group]) for group in groups] for name in columns}
    return replace(table, cells=cells, row_numbers=[table.row_numbers[group[0]] for group in groups])


def with_majorities(table: RawTable, tool: str, votes: Mapping[str, Sequence[Votes]]) -> RawTable:
    """The table with a column of labels for each question in `votes`."""
    cells, notes = dict(table.cells), {}
    for question, rows in votes.items():
        cast = [row for row in rows if isinstance(row, list)]
        several = any(len(answer) > 1 for row in cast for answer in row)
        cells[question] = [_majority(row, several) if isinstance(row, list) else row for row in rows]
        if shared := [row for row in cast if len(row) > 1]:
            notes[question] = _agreement(shared, table.file)
    return replace(table, tool=tool, cells=cells, answer_columns=tuple(votes), label_notes=notes)


def _majority(answers: list[Labels], several: bool) -> Labels | Unlabelled:
    """With `several` labels a text, each is decided by itself."""
    if len(set(answers)) < 2:
        return answers[0] if answers else NOBODY
    if several:
        counts = Counter(label for answer in answers for label in dict.fromkeys(answer))
        chosen = tuple(label for label, count in counts.items() if 2 * count > len(answers))
        if chosen and len(answers) / 2 not in counts.values():
            return chosen
    else:
        (first, most), (_, next_most) = Counter(answers).most_common(2)
        if most > next_most:
            return first
    given = listed(dict.fromkeys(literal(as_string(answer)) for answer in answers))
    return Unlabelled(f"its annotators are tied between {given}")


def _agreement(rows: Sequence[list[Labels]], file: str) -> str:
    agreeing = sum(comb(count, 2) for row in rows for count in Counter(map(frozenset, row)).values())
    share = agreeing / sum(comb(len(row), 2) for row in rows)
    return (
        f"In {file}, several annotators labelled {counted(len(rows), 'text')}, and the majority wins. "
        f"Their agreement is {percent(share)}: that is how often two of them gave a text the same answer."
    )
