"""An `EncoderSpec` names an encoder, and says how it reads a text.

A new one follows the sentence-transformers configuration of the encoder's repository: its prefix, window and pooling.
"""

import hashlib
import re
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from safetensors import SafetensorError, safe_open

from pnlm.common.errors import PnlmError
from pnlm.common.paths import read_json
from pnlm.common.progress import OnProgress, silent
from pnlm.encoders.files import CONFIG, MODULES, SENTENCE_CONFIGS, WEIGHTS, add_sentence_configs, fetch, is_folder
from pnlm.encoders.tuned import TunedEncoder

DEFAULT_ENCODER = "intfloat/e5-small-v2"

# from_pretrained changes global state while it runs, so only one thread may be inside it.
LOADING = threading.RLock()

EncoderPooling = Literal["mean", "cls", "lasttoken", "max", "weightedmean"]  # as sentence-transformers names them


USUAL_WINDOW = 512
E5_PREFIX = "query: "
# save_pretrained keeps no trace of a name, so a copy of the default encoder is known by one of its tensors.
DEFAULT_TENSOR, DEFAULT_DIGEST = "embeddings.LayerNorm.bias", "b6e7487da618c7b3"
POOLING_FLAGS = {  # how sentence-transformers stated a pooling before it had `pooling_mode`
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class EncoderSpec:
    """A spec holds everything that decides a text's token states."""

    name: str  # a Hub id or a folder
    prefix: str
    window: int  # in tokens
    precision: str = "float32"
    tuned: TunedEncoder | None = None  # if fine-tuned, `name` only says what it started from
    revision: str | None = None  # a commit on the Hub
    pooling: EncoderPooling = "mean"
    pools_prefix: bool = True
    lowercase: bool = False
    names_symbols: bool = False  # whether a symbol that the tokenizer doesn't know is read as its Unicode name

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tuned"}

    @property
    def untuned(self) -> "EncoderSpec":
        return replace(self, tuned=None)

    @property
    def unpooled(self) -> "EncoderSpec":
        """Return the spec that keeps every token as the network gives it, for a model with a pooling of its own."""
        return replace(self, pooling="mean", pools_prefix=True)

    @property
    def origin(self) -> str:
        """Return the encoder's name, without saying where on this machine a folder is."""
        return Path(self.name).name if Path(self.name).is_absolute() else self.name

    @property
    def title(self) -> str:
        return f"{self.origin}, fine-tuned" if self.tuned else self.origin


def describe_encoder(
    name: str, prefix: str | None = None, window: int | None = None, on_progress: OnProgress = silent
) -> EncoderSpec:
    """Return the spec with which a new model uses this encoder, after downloading the encoder if need be.

    A `prefix` or a `window` that isn't given is taken from the encoder's repository.
    """
    folder, revision = fetch(name, None, on_progress), None
    if is_folder(name):
        name = str(folder)
    else:
        revision = folder.name
        if name != DEFAULT_ENCODER:  # it states nothing unusual, and must start at once without a network
            add_sentence_configs(name, folder)
    room = _longest_input(folder)
    if window is not None and not 0 < window <= room:
        raise PnlmError(f"The encoder {name} reads at most {room} tokens. Choose a window from 1 to {room}.")
    reading, pooling = _read_config(folder / "sentence_bert_config.json"), _pooling_config(folder)
    stated_window = _positive_int(reading.get("max_seq_length")) or (room if pooling else USUAL_WINDOW)
    return EncoderSpec(
        name,
        _prefix(name, folder) if prefix is None else prefix,
        window or min(room, stated_window),
        revision=revision,
        pooling=_supported_pooling(pooling) or "mean",
        pools_prefix=pooling.get("include_prompt") is not False,
        lowercase=reading.get("do_lower_case") is True,
        names_symbols=True,
    )


def unsupported_modules(folder: Path) -> list[str]:
    """Return the names of the repository's sentence-transformers modules that no `EncoderSpec` can follow."""
    modules = [f"{kind} module" for kind in _modules(folder) if kind not in ("Transformer", "Pooling", "Normalize")]
    pooling = _pooling_config(folder)
    return modules if _supported_pooling(pooling) else [f"pooling by {' and '.join(_pooling_modes(pooling))}", *modules]


def fingerprint(spec: EncoderSpec) -> Hashable:
    """Return a value that changes when the encoder's files or weights do, and that costs next to nothing."""
    if spec.tuned:
        return spec.tuned.digest
    folder = fetch(spec.name, spec.revision)
    files = {path for path in folder.iterdir() if path.suffix in {".json", ".safetensors", ".txt"}}
    if not is_folder(spec.name):  # a snapshot may gain these later, and `spec` has all that they say
        files -= {path for path in files if any(map(path.match, SENTENCE_CONFIGS))}
    return tuple((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(files))


@contextmanager
def using_transformers(spec: EncoderSpec) -> Iterator[Any]:
    """Yield the transformers module to one thread at a time, and explain any failure to load this encoder."""
    with LOADING:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            yield transformers
        except PnlmError:
            raise
        except Exception as error:
            raise unusable(spec, error) from error


def unusable(encoder: EncoderSpec, error: Exception) -> PnlmError:
    """Return the error that tells the user why this encoder can't be loaded, and what to do."""
    reason = str(error).strip().split("\n")[0][:200]
    if encoder.tuned:
        return PnlmError(
            f"The fine-tuned encoder inside this model can't be loaded ({reason}). "
            "Update the explorer, or copy the model's file again."
        )
    return PnlmError(
        f"The encoder '{encoder.name}' can't be loaded ({reason}). Choose a text encoder that has safetensors "
        f"weights and needs no code of its own, such as {DEFAULT_ENCODER}."
    )


def _read_config(file: Path, kind: Any = dict) -> Any:
    """Return what a JSON file holds, or an empty `kind` if there is no such file."""
    if not file.is_file():
        return kind()
    try:
        return read_json(file, kind)
    except (OSError, ValueError) as error:
        raise PnlmError(f"The encoder's file {file} is damaged. Copy or download it again.") from error


def _positive_int(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**63 else None


def _longest_input(folder: Path) -> int:
    positions = _positive_int(_read_config(folder / CONFIG).get("max_position_embeddings")) or USUAL_WINDOW
    tokens = _positive_int(_read_config(folder / "tokenizer_config.json").get("model_max_length"))
    # Without the tokenizer's word, leave room for the two positions that RoBERTa keeps for itself.
    return tokens if tokens is not None and tokens <= positions else positions - 2


def _modules(folder: Path) -> dict[str, Path]:
    """Return the folder of each module of a sentence-transformers model, under the name of its class."""
    modules = _read_config(folder / MODULES, list[dict])
    return {str(module.get("type")).split(".")[-1]: folder / str(module.get("path")) for module in modules}


def _pooling_config(folder: Path) -> dict[str, Any]:
    return dict(_read_config(_modules(folder).get("Pooling", folder / "1_Pooling") / CONFIG))


def _pooling_modes(config: dict[str, Any]) -> list[str]:
    modes = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)] or "mean"
    return list(map(str, modes)) if isinstance(modes, list) else [str(modes)]


def _supported_pooling(config: dict[str, Any]) -> EncoderPooling | None:
    modes = _pooling_modes(config)
    return next((mode for mode in get_args(EncoderPooling) if modes == [mode]), None)


def _prefix(name: str, folder: Path) -> str:
    config = _read_config(folder / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    if (default := config.get("default_prompt_name")) in prompts:
        return str(prompts[default] or "")
    # E5 asks for its prefix only in the prose of its card.
    named_e5 = any(re.search(r"(^|[-_])e5([-_]|$)", Path(known).name.lower()) for known in _known_names(name, folder))
    return E5_PREFIX if named_e5 or _is_default_encoder(folder) else ""


def _known_names(name: str, folder: Path) -> Iterator[str]:
    """Yield what the encoder is called by the user, in its config, and in its card's table of results."""
    yield name
    yield str(_read_config(folder / CONFIG).get("_name_or_path"))
    with suppress(OSError):
        card = (folder / "README.md").read_text(encoding="utf-8", errors="replace")
        yield from re.findall(r"^model-index:\s+- name: (\S+)", card, re.MULTILINE)


def _is_default_encoder(folder: Path) -> bool:
    with suppress(OSError, SafetensorError), safe_open(folder / WEIGHTS, "pt") as weights:
        tensor = weights.get_tensor(DEFAULT_TENSOR).float().numpy()
        return hashlib.sha256(tensor.data).hexdigest().startswith(DEFAULT_DIGEST)
    return False
