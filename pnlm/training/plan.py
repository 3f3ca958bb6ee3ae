"""A plan is the settings with every default filled in for one corpus. It also gives the time to expect."""

import math
import time
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import torch

from pnlm.architectures import Architecture, GradientArchitecture, architecture
from pnlm.common import limits
from pnlm.common.devices import chosen_device
from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, silent
from pnlm.corpus import Corpus, Split, parts
from pnlm.encoders import USUAL_WINDOW, EncoderSpec, describe_encoder, local_folder, size_of
from pnlm.encoders.cache import is_cached
from pnlm.encoders.encoder import has_bf16
from pnlm.training.settings import RATES, Settings
from pnlm.training.states import POOLED_FROM_MEANS

DEFAULT_PROTOTYPES, DEFAULT_PER_CLASS = 50, (5, 25)  # about this many in all, within these bounds for each class
# The same for a start from the data. Its prototypes stand for different subjects, so a class needs more of them.
SPREAD_PROTOTYPES, SPREAD_PER_CLASS = 128, (5, 32)
SUBJECT_DIMENSIONS = 24  # a start from the data has these, and one more for each class
# Its learning rates times the number of steps, so that much data doesn't carry it further from the start than little.
RATES_TIMES_STEPS = {"learning_rate": 2e-2, "prototype_learning_rate": 0.1, "weight_learning_rate": 3.0}
FEWEST_STEPS_COUNTED = 200  # a very short training must not take large steps
ROOM_TO_WRITE = 0.01  # of the limit on prototypes, that a vote leaves free for edits
MOST_DEFAULT_EPOCHS = 100
TUNING_EPOCHS, TUNING_BATCH_SIZE = 2, 32
FEW_ROWS, FEW_ROWS_STEPS, FEW_ROWS_BATCH_SIZE = 1000, 48, 16  # how a vote's encoder is fine-tuned on little data

EFFICIENCY = 0.65  # of a bare matrix product's rate, that an encoder reaches
CHARACTERS_PER_TOKEN, EXTRA_TOKENS = 4.6, 4
# All that is not the encoder, as the operations that would take as long: starting up, the prototypes and the map.
FIXED_WORK, WORK_PER_ROW = 1.2e12, 1e8
ROWS_SAMPLED = 500


@dataclass(frozen=True)
class Schedule:
    """A schedule says how long one run of gradient descent is, and in what batches."""

    epochs: int
    batch_size: int  # over all processes
    keeps_best_epoch: bool = True  # on the validation rows; otherwise the last


@dataclass(frozen=True)
class Plan:
    """A plan holds all that was decided about a training before it starts."""

    settings: Settings  # as a model records them; None only where one doesn't apply, or depends on the encoder
    per_class: tuple[int, ...]  # prototypes
    frozen: Schedule | None  # of gradient descent on the frozen encoder; a vote has none
    fine_tuning: Schedule | None
    notes: tuple[str, ...]

    @property
    def starts_from_data(self) -> bool:
        return _starts_from_data(architecture(self.settings.arch), self.settings)

    @property
    def needs_tokens(self) -> bool:
        """Say whether training reads every token's state, and not only each text's mean."""
        return architecture(self.settings.arch).pooling_kind not in POOLED_FROM_MEANS

    def encoder(self, on_progress: OnProgress = silent) -> EncoderSpec:
        """Return the encoder, downloaded if need be. An architecture's attention replaces the encoder's own pooling."""
        settings = self.settings
        spec = describe_encoder(settings.encoder, settings.prefix, settings.window, on_progress)
        return spec.unpooled if self.needs_tokens else spec

    def for_encoder(self, spec: EncoderSpec, hidden: int) -> "Plan":
        """Return the plan with the settings that follow from the encoder, and from its width."""
        settings = replace(self.settings, window=spec.window, prefix=spec.prefix)
        if self.frozen:
            settings = _filled(settings, dimensions=max(2, hidden // 3))
        if self.fine_tuning:  # a wider encoder needs smaller steps; BERT-base gets the usual 3e-5
            settings = _filled(settings, encoder_learning_rate=float(f"{min(1e-3, 3e-5 * (768 / hidden) ** 1.5):.1g}"))
        return replace(self, settings=settings)


def make_plan(asked: Settings, corpus: Corpus) -> Plan:
    """Fill in the defaults, and refuse what this data can't give. This needs no encoder, so it answers at once."""
    arch, rows = architecture(asked.arch), len(corpus.train)
    require_held_out_rows(corpus)
    idle = idle_settings(arch, asked.fine_tune)
    settings = replace(asked, **{name: getattr(Settings, name) for name in idle})
    notes = _idle_note(arch, [name for name in idle if getattr(asked, name) not in (getattr(Settings, name), "no")])
    if settings.encodes_in_bf16 and not has_bf16(chosen_device()):
        notes += ("This processor has no bf16 instructions, so bf16 is slower here than full precision.",)

    frozen = fine_tuning = None
    if isinstance(arch, GradientArchitecture):
        own = Settings() if settings.fine_tune else settings  # in fine-tuning, the user's schedule is for that
        frozen = _schedule(own, rows, arch.defaults["epochs"], arch.defaults["batch_size"], arch.fewest_steps)
    if settings.fine_tune and not frozen and rows < FEW_ROWS:
        fine_tuning = _schedule(settings, rows, TUNING_EPOCHS, FEW_ROWS_BATCH_SIZE, FEW_ROWS_STEPS)
        fine_tuning = replace(fine_tuning, keeps_best_epoch=False)  # so few validation rows would choose by chance
    elif settings.fine_tune:
        fine_tuning = _schedule(settings, rows, TUNING_EPOCHS, TUNING_BATCH_SIZE)
    if schedule := fine_tuning or frozen:
        settings = _filled(settings, **arch.defaults | {"epochs": schedule.epochs, "batch_size": schedule.batch_size})
    if frozen and _starts_from_data(arch, settings):
        steps = frozen.epochs * math.ceil(rows / frozen.batch_size)
        rates = {
            name: float(f"{total / max(steps, FEWEST_STEPS_COUNTED):.2g}") for name, total in RATES_TIMES_STEPS.items()
        }
        settings = _filled(settings, dimensions=SUBJECT_DIMENSIONS + len(corpus.labels), **rates)
    elif isinstance(arch, GradientArchitecture):
        settings = _filled(settings, **arch.random_start_defaults)

    per_class, count_notes = (_prototypes_per_class if frozen else _voters_per_class)(asked, arch, corpus)
    limits.PROTOTYPES.check(sum(per_class), f"A model with {sum(per_class):,} prototypes")
    return Plan(replace(settings, prototypes=sum(per_class)), per_class, frozen, fine_tuning, (*count_notes, *notes))


def idle_settings(arch: Architecture, fine_tune: bool) -> tuple[str, ...]:
    """Return the names of the settings that this architecture accepts, but has no use for."""
    if isinstance(arch, GradientArchitecture):
        return ()
    return (*RATES, "dimensions", "relu", *(() if fine_tune else ("epochs", "batch_size", "mixed_precision")))


def require_held_out_rows(corpus: Corpus) -> None:
    if not len(corpus.validation) or not len(corpus.test):
        raise PnlmError(
            "There are too few rows to keep some back for validation and testing. "
            "Give at least four different texts in each of two classes."
        )


def estimate_seconds(corpus: Corpus, plan: Plan) -> float | None:
    """Return the time that a training will take without any download, or None if the encoder's size isn't known."""
    settings = plan.settings
    if (size := size_of(settings.encoder)) is None:
        return None
    train, validation, test = _tokens_by_split(corpus, plan)
    tokens = (train + validation + test) * _encodings_needed(corpus, plan)
    if plan.fine_tuning:
        backward = 2 * min(1, (settings.layers or size.layers) / size.layers)
        tokens += plan.fine_tuning.epochs * (train * (1 + backward) + validation)
    return (tokens * size.work + FIXED_WORK + WORK_PER_ROW * len(corpus.train)) / (EFFICIENCY * _matrix_rate())


def estimate_cache_bytes(corpus: Corpus, plan: Plan) -> float:
    """Return how much a training will add to the cache, or 0 if the encoder's size isn't known."""
    if (size := size_of(plan.settings.encoder)) is None:
        return 0
    vectors = sum(_tokens_by_split(corpus, plan)) if plan.needs_tokens else len(corpus.texts)
    return 4 * size.hidden * vectors * _encodings_needed(corpus, plan)


def _starts_from_data(arch: Architecture, settings: Settings) -> bool:
    """Say whether training keeps close to the encoder's own space. Fine-tuning changes that space, so it never does."""
    return isinstance(arch, GradientArchitecture) and arch.starts_from_data and not settings.fine_tune


def _filled(settings: Settings, **defaults: Any) -> Settings:
    """Return the settings with these `defaults` in place of those that are None."""
    return replace(settings, **{name: value for name, value in defaults.items() if getattr(settings, name) is None})


def _idle_note(arch: Architecture, names: list[str]) -> tuple[str, ...]:
    listed = ", ".join(name.replace("_", " ") for name in names)
    these = "This setting has" if len(names) == 1 else "These settings have"
    note = f"{these} no effect, since {arch.title} is built from exact encodings, without a training loop: {listed}."
    return (note,) if names else ()


def _schedule(settings: Settings, rows: int, epochs: int, batch_size: int, fewest_steps: int = 0) -> Schedule:
    batch_size = settings.batch_size or batch_size
    enough = min(MOST_DEFAULT_EPOCHS, math.ceil(fewest_steps / math.ceil(rows / batch_size)))
    return Schedule(settings.epochs or max(epochs, enough), batch_size)


def _prototypes_per_class(
    settings: Settings, arch: Architecture, corpus: Corpus
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Return how many prototypes each class gets, and a note if their sum isn't what was asked for."""
    asked, classes = settings.prototypes, len(corpus.labels)
    if arch.one_per_class:
        note = f"{arch.title} always has one prototype a class, so it has {classes}, not {asked}."
        return (1,) * classes, () if asked in (None, classes) else (note,)
    # A text with several labels can caption only one prototype, so it counts for its rarest.
    claimed: set[int] = set()
    available, texts = np.zeros(classes, dtype=int), _texts_by_class(corpus)
    for label in np.argsort(corpus.train.targets.sum(0), kind="stable"):
        available[label] = len(texts[label] - claimed)
        claimed |= texts[label]
    _require_texts(asked, available)
    if asked:
        each = math.ceil(asked / classes)
    elif _starts_from_data(arch, settings):
        each = int(np.clip(SPREAD_PROTOTYPES // classes, *SPREAD_PER_CLASS))
    else:
        each = int(np.clip(DEFAULT_PROTOTYPES // classes, *DEFAULT_PER_CLASS))
    counts = tuple(available.clip(1, each).tolist())
    note = (
        f"The model has {sum(counts)} prototypes, not {asked}: the total is rounded up to a multiple of the "
        "classes, and no class gets more than it has different texts."
    )
    return counts, () if asked in (None, sum(counts)) else (note,)


def _voters_per_class(
    settings: Settings, arch: Architecture, corpus: Corpus
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Return how many voters each class gets, and a note if their sum isn't what was asked for.

    Every text votes, if there is room. Otherwise the classes get equal parts, and what a small one can't use goes to
    the others.
    """
    asked, available = settings.prototypes, np.array([len(texts) for texts in _texts_by_class(corpus)])
    _require_texts(asked, available)
    left = max(asked or int(limits.PROTOTYPES.value * (1 - ROOM_TO_WRITE)), len(available))
    counts = np.zeros_like(available)
    for place, label in enumerate(np.argsort(available, kind="stable")):
        counts[label] = min(available[label], left // (len(available) - place))
        left -= counts[label]
    note = f"The model has {counts.sum()} prototypes, not {asked}: every class needs one."
    return tuple(counts.tolist()), () if asked in (None, counts.sum()) else (note,)


def _texts_by_class(corpus: Corpus) -> list[set[int]]:
    ids = np.array(corpus.train.copy_groups)
    return [set(ids[members].tolist()) for members in corpus.train.targets.T]


def _require_texts(asked: int | None, available: np.ndarray) -> None:
    if asked is not None and asked > available.sum():
        raise PnlmError(
            f"{asked:,} prototypes were asked for, but there are only {available.sum():,} different training "
            f"texts to caption them. Ask for at most {available.sum():,}, or add rows."
        )


@cache
def _matrix_rate() -> float:
    """Measure how many operations a second this machine does at best, in a matrix product."""
    left, right, times = torch.ones(1024, 384), torch.ones(384, 1536), []
    for _ in range(5):
        began = time.perf_counter()
        left @ right
        times.append(time.perf_counter() - began)
    return 2 * left.numel() * right.shape[1] / min(times)


def _encodings_needed(corpus: Corpus, plan: Plan) -> int:
    """Return how often every text is encoded: on the frozen encoder, unless that is cached, and after fine-tuning."""
    known = local_folder(plan.settings.encoder) and is_cached(plan.encoder(), corpus.texts, plan.needs_tokens)
    return (not known) + plan.settings.fine_tune


def _tokens_by_split(corpus: Corpus, plan: Plan) -> list[float]:
    window = plan.encoder().window if local_folder(plan.settings.encoder) else plan.settings.window or USUAL_WINDOW
    return [_tokens(split, window) for split in (corpus.train, corpus.validation, corpus.test)]


def _tokens(split: Split, window: int) -> float:
    sample = split.texts[:: 1 + len(split) // ROWS_SAMPLED]
    lengths = [min(window, EXTRA_TOKENS + sum(map(len, parts(text))) / CHARACTERS_PER_TOKEN) for text in sample]
    return len(split) * sum(lengths) / len(sample)
