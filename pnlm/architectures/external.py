"""A model that was trained elsewhere is described by a named similarity under a softmax."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from pnlm.architectures.base import Architecture, free_bounds
from pnlm.common.errors import PnlmError

# name: (M from d and ε, its LaTeX)
SIMILARITIES: dict[str, tuple[Callable[[Tensor, float], Tensor], str]] = {
    "inverse": (lambda d, e: 1 / (d + e), r"\frac{1}{d_j + \varepsilon}"),
    "log": (lambda d, e: ((d**2 + 1) / (d**2 + e)).log(), r"\log\frac{d_j^2 + 1}{d_j^2 + \varepsilon}"),
    "gaussian": (lambda d, e: (-(d**2) / e).exp(), r"\exp(-d_j^2 / \varepsilon)"),
    "distance": (lambda d, e: d, "d_j"),
    "negative_distance": (lambda d, e: -d, "-d_j"),
}


@dataclass(frozen=True)
class External(Architecture):
    """An imported model has this architecture. `kind` names one of the `SIMILARITIES`."""

    kind: str = "inverse"
    epsilon: float = 0.1
    has_owners: bool = False
    biases: tuple[float, ...] = ()

    name = "external"
    title = "Imported PNLM"

    def __post_init__(self) -> None:
        if self.kind not in SIMILARITIES:
            raise PnlmError(f"There is no similarity '{self.kind}'. Choose one of {', '.join(SIMILARITIES)}.")
        if not self.epsilon > 0:
            raise PnlmError(f"epsilon is {self.epsilon}. Give a number above 0.")
        object.__setattr__(self, "biases", tuple(map(float, self.biases)))  # a file gives a list

    @property
    def owned(self) -> bool:  # type: ignore[override]
        return self.has_owners

    @property
    def bias(self) -> tuple[float, ...]:  # type: ignore[override]
        return self.biases

    @property
    def formula(self) -> str:
        return "M_j = " + SIMILARITIES[self.kind][1].replace(r"\varepsilon", f"{self.epsilon:g}")

    def logits(self, scores: Tensor) -> Tensor:
        return scores + scores.new_tensor(self.bias) if self.bias else scores

    def refit_bounds(self, owners: Tensor, classes: int) -> tuple[Tensor, Tensor]:
        """Leave every weight free where M is a distance: being far from one class is evidence for the others."""
        if self.rewards_distance:
            return free_bounds(classes, len(owners))
        return super().refit_bounds(owners, classes)

    def similarity(self, distances: Tensor) -> Tensor:
        return SIMILARITIES[self.kind][0](distances, self.epsilon)
