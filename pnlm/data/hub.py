"""Data sets on the Hugging Face Hub are read through `datasets`. The well-known ones have short names."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.hub import is_refusal, repository_info
from pnlm.data.columns import Columns
from pnlm.data.formats.typed_tables import read_dataset
from pnlm.data.names import split_named
from pnlm.data.table import RawTable

_LOADING = threading.Lock()  # whether `datasets` is offline is global
_INSTEAD = "use the demo data, or upload a file of your own"


@dataclass(frozen=True)
class Preset:
    """A preset says where a data set lies on the Hub, and which columns to read."""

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


def hub_preset(source: str) -> Preset:
    """Return the preset that `hf:owner/name[:config]` stands for."""
    match = re.fullmatch(r"hf:(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", source.strip())
    if not match:
        raise PnlmError(
            f"'{source}' is not a Hub id. Write hf:owner/name or hf:owner/name:config, as in hf:nyu-mll/glue:rte."
        )
    return Preset(title=match[1], hub_id=match[1], credit="", config=match[2])


def read_hub(preset: Preset, name: str) -> list[RawTable]:
    splits = {key: _with_class_names(split, preset) for key, split in _splits(preset, name).items()}
    notes = [preset.unlike_paper] if preset.unlike_paper else []
    if preset.training_rows is not None and len(splits["train"]) > preset.training_rows:
        splits["train"] = splits["train"].shuffle(seed=0, keep_in_memory=True).take(preset.training_rows)
        notes.append(f"{name} uses a sample of {preset.training_rows:,} training rows.")
    first, *rest = read_dataset(splits, name)
    return [replace(first, notes=(*first.notes, *notes)), *rest]


def _splits(preset: Preset, name: str) -> dict[str, Any]:
    """Return the splits from the Hub or, if that gives no answer or refuses, as they were last downloaded."""
    failure: PnlmError | None = None
    try:
        files = repository_info(preset.hub_id, preset.revision, "dataset").siblings or []
    except Exception as error:
        files, failure = [], _refused(preset) if is_refusal(error) else _unreachable(preset)
    try:
        with _from_cache_alone(failure is not None):
            return _load(preset, {file.rfilename: file.size or 0 for file in files}, name)
    except PnlmError:
        raise
    except Exception as error:  # `datasets` has no one kind of error for a set that it can't load
        raise failure or _not_loaded(preset, error) from error


@contextmanager
def _from_cache_alone(offline: bool) -> Iterator[None]:
    from datasets import config

    with _LOADING:
        before, config.HF_HUB_OFFLINE = config.HF_HUB_OFFLINE, config.HF_HUB_OFFLINE or offline
        try:
            yield
        finally:
            config.HF_HUB_OFFLINE = before


def _with_class_names(split: Any, preset: Preset) -> Any:
    from datasets import ClassLabel

    (label,) = preset.columns.label
    if not preset.class_names or getattr(split.features.get(label), "names", None) != list(preset.class_names):
        return split
    return split.cast_column(label, ClassLabel(names=list(preset.class_names.values())))


def _load(preset: Preset, sizes: dict[str, int], name: str) -> dict[str, Any]:
    from datasets import load_dataset_builder

    builder = load_dataset_builder(preset.hub_id, preset.config, revision=preset.revision)
    files = [str(file) for found in (builder.config.data_files or {}).values() for file in found]
    download = sum(size for path, size in sizes.items() if any(file.endswith(f"/{path}") for file in files))
    limits.DATA_UNPACKED.check(max(download, builder.info.dataset_size or 0) / limits.MEGABYTE, name)
    if preset.training_rows is None:
        declared = builder.info.splits or {}
        limits.ROWS.check(sum(split.num_examples for key, split in declared.items() if split_named(key)), name)
    builder.download_and_prepare()
    return dict(builder.as_dataset())


def _refused(preset: Preset) -> PnlmError:
    return PnlmError(
        f"The Hugging Face Hub didn't give out {preset.hub_id}: it doesn't exist, is private, or is "
        f"blocked on this network. Check the id, set HF_TOKEN for a private set, or {_INSTEAD}."
    )


def _unreachable(preset: Preset) -> PnlmError:
    return PnlmError(
        f"Can't reach the Hugging Face Hub to download {preset.hub_id}, or it is too busy. "
        f"Check the network connection and try again, or {_INSTEAD}."
    )


def _not_loaded(preset: Preset, error: Exception) -> PnlmError:
    if isinstance(error, ConnectionError | TimeoutError):
        return _unreachable(preset)
    reason = " ".join(str(error).split("Example of usage")[0].split())[:400].rstrip(".")
    remedy = f"Name one as hf:{preset.hub_id}:config" if "config" in reason.lower() else "Try another set"
    return PnlmError(f"{preset.hub_id} can't be loaded from the Hub: {reason}. {remedy}, or {_INSTEAD}.")
