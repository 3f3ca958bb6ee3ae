"""An encoder's files are found here: in a folder, in the Hub's cache, or else by a download.

A snapshot is the folder of the Hub's cache that holds one commit's files. It is named after that commit.
"""

import glob
import json
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.hub import hub_client, is_refusal, repository_info
from pnlm.common.paths import expanded
from pnlm.common.progress import OnProgress, Progress, silent

CONFIG, WEIGHTS, SHARD_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
VOCABULARIES = ("tokenizer.json", "vocab.txt", "merges.txt", "*.model")  # any one will do
TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.json")
MODULES = "modules.json"  # what makes a repository a sentence-transformers model
SENTENCE_CONFIGS = ("README.md", "*Pooling/config.json", "sentence_*_config.json", "config_sentence_*.json", MODULES)
CONVERSION_BOT = "SFconvertbot"
SECONDS_BETWEEN_REPORTS = 0.1

_downloads: dict[str, Progress] = {}  # those that this process has under way
_unobtainable: set[tuple[str, str]] = set()  # revisions that this process has asked the Hub for in vain


def fetch(name: str, revision: str | None = None, on_progress: OnProgress = silent) -> Path:
    """Return the folder that holds the encoder's files, after downloading them if need be.

    If `revision` can't be had, another stands in: most commits leave the weights alone, and a model checks them.
    """
    if revision and (name, revision) in _unobtainable:
        revision = None
    if local_folder(name, revision) is None:
        try:
            _download(name, revision or "main", on_progress)
        except PnlmError:
            if not revision:
                raise
            folder = fetch(name, None, on_progress)
            _unobtainable.add((name, revision))
            return folder
    found = local_folder(name, revision)
    if found is None or not (found / CONFIG).is_file():
        raise _incomplete(name)
    return found


def local_folder(name: str, revision: str | None = None) -> Path | None:
    """Return the folder that holds the encoder's files, or None if this machine lacks them. No network is used."""
    return expanded(name).resolve() if is_folder(name) else _cached_snapshot(name, revision)


def is_folder(name: str) -> bool:
    with suppress(OSError, ValueError):  # no possible path
        return expanded(name).is_dir()
    return False


def download_under_way(name: str) -> Progress | None:
    """Return how far another thread has got with downloading this encoder, or None if none is at it."""
    return _downloads.get(name)


@cache
def add_sentence_configs(name: str, snapshot: Path) -> None:
    """Try once to fetch the sentence-transformers configuration, which a snapshot made by transformers lacks."""
    from huggingface_hub import get_cached_repo_tree, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    commit = snapshot.name
    if try_to_load_from_cache(name, MODULES, revision=commit) is not None:  # it is here, or known not to exist
        return
    with suppress(CachedRepoTreeNotFoundError):
        if all(file.path != MODULES for file in get_cached_repo_tree(name, revision=commit)):
            return
    with suppress(PnlmError), _explained(name):
        _download_files(name, commit, _matching(_list_files(name, commit), SENTENCE_CONFIGS))


def _cached_snapshot(name: str, revision: str | None) -> Path | None:
    """Return a complete snapshot from the cache: that of `revision` if given, or the main branch's, or the newest."""
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    with suppress(OSError, ValueError, KeyError):  # nothing is cached, or nothing that can be read
        main = repository / "refs" / "main"
        preferred = main.read_text() if main.is_file() else None
        folders = [folder for folder in (repository / "snapshots").iterdir() if revision in (None, folder.name)]
        folders.sort(key=lambda folder: (folder.name == preferred, folder.stat().st_mtime), reverse=True)
        return next(filter(_is_complete, folders), None)
    return None


def _is_complete(snapshot: Path) -> bool:
    files = [path.name for path in snapshot.iterdir() if path.is_file()]
    return {CONFIG, *_weight_files(snapshot, files)} <= set(files) and bool(_matching(files, VOCABULARIES))


def _weight_files(snapshot: Path, files: Collection[str]) -> list[str]:
    """Return the names of the files that hold the weights: one file, or the shards that the index lists."""
    if WEIGHTS in files or SHARD_INDEX not in files:
        return [WEIGHTS]
    return sorted(set(json.loads((snapshot / SHARD_INDEX).read_bytes())["weight_map"].values()))


def _matching(files: Collection[str], patterns: Sequence[str]) -> list[str]:
    """Return the files that match one of the patterns. A star stays within one folder."""
    return [file for file in files for one in patterns if fnmatch(file, one) and ("/" in file) == ("/" in one)]


def _download(name: str, revision: str, on_progress: OnProgress) -> None:
    """Download whatever the cache still lacks of the encoder. Only safetensors weights are taken."""

    def report(done: float) -> None:
        _downloads[name] = progress = Progress(f"Downloading {name}", done)
        on_progress(progress)

    with _explained(name):
        files = _list_files(name, revision)
        if not _matching(files, (WEIGHTS, SHARD_INDEX)) and _matching(files, ("pytorch_model.bin*",)):
            revision = _safetensors_conversion(name)
            files = _list_files(name, revision)
    if not (CONFIG in files and _matching(files, (WEIGHTS, SHARD_INDEX)) and _matching(files, VOCABULARIES)):
        raise _incomplete(name)
    try:
        report(0)
        small = (CONFIG, SHARD_INDEX, *TOKENIZER_SETTINGS, *VOCABULARIES, *SENTENCE_CONFIGS)
        snapshot = _download_files(name, revision, _matching(files, small), lambda done: report(0))
        with _explained(name):
            weights = _matching(_weight_files(snapshot, files), ("*.safetensors",))
        _download_files(name, snapshot.name, weights, report)  # last, so that a snapshot which has them has everything
        report(1)
    finally:
        _downloads.pop(name, None)


def _list_files(name: str, revision: str) -> list[str]:
    """Return the names of the repository's files. Unlike a download, this gives up on a dead network within seconds."""
    return [file.rfilename for file in repository_info(name, revision).siblings]


def _download_files(
    name: str, revision: str, files: Sequence[str], report: Callable[[float], None] = lambda done: None
) -> Path:
    """Download these files, and return their snapshot. `report` is told what part of their bytes has arrived.

    The Hub's client works in threads of its own, but a page can be drawn and work cancelled only in the caller's.
    """
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    bars: list[tqdm] = []
    cancelled = threading.Event()

    class HiddenBar(tqdm):
        def __init__(self, *items: Any, **options: Any) -> None:
            super().__init__(*items, **options | {"disable": True})
            if options.get("unit") == "B":  # another bar counts the files
                bars.append(self)

        def update(self, n: float = 1) -> None:
            if cancelled.is_set():
                raise CancelledError
            self.n += n

    options: dict[str, Any] = {"allow_patterns": list(map(glob.escape, files)), "endpoint": hub_client().endpoint}
    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(lambda: snapshot_download(name, revision=revision, tqdm_class=HiddenBar, **options))
        try:
            while not wait([download], SECONDS_BETWEEN_REPORTS).done:
                report(max((bar.n / bar.total for bar in bars if bar.total), default=0))
        finally:
            cancelled.set()
    with _explained(name):
        return Path(download.result())


def _safetensors_conversion(name: str) -> str:
    """Return the pull request in which the Hub's own bot has turned pickled weights into safetensors.

    If there is none, the bot is asked for one.
    """
    from transformers.safetensors_conversion import spawn_conversion

    found = _bots_pull_request(name)
    if found is None:
        with suppress(Exception):  # the bot is a service of its own, which may be down
            spawn_conversion(None, False, name)
            found = _bots_pull_request(name)
    if found is None:
        raise PnlmError(
            f"The encoder '{name}' has only pickled weights, which could run code, and the Hub's own bot gave no "
            "conversion to safetensors. If you trust it, load it with transformers, write it to a folder with "
            "save_pretrained, and name that folder."
        )
    return found


def _bots_pull_request(name: str) -> str | None:
    """Return the bot's open pull request that adds one commit to the main branch as it is now, if there is one.

    The author decides, since anyone can open a request with the bot's title, and with their own weights.
    """
    client = hub_client()
    main = client.list_repo_commits(name)[0].commit_id
    for request in client.get_repo_discussions(name, discussion_type="pull_request", discussion_status="open"):
        if request.author == CONVERSION_BOT:
            commits = client.list_repo_commits(name, revision=request.git_reference)
            if [commit.commit_id for commit in commits[1:2]] == [main]:
                return request.git_reference
    return None


def _incomplete(name: str) -> PnlmError:
    return PnlmError(
        f"'{name}' doesn't hold an encoder. It needs config.json, a tokenizer and safetensors weights, "
        "as save_pretrained writes them."
    )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn the errors of the Hub's client into messages that name the cause and the remedy."""
    from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError

    try:
        yield
    except PnlmError:
        raise
    except RemoteEntryNotFoundError as error:
        raise _incomplete(name) from error
    except GatedRepoError as error:
        raise PnlmError(
            f"The encoder '{name}' is gated: its owners choose who may download it. Ask for access on its page "
            "on the Hugging Face Hub, then put your token in the variable HF_TOKEN, or run: hf auth login"
        ) from error
    except Exception as error:
        if is_refusal(error):
            raise PnlmError(
                f"There is no encoder '{name}': it is neither a folder nor a model that the Hugging Face Hub "
                "will give you. Check the spelling and, if it is private, put your token in the variable HF_TOKEN."
            ) from error
        if isinstance(error, OSError) and error.strerror:
            raise PnlmError(
                f"The encoder '{name}' can't be stored: {error.strerror}. Make room, or set HF_HOME to another folder."
            ) from error
        raise PnlmError(
            f"The encoder '{name}' isn't on this machine, and the Hugging Face Hub can't be reached or is too busy. "
            "Try again with a connection to the internet, or name a folder that holds it."
        ) from error
