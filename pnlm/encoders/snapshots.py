"""Encoders from the Hub. A snapshot is one commit's files, in a folder of the Hub's cache that is named after it."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.hub import hub_client, in_time, is_refusal, repository_info
from pnlm.common.progress import OnProgress, Progress

CONFIG, WEIGHTS, SHARD_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
VOCABULARIES = ("tokenizer.json", "vocab.txt", "merges.txt", "*.model")  # any one will do
TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.json")
MODULES = "modules.json"  # what makes a repository a sentence-transformers model
HABIT_FILES = ("README.md", "*Pooling/config.json", "sentence_*_config.json", "config_sentence_*.json", MODULES)
CONVERSION_BOT = "SFconvertbot"

_under_way: dict[str, Progress] = {}  # this process's downloads


def cached_snapshot(name: str, revision: str | None = None) -> Path | None:
    """A whole one. Without a `revision`, the main branch's or else the newest. Never uses the network."""
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    with suppress(OSError, ValueError, KeyError):  # nothing is cached, or nothing that can be read
        main = repository / "refs" / "main"
        preferred = main.read_text() if main.is_file() else None
        folders = [folder for folder in (repository / "snapshots").iterdir() if revision in (None, folder.name)]
        folders.sort(key=lambda folder: (folder.name == preferred, folder.stat().st_mtime), reverse=True)
        return next(filter(_is_whole, folders), None)
    return None


def download(name: str, revision: str | None, on_progress: OnProgress) -> None:
    """What is already in the cache is not fetched again, so this also completes an interrupted download."""
    branch = revision or "main"
    _check_access(name, branch)
    commit, files = _listing(name, branch)
    if not _matching(files, (WEIGHTS, SHARD_INDEX)) and _matching(files, ("pytorch_model.bin*",)):
        branch = _conversion(name)
        commit, files = _listing(name, branch)
    if not (_matching(files, (WEIGHTS, SHARD_INDEX)) and _matching(files, VOCABULARIES)):
        raise incomplete(name)

    def report(done: float) -> None:
        _under_way[name] = progress = Progress(f"Downloading {name}", done)
        on_progress(progress)

    try:
        report(0)
        snapshot = _fetch(name, branch, CONFIG).parent  # by its branch, so that the cache learns that branch's commit
        for file in _matching(files, (*TOKENIZER_SETTINGS, *VOCABULARIES)):
            _fetch(name, commit, file)
        _fetch_habits(name, snapshot, files)
        shards = [WEIGHTS] if WEIGHTS in files else _shards(_fetch(name, commit, SHARD_INDEX))
        for place, shard in enumerate(shards):  # last, so that a snapshot which has them has everything
            _fetch(name, commit, shard, tqdm_class=_reporting_bar(report, place, len(shards)))
    finally:
        _under_way.pop(name, None)


def download_under_way(name: str) -> Progress | None:
    """For a page that waits for another thread."""
    return _under_way.get(name)


@cache
def add_habits(name: str, snapshot: Path) -> None:
    """A snapshot that transformers made lacks the files of sentence-transformers. Tries once to fetch them."""
    from huggingface_hub import try_to_load_from_cache

    if try_to_load_from_cache(name, MODULES, revision=snapshot.name) is None:
        with suppress(PnlmError):
            _fetch_habits(name, snapshot, _listing(name, snapshot.name)[1])


def incomplete(name: str) -> PnlmError:
    return PnlmError(
        f"'{name}' doesn't hold an encoder. It needs config.json, a tokenizer and safetensors weights, "
        "as save_pretrained writes them."
    )


def _is_whole(snapshot: Path) -> bool:
    files = [path.name for path in snapshot.iterdir() if path.is_file()]
    weights = _shards(snapshot / SHARD_INDEX) if SHARD_INDEX in files and WEIGHTS not in files else [WEIGHTS]
    return {CONFIG, *weights} <= set(files) and bool(_matching(files, VOCABULARIES))


def _shards(index: Path) -> list[str]:
    return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))


def _matching(files: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """In the order of the patterns. A star stays within one folder."""
    return [
        file for pattern in patterns for file in files if fnmatch(file, pattern) and ("/" in file) == ("/" in pattern)
    ]


def _check_access(name: str, revision: str) -> None:
    """A gated repository lists its files to anyone, so only asking for one tells."""
    from huggingface_hub import hf_hub_url

    client = hub_client()
    with _explained(name):
        in_time(client.get_hf_file_metadata, url=hf_hub_url(name, CONFIG, revision=revision, endpoint=client.endpoint))


def _listing(name: str, revision: str) -> tuple[str, list[str]]:
    with _explained(name):
        info = repository_info(name, revision)
    return info.sha, [file.rfilename for file in info.siblings]


def _conversion(name: str) -> str:
    """Return the pull request in which the Hub's own bot has turned pickled weights into safetensors.

    If there is none, the bot is asked for one. Anyone can open a request with that title, and with their own weights.
    """
    from transformers.safetensors_conversion import spawn_conversion

    with _explained(name):
        found = _bots_request(name)
    if found is None:
        with suppress(Exception):  # the bot is a service of its own, which may be down
            spawn_conversion(None, False, name)
            found = _bots_request(name)
    if found is None:
        raise PnlmError(
            f"The encoder '{name}' has only pickled weights, which could run code, and the Hub's own bot gave no "
            "conversion to safetensors. If you trust it, load it with transformers, write it to a folder with "
            "save_pretrained, and name that folder."
        )
    return found


def _bots_request(name: str) -> str | None:
    """Return the bot's open pull request that adds one commit to the main branch as it is now, if there is one."""
    client = hub_client()
    main = client.list_repo_commits(name)[0].commit_id
    for request in client.get_repo_discussions(name, discussion_type="pull_request", discussion_status="open"):
        if request.author == CONVERSION_BOT:
            commits = client.list_repo_commits(name, revision=request.git_reference)
            if [commit.commit_id for commit in commits[1:2]] == [main]:
                return request.git_reference
    return None


def _fetch(name: str, revision: str, file: str, **options: Any) -> Path:
    with _explained(name):
        return Path(hub_client().hf_hub_download(name, file, revision=revision, **options))


def _fetch_habits(name: str, snapshot: Path, files: Sequence[str]) -> None:
    for file in _matching(files, HABIT_FILES):
        _fetch(name, snapshot.name, file)
    if MODULES not in files:  # the cache's own way to remember that
        absent = snapshot.parents[1] / ".no_exist" / snapshot.name / MODULES
        with suppress(OSError):
            absent.parent.mkdir(parents=True, exist_ok=True)
            absent.touch()


def _reporting_bar(report: Callable[[float], None], place: int, count: int) -> type:
    """What the Hub's client takes for a tqdm, while it fetches the file at `place` among `count`."""
    from huggingface_hub.utils import tqdm

    class Reporter(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **appearance: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            report((place + (self.n / self.total if self.total else 0)) / count)

        def update_transfer(self, *counts: Any, **options: Any) -> None:
            """Without these two, the client would open a second bar, for the compressed bytes."""

        set_transfer_postfix_str = update_transfer

    return Reporter


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError

    try:
        yield
    except RemoteEntryNotFoundError as error:
        raise incomplete(name) from error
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
