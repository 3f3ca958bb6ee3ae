"""A plain table may hold several annotators' labels, in a column for each annotator or in a row for each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from pnlm.common.agreement import cohens_kappa
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, literal, named
from pnlm.data import names
from pnlm.data.columns import ColumnChooser, require_column
from pnlm.data.formats.tools.judgements import (
    NOBODY,
    Judgement,
    cell_reader,
    differs,
    rows_by,
    text_columns,
    with_majorities,
)
from pnlm.data.labels import label_key
from pnlm.data.options import option_named
from pnlm.data.profiles import as_flag
from pnlm.data.table import Labels, RawTable, Unlabelled, unique_names

NAME = "annotators'"
_PERSON = "annotator|coder|rater|worker|judge|labell?er|labell?edby|annotatedby|codedby|ratedby|kodierer|codierer"
_ANNOTATOR = re.compile(rf"({_PERSON})(id|name|initials|nr|no|number)?")
_MAYBE_ANNOTATOR = re.compile(r"(user|reviewer|participant|person|expert|who|initials)(id|name)?")
_ONES_OWN_COLUMN = re.compile(rf"{_PERSON}|^(reviewer|expert|ann)(\d+|[a-d])$")
_FINAL = {"gold", "final", "consensus", "adjudicated", "agreed", "majority", "resolved", "truth"}
_NO_PERSON = {"predicted", "prediction", "pred", "model", "auto", "suggested", "suggestion", "old", "new", "previous"}
_ITEM = re.compile(r"(item|unit|task|doc|document|text|tweet|sentence|example|post|case)?(id|nr|no|number)?")
_TIME = re.compile(r"time|timestamp|date|datetime|(created|updated|coded|annotated|submitted)(at|on)")
_ASIDES = {"confidence", "certainty", "difficulty", "round", "batch", "seconds", "duration", "flag", "unsure"}
_ASIDES |= {"note", "notes", "comment", "comments", "remark", "remarks", "name", "count", "agreement"}
_NO_VOTE = {"na", "n/a", "nan", "null", "-", "–", "."}  # as R, Stata and people mark a text that they didn't code
_KAPPA_OF_ONE_TASK = 0.4
_FEWEST_SHARED_ROWS = 10  # to tell whether two columns agree


def read(table: RawTable) -> RawTable:
    """Return the table with the majority's labels, or as it is if it holds no votes of several annotators."""
    if table.vote_columns and table.annotator_column:
        raise PnlmError(f"Give {option_named('votes')} or {option_named('annotator')}, and not both.")
    if table.vote_columns:
        return _from_columns(table, [require_column(table, name) for name in table.vote_columns])
    if table.annotator_column:
        return _from_rows(table, require_column(table, table.annotator_column))
    if table.annotator_column is None and (annotator := _guess_annotator(table)):
        return _from_rows(table, annotator)
    columns = _guess_vote_columns(table) if table.vote_columns is None else []
    return _from_columns(table, columns) if columns else table


def answer_columns(table: RawTable, items: Sequence[Sequence[int]]) -> list[str]:
    """Return the columns in which annotators answered, where each has a row of their own. The likeliest is first."""
    chooser, texts = ColumnChooser(table), text_columns(table)
    others = [name for name in chooser.profiles if name not in texts]
    disputed = [name for name in others if chooser.could_be_label(name) and differs(table.cells[name], items)]
    main = [name for name in disputed if _ASIDES.isdisjoint(names.words_of(name))]
    guessed = chooser.guess_labels([name for name in others if _ASIDES.isdisjoint(names.words_of(name))])
    in_one = [name for name in guessed if len(guessed) > 1 or not main or name in main]
    return list(dict.fromkeys([*chooser.named_labels(table.label_choice), *in_one, *main] or disputed))


def _from_columns(table: RawTable, columns: Sequence[str]) -> RawTable:
    """Read a column for each annotator. A column of agreed labels beside them settles the rows that it has."""
    final = _final_column(table, columns)
    voting = [*columns, final] if final else list(columns)
    labels_in = cell_reader(table, voting)
    by_column = [[Judgement(name, _vote(labels), final=name == final) for labels in labels_in(name)] for name in voting]
    question = final or unique_names([*table.cells, "label"])[-1]
    voted = with_majorities(table, NAME, {question: list(zip(*by_column, strict=True))})
    note = (
        f"{named(columns)} were read as one annotator's labels each. A text gets the majority's label"
        + (f", unless {literal(final)} has one" if final else "")
        + f". To use a single column, name it with {option_named('label')}."
    )
    return replace(voted, label_notes={question: note}, bookkeeping=voted.bookkeeping.union(columns))


def _vote(labels: Labels | Unlabelled) -> Labels | Unlabelled:
    """Return a cell's labels, or NOBODY if it is empty or only marks that the text wasn't coded."""
    return NOBODY if isinstance(labels, tuple) and _NO_VOTE.issuperset(map(str.lower, labels)) else labels


def _classes(table: RawTable, column: str) -> set[str]:
    """Return the keys of the classes that a sample of a column holds."""
    cells = table.profile(column).values
    return {label_key(part) for cell in cells if cell not in _NO_VOTE for part in re.split(r"[|;,\n]", cell)}


def _final_column(table: RawTable, columns: Sequence[str]) -> str:
    """Return the column of agreed labels that stands beside the annotators' `columns`, or "" if there is none."""
    classes = set().union(*(_classes(table, name) for name in columns))
    for name in table.cells:
        called_so = _is_final(name) or names.exact_rank(name, names.SURE_LABEL_NAMES) is not None
        own = _classes(table, name) if called_so and name not in columns else set()
        if own and len(own & classes) > len(own) / 2:
            return name
    return ""


def _is_final(name: str) -> bool:
    return not _FINAL.isdisjoint(names.words_of(name))


def _guess_vote_columns(table: RawTable) -> list[str]:
    """Return the columns that hold the same classes, if they are named after annotators or agree as annotators do."""
    chooser, texts = ColumnChooser(table), text_columns(table)
    classes = {
        name: _classes(table, name)
        for name, profile in chooser.profiles.items()
        if name not in texts and (profile.repeats or 0 < profile.words < 3) and not names.is_bookkeeping(name)
        if not _is_final(name) and (_NO_PERSON | _ASIDES).isdisjoint(names.words_of(name))
    }

    def alike(candidates: list[str], size: Callable[[int, int], int]) -> list[str]:
        """Return the most columns that have over half of the smaller or the larger set of classes in common."""

        def overlap(one: set[str], other: set[str]) -> bool:
            return len(one & other) > size(len(one), len(other)) / 2

        groups = ([one for one in candidates if overlap(classes[one], classes[name])] for name in candidates)
        return max(groups, key=len, default=[])

    personal = [name for name in classes if _ONES_OWN_COLUMN.search(names.name_key(name))]
    if _hold_names(table, people := alike(personal, min)):  # as in annotator_1, label_1, annotator_2, label_2
        classes = {name: own for name, own in classes.items() if name not in people}
        personal = [name for name in personal if name not in people]
    if len(agreeing := alike(personal, min)) > 1:
        # One who used other classes still votes, and their agreement shows it.
        lengths = {len(names.words_of(name)) for name in agreeing}
        personal = [name for name in personal if classes[name] and len(names.words_of(name)) in lengths]
        _refuse_several_questions(table, personal)
        return personal
    if any(names.exact_rank(name, names.LABEL_NAMES) is not None for name in chooser.profiles):
        return []
    # Columns of 0 and 1 are more often one for each class.
    same = alike([name for name in classes if chooser.could_be_label(name) and not chooser.profiles[name].flags], max)
    return same if any(_agree(table, *pair) for pair in combinations(same[:12], 2)) else []


def _refuse_several_questions(table: RawTable, columns: Sequence[str]) -> None:
    """Refuse columns such as coder1_price and coder1_taste, whose votes are on different things."""
    people = [re.search(rf"({_PERSON}) ?(\d+|[a-z]\b)", " ".join(names.words_of(name))) for name in columns]
    numbered = [person[0] for person in people if person]
    if 1 < len(set(numbered)) < len(numbered) and table.label_choice is None:
        raise PnlmError(
            f"{table.file} has several columns for each annotator: {named(columns)}. Name those of one question with "
            f"{option_named('votes')}, or a single column with {option_named('label')}."
        )


def _hold_names(table: RawTable, columns: Sequence[str]) -> bool:
    """Return whether columns hold people's names and not their votes, which shows in that no row has a value twice."""
    pairs = [pair for two in combinations(columns[:12], 2) for pair in _filled_pairs(table, *two)]
    return len(pairs) >= _FEWEST_SHARED_ROWS and all(first != second for first, second in pairs)


def _agree(table: RawTable, one: str, other: str) -> bool:
    pairs = _filled_pairs(table, one, other)
    return len(pairs) >= _FEWEST_SHARED_ROWS and (cohens_kappa(pairs) or 0) >= _KAPPA_OF_ONE_TASK


def _filled_pairs(table: RawTable, one: str, other: str) -> list[tuple[str, str]]:
    cells = zip(table.strings(one), table.strings(other), strict=True)
    return [(label_key(first), label_key(second)) for first, second in cells if first and second]


def _guess_annotator(table: RawTable) -> str:
    """Return the column that says whose label a row holds, if several people have labelled the same texts."""
    for pattern, least_share in ((_ANNOTATOR, 0), (_MAYBE_ANNOTATOR, 0.5)):  # a user may also be a text's author
        for name in filter(lambda name: pattern.fullmatch(names.name_key(name)), table.cells):
            people, items = table.strings(name), _items(table, name)
            shared = sum(len(item) for item in items if len({people[row] for row in item} - {""}) > 1)
            if shared > least_share * len(table):
                return name
    return ""


def _items(table: RawTable, annotator: str) -> list[list[int]]:
    """Return the rows of each text. A column of the items' ids, or of their splits, keeps equal texts apart."""
    texts = text_columns(replace(table, bookkeeping=table.bookkeeping | {annotator}))
    items = rows_by(table, *texts)
    keys = {name: names.name_key(name) for name in table.cells if name not in (*texts, annotator)}
    for name, key in keys.items():
        if _ITEM.fullmatch(key) or names.SPLIT_COLUMN.fullmatch(key):
            finer = rows_by(table, *texts, name)
            if len(finer) - len(items) < (len(table) - len(items)) / 2:  # else it numbers the rows, not the items
                items, texts = finer, (*texts, name)
    return items


def _from_rows(table: RawTable, annotator: str) -> RawTable:
    """Read a row for each judgement, whose annotator is named in the column `annotator`."""
    table = replace(table, bookkeeping=table.bookkeeping | {annotator})
    people, items = table.strings(annotator), _items(table, annotator)
    again = sum(len(known := [people[row] for row in item if people[row]]) - len(set(known)) for item in items)
    if again > len(table) / 4 and not table.annotator_column:
        raise PnlmError(
            f"In {table.file}, {counted(again, 'row')} repeat a text that the same person in {literal(annotator)} has "
            f"labelled. If a later row corrects an earlier one, name that column with {option_named('annotator')}. If "
            "the rows hold several labels, join those in one cell with |. To read each row by itself, name none."
        )
    time = next((name for name in table.cells if _TIME.fullmatch(names.name_key(name))), None)
    times = table.cells[time] if time else [None] * len(table)
    questions = answer_columns(table, items)
    chooser = ColumnChooser(table)
    label_columns = chooser.named_labels(table.label_choice) or chooser.guess_labels(questions[::-1])
    judgements = {}
    for name in questions:
        answers: Sequence[Labels | Unlabelled] = list(map(_vote, cell_reader(table, [name])(name)))
        if name in label_columns and len(label_columns) > 1:  # with a column for each class, an empty cell says no
            ticks = zip(map(as_flag, table.strings(name)), answers, strict=True)
            answers = [answer if tick is None else (str(int(tick)),) for tick, answer in ticks]
        judgements[name] = [[Judgement(*said)] for said in zip(people, answers, times, strict=True)]
    note = (
        f"The rows of each text were joined, with {literal(annotator)} as their annotator, and it gets the majority's "
        f"label.{' A later answer replaced the same person’s earlier one.' * bool(again)} "
        f"To read each row by itself, set {option_named('annotator')} to none."
    )
    return replace(with_majorities(table, NAME, judgements, items), label_notes=dict.fromkeys(questions[:1], note))
