"""What a vote costs beyond its encoder, one text at a time: python -m benchmarks.prediction --data FOLDER

FOLDER holds the folders sst5 and banking77.
"""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

from benchmarks.common import Row, run_tables, seconds
from pnlm.data import make_corpus, read_data
from pnlm.encoders import get_encoder
from pnlm.training import Settings, train_model

TEXTS = 200


def one_text(folder: Path) -> Iterable[Row]:
    yield "data", "voters", "the encoder, ms", "more for a prediction", "more for an explanation"
    for name in ("sst5", "banking77"):
        model = train_model(make_corpus(read_data(folder / name), 0), Settings("protovote"), scores_only=True)
        encoder, times = get_encoder(model.encoder), []
        for text in model.corpus.test.texts[:TEXTS]:
            alone = seconds(list, encoder.batches([text]))
            times.append((alone, seconds(model.predict, [text]) - alone, seconds(model.explain, text) - alone))
        yield name, f"{len(model.head):,}", *(f"{1000 * median(column):.1f}" for column in zip(*times, strict=True))


if __name__ == "__main__":
    run_tables(__doc__, [one_text])
