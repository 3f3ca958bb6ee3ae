"""How an encoder is meant to be used: the prefix, the window and the pooling that its repository states."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from safetensors import SafetensorError, safe_open

from pnlm.common.errors import PnlmError
from pnlm.common.progress import OnProgress, silent
from pnlm.common.stored import read_json
from pnlm.encoders.snapshots import CONFIG, MODULES, WEIGHTS, add_habits
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderPooling, EncoderSpec, fetch, is_folder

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


def describe_encoder(
    name: str, prefix: str | None = None, window: int | None = None, on_progress: OnProgress = silent
) -> EncoderSpec:
    """Return the encoder as a new model reads with it. Its repository states the `prefix` and `window` not given."""
    folder, revision = fetch(name, None, on_progress), None
    if is_folder(name):
        name = str(folder)
    else:
        revision = folder.name
        if name != DEFAULT_ENCODER:  # it states nothing unusual, and must start at once without a network
            add_habits(name, folder)
    room = _longest_input(folder)
    if window is not None and not 0 < window <= room:
        raise PnlmError(f"The encoder {name} reads at most {room} tokens. Choose a window from 1 to {room}.")
    reading, pooling = _stated(folder / "sentence_bert_config.json"), _pooling_config(folder)
    stated_window = _count(reading.get("max_seq_length")) or (room if pooling else USUAL_WINDOW)
    return EncoderSpec(
        name,
        _prefix(name, folder) if prefix is None else prefix,
        window or min(room, stated_window),
        revision=revision,
        pooling=_followed_pooling(pooling) or "mean",
        pools_prefix=pooling.get("include_prompt") is not False,
        lowercase=reading.get("do_lower_case") is True,
        names_symbols=True,
    )


def unfollowed_habits(folder: Path) -> list[str]:
    """What the repository states, and no `EncoderSpec` can hold."""
    modules = [f"{kind} module" for kind in _modules(folder) if kind not in ("Transformer", "Pooling", "Normalize")]
    pooling = _pooling_config(folder)
    return modules if _followed_pooling(pooling) else [f"pooling by {' and '.join(_pooling_modes(pooling))}", *modules]


def _stated(file: Path, kind: Any = dict) -> Any:
    if not file.is_file():
        return kind()
    try:
        return read_json(file, kind)
    except (OSError, ValueError) as error:
        raise PnlmError(f"The encoder's file {file} is damaged. Copy or download it again.") from error


def _count(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**63 else None


def _longest_input(folder: Path) -> int:
    positions = _count(_stated(folder / CONFIG).get("max_position_embeddings")) or USUAL_WINDOW
    tokens = _count(_stated(folder / "tokenizer_config.json").get("model_max_length"))
    # Without the tokenizer's word, leave room for the two positions that RoBERTa keeps for itself.
    return tokens if tokens is not None and tokens <= positions else positions - 2


def _modules(folder: Path) -> dict[str, Path]:
    """The steps of a sentence-transformers model, by their classes' names, with the folder of each."""
    modules = _stated(folder / MODULES, list[dict])
    return {str(module.get("type")).split(".")[-1]: folder / str(module.get("path")) for module in modules}


def _pooling_config(folder: Path) -> dict[str, Any]:
    return dict(_stated(_modules(folder).get("Pooling", folder / "1_Pooling") / CONFIG))


def _pooling_modes(config: dict[str, Any]) -> list[str]:
    modes = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)] or "mean"
    return list(map(str, modes)) if isinstance(modes, list) else [str(modes)]


def _followed_pooling(config: dict[str, Any]) -> EncoderPooling | None:
    modes = _pooling_modes(config)
    return next((mode for mode in get_args(EncoderPooling) if modes == [mode]), None)


def _prefix(name: str, folder: Path) -> str:
    config = _stated(folder / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    if (default := config.get("default_prompt_name")) in prompts:
        return str(prompts[default] or "")
    # E5 asks for its prefix only in the prose of its card.
    named_e5 = any(re.search(r"(^|[-_])e5([-_]|$)", Path(known).name.lower()) for known in _names(name, folder))
    return E5_PREFIX if named_e5 or _is_default_encoder(folder) else ""


def _names(name: str, folder: Path) -> Iterator[str]:
    """What the encoder is called here, in its config, and in its card's table of results."""
    yield name
    yield str(_stated(folder / CONFIG).get("_name_or_path"))
    with suppress(OSError):
        card = (folder / "README.md").read_text(encoding="utf-8", errors="replace")
        yield from re.findall(r"^model-index:\s+- name: (\S+)", card, re.MULTILINE)


def _is_default_encoder(folder: Path) -> bool:
    with suppress(OSError, SafetensorError), safe_open(folder / WEIGHTS, "pt") as weights:
        tensor = weights.get_tensor(DEFAULT_TENSOR).float().numpy()
        return hashlib.sha256(tensor.data).hexdigest().startswith(DEFAULT_DIGEST)
    return False
