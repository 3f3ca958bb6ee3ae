"""Every tool's reader ends with this step, which turns judgements into one row a text, with the majority's label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import listed, literal
from pnlm.data.columns import ColumnChooser
from pnlm.data.label_notation import LabelNotation, guess_notation, label_cells
from pnlm.data.labels import label_key
from pnlm.data.profiles import as_number
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string
from pnlm.data.votes import FINAL_SUFFIX, UNNAMED_PREFIX, VOTES_SUFFIX, Votes, votes_cell

NOBODY = Unlabelled("nobody has labelled it")
NOTHING_CHOSEN = Unlabelled("no class was chosen for it")
REJECTED = Unlabelled("the work on it was rejected")
ONLY_RULED_OUT = Unlabelled("it was rejected, which doesn't say what its class is")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Judgement:
    """A judgement is what one annotator said of one text."""

    annotator: str  # "" if the file doesn't say
    answer: Labels | Unlabelled  # () says that they ticked nothing, and Unlabelled why this is no vote
    time: Any = None
    final: bool = False  # a reviewer's answer or the ground truth, which overrules the others
    about: str = ""  # the one label to which this says yes or no, if it doesn't speak of them all


Judgements = Sequence[Sequence[Judgement]]  # on one question, for each row of a table
Vote = tuple[Judgement, Labels]  # a judgement that counts, and its labels


def with_majorities(
    table: RawTable, tool: str, questions: Mapping[str, Judgements], items: Sequence[Sequence[int]] | None = None
) -> RawTable:
    """Return the table with a row for each text, and for each question a column of labels and one of votes.

    `items` holds the positions of each text's rows. By default each row is a text of its own.
    """
    if items is not None:
        table = _one_row_each(table, items)
        questions = {
            question: [[judgement for row in item for judgement in rows[row]] for item in items]
            for question, rows in questions.items()
        }
    cells, added = dict(table.cells), {}
    for question, rows in questions.items():
        counting = list(map(_valid_votes, rows))
        asked = {judgement.about for row in rows for judgement in row} - {""}
        ticks = Counter(len(labels) for row in counting for _, labels in row)
        # Where a single class must be chosen, choosing none is a rare slip. Elsewhere it says that none applies.
        several = bool(asked) or max(ticks, default=0) > 1 or ticks.total() / 4 < ticks[0] < ticks.total()
        cells[question] = [
            _majority(votes, several, asked) if votes else _why_none(row)
            for votes, row in zip(counting, rows, strict=True)
        ]
        if any(len(votes) > 1 for votes in map(_by_annotator, counting)):
            added[question + VOTES_SUFFIX] = [votes_cell(_by_annotator(votes)) for votes in counting]
    bookkeeping = table.bookkeeping.union(added)
    return replace(table, tool=tool, cells=cells | added, answer_columns=tuple(questions), bookkeeping=bookkeeping)


def rows_by(table: RawTable, *columns: str) -> list[list[int]]:
    """Return the positions of the rows that are equal in those of the `columns` that the table has."""
    known = [map(_cell_key, table.cells[name]) for name in columns if name in table.cells]
    keys = zip(*known, strict=True) if known else table.row_numbers
    groups = defaultdict(list)
    for place, (number, key) in enumerate(zip(table.row_numbers, keys, strict=True)):
        groups[number if number in table.faults else key].append(place)
    return list(groups.values())


def text_columns(table: RawTable) -> tuple[str, ...]:
    """Return the columns of the text and its pair, as the user has named them or else as they are guessed."""
    try:
        chosen = ColumnChooser(table).choose(*table.text_choice, label=())
    except PnlmError:  # it is raised again when the columns are chosen
        return ()
    return (chosen.text, chosen.pair) if chosen.pair else (chosen.text,)


def differs(cells: Sequence[Any], items: Iterable[Sequence[int]]) -> bool:
    """Tell whether the rows of some text have different cells."""
    return any(len({as_string(cells[row]) for row in item}) > 1 for item in items if len(item) > 1)


def cell_reader(table: RawTable, columns: Sequence[str]) -> Callable[[str], list[Labels | Unlabelled]]:
    """Return a function that gives each row's labels in a column, with one notation guessed for all `columns`."""
    notation = LabelNotation()
    with suppress(PnlmError):  # it is raised again if one of them becomes the label
        notation = guess_notation([replace(table, cells={"": table.cells[name]}) for name in columns], "", table.file)

    def labels(column: str) -> list[Labels | Unlabelled]:
        cells = label_cells(table, column)
        read = {cell: notation.labels(cell) for cell in set(cells)}
        return [read[cell] for cell in cells]

    return labels


def holds_classes(table: RawTable, question: str) -> bool:
    """Tell the answers that are classes from spans, remarks and questions that most annotators passed over."""
    profile = table.profile(question)
    unanswered = sum(cell in (NOBODY, NOTHING_CHOSEN, ()) for cell in table.cells[question])
    return not profile.is_json and (profile.repeats or profile.words < 4) and unanswered < len(table) / 2


def _one_row_each(table: RawTable, items: Sequence[Sequence[int]]) -> RawTable:
    """Make each item a row, under its first number. Where its cells differ, the row has a list of them."""

    def joined(cells: list[Any]) -> Any:
        distinct = {_cell_key(cell): cell for cell in cells[::-1]} if len(cells) > 1 else {}
        return list(distinct.values())[::-1] if len(distinct) > 1 else cells[0]

    cells = {name: [joined([column[row] for row in item]) for item in items] for name, column in table.cells.items()}
    index = [table.index[item[0]] for item in items] if len(table.index) == len(table) else ()
    return replace(table, cells=cells, row_numbers=[table.row_numbers[item[0]] for item in items], index=index)


def _cell_key(cell: Any) -> str:
    """Return a key that is equal for cells that differ only in their spacing, or in how an accent is stored."""
    return " ".join(unicodedata.normalize("NFC", as_string(cell)).split())


def _valid_votes(judgements: Sequence[Judgement]) -> list[Vote]:
    """Return the judgements that are votes, where each annotator's later answer replaces their earlier one."""
    latest: dict[object, Vote] = {}
    for place, judgement in enumerate(sorted(judgements, key=_time_key)):
        if not isinstance(judgement.answer, Unlabelled):
            latest[judgement.annotator or place, judgement.about, judgement.final] = judgement, judgement.answer
    return list(latest.values())


def _time_key(judgement: Judgement) -> tuple[float, str]:
    """Return a key to sort by. A date such as 3/4/2026 can be read in two ways, so the file's order decides then."""
    time = as_string(judgement.time).strip()
    return as_number(time) or 0, time if _ISO_DATE.match(time) else ""


def _by_annotator(votes: Sequence[Vote]) -> Votes:
    """Return each annotator's labels under their name, or under a number if they have none."""
    found: dict[str, Labels] = {}
    for place, (judgement, labels) in enumerate(votes, start=1):
        if labels or not judgement.about:  # a no to one label says too little to be compared with the others
            name = (judgement.annotator or f"{UNNAMED_PREFIX}{place}") + FINAL_SUFFIX * judgement.final
            found[name] = found.get(name, ()) + labels
    return found


def _majority(votes: Sequence[Vote], several: bool, asked: set[str]) -> Labels | Unlabelled:
    """Return the answer that most annotators gave. With `several` labels a text, each label is decided by itself."""
    # A final answer overrules the other votes on its own label, or on all labels if it speaks of them all.
    settled = {judgement.about for judgement, _ in votes if judgement.final}
    votes = [(one, labels) for one, labels in votes if one.final or settled.isdisjoint(("", one.about))]
    spelling = {label_key(label): label for _, labels in votes for label in labels}
    answers = [tuple(dict.fromkeys(spelling[label_key(label)] for label in labels)) for _, labels in votes]
    if several:
        voters = Counter(judgement.about for judgement, _ in votes)
        ticks = Counter(label for answer in answers for label in answer)
        leads = {label: 2 * count - voters[""] - voters[label] for label, count in ticks.items()}
        chosen = tuple(label for label, lead in leads.items() if lead > 0)
        if asked and 0 in leads.values():
            return Unlabelled("its annotators are tied between yes and no")
        if asked:
            return chosen if chosen or voters.keys() == asked else ONLY_RULED_OUT
        if 0 not in leads.values() and (chosen or 2 * answers.count(()) > len(answers)):
            return chosen
    else:
        (first, most), *others = Counter(answers).most_common(2)
        if all(most > count for _, count in others):
            return first or NOTHING_CHOSEN
    given = listed(dict.fromkeys(literal(as_string(answer)) if answer else "no class" for answer in answers))
    return Unlabelled(f"its annotators are tied between {given}")


def _why_none(judgements: Sequence[Judgement]) -> Unlabelled:
    """Return the most telling reason why a text has no vote."""
    reasons = (one.answer for one in judgements if isinstance(one.answer, Unlabelled) and one.answer != NOBODY)
    return next(reasons, NOBODY)
