"""Training a PNLM on a frozen encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import torch

from pnlm import limits
from pnlm.architectures import architecture
from pnlm.data.corpus import Corpus
from pnlm.encoding import describe_encoder
from pnlm.encoding.advice import encoder_advice
from pnlm.model import Model
from pnlm.progress import Progress, Reporter, silent
from pnlm.training.assembly import assemble, encode_corpus
from pnlm.training.loop import Network, fit
from pnlm.training.settings import RATES, Settings, make_plan

__all__ = ["Settings", "make_plan", "seeded", "train_model"]


def train_model(corpus: Corpus, settings: Settings, report: Reporter = silent) -> Model:
    """Train, align and map. The same corpus and settings give the same model."""
    arch, plan = architecture(settings.arch), make_plan(settings, corpus)
    report(Progress("Finding the encoder"))
    data = encode_corpus(corpus, describe_encoder(settings.encoder, settings.prefix, settings.window), report)
    dimensions = plan.recipe.dimensions or max(2, data.train.means.shape[1] // 3)
    if arch.per_label:
        size = (len(corpus.validation) + len(corpus.test)) * len(corpus.labels) * dimensions * 4
        what = f"{arch.title} encodes each held-out text once for each class, and a model of that size"
        limits.MODEL_UNPACKED.check(size / limits.MEGABYTE, what)
    with seeded(settings.seed):
        learned = fit(Network(arch, plan, data.train, dimensions), plan, data.validation, corpus, report)
        used = asdict(settings) | {name: getattr(plan.recipe, name) for name in ("epochs", "batch_size", *RATES)}
        used |= {"prototypes": sum(plan.per_class), "dimensions": learned.pooling.spec.dimensions}
        used |= {"window": data.encoder.window, "prefix": data.encoder.prefix}
        notes = (*plan.notes, *encoder_advice(settings.encoder, corpus.texts))
        return assemble(arch, learned, data, used, notes, report)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for this block alone, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        yield
