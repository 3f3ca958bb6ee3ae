"""The word-level methods, each of which gives every word of a text a weight. A new one is a line in `METHODS`."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.common.progress import OnProgress, Progress
from pnlm.words.probe import TOKENS_PER_PASS, Probe
from pnlm.words.tracing import Trace

IG_STEPS = (16, 32, 64)  # tried in turn, until the weights add up
IG_TOLERANCE = 0.05  # of a probability

Weigh = Callable[[Probe, OnProgress], Tensor]


@dataclass(frozen=True)
class Method:
    """Describes one way to attribute a prediction to words."""

    name: str
    summary: str
    weigh: Weigh  # returns a weight for each word, or raises UnavailableError
    signed: bool = False  # whether it can say that a word counts against the answer
    slow: bool = False  # whether it needs passes of its own; the others share one
    reference: str = ""  # for a baseline: the end of the scale that it marks
    note: Callable[[Probe, Tensor], str] = lambda probe, weights: ""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.reference})" if self.reference else self.name


# The methods that read attention. Each gives a weight for every token, from the one trace that they share.


def raw_attention(trace: Trace) -> Tensor:
    return trace.row(trace.alpha.weights.mean(0))


def attention_times_gradient(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient).sum(0))


def attention_times_size(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient.abs()).sum(0))


def attention_times_sign(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.gradient.sign()).sum(0))


def attention_times_value_norm(trace: Trace) -> Tensor:
    return trace.row((trace.alpha.weights * trace.alpha.value_norms).mean(0))


def last_layer_relevance(trace: Trace) -> Tensor:
    return trace.row(trace.layers[-1].relevance.mean(0))


def rollout(trace: Trace) -> Tensor:
    flow = torch.eye(trace.layers[0].weights.shape[-1])
    for layer in trace.layers:
        flow = (flow + layer.weights.mean(0) @ flow) / 2  # each row of I + Ā sums to 2
    return trace.row(flow)


def transformer_attribution(trace: Trace) -> Tensor:
    return trace.row(_accumulated(layer.gradient.double() * layer.relevance for layer in trace.layers))


def generic_attention(trace: Trace) -> Tensor:
    return trace.row(_accumulated(layer.gradient.double() * layer.weights for layer in trace.layers))


def _accumulated(layers: Iterable[Tensor]) -> Tensor:
    """Return T − I, where T starts as I and each layer X does T ← T + mean over heads of X⁺ · T.

    The published methods read the CLS token's row, where I falls on no word. With every token pooled it would fall
    on all of them, and so drown the rest that both methods would only repeat the pooling's weights.
    """
    first, *later = (layer.relu().mean(0) for layer in layers)
    for layer in later:
        first = first + layer + layer @ first
    return first


# The methods that follow the gradient down to the word embeddings.


def input_times_gradient(probe: Probe, on_progress: OnProgress) -> Tensor:
    return probe.by_word((probe.embeddings * probe.trace.embedding_gradient).sum(1))


def integrated_gradients(probe: Probe, on_progress: OnProgress) -> Tensor:
    """Integrate the gradients from a baseline in which every word's embedding, but no special token's, is zero."""
    for steps in IG_STEPS:
        weights = _integral(probe, steps, on_progress)
        if _completeness_error(probe, weights) <= IG_TOLERANCE:
            break
    return weights


def _completeness_error(probe: Probe, weights: Tensor) -> float:
    """Return how far the sum of the `weights` is from the change in the output, which an exact integral equals."""
    return abs(float(probe.falls([("zero", frozenset(range(len(probe.words))))]) - weights.sum()))


def integration_note(probe: Probe, weights: Tensor) -> str:
    missing = _completeness_error(probe, weights)
    note = f"Approximate: its sum is still {missing:.2f} off after {IG_STEPS[-1]} steps."
    return note if missing > IG_TOLERANCE else ""


def _integral(probe: Probe, steps: int, on_progress: OnProgress) -> Tensor:
    from captum.attr import IntegratedGradients

    embeddings, done = probe.embeddings[None], 0

    def output(points: Tensor) -> Tensor:
        nonlocal done
        on_progress(Progress(f"Integrating gradients in {steps} steps", done / steps))
        done += len(points)
        return probe.output(points)

    baseline = embeddings * ~probe.tokens_of(range(len(probe.words)))[:, None]
    size = max(1, TOKENS_PER_PASS // 2 // embeddings.shape[1])  # half, since gradients keep every layer's states
    found = IntegratedGradients(output).attribute(embeddings, baseline, n_steps=steps, internal_batch_size=size)
    return probe.by_word(found[0].sum(1))


# The baselines against which the methods are judged.


def random_weights(probe: Probe, on_progress: OnProgress) -> Tensor:
    generator = torch.Generator().manual_seed(zlib.crc32(ascii(probe.text).encode()))
    return 2 * torch.rand(len(probe.words), generator=generator, dtype=torch.float64) - 1


def leave_one_out(probe: Probe, on_progress: OnProgress) -> Tensor:
    return probe.falls([("cut", frozenset([word])) for word in range(len(probe.words))], on_progress)


def _traced(read: Callable[[Trace], Tensor]) -> Weigh:
    return lambda probe, on_progress: probe.by_word(read(probe.trace))


def _table(*methods: Method) -> dict[str, Method]:
    return {method.name: method for method in methods}


METHODS = _table(
    Method("RawAtt", "Attention, as it is", _traced(raw_attention)),
    Method("AttGrad", "Attention × its gradient", _traced(attention_times_gradient), signed=True),
    Method("AttIN", "Attention × the value's size", _traced(attention_times_value_norm)),
    Method("PLRP", "Last layer's relevance, approx.", _traced(last_layer_relevance), signed=True),
    Method("Rollout", "Attention, through all layers", _traced(rollout)),
    Method("TransAtt", "Relevance × gradient, approx.", _traced(transformer_attribution)),
    Method("GenAtt", "Attention × gradient, all layers", _traced(generic_attention)),
    Method("InputGrad", "Embedding × its gradient", input_times_gradient, signed=True),
    Method(
        "IG",
        "Integrated gradients",
        integrated_gradients,
        signed=True,
        slow=True,
        note=integration_note,
    ),
    Method("Random", "Weights drawn by chance", random_weights, signed=True, reference="chance"),
    Method("LeaveOneOut", "Each word cut in turn", leave_one_out, signed=True, slow=True, reference="ceiling"),
)
# The factor table: how much does the gradient's sign matter, and how much its size?
FACTORS = _table(
    Method("α", "Attention", _traced(raw_attention)),
    Method("α ⊙ ∇α", "× its gradient", _traced(attention_times_gradient), signed=True),
    Method("α ⊙ abs(∇α)", "× the gradient's size alone", _traced(attention_times_size)),
    Method("α ⊙ sign(∇α)", "× the gradient's sign alone", _traced(attention_times_sign), signed=True),
)


def method_named(name: str) -> Method:
    """Return the method of this name, in any case."""
    for method in METHODS.values():
        if method.name.casefold() == str(name).strip().casefold():
            return method
    raise PnlmError(f"There is no word method {literal(str(name))}. Choose one of: {', '.join(METHODS)}.")
