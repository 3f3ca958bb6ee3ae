"""What fine-tuning costs: python -m benchmarks.fine_tuning --data FOLDER [--only TABLE ...]

FOLDER holds the folder sst2.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from benchmarks.common import Row, empty_home, percent, run_tables, time_and_peak
from pnlm import load, train
from pnlm.architectures import ARCHITECTURES, GradientArchitecture
from pnlm.common.progress import silent
from pnlm.corpus import Corpus
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, PAPER_ENCODER, SUGGESTED_ENCODERS, Encoder, describe_encoder
from pnlm.training import Settings, make_plan
from pnlm.training.fine_tuning import batches_of
from pnlm.training.fine_tuning.stepping import MAX_GRADIENT_NORM, ContrastiveHead, Stepper, accelerated
from pnlm.training.network import Network
from pnlm.training.plan import TUNING_BATCH_SIZE
from pnlm.training.states import encode_corpus

STEPS_TIMED = 6
LONGEST_ROWS = 96


def step(folder: Path) -> Iterable[Row]:
    """The same batches, in turn, through each architecture and through a plain linear head."""
    corpus, spec = make_corpus(read_data(folder / "sst2"), 0), describe_encoder(DEFAULT_ENCODER)
    states = encode_corpus(corpus, spec, silent).train
    steps = {"a linear head": _linear_step(Encoder(spec), corpus)}
    seconds: dict[str, float] = defaultdict(float)
    with ExitStack() as running:
        for name, arch in ARCHITECTURES.items():
            plan = make_plan(Settings(name, fine_tune=True, mixed_precision="no"), corpus)
            plan = plan.for_encoder(spec, states.means.shape[1])
            accelerator = running.enter_context(accelerated(plan.settings))
            head = Network(arch, plan, states) if isinstance(arch, GradientArchitecture) else ContrastiveHead(states)
            stepper = Stepper(accelerator, Encoder(spec), head, plan.settings)
            steps[arch.title] = lambda rows, stepper=stepper: stepper.step(corpus.train.texts, rows, 0.1)  # type: ignore[misc]
        for number, rows in enumerate(batches_of(states.lengths, TUNING_BATCH_SIZE, 0)[: STEPS_TIMED + 1]):
            for title, take in steps.items():
                began = time.perf_counter()
                take(rows)
                seconds[title] += (time.perf_counter() - began) * (number > 0)  # the first step allocates
    yield "head", "seconds a step", "times the linear head's"
    for title, spent in seconds.items():
        yield title, f"{spent / STEPS_TIMED:.2f}", f"{spent / seconds['a linear head']:.2f}"


def memory(folder: Path) -> Iterable[Row]:
    """Memory peaks on the longest batch, so SST-2's longest sentences stand in for all of it."""
    rows = pd.read_csv(folder / "sst2" / "train.csv", keep_default_na=False)
    with empty_home() as home:
        file = home.with_name("long.csv")
        rows.loc[rows.text.str.len().nlargest(LONGEST_ROWS).index].to_csv(file, index=False)
        _, peak = time_and_peak("-m", "pnlm", "train", file, "--out", "m", "--encoder", PAPER_ENCODER, "--fine-tune")
    yield "work", "peak, GB"
    yield f"pnlm train --fine-tune, BERT-base, 2 epochs on SST-2's {LONGEST_ROWS} longest sentences", f"{peak:.2f}"


def families(folder: Path) -> Iterable[Row]:
    """Each family on real weights, frozen, on the demo's reviews; saved, and opened again."""
    yield "encoder", "architecture", "trained", "refit", "logistic regression"
    names = [name for name, found in SUGGESTED_ENCODERS.items() if name == PAPER_ENCODER or found.family != "BERT"]
    for name, arch in zip(names, ARCHITECTURES, strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            train("demo", arch, encoder=name).save(f"{scratch}/m.pnlm")
            model = load(f"{scratch}/m.pnlm")
        scores = [model.at(stage).test_score() for stage in ("trained", "refit")]
        yield name, model.arch.title, *map(percent, (*scores, model.record.baselines["logistic_regression"].accuracy))


def _linear_step(encoder: Encoder, corpus: Corpus) -> Callable[[Tensor], float]:
    network = encoder.network.requires_grad_(True)
    head = torch.nn.Linear(network.config.hidden_size, len(corpus.labels))
    parameters = [*network.parameters(), *head.parameters()]
    optimiser, targets = torch.optim.AdamW(parameters, 1e-5, fused=True), torch.from_numpy(corpus.train.targets).float()

    def take(rows: Tensor) -> float:
        inputs = encoder.tokenizer.inputs(encoder.tokenizer([corpus.train.texts[row] for row in rows.tolist()]))
        loss = torch.nn.functional.cross_entropy(head(network(**inputs).last_hidden_state[:, 0]), targets[rows])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return take


if __name__ == "__main__":
    run_tables(__doc__, [step, memory, families])
