"""A model's scores are worked out here, with the words for what they rest on and what they leave out."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch

from pnlm.architectures import ARCHITECTURES
from pnlm.common.errors import PnlmError, warn
from pnlm.common.phrasing import counted, named
from pnlm.common.progress import OnProgress, silent
from pnlm.common.statistics import proportion_with_interval
from pnlm.corpus import Split, copy_key, coverage_note
from pnlm.corpus.metrics import Tally, decide, tally
from pnlm.data import LabelledData, Skipped, measured_rows
from pnlm.data.report import skipped_note
from pnlm.model.model import NO_TEST_ROWS, TrainedModel

CLASS_SCORES = ("rows", "precision", "recall", "f1")
CONFUSION_OF_SEVERAL = "Each true label of a text counts once: as a hit, or against the label predicted instead."
FEW_TEST_ROWS = 200  # with fewer, the interval of an accuracy of 85% is over 10 points wide


@dataclass(frozen=True)
class Evaluation:
    """An evaluation holds a model's scores on some rows. Its fields are the keys of `pnlm evaluate --json`."""

    rows: int
    accuracy: float | None  # None, like the next two, for a model from a codebook that has no labelled test row
    macro_f1: float | None
    interval: tuple[float, float] | None  # of the accuracy, at 95%
    per_class: dict[str, dict[str, Any]] = field(repr=False)  # the `CLASS_SCORES`; None with nothing to divide by
    confusion: list[list[int]] = field(repr=False)  # a row for each true class, and a column for each answer
    uncovered: tuple[str, ...]  # the classes that have no row
    never_predicted: tuple[str, ...]  # those that have rows, and are the answer to none
    folds: int | None = None  # if the scores are cross-validated
    skipped: tuple[Skipped, ...] = ()
    seen: int = 0  # the rows whose text the model was trained or tuned on. They are left out, unless ...
    all_seen: bool = False  # ... no other row is there, in which case this is no test
    cut: int = 0  # the scored texts that were longer than the encoder's window

    def to_dict(self) -> dict[str, Any]:
        """Return what `pnlm evaluate --json` prints."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}


def evaluate(model: TrainedModel, data: LabelledData, on_progress: OnProgress = silent) -> Evaluation:
    """Score the model on the rows of `data` that it has not seen, and warn of all that the scores leave out."""
    offered, known = rows_for(model, data), seen_texts(model)
    unseen = [row for row, text in enumerate(offered.texts) if copy_key(text) not in known]
    rows = unseen or list(range(len(offered)))
    encoded = model.encode([offered.texts[row] for row in rows], on_progress)
    probabilities = model.probabilities(encoded.encodings)
    counts = tally(probabilities, decide(probabilities, model.head.thresholds), torch.from_numpy(offered.targets[rows]))
    found = replace(
        evaluation_of(counts, model.labels),
        skipped=data.skipped_in(data.measured_split),
        seen=len(offered) - len(unseen),
        all_seen=not unseen,
        cut=int(encoded.cut.sum()),
    )
    warn(*_row_cautions(model, found), *class_cautions(found, "scored row"))
    return found


def own_evaluation(model: TrainedModel) -> Evaluation:
    """Return the scores of the model's cross-validation or, if it has none, those on its own test rows."""
    if not model.corpus.test:
        per_class = {label: dict.fromkeys(CLASS_SCORES) | {"rows": 0} for label in model.labels}
        return Evaluation(0, None, None, None, per_class, [[0] * len(per_class) for _ in per_class], (), ())
    found = evaluation_of(model.own_tally(), model.labels)
    if model.cross_validation:
        return replace(found, folds=model.cross_validation.folds)
    return replace(found, cut=len(model.record.cut_test_rows))


def evaluation_of(counts: Tally, labels: list[str]) -> Evaluation:
    """Return the scores that follow from the `counts` of a model with these `labels`."""
    classes, scores = dict(zip(labels, counts.classes, strict=True)), counts.scores
    interval = proportion_with_interval(counts.right, counts.rows).interval
    assert interval is not None
    return Evaluation(
        counts.rows,
        scores.accuracy,
        scores.macro_f1,
        interval,
        {label: {name: getattr(own, name) for name in CLASS_SCORES} for label, own in classes.items()},
        list(map(list, counts.confusion)),
        tuple(label for label, own in classes.items() if not own.rows),
        tuple(label for label, own in classes.items() if own.rows and not own.predicted),
    )


def seen_texts(*models: TrainedModel) -> set[tuple[str, ...]]:
    """Return the `copy_key` of every text that one of the `models` was trained or tuned on."""
    texts = {text for model in models for text in model.corpus.train.texts + model.corpus.validation.texts}
    return set(map(copy_key, texts))


def rows_for(model: TrainedModel, data: LabelledData) -> Split:
    """Return the rows of `data` that `model` is measured on. It warns of the others, and of what was guessed."""
    if model.corpus.paired and data.columns.pair is None:
        raise PnlmError("This model reads pairs, but the data has one column of texts. Name the second with --pair.")
    if not model.corpus.paired and data.columns.pair is not None:
        raise PnlmError("This model reads single texts, but the data holds pairs. Use --pair '' to read one column.")
    rows = measured_rows(data, model.labels, model.corpus.multi_label)
    warn(*data.report.guesses, *skipped_note(data.skipped_in(data.measured_split)))
    if len(rows) < len(data.texts):
        warn(f"Of {data.name}, only the {len(rows):,} {data.measured_split} rows were used.")
    return rows


def score_basis(found: Evaluation) -> str:
    """Say what a model's own scores rest on, as in "on 84 test rows"."""
    if found.folds:
        return f"in {found.folds}-fold cross-validation on {found.rows:,} rows"
    return f"on {counted(found.rows, 'test row')}"


def scores_in_words(found: Evaluation, multi_label: bool) -> str:
    """Give the accuracy with its interval, and the macro-F1. With several labels, the macro-F1 comes first."""
    if found.interval is None:
        return "there is no accuracy"
    low, high = found.interval
    accuracy = f"{found.accuracy:.1%} (95% interval: {low:.1%} to {high:.1%})"
    if multi_label:
        return f"the macro-F1 is {found.macro_f1:.1%}, and the share of rows with all labels right is {accuracy}"
    return f"the accuracy is {accuracy}, and the macro-F1 is {found.macro_f1:.1%}"


def class_cautions(found: Evaluation, row: str = "test row") -> tuple[str, ...]:
    """Return sentences on the classes that are never predicted, that are never found, and that have no row."""
    row = "cross-validated row" if found.folds else row
    missed = sum(found.per_class[label]["rows"] for label in found.never_predicted)
    those = "that class" if len(found.never_predicted) == 1 else "those classes"
    never = (
        f"The model never predicts {named(found.never_predicted, 20)}, so it misses {those} on "
        f"{counted(missed, row)}. More training rows of {those} would help."
    )
    lost = [label for label, own in found.per_class.items() if own["recall"] == 0 and own["precision"] == 0]
    wrong = f"The model is right about no {row} of {named(lost, 20)}, though it gives that answer to other rows."
    return (never,) * bool(missed) + (wrong,) * bool(lost) + coverage_note(found.uncovered, row)


def score_notes(model: TrainedModel) -> list[str]:
    """Return what a reader should know about a model's own scores, or could do for surer ones."""
    corpus, tested = model.corpus, counted(len(model.corpus.test), "test row")
    if corpus.definitions:
        few = f"With only {tested}, these scores are rough. Label more of the random sample on the Review page."
        return [few] * (len(corpus.test) < FEW_TEST_ROWS) if corpus.test else [NO_TEST_ROWS]
    if model.cross_validation:
        notes = [
            "Each row was scored by a model that was neither trained nor tuned on it. This model was then trained on "
            f"{len(corpus.train):,} rows and tuned on {len(corpus.validation):,}."
        ]
        if corpus.own_test:
            score = model.measure().main(corpus.multi_label)
            return [*notes, f"The data's own {tested} took no part. On them, its {model.score_name} is {score:.1%}."]
        return [*notes, f"It keeps back {tested}, as examples and for the audit."]
    if model.record.cross_validation:
        return [f"This model was edited after its cross-validation, so its scores rest on its {tested} alone."]
    if len(corpus.test) < FEW_TEST_ROWS and model.arch.name in ARCHITECTURES and not model.encoder.tuned:
        return [
            f"With only {tested}, these scores depend much on the seed. For surer ones, train with --folds 5 (the "
            "Folds field in the app), which scores by cross-validation."
        ]
    return []


def _row_cautions(model: TrainedModel, found: Evaluation) -> list[str]:
    cautions = {
        "This is no test: the model was trained or tuned on the text of every row, so these scores flatter it. "
        "Give it new rows, or leave out the data to get its own scores.": found.all_seen,
        f"Left out: {counted(found.seen, 'row')} whose text the model was trained or tuned on.": (
            found.seen and not found.all_seen
        ),
        f"Cut at the encoder's window of {model.encoder.window:,} tokens: {counted(found.cut, 'text')}.": found.cut,
    }
    return [caution for caution, applies in cautions.items() if applies]
