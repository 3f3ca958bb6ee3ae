"""`TrainedModel` holds all the parts of a model, and takes a text through the steps of its prediction."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor

from pnlm.alignment import DEFAULT_STAGE, STAGES, check_stage
from pnlm.alignment.head import Bank, Head
from pnlm.architectures import NO_CLASS, Architecture, Output
from pnlm.architectures.pooling import Pooling, distances
from pnlm.common import limits
from pnlm.common.errors import PnlmError, checks_keywords, warn
from pnlm.common.progress import Epoch, OnProgress, Progress, silent
from pnlm.corpus import Corpus, Text, parts
from pnlm.corpus.metrics import CrossValidation, Scores, Tally, decide, main_score_name, score, tally
from pnlm.encoders import EncoderSpec, get_encoder
from pnlm.model.familiarity import Familiarity
from pnlm.model.inputs import checked_texts
from pnlm.model.private import public_notes, set_columns_aside, with_columns_restored
from pnlm.model.text_map import TextMap, lay_out

GAP_TOLERANCE = 1e-3  # rounding moves an encoding by far less than this
TEXTS_CHECKED = 4
LARGEST_SAMPLE = 500  # of the texts that stand in for test rows
NO_TEST_ROWS = (
    "This model has no accuracy, because no test row has a label. Label the random sample on the Review page, or give "
    "labelled rows to `pnlm evaluate`."
)


@dataclass(frozen=True)
class TrainingRecord:
    """The record says how a model came to be: its settings, its epochs, its baselines and its later edits."""

    settings: Mapping[str, Any]
    history: tuple[Epoch, ...] = ()
    best_epoch: int = 0
    baselines: Mapping[str, Scores] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cut_test_rows: tuple[int, ...] = ()  # those longer than the encoder's window
    cut_source_rows: tuple[int, ...] = ()  # likewise, with a codebook, where any row may become a test row
    edits: tuple[str, ...] = ()
    cross_validation: CrossValidation | None = None
    versions: Mapping[str, str] | None = None  # of the software that trained it; older models have none
    data_digest: str = ""
    arguments: Mapping[str, Any] | None = None  # of `pnlm.train`, if that call made the model
    class_factors: tuple[float, ...] = ()  # how much each class weighed in training; empty if all rows weighed the same


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """A batch holds some texts as the encoder and the pooling saw them."""

    encodings: Tensor  # (texts, views, dimensions): z, in prototype space
    means: Tensor  # (texts, hidden): in the encoder's own space
    cut: Tensor  # (texts,), True where the text was longer than the encoder's window


@dataclass(eq=False)
class Findings:
    """Findings are results that took long to work out. All stages share them, and a changed model starts afresh."""

    parts: tuple[object, ...] = ()  # of the model that it was worked out from
    tensors: dict[str, Tensor] = field(default_factory=dict)  # by name; the model's file keeps them
    map: TextMap | None = None

    def get(self, name: str, *shape: int) -> Tensor | None:
        """Return the finding of this `name`, or None if there is none of the expected `shape`."""
        found = self.tensors.get(name)
        return found if found is not None and found.shape == shape else None


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """A trained model answers at one of its five stages. `pnlm.Model` adds the calls that users make."""

    arch: Architecture
    encoder: EncoderSpec
    pooling: Pooling
    bank: Bank
    held_out: Mapping[str, Tensor]  # the encodings of the validation and test rows
    heads: Mapping[str, Head]
    map: TextMap | None  # None until `with_map` has laid it out
    familiarity: Familiarity
    record: TrainingRecord
    stage: str = DEFAULT_STAGE
    _encoder_check: list[str | None] = field(default_factory=list)  # its result, shared by all stages
    findings: Findings = field(default_factory=Findings)
    with_columns: bool = False  # whether its file, or its pickle, carries the data's other columns
    columns_key: str = ""  # under which the machine that saved it keeps those columns

    def __post_init__(self) -> None:
        corpus = self.corpus
        own = self.arch, self.encoder, self.pooling, self.heads, self.held_out, corpus.train, corpus.test
        known = getattr(self, "findings", Findings())  # an older pickle has none
        if not known.parts or any(map(operator.is_not, own, known.parts)):
            object.__setattr__(self, "findings", Findings(own))

    def __repr__(self) -> str:
        return f"<{self.arch.title} at {self.stage}: {len(self.head)} prototypes, {len(self.labels)} classes>"

    @property
    def corpus(self) -> Corpus:
        return self.bank.corpus

    @property
    def head(self) -> Head:
        """Return the prototypes, captions and weights of the model's present stage."""
        return self.heads[self.stage]

    @property
    def labels(self) -> list[str]:
        """Return the classes, in the order of `predict_proba`'s columns."""
        return list(self.corpus.labels)

    @checks_keywords()
    def at(self, stage: str) -> Self:
        """Return the same model at another `stage`: "trained", "fr", "fp", "fa" or "refit"."""
        return replace(self, stage=check_stage(stage))

    def with_map(self, on_progress: OnProgress = silent) -> Self:
        """Return the model with its map. If it has none, lay that out once, and tell `on_progress` of the steps."""
        if not self.bank:
            raise PnlmError("The map shows the labelled training texts, and this model has none yet. Label some first.")
        if self.map is None and self.findings.map is None:
            rows = [caption.row for head in self.heads.values() for caption in head.captions if caption.row is not None]
            prototypes, seed = self.heads["trained"].prototypes, int(self.record.settings.get("seed", 0))
            caption_rows = torch.tensor(rows, dtype=torch.long)
            self.findings.map = lay_out(self.bank.encodings, prototypes, caption_rows, seed, on_progress)
        return replace(self, map=self.map or self.findings.map)

    def outgoing(self, with_columns: bool) -> Self:
        """Return the model as it may leave this machine. Unless `with_columns`, the data's other columns stay here."""
        if with_columns:
            return self
        corpus, key = set_columns_aside(self.corpus)
        return replace(self._on(corpus), columns_key=key or self.columns_key)

    def incoming(self) -> Self:
        """Return a model that was just read, with the data's other columns if this machine keeps them."""
        return self._on(with_columns_restored(self.corpus, self.columns_key))

    def _on(self, corpus: Corpus) -> Self:
        """Return the model on the same rows with another table, and with notes that guests and others may read."""
        record = replace(self.record, notes=public_notes(self.record.notes, self.corpus))
        return replace(self, bank=replace(self.bank, corpus=corpus), record=record)

    def classes_of(self, column: int) -> tuple[str, ...]:
        """Return the class of the prototype in `column` or, if it has none, its caption's."""
        owner = int(self.head.owners[column])
        return self.head.captions[column].labels if owner == NO_CLASS else (self.corpus.labels[owner],)

    def distinct_stages(self) -> list[tuple[str, ...]]:
        """Return the stages, with those that are the same model grouped together."""
        groups: dict[str, tuple[str, ...]] = {}
        for stage in STAGES:
            first = next((seen for seen in groups if self.heads[seen].same_as(self.heads[stage])), stage)
            groups[first] = (*groups.get(first, ()), stage)
        return list(groups.values())

    def encoding_for(self, column: int, encodings: Tensor) -> Tensor:
        """Return the vectors of `encodings` that the prototype in `column` is compared with: (…, dimensions)."""
        return encodings[..., self.pooling.view_of(column), :]

    def distances(self, encodings: Tensor) -> Tensor:
        """Return the distances d from `encodings` to the prototypes: (texts, prototypes)."""
        return distances(encodings, self.head.prototypes).double()

    def forward(self, encodings: Tensor) -> Output:
        """Score `encodings` by Eq. 1, and return every step of that."""
        return self.arch.forward(self.distances(encodings), self.head.weights.double())

    def similarities(self, encodings: Tensor) -> Tensor:
        """Return the similarities M of `encodings` to the prototypes: (texts, prototypes)."""
        return self.forward(encodings).similarities

    def batched(self, encodings: Tensor) -> tuple[Tensor, ...]:
        """Split `encodings` into batches whose `forward` takes little memory."""
        return encodings.split(max(1, 2**21 // len(self.head)))

    def probabilities(self, encodings: Tensor) -> Tensor:
        """Return the probabilities for `encodings`: (texts, classes)."""
        head = self.head
        listed = (self.arch.shortlisted(batch, head.prototypes, head.weights) for batch in self.batched(encodings))
        return torch.cat([output.probabilities for _, output in listed])

    def decisions(self, encodings: Tensor) -> Tensor:
        """Return the predicted labels of `encodings`: (texts, classes) of bool."""
        return decide(self.probabilities(encodings), self.head.thresholds)

    def top_classes(self, probabilities: Tensor) -> Tensor:
        """Return the most probable of the predicted labels of each row of `probabilities`."""
        return probabilities.masked_fill(~decide(probabilities, self.head.thresholds), -1).argmax(1)

    @property
    def sample(self) -> tuple[tuple[Text, ...], Tensor]:
        """Return texts to try the model on, and their encodings: its test rows or, if it has none, other texts."""
        corpus, unlabelled = self.corpus, self.familiarity.unlabelled
        if corpus.test or unlabelled is None:
            return corpus.test.texts, self.held_out["test"]
        texts = corpus.unlabelled.texts + corpus.validation.texts
        encodings = torch.cat([self.pooling.of_means(unlabelled[:LARGEST_SAMPLE]), self.held_out["validation"]])
        if not texts:
            texts, encodings = corpus.train.texts, self.bank.encodings[:, None]
        return texts[:LARGEST_SAMPLE], encodings[:LARGEST_SAMPLE]

    def require_test_rows(self) -> None:
        """Refuse what needs labelled test rows, if the model is from a codebook and has none."""
        if not self.corpus.test:
            raise PnlmError(NO_TEST_ROWS)

    def measure(self, split: str = "test") -> Scores:
        """Return the scores on the stored rows of `split`, "validation" or "test". This needs no encoder."""
        if not self.corpus.split(split):
            raise PnlmError(f"This model has no labelled {split} row. Give labelled rows to `evaluate`.")
        return score(self.decisions(self.held_out[split]), torch.from_numpy(self.corpus.split(split).targets))

    @property
    def score_name(self) -> str:
        return main_score_name(self.corpus.multi_label)

    def test_answers(self, rows: Sequence[int]) -> list[tuple[str, ...]]:
        """Return the predicted labels of these `rows` of the test split."""
        return list(map(self.corpus.label_names, self.decisions(self.held_out["test"][list(rows)]).numpy()))

    @property
    def cross_validation(self) -> CrossValidation | None:
        """Return the folds' scores, if there are any. An edited model has none, since they say nothing of it."""
        return None if self.record.edits else self.record.cross_validation

    @property
    def baselines(self) -> Mapping[str, Scores]:
        """Return the baselines' scores, on the same rows as `own_tally`."""
        return (self.cross_validation or self.record).baselines

    @property
    def score_title(self) -> str:
        """Return a title for `test_score`, such as "Test accuracy"."""
        return f"{'Cross-validated' if self.cross_validation else 'Test'} {self.score_name}"

    def own_tally(self) -> Tally:
        """Count the answers that the model's scores rest on: those of its folds, or else those to its test rows."""
        if self.cross_validation:
            return self.cross_validation.stages[self.stage]
        self.require_test_rows()
        probabilities = self.probabilities(self.held_out["test"])
        predicted = decide(probabilities, self.head.thresholds)
        return tally(probabilities, predicted, torch.from_numpy(self.corpus.test.targets))

    def test_score(self) -> float:
        """Return the accuracy or, for multi-label data, the macro-F1. `score_title` says what it rests on."""
        return self.own_tally().scores.main(self.corpus.multi_label)

    def checked(self, texts: Iterable[Text]) -> list[Text]:
        """Return the `texts` as this model reads them, or refuse the first that it can't."""
        return checked_texts(texts, self.corpus.paired, self.corpus)

    def encode(self, texts: Sequence[Text], on_progress: OnProgress = silent) -> EncodedBatch:
        """Run the encoder and the pooling afresh on `texts`, and tell `on_progress` of each batch."""
        if not self._encoder_check:
            self.warn_if_encoder_changed()
        return self._encode(texts, on_progress)

    def warn_if_encoder_changed(self) -> None:
        """Raise the message of `encoder_change` as a warning."""
        if change := self.encoder_change():
            warn(change)

    @property
    def known_encoder_change(self) -> str | None:
        """Return the result of `encoder_change` if it is there yet. This never waits for the encoder."""
        return self._encoder_check[0] if self._encoder_check else None

    def encoder_change(self) -> str | None:
        """Return a message if the encoder no longer gives the encodings that this model stored."""
        if not self._encoder_check:
            texts, encodings = self.sample
            rows = sorted(range(len(texts)), key=lambda row: sum(map(len, parts(texts[row]))))
            rows = rows[:: max(1, len(rows) // (2 * TEXTS_CHECKED))][:TEXTS_CHECKED]  # short ones are quick
            stored = encodings[rows]
            moved = float((self._encode([texts[row] for row in rows]).encodings - stored).norm(dim=2).max())
            message = (
                f"The encoder {self.encoder.name} no longer gives the encodings that this model stored: they "
                f"moved by up to {moved:.3g}. Predictions and explanations of new texts can't be trusted. "
                "Restore the encoder that it was trained with, or train the model again."
            )
            allowed = GAP_TOLERANCE * max(1.0, float(stored.norm(dim=2).max()))
            self._encoder_check.append(None if moved <= allowed else message)
        return self._encoder_check[0]

    @torch.no_grad()
    def _encode(self, texts: Sequence[Text], on_progress: OnProgress = silent) -> EncodedBatch:
        spec = self.pooling.spec
        encodings, means = torch.empty(len(texts), spec.views, spec.dimensions), torch.empty(len(texts), spec.hidden)
        encoded = EncodedBatch(encodings, means, torch.empty(len(texts), dtype=torch.bool))
        done = 0
        for batch in get_encoder(self.encoder).batches(texts):
            if batch.states.shape[2] != spec.hidden:
                raise PnlmError(
                    f"The encoder {self.encoder.name} is no longer the one that this model was trained with: it "
                    f"gives {batch.states.shape[2]} numbers a token, not {spec.hidden}. Restore it, or train again."
                )
            encoded.encodings[batch.rows] = self.pooling(batch.states, batch.mask)
            encoded.means[batch.rows] = batch.means
            encoded.cut[batch.rows] = batch.cut
            done += len(batch.rows)
            on_progress(Progress("Encoding the texts", done / len(texts)))
        return encoded


def check_typed_length(text: Text) -> None:
    """Refuse a text that is longer than the limit for typed texts."""
    longest = max(map(len, parts(text)))
    limits.TYPED_TEXT.check(longest, f"A text of {longest:,} characters")
