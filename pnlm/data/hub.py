"""Data sets on the Hugging Face Hub, through `datasets`."""

import os
import re
import threading
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.data.frames import read_dataset
from pnlm.data.names import split_named
from pnlm.data.presets import Preset
from pnlm.data.table import RawTable

_WAIT_SECONDS = 5
_INSTEAD = "use the demo data, or upload a file of your own"


def hub_preset(source: str) -> Preset:
    """What `hf:owner/name[:config]` stands for."""
    match = re.fullmatch(r"hf:(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", source.strip())
    if not match:
        raise PnlmError(
            f"'{source}' is not a Hub id. Write hf:owner/name or hf:owner/name:config, as in hf:nyu-mll/glue:rte."
        )
    return Preset(title=match[1], hub_id=match[1], credit="", config=match[2])


def read_hub(preset: Preset, name: str) -> list[RawTable]:
    sizes = _file_sizes(preset)
    try:
        splits = _load(preset, sizes, name)
    except PnlmError:
        raise
    except Exception as error:  # `datasets` has no one kind of error for a set that it can't load
        raise _not_loaded(preset, error) from error
    if preset.training_rows is None or len(splits["train"]) <= preset.training_rows:
        return read_dataset(splits, name)
    splits["train"] = splits["train"].shuffle(seed=0, keep_in_memory=True).take(preset.training_rows)
    first, *rest = read_dataset(splits, name)
    return [replace(first, notes=(f"{name} uses a sample of {preset.training_rows:,} training rows.",)), *rest]


def _file_sizes(preset: Preset) -> dict[str, int]:
    """Ask the Hub once, with a deadline: left to itself, `datasets` retries a dead network for minutes."""
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled

    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            api = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
            answer.set_result(
                api.dataset_info(preset.hub_id, revision=preset.revision, timeout=_WAIT_SECONDS, files_metadata=True)
            )
        except Exception as error:
            answer.set_exception(error)

    # In a thread, because looking up a host's name ignores the timeout.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return {file.rfilename: file.size or 0 for file in answer.result(_WAIT_SECONDS).siblings or []}
    except OfflineModeIsEnabled:
        return {}  # `datasets` then looks in its cache, and fails at once if the set isn't there
    except Exception as error:
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        if refused or isinstance(error, HFValidationError):
            raise PnlmError(
                f"The Hugging Face Hub didn't give out {preset.hub_id}: it doesn't exist, is private, or is "
                f"blocked on this network. Check the id, set HF_TOKEN for a private set, or {_INSTEAD}."
            ) from error
        raise _unreachable(preset) from error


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


def _unreachable(preset: Preset) -> PnlmError:
    return PnlmError(
        f"Can't reach the Hugging Face Hub to download {preset.hub_id}. Check the network connection, or {_INSTEAD}."
    )


def _not_loaded(preset: Preset, error: Exception) -> PnlmError:
    if isinstance(error, ConnectionError | TimeoutError):
        return _unreachable(preset)
    reason = " ".join(str(error).split("Example of usage")[0].split())[:400].rstrip(".")
    remedy = f"Name one as hf:{preset.hub_id}:config" if "config" in reason.lower() else "Try another set"
    return PnlmError(f"{preset.hub_id} can't be loaded from the Hub: {reason}. {remedy}, or {_INSTEAD}.")
