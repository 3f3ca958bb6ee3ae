"""The methods that follow the gradient down to the word embeddings."""

from torch import Tensor

from pnlm.common.progress import OnProgress, Progress
from pnlm.words.probe import TOKENS_PER_PASS, Probe

STEPS = (16, 32, 64)  # more, until the weights add up
TOLERANCE = 0.05  # of a probability


def input_times_gradient(probe: Probe, on_progress: OnProgress) -> Tensor:
    return probe.by_word((probe.embeddings * probe.trace.embedding_gradient).sum(1))


def integrated_gradients(probe: Probe, on_progress: OnProgress) -> Tensor:
    """From the text with every word's embedding at zero. Special tokens and the prefix stay as they are."""
    for steps in STEPS:
        weights = _integral(probe, steps, on_progress)
        if shortfall(probe, weights) <= TOLERANCE:
            break
    return weights


def shortfall(probe: Probe, weights: Tensor) -> float:
    """Exact integrated gradients sum to the change in the output. This is how far these are from that."""
    return abs(float(probe.falls([("zero", frozenset(range(len(probe.words))))]) - weights.sum()))


def integration_note(probe: Probe, weights: Tensor) -> str:
    missing = shortfall(probe, weights)
    return f"Approximate: its sum is still {missing:.2f} off after {STEPS[-1]} steps." if missing > TOLERANCE else ""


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
