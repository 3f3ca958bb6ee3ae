"""An explanation says why a text got its label, with the prototypes ranked by distance and by contribution."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from torch import Tensor

from pnlm.alignment.head import Caption
from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.common.errors import PnlmError
from pnlm.corpus import Text, both_texts
from pnlm.corpus.metrics import decide
from pnlm.explain.encoded import Ablation, EncodedText, Names, ablate
from pnlm.explain.ranking import contribution_order
from pnlm.model.model import TrainedModel

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class _Fields(Mapping[str, Any]):
    """This mixin lets a dataclass be read like the command's JSON too: `explanation["label"]`."""

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(list(iter(self)))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data, ready for JSON."""
        return asdict(self)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Evidence(_Fields):
    """A piece of evidence describes one prototype's part in one class's score."""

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
    gap: float | None = None  # how far the prototype lies from its caption
    effect: float | None = None  # the explained class's probability without it, less the probability with it
    definition: bool = False  # it is a codebook's definition of its class, and no example

    @property
    def caption(self) -> Text:
        return self.text if self.text_pair is None else (self.text, self.text_pair)


@dataclass(frozen=True)
class Explanation(_Fields):
    """An explanation says why one text gets one class's score. Its fields can also be read as keys."""

    label: str  # the class that is explained
    predicted: list[str]  # the model's answer, the most probable label first
    probabilities: dict[str, float]
    scores: dict[str, float]
    by_contribution: list[Evidence]
    by_distance: list[Evidence]
    rest: float  # the sum of the contributions that `by_contribution` leaves out
    stage: str
    cut: bool  # the text was longer than the encoder's window
    unfamiliar: bool  # in the encoder's own space, the text is unlike all captions and validation texts
    without: Sequence[str] = ()  # the prototypes that are switched off. Neither ranking lists them
    drawer: ClassVar["Drawer | None"] = None  # set on those that a user's call returns. It is no field

    def __getstate__(self) -> dict[str, Any]:
        """Leave the drawer out of a pickle, since its model is large and holds every training text."""
        return dict(self)

    def plot(self) -> "Figure":
        """Return a figure of the two rankings side by side or, for a vote, of the examples for and against."""
        if self.drawer is None:
            raise PnlmError("This explanation was copied or stored without its model. Call model.explain again.")
        return self.drawer.figure(self)

    def _repr_html_(self) -> str | None:
        return self.drawer.html(self) if self.drawer else None


class Drawer(Protocol):
    """A drawer shows an explanation in a notebook, so that this module needs to know nothing of figures or HTML."""

    def figure(self, found: Explanation) -> "Figure": ...

    def html(self, found: Explanation) -> str: ...


def explain(
    model: TrainedModel,
    encoded: EncodedText,
    label: str | None = None,
    top_k: int = 5,
    against: str | None = None,
    without: Names = (),
    effects: bool = True,
) -> Explanation:
    """Explain `label`'s score or, given a class to set it `against`, the difference of their scores.

    Every number is that of the model `without` the named prototypes, and `label` is by default its answer then.
    `effects=False` leaves the effects out, and so saves a pass of Eq. 1 for each listed prototype.
    """
    if top_k < 1:
        raise PnlmError(f"top-k is {top_k}. Ask for at least 1 prototype.")
    ablation = ablate(model, encoded, without)
    output = ablation.output
    similarities, probabilities = output.similarities[0], output.probabilities
    target = int(model.top_classes(probabilities)) if label is None else class_index(model, label)
    weights = explained_weights(model, model.labels[target], against)
    ranked = _largest(weights * output.counted[0], similarities, top_k)
    by_distance = output.distances[0].argsort(stable=True)
    nearest = by_distance[~ablation.removed[by_distance]][:top_k]
    listed = evidence(ablation, weights, [*ranked.tolist(), *nearest.tolist()], target if effects else None)
    predicted = decide(probabilities, model.head.thresholds)[0]
    return Explanation(
        label=model.labels[target],
        predicted=[model.labels[c] for c in probabilities[0].argsort(descending=True).tolist() if predicted[c]],
        probabilities=dict(zip(model.labels, probabilities[0].tolist(), strict=True)),
        scores=dict(zip(model.labels, output.scores[0].tolist(), strict=True)),
        by_contribution=listed[: len(ranked)],
        by_distance=listed[len(ranked) :],
        rest=float((weights * similarities).index_fill(0, ranked, 0).sum()),
        stage=model.stage,
        cut=encoded.cut,
        unfamiliar=encoded.unfamiliar,
        without=[model.head.names[column] for column in ablation.columns],
    )


def opposition(
    model: TrainedModel,
    encoded: EncodedText,
    label: str,
    count: int = VOTES_SHOWN,
    against: str | None = None,
    without: Names = (),
) -> list[Evidence]:
    """Return a vote's largest examples of the class that is set `against` `label`, or else of any other class.

    Each one's numbers are towards its own class, except its effect, which is on `label`.
    """
    ablation, owners, target = ablate(model, encoded, without), model.head.owners, class_index(model, label)
    weights, output = model.head.weights.amax(0).double(), ablation.output
    opposed = owners != target if against is None else owners == class_index(model, against)
    ranked = _largest(weights * output.counted[0] * opposed, output.similarities[0], count)
    return evidence(ablation, weights, ranked.tolist(), target)


def evidence(ablation: Ablation, weights: Tensor, columns: Sequence[int], target: int | None) -> list[Evidence]:
    """Describe the prototypes in `columns`, with their effects on the class `target` if one is given."""
    model, output, head = ablation.model, ablation.output, ablation.model.head
    whole_vote = float(output.scores.sum()) if model.arch.contributions_are_shares else None

    def of(column: int, effect: float | None) -> Evidence:
        similarity, weight = float(output.similarities[0, column]), float(weights[column])
        trust, meaning, leaning = None, None, None
        if head.trust is not None:
            trust = float(head.trust[column])
            meaning, leaning = model.pooling.likeness(ablation.encoded.encoding[0, 0], head.prototypes[column])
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
            gap=float(head.gaps[column]),
            effect=effect,
        )

    return list(map(of, columns, [None] * len(columns) if target is None else ablation.effects(columns, target)))


def explained_weights(model: TrainedModel, label: str, against: str | None = None) -> Tensor:
    """Return a class's row of W, less the row of the class that is set `against` it, if there is one."""
    weights = model.head.weights[class_index(model, label)].double()
    return weights if against is None else weights - model.head.weights[class_index(model, against)].double()


def class_index(model: TrainedModel, label: str) -> int:
    """Return the index of the class with this name or, failing that, with this name in another case."""
    for names in (model.labels, [name.casefold() for name in model.labels]):
        for spelling in (str(label), str(label).strip().casefold()):
            if spelling in names:
                return names.index(spelling)
    shown = ", ".join(model.labels[:12]) + (" …" if len(model.labels) > 12 else "")
    raise PnlmError(f"This model has no class '{label}'. Choose one of: {shown}")


def caption_fields(caption: Caption, multi_label: bool) -> dict[str, Any]:
    """Return the fields of `Evidence` that describe a caption."""
    text, pair = both_texts(caption.text)
    return {
        "text": text,
        "text_pair": pair,
        "text_label": list(caption.labels) if multi_label else caption.labels[0],
        "written": caption.written,
        "definition": caption.definition,
    }


def _largest(weights: Tensor, similarities: Tensor, count: int) -> Tensor:
    """Return the columns of the `count` largest contributions, leaving out those with no weight."""
    return contribution_order(weights, similarities)[: min(count, int(weights.count_nonzero()))]
