"""The word-level methods on the demos: python -m benchmarks.words [--only TABLE ...]"""

import time
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from benchmarks.common import Row, run_tables, time_and_peak
from pnlm import load
from pnlm.encoders import get_encoder
from pnlm.explain.encoded import encode_text
from pnlm.explain.explanation import explain
from pnlm.words import METHODS, Probe, judge
from pnlm.words.highlights import highlight_pair

QUICK = [method for method in METHODS.values() if not method.slow]
TOKENS, TEXTS_TIMED = 25, 9
LONG_TEXT = """
from dataclasses import replace
import pnlm.model.library, pnlm.model.file
from pnlm.words import METHODS, Probe, judge
model = pnlm.model.file.read_model(pnlm.model.library.path_of("demo"))
text = " ".join(model.corpus.test.texts[:40])
probe = Probe(replace(model, encoder=replace(model.encoder, window=256)), text)
assert len(probe.embeddings) == 256
judge(probe, list(METHODS.values()))
"""


def speed() -> Iterable[Row]:
    model = load("demo").at("trained")
    tokenizer = get_encoder(model.encoder).tokenizer
    texts = [text for text in model.corpus.texts if len(tokenizer([text])[0]) == TOKENS][: TEXTS_TIMED + 1]
    seconds = defaultdict(list)
    for text in texts:
        began, probe = time.perf_counter(), Probe(model, text)
        judge(probe, QUICK)
        seconds["the quick methods, with their removals"].append(time.perf_counter() - began)
        judge(probe, [method for method in METHODS.values() if method.slow])
        seconds["all methods"].append(time.perf_counter() - began)
        reading = encode_text(model, text)
        column, began = explain(model, reading).by_contribution[0].id, time.perf_counter()
        highlight_pair(model, text, reading.encoding, column)
        seconds["the marked words on Explain"].append(time.perf_counter() - began)
    yield f"{len(texts) - 1} texts of {TOKENS} tokens", "median, s", "slowest, s"
    for work, (_, *times) in seconds.items():  # the first text pays for the imports
        yield work, f"{median(times):.2f}", f"{max(times):.2f}"


def memory() -> Iterable[Row]:
    yield "work", "peak, GB"
    yield "all methods on 256 tokens", f"{time_and_peak('-c', LONG_TEXT)[1]:.2f}"


if __name__ == "__main__":
    run_tables(__doc__, [speed, memory])
