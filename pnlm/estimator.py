"""A prototype model as a scikit-learn estimator."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pnlm.alignment.stages import DEFAULT_STAGE, check_stage
from pnlm.api import train
from pnlm.common.devices import using_device
from pnlm.common.errors import PnlmError
from pnlm.common.keywords import check_keywords, checks_keywords
from pnlm.common.phrasing import named
from pnlm.common.progress import silent
from pnlm.corpus import Text
from pnlm.data.labels import label_key
from pnlm.data.table import unique_names
from pnlm.model.given import listed_rows


class PrototypeClassifier(ClassifierMixin, BaseEstimator):
    """Classifies texts, or pairs of texts. After `fit`, `model_` is the `pnlm.Model`, which explains its answers.

    The parameters are those of `pnlm.train`, and two more: the `stage` at which it answers, and `verbose`, which
    shows a progress bar in a notebook.
    """

    # An estimator that was pickled before it had these parameters finds them here.
    class_weight: str | None = "auto"
    folds: int | None = None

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

    def fit(self, X: Iterable[Text], y: Any) -> Self:
        """Train on the texts `X`. `y` has a label for each, or a row of 0 and 1 if a text may have several labels.

        As in `pnlm.train`, some of the rows are kept back for validation and testing.
        """
        settings = self.get_params()
        stage, progress = check_stage(settings.pop("stage")), None if settings.pop("verbose") else silent
        frame, (classes, names, targets) = _text_columns(X), _targets(y)
        if len(frame) != len(targets):
            raise PnlmError(
                f"There are {len(frame):,} texts but {len(targets):,} labels. Give one label for each text."
            )
        text, pair, label = *[*frame, ""][:2], unique_names([*frame, "label"])[-1]
        frame[label] = [[names[column] for column in row.nonzero()[0]] for row in targets]
        model = train(frame, text=text, pair=pair, label=label, label_separator="", progress=progress, **settings)
        columns = {label_key(label): column for column, label in enumerate(model.labels)}
        self._model_columns = [columns.get(label_key(name), -1) for name in names]  # −1: it had no usable row
        self._multi_label = np.ndim(y) == 2 and np.shape(y)[1] > 1
        self.model_, self.classes_ = model.at(stage), classes
        return self

    def predict(self, X: Iterable[Text]) -> np.ndarray:
        """The answer for each of the texts `X`, in the form that `y` had."""
        encodings = self._encodings(X)
        decisions = self._by_class(self.model_.decisions(encodings))
        return decisions.astype(int) if self._multi_label else self.classes_[decisions.argmax(1)]

    def predict_proba(self, X: Iterable[Text]) -> np.ndarray:
        """A row for each of the texts `X`, and a column for each of `classes_`. With one label a text, it sums to 1."""
        encodings = self._encodings(X)
        found = self._by_class(self.model_.probabilities(encodings))
        return found if self._multi_label else found / found.sum(1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.classifier_tags.multi_label = True, True, True
        return tags

    def _encodings(self, texts: Iterable[Text]) -> Tensor:
        check_is_fitted(self)
        with using_device(self.device):
            return self.model_.encode(self.model_.checked(texts)).encodings

    def _by_class(self, values: Tensor) -> np.ndarray:
        """From the model's columns to those of `classes_`."""
        return np.pad(values.numpy(), [(0, 0), (0, 1)])[:, self._model_columns]


def _text_columns(texts: Any) -> pd.DataFrame:
    """One column, or two for pairs. As in scikit-learn, every column is an input, so none is guessed."""
    is_frame = isinstance(texts, pd.DataFrame)
    rows = listed_rows(texts.to_numpy() if is_frame else texts, paired=False)
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]
    frame = pd.DataFrame(rows, dtype=object)
    all_text = frame.map(lambda cell: isinstance(cell, str), na_action="ignore").all(axis=None)
    if set(map(len, rows)) not in ({1}, {2}) or not all_text:
        raise PnlmError("X must hold the texts themselves: one column of strings, or two for pairs, and nothing else.")
    return frame.set_axis(unique_names(texts.columns) if is_frame else ["text", "text_pair"][: frame.shape[1]], axis=1)


def _targets(y: Any) -> tuple[np.ndarray, list[str], np.ndarray]:
    """scikit-learn's classes, the model's name for each, and (rows, classes) of bool."""
    try:
        kind = type_of_target(y)
    except (TypeError, ValueError):
        kind = "unknown"
    if kind == "multilabel-indicator":
        targets = np.asarray(y.toarray() if hasattr(y, "toarray") else y, dtype=bool)
        classes = np.arange(targets.shape[1])
        names = list(map(str, getattr(y, "columns", classes)))
    elif kind in ("binary", "multiclass"):
        classes, codes = np.unique(np.ravel(y), return_inverse=True)
        names, targets = list(map(str, classes)), codes[:, None] == np.arange(len(classes))
    else:
        raise PnlmError(
            "y must hold one label for each text, all of one type and none missing or fractional. For several labels "
            "a text, give a table of 0 and 1, such as MultiLabelBinarizer makes."
        )
    counts = Counter(map(label_key, names))
    if alike := [name for name in names if counts[label_key(name)] > 1]:
        raise PnlmError(f"The labels {named(alike)} differ only in spelling. Merge them, or give them clearer names.")
    return classes, names, targets
