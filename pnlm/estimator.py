"""`PrototypeClassifier` offers a prototype model as a scikit-learn estimator."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pnlm.alignment import DEFAULT_STAGE, check_stage
from pnlm.api import train
from pnlm.common.devices import using_device
from pnlm.common.errors import PnlmError, check_keywords, checks_keywords
from pnlm.common.phrasing import named
from pnlm.common.progress import silent
from pnlm.corpus import Text
from pnlm.data.labels import label_key
from pnlm.data.table import unique_names
from pnlm.explain.prediction import label_probabilities
from pnlm.model.inputs import listed_rows, with_blanks_replaced
from pnlm.old_pickles import restore_pickled_names

restore_pickled_names()  # an older pickle of an estimator imports this module first, and then names others


class SampleError(PnlmError, ValueError):
    """This error reports a mistake in X, y or a parameter. It is a ValueError, as in scikit-learn's estimators."""


@contextmanager
def _value_errors() -> Iterator[None]:
    """Make every refusal a ValueError too, since that is what callers of an estimator catch."""
    try:
        yield
    except PnlmError as error:
        raise SampleError(*error.args) if type(error) is PnlmError else error from None


class PrototypeClassifier(ClassifierMixin, BaseEstimator):
    """This estimator classifies texts or pairs. After `fit`, its `model_` is a `pnlm.Model`, which explains answers.

    The parameters are those of `pnlm.train`, and two more: the `stage` at which it answers, and `verbose`, which
    shows a progress bar in a notebook.
    """

    # An estimator that was pickled before it had these parameters finds them here.
    class_weight: str | None = "auto"
    folds: int | None = None
    _absent = 0  # what a table of several labels holds where a text lacks one

    @checks_keywords()
    def __init__(
        self,
        arch: str = "protovote",
        *,
        stage: str = DEFAULT_STAGE,
        encoder: str | Path | None = None,
        prototypes: int | None = None,
        seed: int = 0,
        epochs: int | None = None,
        class_weight: str | None = "auto",
        folds: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        prototype_learning_rate: float | None = None,
        weight_learning_rate: float | None = None,
        dimensions: int | None = None,
        window: int | None = None,
        prefix: str | None = None,
        relu: bool = False,
        fine_tune: bool = False,
        layers: int | None = None,
        encoder_learning_rate: float | None = None,
        accumulation: int | None = None,
        mixed_precision: str | None = None,
        device: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.arch, self.stage, self.encoder, self.prototypes, self.seed = arch, stage, encoder, prototypes, seed
        self.epochs, self.batch_size, self.learning_rate = epochs, batch_size, learning_rate
        self.prototype_learning_rate, self.weight_learning_rate = prototype_learning_rate, weight_learning_rate
        self.dimensions, self.window, self.prefix, self.relu = dimensions, window, prefix, relu
        self.fine_tune, self.layers, self.encoder_learning_rate = fine_tune, layers, encoder_learning_rate
        self.accumulation, self.mixed_precision = accumulation, mixed_precision
        self.class_weight, self.folds, self.device, self.verbose = class_weight, folds, device, verbose

    def set_params(self, **params: Any) -> Self:
        """Change the `params` that are given."""
        check_keywords(type(self).__name__, params, self.get_params())
        return super().set_params(**params)

    @_value_errors()
    def fit(self, X: Iterable[Text], y: Any) -> Self:
        """Train on the texts `X`. `y` has a label for each, or a row of 0 and 1 if a text may have several labels.

        As in `pnlm.train`, some of the rows are kept back for validation and testing, and blank texts are skipped.
        """
        settings = self.get_params()
        stage, progress = check_stage(settings.pop("stage")), None if settings.pop("verbose") else silent
        frame, given = _text_columns(X), _label_array(y)
        classes, names, targets = _targets(given, getattr(y, "columns", None))
        if len(frame) != len(targets):
            raise SampleError(
                f"There are {len(frame):,} texts but {len(targets):,} labels. Give one label for each text."
            )
        text, pair, label = *[*frame, ""][:2], unique_names([*frame, "label"])[-1]
        frame[label] = [[names[column] for column in row.nonzero()[0]] for row in targets]
        no_guesses: dict[str, Any] = dict.fromkeys(("label_separator", "split", "annotator", "votes"), "")
        model = train(frame, text=text, pair=pair, label=label, progress=progress, **no_guesses, **settings)
        columns = {label_key(label): column for column, label in enumerate(model.labels)}
        self._model_columns = [columns.get(label_key(name), -1) for name in names]  # −1: it had no usable row
        self._multi_label = given.ndim == 2
        self._absent = min(0, int(given.min())) if self._multi_label else 0
        self.model_, self.classes_ = model.at(stage), classes
        return self

    def predict(self, X: Iterable[Text]) -> np.ndarray:
        """Return the answer for each of the texts `X`, in the form that `y` had."""
        found = self.predict_proba(X)
        return np.where(found > 0.5, 1, self._absent) if self._multi_label else self.classes_[found.argmax(1)]

    @_value_errors()
    def predict_proba(self, X: Iterable[Text]) -> np.ndarray:
        """Return the probabilities: a row for each of the texts `X`, and a column for each class.

        With one label a text, a row sums to 1. With several, each label has its own probability, and is predicted
        where that is above 0.5. A blank or missing text gets each class's share of the training rows.
        """
        check_is_fitted(self)
        model = self.model_
        texts, blank = with_blanks_replaced(X, model.corpus, also_missing=True)
        with using_device(self.device):
            found = model.probabilities(model.encode(texts).encodings)
        found = label_probabilities(model, found) if self._multi_label else found / found.sum(1, keepdim=True)
        by_label = np.where(blank[:, None], model.corpus.train.targets.mean(0), found.numpy())
        return np.pad(by_label, [(0, 0), (0, 1)])[:, self._model_columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.classifier_tags.multi_label = True, True, True
        return tags


def _text_columns(texts: Any) -> pd.DataFrame:
    """Return X as one column, or two for pairs. As in scikit-learn, every column is an input, so none is guessed."""
    is_frame = isinstance(texts, pd.DataFrame)
    rows = listed_rows(texts.to_numpy() if is_frame else texts, paired=False)
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]
    frame = pd.DataFrame(rows, dtype=object)
    all_text = frame.map(lambda cell: isinstance(cell, str), na_action="ignore").all(axis=None)
    if set(map(len, rows)) not in ({1}, {2}) or not all_text:
        raise SampleError("X must hold only the texts themselves: one column of strings, or two for pairs.")
    return frame.set_axis(unique_names(texts.columns) if is_frame else ["text", "text_pair"][: frame.shape[1]], axis=1)


def _label_array(y: Any) -> np.ndarray:
    """Return `y` as an array of its values' own type, with two axes only if it has several labels a text."""
    if y is None:
        raise SampleError("PrototypeClassifier requires y to be passed, but the target y is None.")
    try:
        given = np.asarray(y.toarray() if hasattr(y, "toarray") else y, dtype=None if hasattr(y, "dtype") else object)
        if given.dtype == object:
            values = given.ravel().tolist()
            if len({isinstance(value, str) for value in values}) > 1 or pd.isna(given).any():
                raise ValueError
            if not (isinstance(values[0], str) and hasattr(y, "dtype")):  # a column of strings keeps its type
                given = np.array(values).reshape(given.shape)
        kind = type_of_target(given)
    except (IndexError, TypeError, ValueError):
        kind = "unknown"
    if kind in ("binary", "multiclass"):
        return column_or_1d(given, warn=True)
    if kind == "multilabel-indicator" and any(np.isin(given, (absent, 1)).all() for absent in (0, -1)):
        return given
    raise SampleError(
        f"Unknown label type: {kind}. y must hold one label for each text, all of one type and none missing or "
        "fractional. For several labels a text, give a table of 0 and 1, such as MultiLabelBinarizer makes."
    )


def _targets(y: np.ndarray, columns: Iterable[Any] | None) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return scikit-learn's classes, the model's name for each, and (rows, classes) of bool."""
    if y.ndim == 2:
        names, targets = list(map(str, range(y.shape[1]) if columns is None else columns)), y == 1
        # Its scorers take two classes for one yes-or-no question. So two labels list their values, as in its forests.
        classes = np.array([[0, 1], [0, 1]]) if len(names) == 2 else np.arange(len(names))
    else:
        classes, codes = np.unique(y, return_inverse=True)
        names, targets = list(map(str, classes)), codes[:, None] == np.arange(len(classes))
    if len(names) < 2:
        raise SampleError(f"y holds only one class, {named(names)}. Give texts of at least two classes.")
    counts = Counter(map(label_key, names))
    if alike := [name for name in names if counts[label_key(name)] > 1]:
        raise SampleError(f"The labels {named(alike)} differ only in spelling. Merge them, or give them clearer names.")
    return classes, names, targets
