"""Encoding, and training on a frozen encoder: python -m benchmarks.training --data FOLDER [--only TABLE ...]

FOLDER holds the folder sst5.
"""

import random
import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from benchmarks.common import Row, empty_home, percent, run_tables, seconds, time_and_peak
from benchmarks.peers import run_peer
from benchmarks.texts import made_up
from pnlm import load
from pnlm.common.paths import read_json, write_json
from pnlm.corpus import Corpus
from pnlm.data import make_corpus, read_data
from pnlm.encoders import DEFAULT_ENCODER, EncoderSpec, describe_encoder, fetch, get_encoder
from pnlm.encoders.encoder import CPU, has_bf16

MATRIX_SHAPES = ((2048, 2048, 2048), (2048, 384, 1536), (2048, 1536, 384))  # the last two are the encoder's
ROWS = (10_000, 100_000)
DOCUMENTS, REVIEWS_PER_DOCUMENT = 3000, 300
GIANT_TEXT = "import sys, pnlm; pnlm.load('demo').predict([sys.argv[1] * (int(sys.argv[2]) // len(sys.argv[1]))])"


def sst5(folder: Path) -> Iterable[Row]:
    corpus, spec = make_corpus(read_data(folder / "sst5"), 0), describe_encoder(DEFAULT_ENCODER)
    rate, ours = _matrix_rate(), _encoding_seconds(spec, corpus)
    yield "work", "seconds", "times our encoding", "note"

    def row(work: str, spent: float, note: str = "") -> Row:
        return work, f"{spent:.1f}", f"{spent / ours:.2f}", note

    share = _operations(spec, corpus) / ours / rate
    yield row("encoding", ours, f"{share:.0%} of the matrix-multiply rate, {rate / 1e9:.0f} GFLOP/s")
    texts = [f"{spec.prefix}{text}" for text in corpus.texts]
    yield row("sentence-transformers", run_peer("encode.py", encoder=str(fetch(spec.name)), texts=texts)["seconds"])
    train = ("-m", "pnlm", "train", folder / "sst5", "--out")
    with empty_home():
        for work, arch in (("a first model", "protolm"), ("a second", "protovote"), ("a second", "protolm")):
            spent, peak = time_and_peak(*train, arch, "--arch", arch)
            yield row(f"{work}, {arch}", spent, f"{peak:.1f} GB")
        if not has_bf16(CPU):
            yield "encoding in bf16", "", "", "this processor has no bf16"
            return
        time_and_peak(*train, "bf16", "--mixed-precision", "bf16")
        exact, bf16 = load("protolm"), load("bf16")
        gap = bf16.encode([caption.text for caption in bf16.head.captions]).encodings[:, 0] - bf16.head.prototypes
        note = (
            f"gap {gap.norm(dim=1).max():.4f}, accuracy {percent(bf16.test_score())} for {percent(exact.test_score())}"
        )
        yield row("encoding in bf16", _encoding_seconds(replace(spec, precision="bfloat16"), corpus), note)


def many_rows() -> Iterable[Row]:
    yield "made-up rows", "pnlm train, seconds", "peak, GB"
    for count in ROWS:
        with empty_home() as home:
            made_up(count, 4, 12).to_csv(home.with_name("rows.csv"), index=False)
            spent, peak = time_and_peak("-m", "pnlm", "train", home.with_name("rows.csv"), "--out", "rows")
        yield f"{count:,}", f"{spent:.0f}", f"{peak:.2f}"


def long_texts() -> Iterable[Row]:
    """The documents go through the default encoder's first layer alone. The others add time, and 80 MB."""
    yield "work", "seconds", "peak, GB"
    demo, draw = read_data("demo").frame(), random.Random(0)
    reviews = {label: list(rows.text) for label, rows in demo.groupby("label")}
    labels = draw.choices(list(reviews), k=DOCUMENTS)
    texts = [" ".join(draw.choices(reviews[label], k=REVIEWS_PER_DOCUMENT)) for label in labels]
    with empty_home() as home:
        data, encoder = home.with_name("documents.csv"), _first_layer(home.with_name("encoder"))
        pd.DataFrame({"text": texts, "label": labels}).to_csv(data, index=False)
        work = f"pnlm train on {DOCUMENTS:,} documents, {data.stat().st_size / 1e6:.0f} MB"
        spent, peak = time_and_peak("-m", "pnlm", "train", data, "--out", "documents", "--encoder", encoder)
        yield work, f"{spent:.0f}", f"{peak:.2f}"
    for what, unit, size in (
        ("10 bytes", "Worth it. ", 10),
        ("100 MB of words", "Worth it. ", 10**8),
        ("100 MB of commas", ",", 10**8),
    ):
        spent, peak = time_and_peak("-c", GIANT_TEXT, unit, size)
        yield f"load the demo, and predict {what}", f"{spent:.1f}", f"{peak:.2f}"


def _first_layer(folder: Path) -> Path:
    shutil.copytree(fetch(DEFAULT_ENCODER), folder)
    write_json(folder / "config.json", read_json(folder / "config.json") | {"num_hidden_layers": 1})
    return folder


def _encoding_seconds(spec: EncoderSpec, corpus: Corpus) -> float:
    """From texts to token states, with the encoder loaded and warm."""
    encoder = get_encoder(spec)
    next(encoder.batches(corpus.texts[:32]))
    return seconds(lambda: sum(1 for _ in encoder.batches(corpus.texts)))


def _matrix_rate() -> float:
    """Operations a second, at best."""
    rates = []
    for rows, inner, columns in MATRIX_SHAPES:
        left, right, result = torch.randn(rows, inner), torch.randn(inner, columns), torch.empty(rows, columns)
        best = min(seconds(partial(torch.mm, out=result), left, right) for _ in range(30))
        rates.append(2 * rows * inner * columns / best)
    return max(rates)


def _operations(spec: EncoderSpec, corpus: Corpus) -> float:
    """Those of the linear layers and of attention. Padding counts for nothing."""
    encoder = get_encoder(spec)
    config, lengths = encoder.network.config, [len(tokens) for tokens in encoder.tokenizer(corpus.texts)]
    weights = sum(value.numel() for value in encoder.network.encoder.parameters() if value.dim() == 2)
    return sum(2 * weights * n + 4 * config.num_hidden_layers * config.hidden_size * n * n for n in lengths)


if __name__ == "__main__":
    run_tables(__doc__, [sst5, many_rows, long_texts])
