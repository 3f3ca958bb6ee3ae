"""ProtoVote against SetFit on 256 rows: python -m benchmarks.few_rows --data FOLDER [--only TABLE ...]

FOLDER holds the folders sst2 and ag_news. On a CPU, SetFit takes hours. SETFIT_STEPS=N stops it after N steps.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import Row, empty_home, percent, run_tables
from benchmarks.peers import run_peer
from pnlm.corpus import Split
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, describe_encoder, fetch, get_encoder
from pnlm.experiments.context import part_of, sample_rows, sampled
from pnlm.training import Settings, train_model

ROWS, VALIDATION_ROWS, TEST_ROWS = 256, 40, 1000


def sst2(folder: Path) -> Iterable[Row]:
    return _compared(folder / "sst2")


def ag_news(folder: Path) -> Iterable[Row]:
    return _compared(folder / "ag_news")


def _compared(data: Path) -> Iterable[Row]:
    """Both get the same rows. ProtoVote validates on some of them, and its time includes encoding the test rows."""
    corpus, spec = make_corpus(read_data(data), 0), describe_encoder(DEFAULT_ENCODER)
    few, test = sampled(corpus.train, ROWS), sampled(corpus.test, TEST_ROWS)
    held = sample_rows(few.targets, VALIDATION_ROWS)
    rest = np.setdiff1d(np.arange(len(few)), held)
    corpus = replace(corpus, train=part_of(few, rest), validation=part_of(few, held), test=test)
    get_encoder(spec)
    yield f"{len(few)} rows, tested on {len(test):,}", "seconds", "accuracy"
    for title, fine_tune in (("ProtoVote", False), ("ProtoVote, fine-tuned", True)):
        with empty_home():
            began = time.perf_counter()
            model = train_model(corpus, Settings("protovote", fine_tune=fine_tune))
            yield title, f"{time.perf_counter() - began:.0f}", percent(model.test_score())

    def columns(split: Split) -> dict[str, Any]:
        return {"text": [f"{spec.prefix}{text}" for text in split.texts], "label": split.targets.argmax(1).tolist()}

    steps = int(os.environ.get("SETFIT_STEPS", 0))
    found = run_peer("few_shot.py", encoder=str(fetch(spec.name)), train=columns(few), test=columns(test), steps=steps)
    title = f"SetFit, {found['steps']:,} of its {found['default_steps']:,} steps"
    yield title, f"{found['seconds']:.0f}", percent(found["accuracy"])


if __name__ == "__main__":
    run_tables(__doc__, [sst2, ag_news])
