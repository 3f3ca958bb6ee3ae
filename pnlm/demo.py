"""Rebuilds the demo models from the demo corpus: `python -m pnlm.demo`."""

from typing import Any

from pnlm import api
from pnlm.architectures import ARCHITECTURES
from pnlm.library import path_of

# Chosen on the demo's validation rows, so that each model shows its lesson plainly.
DEMO_SETTINGS: dict[str, dict[str, Any]] = {
    "protolm": {"prototypes": 24, "learning_rate": 1e-4, "weight_learning_rate": 0.1},
    "prototex": {"prototypes": 24, "weight_learning_rate": 2e-2},
}


def rebuild() -> None:
    for arch in ARCHITECTURES:
        model = api.train("demo", arch, **DEMO_SETTINGS.get(arch, {}))
        model.save(path_of(f"demo-{arch}"))
        print(f"demo-{arch}: test accuracy {model.at('trained').measure().accuracy:.1%} as trained")


if __name__ == "__main__":
    rebuild()
