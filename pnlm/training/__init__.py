"""Training a PNLM, on a frozen encoder or together with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import torch

from pnlm import limits
from pnlm.architectures import architecture
from pnlm.data.corpus import Corpus
from pnlm.encoding import Encoder, describe_encoder
from pnlm.encoding.advice import encoder_advice
from pnlm.encoding.loading import snapshot
from pnlm.encoding.spec import fingerprint
from pnlm.model import Model
from pnlm.paths import check_writable
from pnlm.progress import Progress, Reporter, as_step, silent
from pnlm.training.assembly import assemble
from pnlm.training.checkpoints import checkpoint_path
from pnlm.training.fine_tuning import fine_tune
from pnlm.training.inputs import EncodedCorpus, encode_corpus
from pnlm.training.loop import fit
from pnlm.training.network import Network
from pnlm.training.rough import encode_roughly
from pnlm.training.settings import RATES, Plan, Settings, make_plan

__all__ = ["Settings", "make_plan", "seeded", "train_model"]


def train_model(corpus: Corpus, settings: Settings, report: Reporter = silent, bare: bool = False) -> Model:
    """Train, align and map. The same corpus and settings give the same model.

    A `bare` model is only to be measured: it has no baselines, and its map is a plain projection.
    """
    arch, plan = architecture(settings.arch), make_plan(settings, corpus)
    report(Progress("Finding the encoder"))
    spec = describe_encoder(settings.encoder, settings.prefix, settings.window)
    data = (encode_roughly if settings.rough else encode_corpus)(corpus, spec, report)
    dimensions = plan.recipe.dimensions or max(2, data.train.means.shape[1] // 3)
    if arch.per_label:
        size = (len(corpus.validation) + len(corpus.test)) * len(corpus.labels) * dimensions * 4
        what = f"{arch.title} encodes each held-out text once for each class, and a model of that size"
        limits.MODEL_UNPACKED.check(size / limits.MEGABYTE, what)
    with seeded(settings.seed):
        network = Network(arch, plan, data.train, dimensions)
        used = asdict(settings) | {name: getattr(plan.recipe, name) for name in ("epochs", "batch_size", *RATES)}
        used |= {"prototypes": sum(plan.per_class), "dimensions": network.pooling.spec.dimensions}
        used |= {"window": data.encoder.window, "prefix": data.encoder.prefix}
        notes = (*plan.notes, *encoder_advice(settings.encoder, corpus.texts, settings.fine_tune))
        if plan.tuning:
            return _fine_tuned(network, plan, data, used, notes, report, bare)
        # An architecture that ties its prototypes spends the first half of the epochs finding them.
        tie_at = plan.recipe.epochs // 2 + 1 if arch.tied else 0
        learned = network.learned(*fit(network, plan.recipe, data.validation, corpus, report, tie_at))
        return assemble(arch, learned, data, used, notes, report, bare)


def _fine_tuned(
    network: Network,
    plan: Plan,
    data: EncodedCorpus,
    used: dict[str, Any],
    notes: tuple[str, ...],
    report: Reporter,
    bare: bool,
) -> Model:
    """The prototypes learn on the frozen encoder first, so that their first gradients don't wreck it."""
    corpus, tuning = data.corpus, plan.tuning
    assert tuning is not None
    tuning = tuning.for_width(data.train.means.shape[1])
    used = used | {"epochs": tuning.epochs, "batch_size": tuning.batch_size, "encoder_learning_rate": tuning.rate}
    # These two change how a step is worked out, but not where it leads, so a run may resume with others.
    deciding = used | {"accumulation": None, "mixed_precision": None}
    path = checkpoint_path([deciding, corpus.digest, fingerprint(data.encoder)])
    check_writable(path)

    fit(network, plan.recipe, data.validation, corpus, as_step("Starting the prototypes", report))
    encoder = Encoder(data.encoder)  # a copy of its own: others may be using the shared one
    outcome = fine_tune(encoder, network, corpus, plan.recipe, tuning, path, report)
    encoder.spec = replace(data.encoder, tuned=snapshot(encoder.network, encoder.tokenizer.vocabulary))
    data = encode_corpus(corpus, encoder.spec, as_step("Encoding the texts afresh", report), encoder)
    if network.arch.tied:
        network.start_from(data.train)
        fit(network, plan.recipe, data.validation, corpus, as_step("Tying the prototypes to texts", report), tie_at=1)
    learned = network.learned(outcome.history, outcome.best_epoch)
    used["device"] = outcome.device
    if outcome.breakdown:
        used["stopped"] = outcome.breakdown
        notes += (f"{outcome.breakdown} This model is from epoch {outcome.best_epoch}, the best before that.",)
    model = assemble(network.arch, learned, data, used, notes, report, bare)
    if not outcome.breakdown:
        path.unlink(missing_ok=True)
    return model


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for this block alone, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        yield
