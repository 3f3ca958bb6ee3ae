"""`train_model` trains a PNLM, on a frozen encoder or together with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial

import torch

from pnlm.alignment.refit import class_factors
from pnlm.architectures import GradientArchitecture, architecture
from pnlm.architectures.pooling import view_count
from pnlm.common import limits
from pnlm.common.devices import share_of_cores
from pnlm.common.progress import OnProgress, Progress, as_step, silent
from pnlm.corpus import Corpus
from pnlm.encoders.advice import encoder_advice
from pnlm.model.model import TrainedModel, TrainingRecord
from pnlm.training.assembly import TrainedParts, aligned, assemble, encode_in_bf16
from pnlm.training.codebook import train_on_codebook
from pnlm.training.fine_tuning import checkpoint_path, fine_tune
from pnlm.training.folds import cross_validate, fold_rows
from pnlm.training.network import Network, fit
from pnlm.training.plan import Plan, make_plan
from pnlm.training.settings import Settings
from pnlm.training.states import EncodedCorpus, encode_corpus
from pnlm.training.voting import build_vote

__all__ = ["Settings", "make_plan", "seeded", "train_model"]

AFTER_ENCODING = "Preparing to train"  # the step from which a frozen training needs only one process


@share_of_cores()
def train_model(
    corpus: Corpus, settings: Settings, on_progress: OnProgress = silent, scores_only: bool = False
) -> TrainedModel:
    """Train and align a model, which has no map yet. The same corpus and settings give the same model.

    With `scores_only`, the model is only to be measured: it has no baselines.
    """
    if corpus.definitions:
        return train_on_codebook(corpus, settings, on_progress)
    plan = make_plan(settings, corpus)
    folds = fold_rows(corpus, settings.folds, settings.seed) if settings.folds else []
    on_progress(Progress("Finding the encoder"))
    spec = plan.encoder(on_progress)
    if plan.settings.encodes_in_bf16:
        data = encode_in_bf16(corpus, spec, on_progress, plan.needs_tokens)
    else:
        data = encode_corpus(corpus, spec, on_progress, tokens=plan.needs_tokens)
    on_progress(Progress(AFTER_ENCODING))
    train_fold = partial(_train_encoded, scores_only=True)
    scored = cross_validate(data, settings, folds, train_fold, on_progress) if folds else None
    notes = (*plan.notes, *encoder_advice(settings.encoder, corpus.texts, settings.fine_tune))
    model = _train_encoded(replace(plan, notes=notes), data, on_progress, scores_only)
    return replace(model, record=replace(model.record, cross_validation=scored))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for this block alone, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)  # nothing is drawn on a GPU
        yield


def _train_encoded(plan: Plan, data: EncodedCorpus, on_progress: OnProgress, scores_only: bool) -> TrainedModel:
    """Train on texts that are already encoded. Each fold of a cross-validation does this too."""
    arch, plan = architecture(plan.settings.arch), plan.for_encoder(data.encoder, data.train.means.shape[1])
    factors = class_factors(data.corpus, plan.settings.class_weight)
    record = TrainingRecord(asdict(plan.settings), notes=plan.notes, class_factors=factors)
    with seeded(plan.settings.seed):
        if isinstance(arch, GradientArchitecture):
            trained = _train_by_gradient(arch, plan, data, record, on_progress)
        else:
            trained = build_vote(arch, plan, data, record, on_progress)
        model = assemble(trained, on_progress, scores_only)
    if plan.fine_tuning and "stopped" not in model.record.settings:
        checkpoint_path(plan, data).unlink(missing_ok=True)
    return model


def _train_by_gradient(
    arch: GradientArchitecture, plan: Plan, data: EncodedCorpus, record: TrainingRecord, on_progress: OnProgress
) -> TrainedParts:
    """Train by gradient descent, and align.

    In fine-tuning, the prototypes learn on the frozen encoder first, so that their gradients don't wreck it.
    """
    corpus = data.corpus
    if (views := view_count(arch.pooling_kind, len(corpus.labels))) > 1:
        size = (len(corpus.validation) + len(corpus.test)) * views * (plan.settings.dimensions or 0) * 4
        what = f"{arch.title} encodes each held-out text once for each class, and a model of that size"
        limits.MODEL_UNPACKED.check(size / limits.MEGABYTE, what)
    network = Network(arch, plan, data.train)
    history, best = fit(
        network, plan, data, as_step("Starting the prototypes", on_progress) if plan.fine_tuning else on_progress
    )
    record = replace(record, history=history, best_epoch=best)
    if plan.fine_tuning:
        data, record = fine_tune(network, plan, data, record, on_progress)
    on_progress(Progress("Aligning"))
    return aligned(arch, network.learned(), data, record)
