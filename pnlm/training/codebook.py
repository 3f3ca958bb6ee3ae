"""A ProtoVote from a codebook: its voters are the definitions, and whichever texts have a label.

The model keeps the mean of every text, so a new label or a reworded definition needs no second encoding of them.
Rows are named by their ids in the corpus's source.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pnlm.alignment import STAGES
from pnlm.alignment.head import Bank, Caption, Head
from pnlm.alignment.refit import factor_tensor, factors_of_sizes
from pnlm.architectures import ProtoVote
from pnlm.architectures.base import own_class
from pnlm.architectures.pooling import Pooling
from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted, listed, literal, named
from pnlm.common.progress import OnProgress, Progress, silent
from pnlm.corpus import SPLITS, Corpus, SourceTable, Split, Text, copy_key, first_copies, row_id
from pnlm.data import read_codebook
from pnlm.encoders import EncoderSpec, cached_states, describe_encoder
from pnlm.encoders.advice import cut_note, encoder_advice
from pnlm.model.familiarity import Familiarity
from pnlm.model.model import TrainedModel, TrainingRecord
from pnlm.training.assembly import data_digest, versions
from pnlm.training.regression import label_trust, principal_axes, reweighted, whitening
from pnlm.training.self_training import Space, fit_leaning
from pnlm.training.settings import Settings
from pnlm.training.states import require_different_texts
from pnlm.training.voting import WHITENING, choose_voters, vote_pooling

USED_SETTINGS = ("arch", "encoder", "seed", "window", "prefix", "class_weight")
FEW_TEXTS = 25  # for each class
SAMPLE_SHARE, LARGEST_SAMPLE = 0.1, 200  # of the different texts, set aside for the test
LEANING_WEIGHT, TRUST_EXPONENT = 1.5, 0.1  # s and γ, about what validation rows choose for other votes
TEMPERATURES = torch.logspace(-1.2, 0.3, 16)  # τ
CALIBRATING_ROWS, SCALING_STEPS = 500, 20  # of the labelled texts, and as many of the others
UNLABELLED_WEIGHT = 30.0  # in calibration, all the unlabelled texts together count as this many labelled ones


@dataclass(frozen=True)
class Change:
    """A text that two models put into different classes."""

    id: str
    text: Text
    before: str
    after: str


def train_on_codebook(corpus: Corpus, settings: Settings, on_progress: OnProgress = silent) -> TrainedModel:
    """Encode the definitions and the texts of a corpus that has a codebook, and return their vote."""
    _check_settings(settings)
    on_progress(Progress("Finding the encoder"))
    spec = describe_encoder(settings.encoder, settings.prefix, settings.window, on_progress)
    texts, definitions = corpus.texts + corpus.unlabelled.texts, [text for own in corpus.definitions for text in own]
    states = cached_states(spec, texts, on_progress, tokens=False)
    written = cached_states(spec, definitions, tokens=False)  # apart, so that a rewording finds the texts in the cache
    places, rows = torch.tensor(_used_rows(corpus)), states.rows(texts)
    require_different_texts(states.means, spec)
    on_progress(Progress("Choosing the voters"))
    cut_rows = tuple(sorted(places[states.cut[rows]].tolist()))
    few = (
        f"There are only {counted(len(texts), 'text')}. The model learns from the unlabelled ones too, and does better "
        f"with {FEW_TEXTS} or more of each class."
    )
    notes = (
        *corpus.notes,
        *[few] * (len(texts) < FEW_TEXTS * len(corpus.labels)),
        *encoder_advice(settings.encoder, texts),
        *cut_note(spec, len(cut_rows) + int(written.cut.sum())),
    )
    recorded = asdict(replace(settings, window=spec.window, prefix=spec.prefix))
    record = TrainingRecord(recorded, notes=notes, versions=versions(), cut_source_rows=cut_rows)
    means = _by_source_row(corpus, states.means[rows])
    return _build(corpus, spec, means, written.means[written.rows(definitions)], record)


def updated(
    model: TrainedModel,
    labels: Mapping[str, str | None] | None = None,
    definitions: Mapping[str, str | Sequence[str]] | None = None,
) -> TrainedModel:
    """Return the model as it is with these `labels`, by row id, and with these classes' `definitions` replaced.

    None takes a row's label away. A label for a row of `random_sample` makes a test row, which never votes. Only new
    definitions go through the encoder. The result doesn't depend on the order in which the changes came.
    """
    old = _codebook_corpus(model)
    codebook = read_codebook(dict(zip(old.labels, old.definitions, strict=True)) | dict(definitions or {}))
    corpus = _relabelled(model, labels or {}, codebook)
    voters = zip(model.head.captions, model.familiarity.captions, strict=True)
    known = {caption.text: mean for caption, mean in voters if caption.definition}
    texts = [text for own in corpus.definitions for text in own]
    if new := [text for text in texts if text not in known]:
        known |= zip(new, model.encode(new).means, strict=True)
    notes = cut_note(model.encoder, len(model.record.cut_source_rows))  # the others told of the rows as they were
    record = replace(model.record, notes=notes, arguments=None)
    return _build(corpus, model.encoder, _source_means(model), torch.stack([known[text] for text in texts]), record)


def random_sample(model: TrainedModel) -> list[str]:
    """Return the ids of the unlabelled rows that are set aside for the test, in a random order.

    The sample follows from the texts and the seed alone, so any first part of it gives an unbiased score.
    """
    pile = _Pile.of(model)
    first = {pile.keys[row]: row for row in reversed(model.corpus.unlabelled.source_rows)}
    return [pile.source.ids[first[key]] for key in pile.set_aside if key in first and key not in pile.split_of]


def least_sure(model: TrainedModel) -> list[str]:
    """Return the ids of the rows to label next, with the narrowest lead of one class over another first.

    Each text comes once. Those that have a label under another row, or are set aside for the test, don't come.
    """
    pile, unlabelled = _Pile.of(model), model.corpus.unlabelled
    taken = {*pile.set_aside, *pile.split_of}
    first = {pile.keys[row]: row for row in reversed(unlabelled.source_rows) if pile.keys[row] not in taken}
    rows = torch.tensor(sorted(first.values()), dtype=torch.long)
    best, runner_up = _probabilities(model, rows).topk(2).values.T
    return [pile.source.ids[row] for row in rows[(best - runner_up).argsort(stable=True)].tolist()]


def splits_once_labelled(model: TrainedModel) -> list[str]:
    """Return the split of each row of the source, or for a row without a label, the one that a label would give it."""
    pile = _Pile.of(model)
    split_of = dict.fromkeys(pile.set_aside, "test") | pile.split_of
    return [own or split_of.get(pile.keys.get(row, ()), "train") for row, own in enumerate(pile.source.splits)]


def left_out_leanings(model: TrainedModel) -> Tensor:
    """Return the leaning of each labelled text, as (texts, classes), from a fit that never saw its label."""
    corpus = _codebook_corpus(model)
    texts, targets, places = _different_texts(corpus, _source_means(model))
    definitions = model.familiarity.captions[: sum(map(len, corpus.definitions))]
    return fit_leaning(_space(corpus, texts, definitions), targets).probabilities[places]


def changed_answers(before: TrainedModel, after: TrainedModel) -> list[Change]:
    """Return the texts to which an `updated` model gives another class than the earlier one, in the data's order."""
    source, rows = _Pile.of(after).source, sorted(_used_rows(after.corpus))
    if _Pile.of(before).source.texts != source.texts:
        raise PnlmError("These two models were trained on different texts. Compare a model with an update of it.")
    old, new = (
        np.array(one.labels)[_probabilities(one, torch.tensor(rows)).argmax(1)].tolist() for one in (before, after)
    )
    answers = zip(rows, old, new, strict=True)
    return [Change(source.ids[row], source.texts[row], was, now) for row, was, now in answers if was != now]


@dataclass(frozen=True, eq=False)
class _Pile:
    """All the texts of a model from a codebook, with or without a label."""

    source: SourceTable
    rows: tuple[int, ...]  # those of the source that have a text
    seed: int

    @classmethod
    def of(cls, model: TrainedModel) -> "_Pile":
        corpus = _codebook_corpus(model)
        assert corpus.source is not None
        return cls(corpus.source, _used_rows(corpus), model.record.settings["seed"])

    @cached_property
    def keys(self) -> dict[int, tuple[str, ...]]:
        return {row: copy_key(self.source.texts[row]) for row in self.rows}

    @cached_property
    def split_of(self) -> dict[tuple[str, ...], str]:
        """The split of each labelled text, by its key."""
        return {key: split for row, key in self.keys.items() if (split := self.source.splits[row])}

    @cached_property
    def set_aside(self) -> list[tuple[str, ...]]:
        """The keys of the random sample. A digest shuffles them, so that the order of the rows has no say."""
        shuffled = sorted(set(self.keys.values()), key=lambda key: row_id(key, self.seed))
        return shuffled[: min(LARGEST_SAMPLE, round(SAMPLE_SHARE * len(shuffled)))]


def _check_settings(settings: Settings) -> None:
    if settings.arch != ProtoVote.name:
        raise PnlmError(f"A codebook gives a ProtoVote, not {literal(settings.arch)}. Leave out the architecture.")
    others = (field for field in fields(settings) if field.name not in USED_SETTINGS)
    if given := [field.name.replace("_", " ") for field in others if getattr(settings, field.name) != field.default]:
        raise PnlmError(
            f"A model from a codebook has no training loop and no folds, and all its labelled texts vote. Leave out "
            f"{listed(map(literal, given))}, or train on labelled rows alone, without the codebook."
        )


def _codebook_corpus(model: TrainedModel) -> Corpus:
    if not model.corpus.definitions:
        raise PnlmError("This model has no codebook. Train one with --classes, or retrain this one on its corrections.")
    return model.corpus


def _used_rows(corpus: Corpus) -> tuple[int, ...]:
    """Return where the labelled texts, and then the unlabelled ones, are in the source."""
    return (corpus.source_rows or ()) + corpus.unlabelled.source_rows


def _by_source_row(corpus: Corpus, means: Tensor) -> Tensor:
    """Put means that are in the order of `_used_rows` into that of the source. A row without a text gets zeros."""
    ordered = means.new_zeros(len(corpus.source or ()), means.shape[1])
    return ordered.index_copy_(0, torch.tensor(_used_rows(corpus)), means)


def _source_means(model: TrainedModel) -> Tensor:
    kept = model.familiarity
    assert kept.train is not None and kept.unlabelled is not None
    return _by_source_row(model.corpus, torch.cat([kept.train, kept.validation, kept.test, kept.unlabelled]))


def _probabilities(model: TrainedModel, source_rows: Tensor) -> Tensor:
    return model.probabilities(model.pooling.of_means(_source_means(model)[source_rows]))


def _relabelled(
    model: TrainedModel, labels: Mapping[str, str | None], codebook: Mapping[str, tuple[str, ...]]
) -> Corpus:
    """Return the model's corpus with these labels and this codebook. Copies of a text stay in one split."""
    pile, classes = _Pile.of(model), tuple(codebook)
    source, (column,) = pile.source, pile.source.label_columns
    row_of = {source.ids[row]: row for row in pile.rows}
    if unknown := [name for name in labels if name not in row_of]:
        raise PnlmError(f"The model's data has no text with the id {named(unknown)}.")
    if unknown := sorted({label for label in labels.values() if label is not None} - set(classes)):
        raise PnlmError(f"The codebook has no class {named(unknown)}. Define it first, or choose {named(classes)}.")
    once_labelled = splits_once_labelled(model)
    given, splits, cells = list(source.labels), list(source.splits), list(source.cells[column])
    for name, label in labels.items():
        row = row_of[name]
        splits[row] = "" if label is None else once_labelled[row]
        given[row], cells[row] = ((), "") if label is None else ((label,), label)
    values = {name: kept for name, kept in (source.values or {}).items() if name != column}
    source = replace(
        source,
        cells={**source.cells, column: tuple(cells)},
        labels=tuple(given),
        splits=tuple(splits),
        values=values or None,
        fixed_ids=source.ids,
    )

    def split(name: str) -> Split:
        rows = tuple(row for row, own in enumerate(splits) if own == name)
        targets = np.eye(len(classes), dtype=bool)[[classes.index(given[row][0]) for row in rows]]
        return Split(tuple(source.texts[row] for row in rows), targets, rows)

    train, validation, test = map(split, SPLITS)
    name, own_test, definitions = model.corpus.name, model.corpus.own_test, tuple(codebook.values())
    return Corpus(name, classes, False, train, validation, test, (), source, own_test, definitions)


@torch.no_grad()
def _build(
    corpus: Corpus, encoder: EncoderSpec, means: Tensor, definitions: Tensor, record: TrainingRecord
) -> TrainedModel:
    """Return the vote. `means` has a row for each of the source's, and `definitions` one for each definition."""
    classes, labelled = len(corpus.labels), torch.from_numpy(corpus.train.targets)
    train, validation, test, unlabelled = (
        means[list(split.source_rows)] for split in (*map(corpus.split, SPLITS), corpus.unlabelled)
    )
    texts, targets, places = _different_texts(corpus, means)
    centre, space, places = texts.mean(0), _space(corpus, texts, definitions), places[: len(train)]
    defined = space.defined.int().argmax(1)
    meaning = space.without_style(whitening(*principal_axes(space.texts), WHITENING))
    leaning = fit_leaning(space, targets)
    pooling = vote_pooling(centre, meaning, leaning.weight, leaning.bias, LEANING_WEIGHT)
    factors = factor_tensor(factors_of_sizes(leaning.sizes.numpy(), record.settings["class_weight"]), classes)
    factors **= len(train) / (len(train) + UNLABELLED_WEIGHT)  # without labels, a rare class is overcounted as it is
    trust = label_trust(reweighted(leaning.probabilities[places], factors), labelled).maximum(1 / (labelled.sum(0) + 1))

    bank = Bank(corpus, pooling.of_means(train)[:, 0], means=train)
    head, rows = _voters(bank, trust, pooling.of_means(definitions)[:, 0], defined, record.settings["seed"])
    own_texts = functional.pad(places[rows], (len(defined), 0), value=-1)
    temperature, scales = _calibration(head, own_texts, pooling, texts, leaning.probabilities, targets)
    arch = ProtoVote(temperature, TRUST_EXPONENT, VOTES_SHOWN)
    factors = factors * scales / (factors * scales).min()
    assert head.trust is not None
    head = replace(head, weights=factors[:, None] * arch.weights(head.trust, head.owners, classes))

    cut = set(record.cut_source_rows)
    record = replace(
        record,
        class_factors=tuple(factors.tolist()),
        cut_test_rows=tuple(place for place, row in enumerate(corpus.test.source_rows) if row in cut),
        data_digest=data_digest(corpus),
    )
    held_out = {"validation": pooling.of_means(validation), "test": pooling.of_means(test)}
    familiarity = Familiarity(torch.cat([definitions, train[rows]]), validation, test, train, unlabelled)
    return TrainedModel(arch, encoder, pooling, bank, held_out, dict.fromkeys(STAGES, head), None, familiarity, record)


def _different_texts(corpus: Corpus, means: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the means and the targets of the different texts, and the place among them of each labelled row.

    Each different text is learned from once. A held-out text counts as one without a label.
    """
    assert corpus.source is not None
    used, train = sorted(_used_rows(corpus)), torch.from_numpy(corpus.train.targets).float()
    firsts, places = torch.tensor(first_copies([corpus.source.texts[row] for row in used])).unique(return_inverse=True)
    places = places[torch.from_numpy(np.searchsorted(used, corpus.source_rows or ()))]
    targets = torch.zeros(len(firsts), len(corpus.labels)).index_add_(0, places[: len(train)], train) > 0
    return means[torch.tensor(used)[firsts]], targets, places


def _space(corpus: Corpus, texts: Tensor, definitions: Tensor) -> Space:
    classes, centre = len(corpus.labels), texts.mean(0)
    defined = torch.arange(classes).repeat_interleave(torch.tensor(list(map(len, corpus.definitions))))
    return Space(texts - centre, definitions - centre, own_class(defined, classes).T)


def _voters(bank: Bank, trust: Tensor, definitions: Tensor, defined: Tensor, seed: int) -> tuple[Head, Tensor]:
    """Return the head, as yet without weights, and the training rows of those of its voters that are texts."""
    corpus, room = bank.corpus, int(limits.PROTOTYPES.value) - len(definitions)
    limits.PROTOTYPES.check(len(definitions), f"A codebook of {len(definitions):,} definitions")
    each = max(1, room if len(bank) <= room else room // len(corpus.labels))
    rows, owners = choose_voters(corpus, bank.encodings, trust, [each] * len(corpus.labels), seed)
    codebook = zip(corpus.labels, corpus.definitions, strict=True)
    written = [Caption(text, (label,), None, definition=True) for label, own in codebook for text in own]
    # A text's number follows from its row in the data, so that new labels rename no voter.
    numbers = len(written) + torch.tensor(corpus.train.source_rows, dtype=torch.long)[rows]
    points = torch.cat([definitions, bank.encodings[rows]])
    head = Head(
        points,
        torch.empty(0),
        torch.cat([defined, owners]),
        torch.cat([torch.arange(len(written)), numbers]),
        (*written, *map(bank.caption, rows.tolist())),
        points,
        trust=functional.pad(trust[rows, owners], (len(written), 0), value=1.0),
    )
    return head, rows


def _calibration(
    head: Head, own_texts: Tensor, pooling: Pooling, means: Tensor, leanings: Tensor, targets: Tensor
) -> tuple[float, Tensor]:
    """Return the τ, and the scale of each class's weights, with which the vote's probabilities are most accurate.

    A labelled text is judged without its own vote (`own_texts` gives each voter's), against its label. An unlabelled
    one is judged against its leaning, and counts for little. The scales keep a class from winning by its many voters.
    """
    assert head.trust is not None
    samples = [kind.nonzero()[:, 0] for kind in (targets.any(1), ~targets.any(1))]
    labelled, others = (rows[:: 1 + len(rows) // CALIBRATING_ROWS] for rows in samples)
    rows, classes = torch.cat([labelled, others]), targets.shape[1]
    shares = functional.normalize(targets[labelled].float(), p=1, dim=1)
    wanted = torch.cat([shares, leanings[others] * UNLABELLED_WEIGHT / max(1, len(others))])
    meanings = pooling.of_means(means[rows])[:, 0, : pooling.spec.hidden]
    encodings = pooling.finished(torch.cat([meanings, leanings[rows].log()], dim=1))

    # A vote at τ is the vote at 1, to the power 1 / τ. So the three largest of each class need finding only once.
    at_one = ProtoVote(1.0, TRUST_EXPONENT, VOTES_SHOWN)
    similarities = at_one.similarity(torch.cdist(encodings, head.prototypes)) * (rows[:, None] != own_texts)
    largest = at_one.top_votes(similarities, at_one.weights(head.trust, head.owners, classes))
    logits = torch.stack([(votes.log() / TEMPERATURES[:, None, None]).logsumexp(2) for votes, _ in largest], dim=2)
    logs, weights = torch.zeros(len(TEMPERATURES), 1, classes), wanted.sum(1, keepdim=True)
    for _ in range(SCALING_STEPS):  # iterative scaling, for every τ at once
        got = ((logits + logs).softmax(2) * weights).sum(1, keepdim=True)
        logs += ((wanted.sum(0) + 0.1) / (got + 0.1)).log()
    best = (-wanted * (logits + logs).log_softmax(2)).sum((1, 2)).argmin()
    return float(f"{TEMPERATURES[best]:.2g}"), logs[best, 0].exp()
