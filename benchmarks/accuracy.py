"""Scores on test rows, at default settings: python -m benchmarks.accuracy --data FOLDER [--only TABLE ...]

FOLDER holds one folder of splits for each data set: sst2, sst5, ag_news, banking77, hoc, qnli, rte and tweets.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path

import torch

from benchmarks.common import Row, percent, run_tables
from pnlm import load
from pnlm.alignment import STAGES
from pnlm.architectures import ARCHITECTURES
from pnlm.audit import audit
from pnlm.common.progress import silent
from pnlm.corpus import Corpus
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, PAIR_ENCODER, describe_encoder
from pnlm.explain.ranking import leaders
from pnlm.model.file import model_bytes
from pnlm.model.model import TrainedModel
from pnlm.training import Settings, train_model
from pnlm.training.states import EncodedCorpus, baselines, encode_corpus

TITLES = {
    "sst2": "SST-2",
    "sst5": "SST-5",
    "ag_news": "AG News",
    "banking77": "Banking77",
    "hoc": "HoC (macro-F1)",
    "qnli": "QNLI",
    "rte": "RTE",
    "tweets": "Tweets",
}
FIVE_SETS = ("sst2", "sst5", "ag_news", "banking77", "hoc")
CALIBRATION_BINS = 10
SEEDS = 3


class Trainer:
    """Trains each model once, however many tables show it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._corpora: dict[str, Corpus] = {}
        self._encoded: dict[str, EncodedCorpus] = {}
        self._models: dict[tuple[str, str], TrainedModel] = {}

    def corpus(self, name: str) -> Corpus:
        if name not in self._corpora:
            self._corpora[name] = make_corpus(read_data(name if name == "demo" else self._folder / name), 0)
        return self._corpora[name]

    def encoder(self, name: str) -> str:
        return PAIR_ENCODER if self.corpus(name).paired else DEFAULT_ENCODER

    def encoded(self, name: str) -> EncodedCorpus:
        if name not in self._encoded:
            self._encoded[name] = encode_corpus(self.corpus(name), describe_encoder(self.encoder(name)), silent)
        return self._encoded[name]

    def model(self, name: str, arch: str) -> TrainedModel:
        if (name, arch) not in self._models:
            self._models[name, arch] = train_model(
                self.corpus(name), Settings(arch, self.encoder(name)), scores_only=True
            )
        return self._models[name, arch]

    def regression(self, name: str) -> str:
        return percent(baselines(self.encoded(name))["logistic_regression"].main(self.corpus(name).multi_label))


def protovote(trainer: Trainer) -> Iterable[Row]:
    measures = "calibration error", "largest share", "violations", "relevance", "by chance"
    yield "data", "voters", "score", "logistic regression", *measures, "s", "τ", "γ", "file, MB"
    for name in FIVE_SETS:
        model = trainer.model(name, "protovote")
        found, chosen = audited(model), asdict(model.arch)
        yield (
            TITLES[name],
            f"{len(model.head):,}",
            percent(model.test_score()),
            trainer.regression(name),
            "–" if model.corpus.multi_label else f"{calibration_error(model):.3f}",
            *(percent(found[key]) for key in ("largest_share", "violations_by_contribution")),
            *(f"{found[key]:.3f}" for key in ("relevance", "relevance_random")),
            *(model.pooling.spec.leaning_weight, chosen["temperature"], chosen["trust_exponent"]),
            f"{len(model_bytes(model)) / 1e6:.0f}",
        )


def protolm(trainer: Trainer) -> Iterable[Row]:
    """Yield Proto-lm's scores, and how well it shows the first flaw, as means over seeds."""
    yield "data", "prototypes", *STAGES, "large", "lead at fa", "top-3 share", "relevance"
    for name in ("sst2", "tweets", "ag_news"):
        runs = []
        for seed in range(SEEDS):
            model = train_model(trainer.corpus(name), Settings(seed=seed), scores_only=True)
            large = float(leaders(model.at("trained"), model.held_out["test"]).large.double().mean())
            found, scores = audited(model.at("fa")), [model.at(stage).test_score() for stage in STAGES]
            runs.append([*scores, large, class_lead(model.at("fa")), found["top3_share"], found["relevance"]])
        *shares, relevance = torch.tensor(runs).mean(0).tolist()
        yield TITLES[name], len(model.head), *map(percent, shares), f"{relevance:.2f}"


def stages(trainer: Trainer) -> Iterable[Row]:
    return _by_stage(trainer, FIVE_SETS, [name for name, arch in ARCHITECTURES.items() if not arch.aligned_by_design])


def pairs(trainer: Trainer) -> Iterable[Row]:
    return _by_stage(trainer, ("qnli", "rte"), ("protolm", "protovote"))


def _by_stage(trainer: Trainer, sets: Sequence[str], archs: Sequence[str]) -> Iterable[Row]:
    yield "data", "architecture", "prototypes", *STAGES, "logistic regression", "lead at refit"
    for name, arch in product(sets, archs):
        model = trainer.model(name, arch)
        scores = (percent(model.at(stage).test_score()) for stage in STAGES)
        yield (
            TITLES[name],
            model.arch.title,
            len(model.head),
            *scores,
            trainer.regression(name),
            percent(class_lead(model)),
        )


def lessons() -> Iterable[Row]:
    yield "model", "mean gap", "distinct captions", "negative weights", "rankings differ", "large"
    for name in ARCHITECTURES:
        model = load(f"demo-{name}").at("trained")
        head, found = model.head, leaders(model, model.held_out["test"])
        negative = head.weights[head.weights < 0]
        yield (
            f"demo-{name}",
            f"{head.gaps.mean():.2f}",
            f"{head.distinct_captions} of {len(head)}",
            f"{len(negative)}, from {negative.min():.2f} to {negative.max():.2f}" if len(negative) else 0,
            percent(len(found.disagreeing) / len(found.top)),
            percent(float(found.large.double().mean())),
        )


def unfamiliar(trainer: Trainer) -> Iterable[Row]:
    yield "SST-2 model", "HoC flagged", "SST-2 flagged"
    foreign = trainer.encoded("hoc").test.means
    for name, arch in ARCHITECTURES.items():
        familiarity = trainer.model("sst2", name).familiarity
        flags = (familiarity.unfamiliar(means) for means in (foreign, familiarity.test))
        yield arch.title, *(percent(float(flagged.double().mean())) for flagged in flags)


def demos(trainer: Trainer) -> Iterable[Row]:
    yield "demo", "trained", "fa", "refit", "logistic regression", "lead at refit", "relevance", "on SST-2"
    sentences = trainer.encoded("sst2").test
    positive = sentences.targets[:, trainer.corpus("sst2").labels.index("positive")]

    def on_sentences(model: TrainedModel) -> float:
        by_class = dict(zip(model.labels, model.probabilities(sentences.encodings(model.pooling)).T, strict=True))
        return float(torch.eq(by_class["positive"] > by_class["negative"], positive).double().mean())

    for name in ARCHITECTURES:
        model = load(f"demo-{name}")
        own = (percent(model.at(stage).test_score()) for stage in ("trained", "fa", "refit"))
        shown = percent(class_lead(model)), f"{audited(model)['relevance']:.2f}", percent(on_sentences(model))
        yield f"demo-{name}", *own, trainer.regression("demo"), *shown


def audited(model: TrainedModel) -> dict[str, float]:
    values = audit(model, [model.stage], relevance=True)[model.stage].values
    return {key: estimate.value for key, estimate in values.items() if estimate is not None}


def calibration_error(model: TrainedModel) -> float:
    """How far confidence is from accuracy, over equal ranges of confidence."""
    confidence, answers = model.probabilities(model.held_out["test"]).max(1)
    right = torch.from_numpy(model.corpus.test.targets).gather(1, answers[:, None])[:, 0]
    bins = (confidence * CALIBRATION_BINS).long().clamp_max(CALIBRATION_BINS - 1)
    return float(bins.bincount(confidence - right.double()).abs().sum()) / len(bins)


def class_lead(model: TrainedModel) -> float:
    """Return the part of the test texts that are led by the busiest prototype of their predicted class."""
    found = leaders(model, model.held_out["test"])
    busiest = sum(int(found.top[found.classes == label].bincount().max()) for label in found.classes.unique())
    return busiest / len(found.top)


if __name__ == "__main__":
    run_tables(__doc__, [protovote, protolm, stages, pairs, unfamiliar, demos, lessons], Trainer)
