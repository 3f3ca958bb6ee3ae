"""The public calls of a model. Most are one step over a later part of the package, imported on first use."""
# mypy: disable-error-code="misc"

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from pnlm.alignment.stages import check_stage
from pnlm.common.keywords import checks_keywords
from pnlm.common.paths import expanded
from pnlm.common.progress_bar import progress_bar
from pnlm.corpus import Text
from pnlm.data import ReadOptions, Source
from pnlm.model.inputs import labelled_rows, one_text_or_list, with_blanks_replaced

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from pnlm.audit.report import AuditReport
    from pnlm.explain.evaluation import Evaluation
    from pnlm.explain.explanation import Explanation
    from pnlm.model.model import Model
    from pnlm.render.html.highlights import ColouredWords

READING_KEYWORDS = ("text", "pair", "label", *(option.name for option in fields(ReadOptions)))


class Explanations(list["Explanation"]):
    """A list of explanations, which a notebook draws."""

    def _repr_html_(self) -> str | None:
        from pnlm.views.notebook import explanation_cards

        return explanation_cards(self)


class PublicCalls:
    """The part of `Model` that users call. Its `self` is always a whole model."""

    @property
    def labels(self: "Model") -> list[str]:
        """The classes, in the order of `predict_proba`'s columns."""
        return list(self.corpus.labels)

    @checks_keywords()
    def at(self: "Model", stage: str) -> "Model":
        """Return the same model at another `stage`: "trained", "fr", "fp", "fa" or "refit"."""
        return replace(self, stage=check_stage(stage))

    @checks_keywords()
    def predict_proba(self: "Model", texts: Iterable[Text]) -> np.ndarray:
        """Return the probabilities: a row for each of the `texts`, and a column for each class.

        They are a list, an array, a column, or a table that has a column of texts. A pair is a tuple of two strings.
        A blank string, such as LIME makes, gets each class's share of the training labels.
        """
        readable, blank = with_blanks_replaced(texts, self.corpus)
        found, sizes = (
            self.probabilities(self.encode(readable).encodings).numpy(),
            self.corpus.train.targets.sum(0).clip(1),
        )
        return np.where(blank[:, None], sizes / sizes.sum(), found)

    @checks_keywords()
    def predict(self: "Model", texts: Iterable[Text], *, min_probability: float | None = None) -> list[Any]:
        """Return a label for each of the `texts`; for a multi-label model, a list of labels for each.

        A label that is less probable than `min_probability` is left out, and a text that has none left gets None.
        """
        from pnlm.explain.prediction import predictions

        found = predictions(self, self.probabilities(self.encode(self.checked(texts)).encodings), min_probability)
        order = self.labels.index
        return [sorted(answer, key=order) if isinstance(answer, list) else answer for answer in found]

    @overload
    def explain(
        self: "Model",
        text: Text,
        pair: str | None = None,
        *,
        label: str | None = None,
        top_k: int = 5,
        without: Iterable[str] = (),
    ) -> "Explanation": ...

    @overload
    def explain(
        self: "Model", text: Iterable[Text], *, label: str | None = None, top_k: int = 5, without: Iterable[str] = ()
    ) -> "Sequence[Explanation]": ...

    @checks_keywords()
    def explain(
        self: "Model",
        text: Any,
        pair: str | None = None,
        *,
        label: str | None = None,
        top_k: int = 5,
        without: Iterable[str] = (),
    ) -> Any:
        """Explain why `text` gets `label`, by default its top one, in the `top_k` prototypes of each ranking.

        Several texts give a list of explanations. On a model of pairs, two strings are one pair, and the second may
        also be given as `pair`. `without` names prototypes to switch off, such as ["P12"]; every number is then that
        of the model without them.
        """
        from pnlm.explain.encoded import encode_text, encode_texts
        from pnlm.views.notebook import drawn_explanation

        without = list(without) if isinstance(without, Iterator) else without  # each text reads it
        explained = partial(drawn_explanation, self, label=label, top_k=top_k, without=without)
        given = one_text_or_list(text if pair is None else (text, pair), self.corpus)
        if isinstance(given, list):
            return Explanations(map(explained, encode_texts(self, given)))
        return explained(encode_text(self, given))

    @checks_keywords()
    def words(self: "Model", text: Text, method: str = "LeaveOneOut") -> "ColouredWords":
        """Return each word of `text` with the score that `method` gives it. A notebook draws them in colour."""
        from pnlm.render.html.highlights import ColouredWords

        with progress_bar() as on_progress:
            return ColouredWords(self, text, method, on_progress)

    @checks_keywords()
    def lesson(self: "Model", out: str | Path, text: Text | Iterable[Text] = ()) -> None:
        """Write the lesson on this model to the web page `out`. `text` names up to four texts for it to show."""
        from pnlm.lesson.course import write_lesson

        with progress_bar() as on_progress:
            write_lesson(self, out, text, on_progress=on_progress)

    @checks_keywords(*READING_KEYWORDS)
    def evaluate(self: "Model", data: Source | None = None, **reading: Any) -> "Evaluation":
        """Return the scores on those rows of the labelled `data`, or of its test split, that the model has not seen.

        Without data, they are those of its own test rows or folds. `reading` takes the keywords with which `train`
        reads data, such as `text` and `label`.
        """
        from pnlm.explain.evaluation import evaluate, own_evaluation

        if data is None:
            return own_evaluation(self)
        with progress_bar() as on_progress:
            return evaluate(self, labelled_rows(self.corpus, data, **reading), on_progress)

    @checks_keywords(*READING_KEYWORDS)
    def audit(self: "Model", data: Source | None = None, *, relevance: bool = False, **reading: Any) -> "AuditReport":
        """Measure whether the explanations at this stage are true, on `data` or else on the model's test rows.

        `relevance` also judges the captions with a second encoder. `reading` is as in `evaluate`.
        """
        from pnlm.audit import audit
        from pnlm.audit.report import AuditReport
        from pnlm.explain.evaluation import rows_for

        texts = None if data is None else rows_for(self, labelled_rows(self.corpus, data, **reading)).texts
        with progress_bar() as on_progress:
            return AuditReport(self, audit(self, [self.stage], texts, relevance, on_progress)[self.stage])

    @checks_keywords()
    def review(self: "Model") -> pd.DataFrame:
        """Return a row for each text of the model's own data, with the trust in its label and a suggested one.

        The column `row` holds each row's id. If the model was trained on a DataFrame, the table has that frame's index.
        """
        from pnlm.review import review_frame

        with progress_bar() as on_progress:
            return review_frame(self, on_progress)

    @checks_keywords()
    def plot_map(self: "Model") -> "Figure":
        """Draw the map of the training texts and the prototypes, as trained, with a button for each later stage."""
        from pnlm.views.map import notebook_map

        return notebook_map(self)

    @checks_keywords()
    def plot_weights(self: "Model", text: Text | None = None, *, label: str | None = None) -> "Figure":
        """Draw the weights before and after ReLU and after the refit; for a vote, the trust in each class's voters.

        Under the weights is what each prototype contributes to `label` for `text`: by default, a test text's answer.
        """
        from pnlm.views.weights import notebook_weights

        return notebook_weights(self, text, label)

    @checks_keywords()
    def save(self: "Model", path: str | Path, *, with_columns: bool | None = None) -> Path | None:
        """Write all five stages and the map to one `.pnlm` file at `path`.

        The file carries the data's other columns only if `with_columns` is set, here or in `train`. A model that was
        at `path` is kept, and the path of that copy is returned. Any other file there is an error.
        """
        from pnlm.saving import save_model

        with progress_bar() as on_progress:
            return save_model(self, expanded(path), with_columns, on_progress)

    def __reduce__(self: "Model") -> tuple[Any, ...]:
        """Pickle the model as the bytes of its file, so that no pickle depends on the layout of this package."""
        from pnlm.api import unpickle_model
        from pnlm.model.file import model_bytes

        return unpickle_model, (model_bytes(self, self.with_columns), self.stage, self.with_columns)

    def __setstate__(self: "Model", state: dict[str, Any]) -> None:
        """Load an older pickle, which holds the model's parts. Written and read again, they gain what they lack."""
        from pnlm.api import unpickle_model
        from pnlm.model.file import model_bytes

        vars(self).update(state)
        self.__post_init__()
        vars(self).update(vars(unpickle_model(model_bytes(self, with_columns=True), self.stage, False)))

    def _repr_html_(self: "Model") -> str:
        from pnlm.views.notebook import model_card

        return model_card(self)
