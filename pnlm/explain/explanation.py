"""Why a text got its label: the prototypes ranked by distance, and ranked by contribution."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import torch
from torch import Tensor

from pnlm.alignment.head import Caption
from pnlm.architectures import Output
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.corpus import Text, both_texts
from pnlm.corpus.metrics import decide
from pnlm.model.model import Model, check_typed_length

MOST_SORTED = 256  # prototypes; of more, only the top is looked for, though ties then fall in any order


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
    trust: float | None  # in its label, from 0 to 1, where its weight follows from that
    meaning: float | None  # likeness to the text in meaning, from −1 to 1, where the encoding keeps that apart ...
    leaning: float | None  # ... from likeness in leaning, from 0 to 1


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
    output = model.forward(reading.encoding)
    similarities, probabilities = output.similarities[0], output.probabilities
    target = int(model.top_classes(probabilities)) if label is None else class_index(model, label)
    weights = explained_weights(model, model.labels[target], against)
    having_a_say = weights * output.counted[0]
    ranked = contribution_order(having_a_say, similarities)[: min(top_k, int(having_a_say.count_nonzero()))]
    nearest = output.distances[0].argsort(stable=True)[:top_k]
    predicted = decide(probabilities, model.head.thresholds)[0]
    return Explanation(
        label=model.labels[target],
        predicted=[model.labels[c] for c in probabilities[0].argsort(descending=True).tolist() if predicted[c]],
        probabilities=dict(zip(model.labels, probabilities[0].tolist(), strict=True)),
        scores=dict(zip(model.labels, output.scores[0].tolist(), strict=True)),
        by_contribution=_evidence(model, reading, output, weights, ranked),
        by_distance=_evidence(model, reading, output, weights, nearest),
        rest=float((weights * similarities).index_fill(0, ranked, 0).sum()),
        stage=model.stage,
        cut=reading.cut,
        unfamiliar=reading.unfamiliar,
    )


def opposition(model: Model, reading: Reading, label: str, count: int = 3) -> list[Evidence]:
    """In a vote, the loudest examples of the other classes. Each one's numbers are towards its own class."""
    output = model.forward(reading.encoding)
    weights = model.head.weights.amax(0).double()
    opposed = weights * output.counted[0] * (model.head.owners != class_index(model, label))
    ranked = contribution_order(opposed, output.similarities[0])[: min(count, int(opposed.count_nonzero()))]
    return _evidence(model, reading, output, weights, ranked)


def _evidence(model: Model, reading: Reading, output: Output, weights: Tensor, columns: Tensor) -> list[Evidence]:
    head, whole_vote = model.head, float(output.scores.sum()) if model.arch.shares else None

    def of(column: int) -> Evidence:
        similarity, weight = float(output.similarities[0, column]), float(weights[column])
        trust, meaning, leaning = None, None, None
        if head.trust is not None:
            trust = float(head.trust[column])
            meaning, leaning = model.pooling.likeness(reading.encoding[0, 0], head.prototypes[column])
        return Evidence(
            id=column,
            name=head.names[column],
            **caption_fields(head.captions[column], model.corpus.multi_label),
            distance=float(output.distances[0, column]),
            similarity=similarity,
            weight=weight,
            contribution=weight * similarity,
            share=weight * similarity / whole_vote if whole_vote else None,
            trust=trust,
            meaning=meaning,
            leaning=leaning,
        )

    return [of(column) for column in columns.tolist()]


def explained_weights(model: Model, label: str, against: str | None = None) -> Tensor:
    """A class's row of W. Under softmax only differences count, so "why not that class" subtracts its row."""
    weights = model.head.weights[class_index(model, label)].double()
    return weights if against is None else weights - model.head.weights[class_index(model, against)].double()


def contribution_order(weights: Tensor, similarities: Tensor, count: int | None = None) -> Tensor:
    """Eq. 3, along the last axis: all, or the first `count`.

    Zero weights go last: where M is negative, they would otherwise win.
    """
    contributions = (weights * similarities).masked_fill(weights == 0, -torch.inf)
    if count is None or contributions.shape[-1] <= MOST_SORTED:
        return contributions.argsort(descending=True, stable=True)[..., :count]
    return contributions.topk(count).indices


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
    for output in map(model.forward, model.batched(encodings)):
        classes = model.top_classes(output.probabilities)
        top = contribution_order(model.head.weights[classes], output.similarities, 1)[:, 0]
        found.append((classes, output.distances.argmin(1), top))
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


def vote_points(explanation: Explanation) -> list[int]:
    """Each shown example's points, and last those of all the others, rounded so that they sum to the percentage."""
    exact = [100 * (item.share or 0) for item in explanation.by_contribution]
    total = 100 * explanation.probabilities[explanation.label]
    exact.append(max(0, total - sum(exact)))
    points = [int(value) for value in exact]
    for place in sorted(range(len(exact)), key=lambda place: points[place] - exact[place])[
        : round(total) - sum(points)
    ]:
        points[place] += 1
    return points


def vote_sentence(explanation: Explanation) -> str | None:
    """For a vote: "87% positive: 41 points from this example, 28 and 18 from these." """
    if not explanation.by_contribution or explanation.by_contribution[0].share is None:
        return None
    *shown, _ = points = vote_points(explanation)
    opening = f"{sum(points)}% {explanation.label}: "
    if not shown[0]:
        return f"{opening}no example gives it a whole point."
    said, more = [f"{counted(shown[0], 'point')} from this example"], [value for value in shown[1:3] if value]
    if more:
        said.append(f"{' and '.join(map(str, more))} from {'these' if more[1:] else 'the next'}")
    if left := sum(points) - sum(shown[:3]):
        said.append(f"and {left} from the others")
    return f"{opening}{', '.join(said)}."


def cautions(model: Model, explanation: Explanation) -> list[str]:
    """What the reader should know about the text before trusting the answer."""
    cut = f"This text is longer than the encoder's window. Only its first {model.encoder.window} tokens were read."
    unfamiliar = (
        "This text is unlike all of the model's prototypes. The model still gives an answer, "
        "but has little to base it on."
    )
    return [cut] * explanation.cut + [unfamiliar] * explanation.unfamiliar
