"""Every word-level method, behind one interface. A new one needs a function and a line in this table."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from pnlm.common.progress import OnProgress
from pnlm.words import attention, baselines, gradients
from pnlm.words.probe import Probe
from pnlm.words.tracing import Trace

Weigh = Callable[[Probe, OnProgress], Tensor]


@dataclass(frozen=True)
class Method:
    """A way to attribute a prediction to words."""

    name: str
    summary: str
    weigh: Weigh  # a weight for each word; raises UnavailableError where it can't apply
    signed: bool = False  # whether it can say that a word counts against
    slow: bool = False  # needs passes of its own; the others share one
    reference: str = ""  # for a baseline: what it marks
    note: Callable[[Probe, Tensor], str] = lambda probe, weights: ""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.reference})" if self.reference else self.name


def _traced(read: Callable[[Trace], Tensor]) -> Weigh:
    return lambda probe, on_progress: probe.by_word(read(probe.trace))


def _table(*methods: Method) -> dict[str, Method]:
    return {method.name: method for method in methods}


METHODS = _table(
    Method("RawAtt", "Attention, as it is", _traced(attention.raw_attention)),
    Method("AttGrad", "Attention × its gradient", _traced(attention.attention_times_gradient), signed=True),
    Method("AttIN", "Attention × the value's size", _traced(attention.attention_times_value_norm)),
    Method("PLRP", "Last layer's relevance, approx.", _traced(attention.last_layer_relevance), signed=True),
    Method("Rollout", "Attention, through all layers", _traced(attention.rollout)),
    Method("TransAtt", "Relevance × gradient, approx.", _traced(attention.transformer_attribution)),
    Method("GenAtt", "Attention × gradient, all layers", _traced(attention.generic_attention)),
    Method("InputGrad", "Embedding × its gradient", gradients.input_times_gradient, signed=True),
    Method(
        "IG",
        "Integrated gradients",
        gradients.integrated_gradients,
        signed=True,
        slow=True,
        note=gradients.integration_note,
    ),
    Method("Random", "Weights drawn by chance", baselines.random_weights, signed=True, reference="chance"),
    Method(
        "LeaveOneOut", "Each word cut in turn", baselines.leave_one_out, signed=True, slow=True, reference="ceiling"
    ),
)
# The factor table: how much does the gradient's sign matter, and how much its size?
FACTORS = _table(
    Method("α", "Attention", _traced(attention.raw_attention)),
    Method("α ⊙ ∇α", "× its gradient", _traced(attention.attention_times_gradient), signed=True),
    Method("α ⊙ abs(∇α)", "× the gradient's size alone", _traced(attention.attention_times_size)),
    Method("α ⊙ sign(∇α)", "× the gradient's sign alone", _traced(attention.attention_times_sign), signed=True),
)
