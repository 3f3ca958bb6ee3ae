"""Where fine-tuning stood at the end of its last epoch: one safetensors file for each run, replaced atomically."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pnlm.common.paths import atomic_write, home
from pnlm.common.progress import Epoch
from pnlm.encoders.spec import fingerprint
from pnlm.training.network import WORST, Validation
from pnlm.training.plan import Plan
from pnlm.training.settings import Settings
from pnlm.training.states import EncodedCorpus

RUNS_KEPT = 3  # of those that never ended; each is about four times its encoder's size
# The settings after this one count only if they aren't the defaults, so that a new one loses no checkpoint.
LAST_ALWAYS_IN_KEY = "mixed_precision"


@dataclass(frozen=True)
class Checkpoint:
    history: tuple[Epoch, ...] = ()
    best_epoch: int = 0
    best_validation: Validation = WORST
    best: dict[str, Tensor] = field(default_factory=dict)  # the trained parameters, by name, at the best epoch
    last: dict[str, Tensor] = field(default_factory=dict)  # ... and at the last
    moments: dict[str, Tensor] = field(default_factory=dict)  # the optimiser's
    scaler: dict[str, float] = field(default_factory=dict)  # the state of the loss scaler, in fp16

    def with_last_as_best(self, validation: Validation) -> "Checkpoint":
        return replace(self, best_epoch=len(self.history), best_validation=validation, best=self.last)


def checkpoint_path(plan: Plan, data: EncodedCorpus) -> Path:
    """Return the run's file, named by all that decides the result. `data` is on the encoder that it starts from."""
    # These two change how a step is worked out, but not where it leads, so a run may resume with others.
    settings = asdict(plan.settings) | {"accumulation": None, "mixed_precision": None}
    names = list(settings)
    for name in names[names.index(LAST_ALWAYS_IN_KEY) + 1 :]:
        if settings[name] == getattr(Settings, name):
            del settings[name]
    run = [settings, data.corpus.digest, fingerprint(data.encoder)]
    key = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()[:32]
    return home() / "checkpoints" / f"{key}.safetensors"


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    groups = {"best": checkpoint.best, "last": checkpoint.last, "moments": checkpoint.moments}
    if checkpoint.best is checkpoint.last:
        del groups["best"]
    facts = [list(map(asdict, checkpoint.history)), checkpoint.best_epoch, checkpoint.best_validation]
    with atomic_write(path) as scratch:
        try:
            tensors = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
            save_file(tensors, scratch, {"facts": json.dumps(facts), "scaler": json.dumps(checkpoint.scaler)})
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error
    with suppress(OSError):
        for old in sorted(path.parent.glob("*.safetensors"), key=lambda file: -file.stat().st_mtime)[RUNS_KEPT:]:
            old.unlink()


def read_checkpoint(path: Path) -> Checkpoint:
    """An empty one if there is none, or if it is damaged: the run then starts again."""
    groups: dict[str, dict[str, Tensor]] = {"best": {}, "last": {}, "moments": {}}
    try:
        with safe_open(path, "pt") as file:
            history, best_epoch, (score, loss) = json.loads(file.metadata()["facts"])
            scaler = json.loads(file.metadata().get("scaler", "{}"))  # an older checkpoint has none
            for key in file.keys():  # noqa: SIM118 (it is no dict)
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key).clone()
        epochs = tuple(Epoch(**epoch) for epoch in history)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return Checkpoint()
    best = groups["best"] or groups["last"]
    return Checkpoint(epochs, best_epoch, Validation(score, loss), best, groups["last"], groups["moments"], scaler)
