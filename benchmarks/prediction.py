"""Measures what predictions cost beyond the encoder: python -m benchmarks.prediction --data FOLDER

FOLDER holds the folders sst5 and banking77.
"""

import io
import time
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import Row, run_tables, seconds
from pnlm import cli
from pnlm.api import Model, public_model
from pnlm.corpus import Text
from pnlm.data import make_corpus, read_data
from pnlm.encoders import get_encoder
from pnlm.training import Settings, train_model

TEXTS, FILE_ROWS = 200, 3000


def one_text(folder: Path) -> Iterable[Row]:
    yield "data", "voters", "the encoder, ms", "more for a prediction", "more for an explanation"
    for name in ("sst5", "banking77"):
        corpus = make_corpus(read_data(folder / name), 0)
        model = public_model(train_model(corpus, Settings("protovote"), scores_only=True))
        encoder, times = get_encoder(model.encoder), []
        for text in model.corpus.test.texts[:TEXTS]:
            alone = seconds(list, encoder.batches([text]))
            times.append((alone, seconds(model.predict, [text]) - alone, seconds(model.explain, text) - alone))
        yield name, f"{len(model.head):,}", *(f"{1000 * median(column):.1f}" for column in zip(*times, strict=True))


def one_file(folder: Path) -> Iterable[Row]:
    yield "data", "model", "rows", "model.predict, CPU s", "pnlm predict, CPU s", "ratio"
    for name, arch in (("sst5", "protolm"), ("sst5", "protovote"), ("banking77", "protovote")):
        model = public_model(train_model(make_corpus(read_data(folder / name), 0), Settings(arch)))
        texts = model.corpus.test.texts[:FILE_ROWS]
        call, command = call_and_command(model, texts)
        yield name, model.arch.title, f"{len(texts):,}", f"{call:.1f}", f"{command:.1f}", f"{command / call:.2f}"


def call_and_command(model: Model, texts: Sequence[Text]) -> tuple[float, float]:
    """Return the CPU seconds of `model.predict`, and of `pnlm predict` from loading the model to writing a CSV."""
    with TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as log:
        model.save(Path(scratch, "model.pnlm"))
        pd.DataFrame({"text": texts}).to_csv(f"{scratch}/texts.csv", index=False)
        model.predict(texts[:1])  # so that neither pays for loading the encoder
        began = time.process_time()
        model.predict(texts)
        between = time.process_time()
        if cli.main(["predict", f"{scratch}/model.pnlm", f"{scratch}/texts.csv", "--out", f"{scratch}/out.csv"]):
            raise SystemExit(log.getvalue())
        return between - began, time.process_time() - between


if __name__ == "__main__":
    run_tables(__doc__, [one_text, one_file])
