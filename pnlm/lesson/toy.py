"""Fig. 2: a prototype model in two dimensions, small enough to see whole. Its maths is the real models'."""

from dataclasses import dataclass

import torch

from pnlm.architectures import External
from pnlm.architectures.pooling import distances
from pnlm.explain.ranking import contribution_order
from pnlm.render.figures.browser import BrowserFigure, browser_figure

NAMES = ("A", "B", "C")
PROTOTYPES = ((1.0, 1.5), (3.5, 2.5), (4.5, 0.7))
SIZE = (5.5, 3.4)
ARCH = External("inverse")


@dataclass(frozen=True)
class Toy:
    """Where the student has put the text, and the weight of each prototype."""

    text: tuple[float, float] = (1.9, 1.4)
    weights: tuple[float, ...] = (0.5, 2.0, 1.0)

    @property
    def distances(self) -> list[float]:
        return distances(torch.tensor([[self.text]]), torch.tensor(PROTOTYPES))[0].tolist()

    @property
    def contributions(self) -> list[float]:
        return (torch.tensor(self.weights) * ARCH.similarity(torch.tensor(self.distances))).tolist()

    @property
    def by_distance(self) -> list[str]:
        return [NAMES[index] for index in torch.tensor(self.distances).argsort(stable=True).tolist()]

    @property
    def by_contribution(self) -> list[str]:
        order = contribution_order(torch.tensor(self.weights), ARCH.similarity(torch.tensor(self.distances)))
        return [NAMES[index] for index in order.tolist()]

    def working(self, name: str) -> str:
        """One prototype's contribution, worked out."""
        index = NAMES.index(name)
        weight, distance = self.weights[index], self.distances[index]
        return f"{weight:.1f} ÷ ({distance:.2f} + {ARCH.epsilon:g}) = {self.contributions[index]:.2f}"

    def figure(self, revealed: bool) -> BrowserFigure:
        """Its script works the numbers out again as the student moves things."""
        plane = {"names": NAMES, "prototypes": PROTOTYPES, "size": SIZE, "epsilon": ARCH.epsilon}
        return browser_figure("toy", {}, text=self.text, weights=self.weights, revealed=revealed, **plane)
