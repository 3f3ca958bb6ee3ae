"""`pnlm evaluate` scores a model on labelled data, or on its own test rows."""

import argparse
from dataclasses import asdict

import numpy as np

from pnlm import api
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, column_choices, read_options, table
from pnlm.common.errors import warn
from pnlm.common.phrasing import counted
from pnlm.corpus import Split
from pnlm.data import LabelledData
from pnlm.explain.evaluation import (
    CONFUSION_OF_SEVERAL,
    Evaluation,
    class_cautions,
    evaluate,
    own_evaluation,
    rows_for,
    score_basis,
    score_notes,
    scores_in_words,
)
from pnlm.model.inputs import labelled_rows
from pnlm.model.model import TrainedModel

MOST_CLASSES_IN_MATRIX, MISTAKES_PRINTED, LONGEST_HEADING = 8, 10, 12


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, optional=True)


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    if args.data is None:
        found, notes = own_evaluation(model), [" ".join(score_notes(model))]
        basis = score_basis(found)
        warn(*class_cautions(found))
    else:
        found, notes = evaluate(model, _read(model, args), ProgressLines()), []
        which = "has already seen, which is no test" if found.all_seen else "has not seen"
        basis = f"on {counted(found.rows, 'row')} that the model {which}"
    return Result(found.to_dict(), "\n\n".join(filter(None, [*report(model, found, basis), *notes])))


def report(model: TrainedModel, found: Evaluation, basis: str) -> list[str]:
    """Return the paragraphs that give the scores, each class's scores, and the mistakes."""
    if not found.rows:
        return []
    rows = [
        (label, f"{own['rows']:,}", *(_percent(own[name]) for name in ("precision", "recall", "f1")))
        for label, own in found.per_class.items()
    ]
    return [
        f"At the stage {model.stage}, {basis}, {scores_in_words(found, model.corpus.multi_label)}.",
        table(("class", "rows", "precision", "recall", "F1"), rows),
        _mistakes(model, np.array(found.confusion)),
    ]


def rows_to_measure(model: TrainedModel, args: argparse.Namespace) -> Split:
    """Read the command's DATA, and return the rows of it that the model is to be measured on."""
    return rows_for(model, _read(model, args))


def _read(model: TrainedModel, args: argparse.Namespace) -> LabelledData:
    return labelled_rows(model.corpus, args.data, **column_choices(args), **asdict(read_options(args)))


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def _mistakes(model: TrainedModel, counts: np.ndarray) -> str:
    """Return the confusion matrix or, where that would not fit on a screen, its largest mistakes."""
    labels = model.labels
    if len(labels) <= MOST_CLASSES_IN_MATRIX:
        headings = (label if len(label) <= LONGEST_HEADING else f"{label[: LONGEST_HEADING - 1]}…" for label in labels)
        cells = ((label, *(f"{count:,}" for count in row)) for label, row in zip(labels, counts, strict=True))
        return table(("true ↓, predicted →", *headings), cells) + f"\n{CONFUSION_OF_SEVERAL}" * model.corpus.multi_label
    wrong = [(true, answer) for true, answer in np.argwhere(counts).tolist() if true != answer]
    rows = [
        (labels[true], labels[answer], f"{counts[true, answer]:,}")
        for true, answer in sorted(wrong, key=lambda cell: -counts[cell])[:MISTAKES_PRINTED]
    ]
    heading = "These are the commonest mistakes. With --json, you get the whole confusion matrix.\n"
    return heading + table(("true", "predicted", "rows"), rows) if rows else "It takes no class for another."
