"""Python users call `train` or `load`, and then the methods of the `Model` that these return."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np
import pandas as pd

from pnlm.common.devices import using_device
from pnlm.common.errors import checks_keywords, warn
from pnlm.common.paths import expanded
from pnlm.common.progress import OnProgress, notebook_progress
from pnlm.corpus import Corpus, Text
from pnlm.data import (
    CodebookSource,
    ReadOptions,
    Source,
    as_table,
    codebook_corpus,
    make_corpus,
    open_source,
    read_codebook,
    read_data,
)
from pnlm.encoders import fetch_automatic_encoder, local_folder
from pnlm.explain.encoded import encode_text, encode_texts
from pnlm.explain.evaluation import Evaluation, class_cautions, evaluate, own_evaluation, rows_for
from pnlm.explain.explanation import Explanation
from pnlm.explain.prediction import predictions
from pnlm.model import library
from pnlm.model.file import model_bytes, read_model
from pnlm.model.inputs import labelled_rows, one_text_or_list, with_blanks_replaced
from pnlm.model.model import TrainedModel
from pnlm.training import Settings, train_model
from pnlm.training.assembly import recorded_arguments
from pnlm.training.settings import paper_settings, python_value

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from pnlm.views.notebook import AuditReport, ColouredWords

READING_KEYWORDS = ("text", "pair", "label", *(option.name for option in fields(ReadOptions)))


@checks_keywords(*(setting.name for setting in fields(Settings)))
def train(
    data: Source | Sequence[str],
    arch: str | None = None,
    *,
    classes: CodebookSource | None = None,
    encoder: str | Path | None = None,
    prototypes: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    class_weight: str | None = "auto",
    folds: int | None = None,
    fine_tune: bool = False,
    paper: str | None = None,
    device: str | None = None,
    text: str | None = None,
    pair: str | None = None,
    label: str | Sequence[str] | None = None,
    charset: str | None = None,
    separator: str | None = None,
    label_separator: str | None = None,
    sheet: str | int | None = None,
    split: str | None = None,
    annotator: str | None = None,
    votes: Sequence[str] | None = None,
    with_columns: bool = False,
    progress: OnProgress | None = None,
    **advanced: Any,
) -> "Model":
    """Train a model on `data`: a file, a folder, a preset, a DataFrame, a dict of them by split, or a `Dataset`.

    `arch` is "protolm", "prototex", "protopatient" or "protovote". `encoder` is a Hub id or a folder. `prototypes` is
    their number in all, and `epochs` the number of passes over the data; both follow from the data if not given.
    `seed` decides the splits and the training. `fine_tune` trains the encoder too. `paper` names a data set, such as
    "sst2", whose settings in the paper fill in what isn't given here. `device` is where the encoder runs: "auto",
    "cpu", "cuda" or "mps". `class_weight` says how far a rare class is made up for: "auto", "none" (or None), or
    "balanced", with which every class weighs the same. With `folds`, its scores come from cross-validation, and it
    then learns from more of the rows.

    `classes` is a codebook: a dict from each class to one definition or a list of them, or a file or a DataFrame with
    the columns `class` and `definition`. The data then needs no labels, and may be a list of texts. The model is a
    ProtoVote, whose voters are the definitions and the labelled texts. Without one, the default is "protolm".

    `text`, `pair`, `label` and `split` name columns. Where several people labelled the data, `annotator` names the
    column that says whose label a row holds, or `votes` lists a column for each of them. `charset` and `separator` say
    how a text file is written, `sheet` which sheet of a workbook to read, and `label_separator` what stands between
    the labels of one cell. All are guessed otherwise. `progress` is called with each step's name and the part of it
    that is done; without it, a notebook shows a bar.

    With `with_columns`, the model's file also carries the columns of `data` that are neither text nor label.

    `advanced` takes `batch_size`, `learning_rate`, `prototype_learning_rate`, `weight_learning_rate`, `dimensions`,
    `window`, `prefix` and `relu`; and for fine-tuning `layers`, `encoder_learning_rate`, `accumulation` and
    `mixed_precision`.
    """
    codebook = None if classes is None else read_codebook(classes)
    if arch is None:
        arch = "protovote" if codebook else Settings.arch
    given = _without_none(
        seed=seed,
        encoder=encoder and str(encoder),
        prototypes=prototypes,
        epochs=epochs,
        class_weight="none" if class_weight is None else class_weight,
        folds=folds,
        **advanced,
    )
    from_paper = paper_settings(arch, paper) if paper else {}
    chosen = {"fine_tune": bool(fine_tune), **from_paper, **given}
    settings = Settings(arch, **chosen)
    columns: dict[str, Any] = {"text": text, "pair": pair, "label": label}
    options = ReadOptions(charset, separator, label_separator, python_value(sheet), split, annotator, votes)  # type: ignore[arg-type]

    with using_device(device), notebook_progress(progress, "Trained") as on_progress:
        if codebook:
            corpus = codebook_corpus(open_source(as_table(data), options), codebook, settings.seed, **columns)
        else:
            labelled = read_data(open_source(cast(Source, data), options), **columns)
            corpus = make_corpus(labelled, settings.seed, cross_validated=bool(settings.folds))
        if "encoder" not in chosen:
            suited = fetch_automatic_encoder(corpus.texts + corpus.unlabelled.texts, on_progress)
            settings = replace(settings, encoder=suited)
        model = train_model(corpus, settings, on_progress)
    _warn_of_notes(model, corpus)

    # The model records this call, so that `pnlm inspect` can give the command that repeats it.
    asked = {name: getattr(settings, name) for name in ("arch", "fine_tune", *given)}
    arguments = recorded_arguments(data, {**asked, "paper": paper, **columns, **asdict(options)}, classes)
    record = replace(model.record, arguments=arguments)
    return public_model(replace(model, record=record, with_columns=bool(with_columns)))


@checks_keywords()
def load(model: str | Path) -> "Model":
    """Open `model` at the stage `refit`. It is a `.pnlm` file, the name of a saved model, or a demo.

    Warns if the encoder has changed. An encoder that has yet to be downloaded is checked on first use.
    """
    loaded = read_model(library.locate(model))
    if loaded.encoder.tuned or local_folder(loaded.encoder.name, loaded.encoder.revision):
        loaded.warn_if_encoder_changed()
    return public_model(loaded)


class Model(TrainedModel):
    """A model predicts, explains and audits at one of its five stages.

    It comes from `train`, `load` or `import_model`. Its parts, and `at`, which chooses the stage, are those of
    `TrainedModel`.
    """

    # Slow imports stand inside the calls, so that a prediction doesn't wait for Plotly, Captum and the rest.

    @checks_keywords()
    def predict_proba(self, texts: Iterable[Text]) -> np.ndarray:
        """Return the probabilities: a row for each of the `texts`, and a column for each class.

        The texts are a list, an array, a column, or a table that has a column of texts. A pair is a tuple of two
        strings. A blank string, such as LIME makes, gets each class's share of the training labels.
        """
        readable, blank = with_blanks_replaced(texts, self.corpus)
        found = self.probabilities(self.encode(readable).encodings).numpy()
        sizes = self.corpus.train.targets.sum(0).clip(1)
        return np.where(blank[:, None], sizes / sizes.sum(), found)

    @checks_keywords()
    def predict(self, texts: Iterable[Text], *, min_probability: float | None = None) -> list[Any]:
        """Return a label for each of the `texts`; for a multi-label model, a list of labels for each.

        A label that is less probable than `min_probability` is left out, and a text that has none left gets None.
        """
        probabilities = self.probabilities(self.encode(self.checked(texts)).encodings)
        answers = predictions(self, probabilities, min_probability)
        return [sorted(answer, key=self.labels.index) if isinstance(answer, list) else answer for answer in answers]

    @overload
    def explain(  # type: ignore[overload-overlap]  # a string is also an iterable of strings
        self,
        text: Text,
        pair: str | None = None,
        *,
        label: str | None = None,
        top_k: int = 5,
        without: Iterable[str] = (),
    ) -> Explanation: ...

    @overload
    def explain(
        self, text: Iterable[Text], *, label: str | None = None, top_k: int = 5, without: Iterable[str] = ()
    ) -> Sequence[Explanation]: ...

    @checks_keywords()
    def explain(
        self,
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
        from pnlm.views.notebook import drawn_explanation

        without = list(without) if isinstance(without, Iterator) else without  # each text reads it
        explained = partial(drawn_explanation, self, label=label, top_k=top_k, without=without)
        given = one_text_or_list(text if pair is None else (text, pair), self.corpus)
        if isinstance(given, list):
            return Explanations(map(explained, encode_texts(self, given)))
        return explained(encode_text(self, given))

    @checks_keywords()
    def words(self, text: Text, method: str = "LeaveOneOut") -> "ColouredWords":
        """Return each word of `text` with the score that `method` gives it. A notebook draws them in colour."""
        from pnlm.views.notebook import ColouredWords

        with notebook_progress() as on_progress:
            return ColouredWords(self, text, method, on_progress)

    @checks_keywords()
    def lesson(self, out: str | Path, text: Text | Iterable[Text] = ()) -> None:
        """Write the lesson on this model to the web page `out`. `text` names up to four texts for it to show."""
        from pnlm.lesson.course import write_lesson

        with notebook_progress() as on_progress:
            write_lesson(self, out, text, on_progress=on_progress)

    @checks_keywords(*READING_KEYWORDS)
    def evaluate(self, data: Source | None = None, **reading: Any) -> Evaluation:
        """Return the scores on those rows of the labelled `data`, or of its test split, that the model has not seen.

        Without data, they are those of its own test rows or folds. `reading` takes the keywords with which `train`
        reads data, such as `text` and `label`.
        """
        if data is None:
            return own_evaluation(self)
        with notebook_progress() as on_progress:
            return evaluate(self, labelled_rows(self.corpus, data, **reading), on_progress)

    @checks_keywords(*READING_KEYWORDS)
    def audit(self, data: Source | None = None, *, relevance: bool = False, **reading: Any) -> "AuditReport":
        """Measure whether the explanations at this stage are true, on `data` or else on the model's test rows.

        `relevance` also judges the captions with a second encoder. `reading` is as in `evaluate`.
        """
        from pnlm.audit import audit
        from pnlm.views.notebook import AuditReport

        texts = None if data is None else rows_for(self, labelled_rows(self.corpus, data, **reading)).texts
        with notebook_progress() as on_progress:
            return AuditReport(self, audit(self, [self.stage], texts, relevance, on_progress)[self.stage])

    @checks_keywords()
    def review(self) -> pd.DataFrame:
        """Return a row for each text of the model's own data, with the trust in its label and a suggested one.

        The column `row` holds each row's id. If the model was trained on a DataFrame, the table has that frame's index.
        """
        from pnlm.review import review_frame

        with notebook_progress() as on_progress:
            return review_frame(self, on_progress)

    @checks_keywords()
    def plot_map(self) -> "Figure":
        """Draw the map of the training texts and the prototypes, as trained, with a button for each later stage."""
        from pnlm.views.map import notebook_map

        return notebook_map(self)

    @checks_keywords()
    def plot_weights(self, text: Text | None = None, *, label: str | None = None) -> "Figure":
        """Draw the weights before and after ReLU and after the refit; for a vote, the trust in each class's voters.

        Under the weights is what each prototype contributes to `label` for `text`: by default, a test text's answer.
        """
        from pnlm.views.weights import notebook_weights

        return notebook_weights(self, text, label)

    @checks_keywords()
    def save(self, path: str | Path, *, with_columns: bool | None = None) -> Path | None:
        """Write all five stages and the map to one `.pnlm` file at `path`.

        The file carries the data's other columns only if `with_columns` is set, here or in `train`. A model that was
        at `path` is kept, and the path of that copy is returned. Any other file there is an error.
        """
        from pnlm.saving import save_model

        with notebook_progress() as on_progress:
            return save_model(self, expanded(path), with_columns, on_progress)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model as the bytes of its file, so that no pickle depends on the layout of this package."""
        return unpickle_model, (model_bytes(self, self.with_columns), self.stage, self.with_columns)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load an older pickle, which holds the model's parts. Written and read again, they gain what they lack."""
        vars(self).update(state)
        self.__post_init__()
        vars(self).update(vars(unpickle_model(model_bytes(self, with_columns=True), self.stage, False)))

    def _repr_html_(self) -> str:
        from pnlm.views.notebook import model_card

        return model_card(self)


class Explanations(list[Explanation]):
    """Several texts give this list of explanations, which a notebook draws as cards."""

    def _repr_html_(self) -> str | None:
        from pnlm.views.notebook import explanation_cards

        return explanation_cards(self)


def public_model(trained: TrainedModel) -> Model:
    """Return the trained model as a `Model`, which has the calls that users make."""
    return Model(**{part.name: getattr(trained, part.name) for part in fields(trained)})


def unpickle_model(content: bytes, stage: str, with_columns: bool) -> Model:
    """Return the model in a pickle. Pickles name this function, so it must keep its name and its module."""
    model = read_model(io.BytesIO(content), "The pickled model")
    return public_model(replace(model.at(stage), with_columns=with_columns))


def _without_none(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _warn_of_notes(model: TrainedModel, corpus: Corpus) -> None:
    """Raise each note of the training as a warning, and each caution about the classes that the model misses."""
    how_split = corpus.notes[-1]  # the one note that is no warning
    notes = dict.fromkeys((*model.record.notes, *class_cautions(own_evaluation(model))))
    warn(*(note for note in notes if note != how_split))
