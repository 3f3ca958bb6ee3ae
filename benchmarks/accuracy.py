"""Scores on test rows, at default settings: python -m benchmarks.accuracy --data FOLDER [--only TABLE ...]

FOLDER holds one folder of splits for each data set: sst2, sst5, ag_news, banking77, hoc, qnli and rte.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

import torch

from benchmarks.common import Row, percent, run_tables
from pnlm import load
from pnlm.architectures import ARCHITECTURES
from pnlm.audit import audit
from pnlm.data import make_corpus, read_data
from pnlm.data.corpus import Corpus
from pnlm.encoding import DEFAULT_ENCODER, describe_encoder
from pnlm.encoding.catalogue import PAIR_ENCODER
from pnlm.explanation import leaders
from pnlm.model import Model
from pnlm.progress import Progress, silent
from pnlm.stages import STAGES
from pnlm.training import Settings, train_model
from pnlm.training.baselines import baselines
from pnlm.training.inputs import EncodedCorpus, encode_corpus

TITLES = {
    "sst2": "SST-2",
    "sst5": "SST-5",
    "ag_news": "AG News",
    "banking77": "Banking77",
    "hoc": "HoC (macro-F1)",
    "qnli": "QNLI",
    "rte": "RTE",
}
STAGE_TARGETS = {"sst2": "89", "sst5": "48"}
PROTOLM_TARGETS = {"banking77": "88", "ag_news": "86", "hoc": "50", "qnli": "82", "rte": "–"}
PROTOVOTE_TARGETS = {"sst2": "90", "sst5": "50", "ag_news": "88", "banking77": "92", "hoc": "55"}
SEEDS = (0, 1, 2)


class Trainer:
    """Trains each model once, however many tables show it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._corpora: dict[str, Corpus] = {}
        self._models: dict[tuple[str, str, int], Model] = {}
        self.seconds: dict[Model, float] = {}

    def corpus(self, name: str) -> Corpus:
        if name not in self._corpora:
            self._corpora[name] = make_corpus(read_data(self._folder / name), 0)
        return self._corpora[name]

    def encoded(self, name: str) -> EncodedCorpus:
        return encode_corpus(self.corpus(name), describe_encoder(DEFAULT_ENCODER), silent)

    def model(self, name: str, arch: str, seed: int = 0) -> Model:
        if (name, arch, seed) not in self._models:
            self._models[name, arch, seed] = self._train(self.corpus(name), arch, seed)
        return self._models[name, arch, seed]

    def _train(self, corpus: Corpus, arch: str, seed: int) -> Model:
        settings = Settings(arch, PAIR_ENCODER if corpus.paired else DEFAULT_ENCODER, seed=seed)
        began: dict[str, float] = {}

        def note_time(progress: Progress) -> None:
            began.setdefault(progress.step, time.process_time())  # other work on the machine doesn't count

        model = train_model(corpus, settings, note_time, bare=True)
        self.seconds[model] = began["Scoring the baselines"] - began["Training"]
        return model


def stages(trainer: Trainer) -> Iterable[Row]:
    yield "data", "architecture", *STAGES, "target", "logistic regression", "seconds"
    for name, target in STAGE_TARGETS.items():
        for arch in ARCHITECTURES.values():
            if not arch.shares:
                model = trainer.model(name, arch.name)
                scores = (percent(model.at(stage).test_score()) for stage in STAGES)
                yield TITLES[name], arch.title, *scores, target, regression(model), f"{trainer.seconds[model]:.0f}"


def lessons(trainer: Trainer) -> Iterable[Row]:
    yield "model", "mean gap", "distinct captions", "negative weights", "rankings differ"
    models = {f"SST-5, {arch.title}": trainer.model("sst5", name) for name, arch in ARCHITECTURES.items()}
    models |= {f"demo-{name}": load(f"demo-{name}") for name in ARCHITECTURES}
    for title, model in models.items():
        head, test = model.heads["trained"], model.held_out["test"]
        negative = head.weights[head.weights < 0]
        yield (
            title,
            f"{head.gaps.mean():.2f}",
            f"{head.distinct_captions} of {len(head)}",
            f"{len(negative)}, from {negative.min():.2f} to {negative.max():.2f}" if len(negative) else 0,
            percent(len(leaders(model.at("trained"), test).disagreeing) / len(test)),
        )


def protolm(trainer: Trainer) -> Iterable[Row]:
    yield "data", "prototypes", "trained", "fa", "refit", "target", "logistic regression"
    for name, target in PROTOLM_TARGETS.items():
        model = trainer.model(name, "protolm")
        scores = (percent(model.at(stage).test_score()) for stage in ("trained", "fa", "refit"))
        yield TITLES[name], len(model.head), *scores, target, regression(model)


def many_classes(trainer: Trainer) -> Iterable[Row]:
    yield "data", "architecture", "trained", "fa", "refit", "logistic regression"
    for name in ("banking77", "hoc"):
        for arch in ("prototex", "protopatient"):
            model = trainer.model(name, arch)
            scores = (percent(model.at(stage).test_score()) for stage in ("trained", "fa", "refit"))
            yield TITLES[name], model.arch.title, *scores, regression(model)


def protovote(trainer: Trainer) -> Iterable[Row]:
    yield "data", "prototypes", "each seed", "mean", "target", "logistic regression"
    for name, target in PROTOVOTE_TARGETS.items():
        models = [trainer.model(name, "protovote", seed) for seed in SEEDS]
        scores = [model.test_score() for model in models]
        each = ", ".join(map(percent, scores))
        yield TITLES[name], len(models[0].head), each, percent(mean(scores)), target, regression(models[0])


def votes(trainer: Trainer) -> Iterable[Row]:
    yield "data", "top-3 share", "largest share", "violations", "relevance", "by chance"
    for name in PROTOVOTE_TARGETS:
        if not trainer.corpus(name).multi_label:
            audits = [audited(trainer.model(name, "protovote", seed), seed == SEEDS[0]) for seed in SEEDS]
            yield (
                TITLES[name],
                percent(mean(values["top3_share"] for values in audits)),
                percent(max(values["largest_share"] for values in audits)),
                percent(max(values["violations_by_contribution"] for values in audits)),
                f"{audits[0]['relevance']:.2f}",
                f"{audits[0]['relevance_random']:.2f}",
            )


def unfamiliar(trainer: Trainer) -> Iterable[Row]:
    yield "SST-2 model", "HoC flagged", "SST-2 flagged"
    foreign = trainer.encoded("hoc").test.means
    for name, arch in ARCHITECTURES.items():
        familiarity = trainer.model("sst2", name).familiarity
        flags = (familiarity.unfamiliar(means) for means in (foreign, familiarity.test))
        yield arch.title, *(percent(float(flagged.double().mean())) for flagged in flags)


def demos(trainer: Trainer) -> Iterable[Row]:
    yield "demo", "trained", "fa", "refit", "logistic regression", "SST-2, trained", "SST-2, refit"
    sentences = trainer.encoded("sst2").test
    positive = sentences.targets[:, trainer.corpus("sst2").labels.index("positive")]

    def on_sentences(model: Model) -> float:
        by_class = dict(zip(model.labels, model.probabilities(sentences.encodings(model.pooling)).T, strict=True))
        return float(torch.eq(by_class["positive"] > by_class["negative"], positive).double().mean())

    for name in ARCHITECTURES:
        model = load(f"demo-{name}")
        own = (percent(model.at(stage).test_score()) for stage in ("trained", "fa", "refit"))
        typed = (percent(on_sentences(model.at(stage))) for stage in ("trained", "refit"))
        yield f"demo-{name}", *own, regression(model), *typed


def audited(model: Model, relevance: bool) -> dict[str, float]:
    values = audit(model, [model.stage], relevance=relevance)[model.stage].values
    return {key: estimate.value for key, estimate in values.items() if estimate is not None}


def regression(model: Model) -> str:
    """A bare model has no baselines of its own."""
    found = baselines(encode_corpus(model.corpus, model.encoder, silent, tokens=False))
    return percent(found["logistic_regression"].main(model.corpus.multi_label))


if __name__ == "__main__":
    tables = [stages, protolm, protovote, votes, unfamiliar, demos, lessons, many_classes]
    run_tables(__doc__, tables, Trainer)
