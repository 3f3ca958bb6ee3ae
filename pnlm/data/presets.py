"""Well-known data sets on the Hugging Face Hub, by a short name."""

from collections.abc import Mapping
from dataclasses import dataclass

from pnlm.data.columns import Columns


@dataclass(frozen=True)
class Preset:
    """Where a data set lies on the Hub, and which columns to read."""

    title: str
    hub_id: str
    credit: str
    columns: Columns = Columns("text", None, ("label",))  # noqa: RUF009 (Columns is frozen)
    config: str | None = None
    revision: str | None = None
    training_rows: int | None = None  # a sample, where the whole would be past the limit on rows
    class_names: Mapping[str, str] | None = None  # for those on the Hub, in their order
    unlike_paper: str = ""  # how it differs from the data of the same name in Koulogeorge et al.


_SST = "Socher et al. 2013, Stanford Sentiment Treebank"
_SST_COLUMNS = Columns("text", None, ("label_text",))

PRESETS = {
    "sst5": Preset("SST-5: film-review sentences, 5 ordered classes", "SetFit/sst5", _SST, _SST_COLUMNS),
    "sst2": Preset(
        "SST-2: film-review sentences, 2 classes",
        "SetFit/sst2",
        _SST,
        _SST_COLUMNS,
        unlike_paper=(
            "This SST-2 has 6,920 whole sentences for training. The paper's is probably GLUE's, which has 67,349 "
            "phrases and other test rows, so the scores can't be compared. GLUE's is hf:nyu-mll/glue:sst2."
        ),
    ),
    "rte": Preset(
        "RTE: does one text entail the other?",
        "nyu-mll/glue",
        "Dagan et al. 2005; GLUE, Wang et al. 2018",
        Columns("sentence1", "sentence2", ("label",)),
        config="rte",
    ),
    "qnli": Preset(
        "QNLI: does the sentence answer the question?",
        "nyu-mll/glue",
        "Rajpurkar et al. 2016; GLUE, Wang et al. 2018 (CC BY-SA 4.0)",
        Columns("question", "sentence", ("label",)),
        config="qnli",
    ),
    "hoc": Preset(
        "Hallmarks of Cancer: sentences with several labels",
        "qanastek/HoC",
        "Baker et al. 2015 (GPL-3.0)",
        revision="refs/convert/parquet",
        unlike_paper="The paper doesn't say how it scored Hallmarks of Cancer, so the scores can't be compared.",
    ),
    "imdb": Preset("IMDb: long film reviews, 2 classes", "stanfordnlp/imdb", "Maas et al. 2011"),
    "ag_news": Preset("AG News: 4 news topics", "fancyzhx/ag_news", "Zhang et al. 2015 (non-commercial)"),
    "yelp": Preset(
        "Yelp: business reviews, 2 classes",
        "fancyzhx/yelp_polarity",
        "Zhang et al. 2015",
        training_rows=100_000,
        class_names={"1": "negative", "2": "positive"},
    ),
    "banking77": Preset(
        "Banking77: support questions, 77 intents",
        "legacy-datasets/banking77",
        "Casanueva et al. 2020, PolyAI (CC BY 4.0)",
    ),
}
