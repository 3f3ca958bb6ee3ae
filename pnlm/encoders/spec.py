"""Naming an encoder, and finding its files: on this machine first, then on the Hub."""

import re
import threading
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pnlm.common.errors import PnlmError
from pnlm.common.paths import expanded
from pnlm.common.stored import read_json
from pnlm.encoders.tuned import TunedEncoder

DEFAULT_ENCODER = "intfloat/e5-small-v2"
LONGEST_DEFAULT_WINDOW = 512
HUB_PATIENCE_SECONDS = 6

# from_pretrained changes global state while it runs, so only one thread may be inside it.
LOADING = threading.RLock()


@dataclass(frozen=True)
class EncoderSpec:
    """Everything that decides a text's token states."""

    name: str  # a Hub id or a folder
    prefix: str
    window: int  # in tokens
    precision: str = "float32"
    tuned: TunedEncoder | None = None  # if fine-tuned, `name` only says what it started from

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tuned"}

    @property
    def untuned(self) -> "EncoderSpec":
        return replace(self, tuned=None)

    @property
    def origin(self) -> str:
        """Its name, without saying where on this machine a folder is."""
        return Path(self.name).name if Path(self.name).is_absolute() else self.name

    @property
    def title(self) -> str:
        return f"{self.origin}, fine-tuned" if self.tuned else self.origin


def describe_encoder(name: str, prefix: str | None = None, window: int | None = None) -> EncoderSpec:
    """Fill in the prefix and window that this encoder expects."""
    folder = fetch(name)
    room = _longest_input(folder)
    if window is not None and not 0 < window <= room:
        raise PnlmError(f"The encoder {name} reads at most {room} tokens. Choose a window from 1 to {room}.")
    if expanded(name).is_dir():
        name = str(folder)
    if prefix is None:
        prefix = "query: " if re.search(r"(^|[-_])e5([-_]|$)", Path(name).name.lower()) else ""
    return EncoderSpec(name, prefix, window or min(room, LONGEST_DEFAULT_WINDOW))


def local_folder(name: str) -> Path | None:
    """The folder with the encoder's files, if they are on this machine. Never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    try:
        if expanded(name).is_dir():
            return expanded(name).resolve()
        config = try_to_load_from_cache(name, "config.json")
    except (OSError, ValueError):  # neither a possible path nor a possible Hub id
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    complete = any(folder.glob("*.safetensors")) and any(folder.glob("tokenizer*"))
    return folder if complete else None


def fetch(name: str) -> Path:
    """The folder with the encoder's files, downloaded first if need be."""
    folder = local_folder(name)
    if folder is None:
        _check_on_hub(name)
        _download(name)
        folder = local_folder(name)
    if folder is None or not (folder / "config.json").is_file():
        raise PnlmError(
            f"'{name}' doesn't hold an encoder. It needs config.json, a tokenizer and safetensors weights, "
            "as save_pretrained writes them."
        )
    return folder


def fingerprint(spec: EncoderSpec) -> Hashable:
    """Changes when the encoder's files or weights do, and costs next to nothing to take."""
    if spec.tuned:
        return spec.tuned.digest
    files = sorted(path for path in fetch(spec.name).iterdir() if path.suffix in {".json", ".safetensors", ".txt"})
    return tuple((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files)


def unusable(encoder: EncoderSpec | str, error: Exception) -> PnlmError:
    reason = str(error).strip().split("\n")[0][:200]
    if isinstance(encoder, EncoderSpec) and encoder.tuned:
        return PnlmError(
            f"The fine-tuned encoder inside this model can't be loaded ({reason}). "
            "Update the explorer, or copy the model's file again."
        )
    name = encoder if isinstance(encoder, str) else encoder.name
    return PnlmError(
        f"The encoder '{name}' can't be loaded ({reason}). Choose a text encoder that has safetensors "
        f"weights and needs no code of its own, such as {DEFAULT_ENCODER}."
    )


def _check_on_hub(name: str) -> None:
    """Ask once, briefly: left to itself, the download would retry for minutes without a network."""
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    unknown = PnlmError(
        f"There is no encoder '{name}': it is neither a folder nor a model that the Hugging Face Hub "
        f"will give you. Check the spelling, or use {DEFAULT_ENCODER}."
    )
    try:
        address = hf_hub_url(name, "config.json")
    except ValueError as error:
        raise unknown from error
    try:
        answer = get_session().head(address, headers=build_hf_headers(), timeout=HUB_PATIENCE_SECONDS)
    except Exception as error:
        raise PnlmError(
            f"The encoder '{name}' isn't on this machine, and the Hugging Face Hub can't be reached. "
            "Connect to the internet once to download it, or name a folder that holds it."
        ) from error
    if answer.status_code in (401, 403, 404):
        raise unknown


def _download(name: str) -> None:
    with LOADING:
        from transformers import AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()
        try:
            AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
        except Exception as error:
            raise unusable(name, error) from error


def _longest_input(folder: Path) -> int:
    def setting(file: str, key: str) -> int | None:
        try:
            return int(read_json(folder / file)[key])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    positions = setting("config.json", "max_position_embeddings") or LONGEST_DEFAULT_WINDOW
    tokens = setting("tokenizer_config.json", "model_max_length")
    # Without the tokenizer's word, leave room for the two positions that RoBERTa keeps for itself.
    return tokens if tokens is not None and tokens <= positions else positions - 2
