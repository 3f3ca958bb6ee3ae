"""Why a text got its label: the prototypes ranked by distance, and ranked by contribution."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import torch
from torch import Tensor

from pnlm.data.corpus import Text, both_texts
from pnlm.errors import PnlmError
from pnlm.head import Caption
from pnlm.metrics import decide
from pnlm.model import Model, check_typed_length


class _Fields(Mapping[str, Any]):
    """Lets a dataclass be read like the command's JSON too: `explanation["label"]`."""

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(list(iter(self)))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Evidence(_Fields):
    """One prototype's part in one class's score."""

    id: int  # its column in W
    name: str
    text: str
    text_pair: str | None
    text_label: str | list[str]
    written: bool
    distance: float
    similarity: float
    weight: float
    contribution: float
    share: float | None  # of the probability, where the architecture is a vote


@dataclass(frozen=True)
class Explanation(_Fields):
    label: str
    predicted: list[str]
    probabilities: dict[str, float]
    scores: dict[str, float]
    by_contribution: list[Evidence]
    by_distance: list[Evidence]
    rest: float
    stage: str
    cut: bool
    unfamiliar: bool


@dataclass(frozen=True, eq=False)
class Reading:
    """A text as the encoder and the pooling saw it. It serves every stage."""

    text: Text
    encoding: Tensor  # (1, views, dimensions)
    cut: bool = False
    unfamiliar: bool = False


def read_text(model: Model, text: Text) -> Reading:
    (text,) = model.checked([text])
    check_typed_length(text)
    encoded = model.encode([text])
    unfamiliar = bool(model.familiarity.unfamiliar(encoded.means))
    return Reading(text, encoded.encodings, bool(encoded.cut), unfamiliar)


def read_test_row(model: Model, row: int) -> Reading:
    """A test text, from its stored encoding: no encoder is needed."""
    return Reading(
        model.corpus.test.texts[row],
        model.held_out["test"][row : row + 1],
        row in model.record.cut_test_rows,
        bool(model.familiarity.unfamiliar(model.familiarity.test[row : row + 1])),
    )


def explain(
    model: Model, reading: Reading, label: str | None = None, top_k: int = 5, against: str | None = None
) -> Explanation:
    """Explain `label`'s score or, given a class to set it `against`, the difference of their scores."""
    if top_k < 1:
        raise PnlmError(f"top-k is {top_k}. Ask for at least 1 prototype.")
    distances = model.distances(reading.encoding)[0]
    similarities = model.arch.similarity(distances)
    scores = model.scores(similarities[None])
    probabilities = model.arch.probabilities(scores)
    target = int(model.top_classes(probabilities)) if label is None else class_index(model, label)
    weights = explained_weights(model, model.labels[target], against)
    contributions = weights * similarities
    ranked = contribution_order(weights, similarities)[: min(top_k, int(weights.count_nonzero()))]
    whole_vote = float(scores.sum()) if model.arch.shares else None

    def evidence(index: int) -> Evidence:
        contribution = float(contributions[index])
        return Evidence(
            id=index,
            name=model.head.names[index],
            **caption_fields(model.head.captions[index], model.corpus.multi_label),
            distance=float(distances[index]),
            similarity=float(similarities[index]),
            weight=float(weights[index]),
            contribution=contribution,
            share=contribution / whole_vote if whole_vote else None,
        )

    predicted = decide(probabilities, model.head.thresholds)[0]
    return Explanation(
        label=model.labels[target],
        predicted=[model.labels[c] for c in probabilities[0].argsort(descending=True).tolist() if predicted[c]],
        probabilities=dict(zip(model.labels, probabilities[0].tolist(), strict=True)),
        scores=dict(zip(model.labels, scores[0].tolist(), strict=True)),
        by_contribution=[evidence(index) for index in ranked.tolist()],
        by_distance=[evidence(index) for index in distances.argsort(stable=True)[:top_k].tolist()],
        rest=float(contributions.index_fill(0, ranked, 0).sum()),
        stage=model.stage,
        cut=reading.cut,
        unfamiliar=reading.unfamiliar,
    )


def explained_weights(model: Model, label: str, against: str | None = None) -> Tensor:
    """A class's row of W. Under softmax only differences count, so "why not that class" subtracts its row."""
    weights = model.head.weights[class_index(model, label)].double()
    return weights if against is None else weights - model.head.weights[class_index(model, against)].double()


def contribution_order(weights: Tensor, similarities: Tensor) -> Tensor:
    """Eq. 3, along the last axis. Zero weights go last: where M is negative, they would otherwise win."""
    return (weights * similarities).masked_fill(weights == 0, -torch.inf).argsort(descending=True, stable=True)


@dataclass(frozen=True, eq=False)
class Leaders:
    """For each of some texts: its top class, its nearest prototype, and the one that contributes most."""

    classes: Tensor
    nearest: Tensor
    top: Tensor

    @property
    def disagreeing(self) -> list[int]:
        return (self.nearest != self.top).nonzero()[:, 0].tolist()


def leaders(model: Model, encodings: Tensor) -> Leaders:
    found = []
    for chunk in encodings.split(2048):
        distances = model.distances(chunk)
        similarities = model.arch.similarity(distances)
        classes = model.top_classes(model.arch.probabilities(model.scores(similarities)))
        top = contribution_order(model.head.weights[classes], similarities)[:, 0]
        found.append((classes, distances.argmin(1), top))
    return Leaders(*map(torch.cat, zip(*found, strict=True)))


def class_index(model: Model, label: str) -> int:
    """The class of this name; failing that, of this name in another case."""
    for names in (model.labels, [name.casefold() for name in model.labels]):
        for spelling in (str(label), str(label).strip().casefold()):
            if spelling in names:
                return names.index(spelling)
    shown = ", ".join(model.labels[:12]) + (" …" if len(model.labels) > 12 else "")
    raise PnlmError(f"This model has no class '{label}'. Choose one of: {shown}")


def caption_fields(caption: Caption, multi_label: bool) -> dict[str, Any]:
    text, pair = both_texts(caption.text)
    return {
        "text": text,
        "text_pair": pair,
        "text_label": list(caption.labels) if multi_label else caption.labels[0],
        "written": caption.written,
    }


def vote_sentence(explanation: Explanation) -> str | None:
    """For a vote: "87% positive: 31 points from P3, 22 from P17, and 34 from the others." """
    votes = [(round(100 * item.share), item.name) for item in explanation.by_contribution[:3] if item.share]
    if not votes:
        return None
    total = round(100 * explanation.probabilities[explanation.label])
    first, *others = votes
    said = [f"{first[0]} point{'' if first[0] == 1 else 's'} from {first[1]}"]
    said += [f"{points} from {name}" for points, name in others if points]
    left = total - sum(points for points, _ in votes)
    return f"{total}% {explanation.label}: {', '.join(said)}" + (f", and {left} from the others." if left > 0 else ".")


def cautions(model: Model, explanation: Explanation) -> list[str]:
    """What the reader should know about the text before trusting the answer."""
    cut = f"This text is longer than the encoder's window. Only its first {model.encoder.window} tokens were read."
    unfamiliar = (
        "This text is unlike all of the model's prototypes. The model still gives an answer, "
        "but has little to base it on."
    )
    return [cut] * explanation.cut + [unfamiliar] * explanation.unfamiliar
