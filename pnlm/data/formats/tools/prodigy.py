"""Prodigy's `db-out` writes a record for each decision, whose `answer` is accept, reject or ignore."""

from dataclasses import replace
from typing import Any

from pnlm.data.formats.tools.judgements import NOBODY, ONLY_RULED_OUT, Judgement, rows_by, with_majorities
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
    records = [dict(zip(table.cells, row, strict=True)) for row in zip(*table.cells.values(), strict=True)]
    kept = {
        name: cells for name, cells in table.cells.items() if name not in _DECISION and not name.startswith("config.")
    }
    own = frozenset(name for name in kept if name.startswith(("_", "meta.")) or name in ("view_id", "sessions"))
    texts, items = replace(table, cells=kept, bookkeeping=own), rows_by(table, "text", "_input_hash")
    asked = set(table.strings_or_blank("label")) - {""}
    marks_spans = not asked or as_string(records[0].get("_view_id")).startswith(("ner", "spans"))
    if "spans" in kept and "accept" not in table.cells and marks_spans:
        return replace(with_majorities(texts, "Prodigy", {}, items), answer_columns=("spans",))
    kind = "choice" if "accept" in table.cells else "verdict" if len(set(map(label_key, asked))) < 2 else "each label"
    judgements = [[*_reviewed(record, kind), _judgement(record, kind)] for record in records]
    return with_majorities(texts, "Prodigy", {"label": judgements}, items)


def _judgement(record: Record, kind: str) -> Judgement:
    """Read a choice among options, a verdict on the only label, or a yes or no to one of several labels."""
    said, label = as_string(record.get("answer")), as_string(record.get("label")).strip()
    answer: Labels | Unlabelled
    if said not in ("accept", "reject"):
        answer = _IGNORED if said == "ignore" else NOBODY
    elif kind == "choice":
        answer = _ticked(record) if said == "accept" else ONLY_RULED_OUT
    elif kind == "verdict":
        answer = ((label if said == "accept" else f"not {label}") if label else said,)
    else:
        answer = ((label,) if said == "accept" else ()) if label else NOBODY
    who = as_string(record.get("_annotator_id")) or as_string(record.get("_session_id"))
    is_review = as_string(record.get("_view_id")) == "review" or bool(items_of(record.get("versions")))
    return Judgement(who, answer, record.get("_timestamp"), is_review, label if kind == "each label" else "")


def _reviewed(record: Record, kind: str) -> list[Judgement]:
    """Return the judgements that a review has settled, which it keeps as its `versions`."""
    versions = [version for version in items_of(record.get("versions")) if isinstance(version, dict)]
    as_asked = {"answer": "accept", "options": record.get("options"), "label": record.get("label")}
    return [
        replace(_judgement(as_asked | version, kind), annotator=as_string(session), final=False)
        for version in versions
        for session in items_of(version.get("sessions"))
    ]


def _ticked(decision: Record) -> Labels:
    """Return the ticked options, each called by its id, unless that is only a number."""
    options = (option for option in items_of(decision.get("options")) if isinstance(option, dict))
    titles = {as_string(option.get("id")): as_string(option.get("text")) for option in options}
    ids = map(as_string, items_of(decision.get("accept")))
    return tuple((id.isdecimal() and titles.get(id)) or id for id in ids) or _own_label(decision)


def _own_label(decision: Record) -> Labels:
    """Return the label of an answer of yes or no, which a data set may mix with choices."""
    return (label,) if not items_of(decision.get("options")) and (label := as_string(decision.get("label"))) else ()
