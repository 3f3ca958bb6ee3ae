"""What a data set is called in results. A file's name says nothing of its content, so it can't claim a paper's."""

from pathlib import Path

from pnlm.common.paths import expanded
from pnlm.corpus import Corpus
from pnlm.data import PRESETS

DATA_TITLES = {
    "sst2": "SST-2",
    "sst5": "SST-5",
    "qnli": "QNLI",
    "rte": "RTE",
    "hoc": "HoC",
    "imdb": "IMDb",
    "tsatc": "TSATC",
    "yelp": "Yelp",
    "ag_news": "AG News",
}
PAPER_DIGESTS = {  # of the whole corpus, as the shipped results read it
    "fabf82bee2764e75": "sst2",
    "743e1ed1f98495f1": "sst5",
    "7aed8f215859d3f1": "qnli",
    "9d1f16f0feec1612": "rte",
    "40ad9bce54aa083c": "hoc",
}


def source_name(source: str, corpus: Corpus | None = None) -> str:
    """Return the name under which results list a path, a preset or a data set on the Hub."""
    if corpus and corpus.digest in PAPER_DIGESTS:
        return PAPER_DIGESTS[corpus.digest]
    if source.lower() in PRESETS and not expanded(source).exists():
        return source.lower()
    path, taken = Path(source), {name.lower() for name in (*DATA_TITLES, *DATA_TITLES.values(), *PRESETS)}
    name = next((name for name in (path.stem, path.name) if name.lower() not in taken), f"your {path.name}")
    return name or "your data"
