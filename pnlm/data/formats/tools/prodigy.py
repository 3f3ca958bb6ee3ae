"""Prodigy's `db-out`: a record for each decision, whose `answer` is accept, reject or ignore."""

from collections import Counter
from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.votes import NOBODY, Votes, one_row_each, rows_by, with_majorities
from pnlm.data.labels import label_key
from pnlm.data.table import Labels, RawTable, Unlabelled, as_string, items_of

_ANSWERS = {"accept", "reject", "ignore"}
_DECISION = ("label", "answer", "accept", "options", "tokens", "versions", "_task_hash", "_view_id")
_IGNORED = Unlabelled("its annotator ignored it")

Record = dict[str, Any]


def recognises(table: RawTable) -> bool:
    if "answer" not in table.cells or table.cells.keys().isdisjoint({"_input_hash", "label", "accept", "spans"}):
        return False
    return "text" in table.cells and set() < set(table.strings("answer")) - {""} <= _ANSWERS


def read(table: RawTable) -> RawTable:
    columns = {name: table.cells[name] for name in _DECISION if name in table.cells}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    groups = rows_by(table, "text", "_input_hash")
    texts = [[records[row] for row in group] for group in groups]
    kept = [name for name in table.cells if name not in _DECISION and not name.startswith("config.")]
    merged = one_row_each(table, groups, kept)
    merged = replace(merged, bookkeeping=frozenset(name for name in kept if name.startswith(("_", "meta."))))
    asked = set(table.strings("label")) - {""} if "label" in columns else set()
    if "accept" in columns:
        several = any(len(items_of(cell)) > 1 for cell in columns["accept"])
        votes = [_choices(decisions, several) for decisions in texts]
    elif "spans" in kept and (not asked or as_string(records[0].get("_view_id")).startswith(("ner", "spans"))):
        return replace(merged, tool="Prodigy", answer_columns=("spans",))
    else:
        votes = [
            _verdicts(decisions) if len(set(map(label_key, asked))) < 2 else _accepted(decisions, asked)
            for decisions in texts
        ]
    return with_majorities(merged, "Prodigy", {"label": votes})


def _choices(decisions: list[Record], several: bool) -> Votes:
    """Accepting with no option ticked is an answer only where `several` may be ticked."""
    accepted = [_ticked(decision) for decision in decisions if decision["answer"] == "accept"]
    if answers := [labels for labels in accepted if labels or several]:
        return answers
    if accepted:
        return Unlabelled("no class was chosen for it")
    return _why_none(decisions)


def _ticked(decision: Record) -> Labels:
    """An option is called by its id, unless that is only a number."""
    options = (option for option in items_of(decision.get("options")) if isinstance(option, dict))
    titles = {as_string(option.get("id")): as_string(option.get("text")) for option in options}
    ids = map(as_string, items_of(decision["accept"]))
    return tuple((id.isdecimal() and titles.get(id)) or id for id in ids) or _own_label(decision)


def _own_label(decision: Record) -> Labels:
    """A data set may mix choices with answers of yes or no."""
    return (label,) if not items_of(decision.get("options")) and (label := as_string(decision.get("label"))) else ()


def _verdicts(decisions: list[Record]) -> Votes:
    """Yes or no to a single question."""
    answers: list[Labels] = []
    for decision in _decided(decisions):
        label, answer = as_string(decision.get("label")), decision["answer"]
        answers.append((label if answer == "accept" else f"not {label}",) if label else (answer,))
    return answers or _why_none(decisions)


def _accepted(decisions: list[Record], asked: set[str]) -> Votes:
    """Yes or no to several labels. A no doesn't say which of the others applies."""
    balance: Counter[str] = Counter()
    for decision in _decided(decisions):
        balance[as_string(decision["label"]).strip()] += 1 if decision["answer"] == "accept" else -1
    del balance[""]
    if 0 in balance.values():
        return Unlabelled("its annotators are tied between yes and no")
    labels = tuple(label for label, votes in balance.items() if votes > 0)
    return [labels] if labels or balance.keys() == asked else _why_none(decisions)


def _decided(decisions: list[Record]) -> list[Record]:
    return [decision for decision in decisions if decision["answer"] in ("accept", "reject")]


def _why_none(decisions: list[Record]) -> Unlabelled:
    answers = {as_string(decision["answer"]) for decision in decisions}
    if "reject" in answers:
        return Unlabelled("it was rejected, which doesn't say what its class is")
    return _IGNORED if "ignore" in answers else NOBODY
