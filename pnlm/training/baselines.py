"""What a model has to beat: always giving the commonest answer, and a logistic regression."""

import torch
from torch import Tensor
from torch.nn import functional

from pnlm.data.corpus import Corpus
from pnlm.metrics import Scores, decide, score, tune_thresholds, validation_score

INVERSE_PENALTIES = (0.0003, 0.001, 0.003, 0.01, 0.1, 1.0)  # scikit-learn's C, from the strongest penalty down
MOST_ROWS = 30_000


def baselines(corpus: Corpus, train: Tensor, validation: Tensor, test: Tensor) -> dict[str, Scores]:
    """Test scores. The three tensors are each split's mean token states."""
    targets, test_targets = torch.from_numpy(corpus.train.targets), torch.from_numpy(corpus.test.targets)
    commonest = decide(targets.sum(0, keepdim=True), None).expand_as(test_targets)
    centre, spread = train.mean(0), train.std(0).clamp_min(1e-6)
    sample = torch.randperm(len(train))[:MOST_ROWS]
    layers = _regressions((train[sample] - centre) / spread, targets[sample])

    def probabilities(layer: tuple[Tensor, Tensor], means: Tensor) -> Tensor:
        return functional.linear((means - centre) / spread, *layer).softmax(1)

    best = max(layers, key=lambda layer: validation_score(probabilities(layer, validation), corpus))
    predicted = decide(probabilities(best, test), tune_thresholds(probabilities(best, validation), corpus))
    return {"majority": score(commonest, test_targets), "logistic_regression": score(predicted, test_targets)}


def _regressions(features: Tensor, targets: Tensor) -> list[tuple[Tensor, Tensor]]:
    """A weight and a bias for each penalty. In torch, since scikit-learn can't split a target among labels."""
    shares = targets / targets.sum(1, keepdim=True)
    weight = torch.zeros(targets.shape[1], features.shape[1], requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)

    def fit(inverse_penalty: float) -> tuple[Tensor, Tensor]:
        optimiser = torch.optim.LBFGS([weight, bias], max_iter=60, history_size=10, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimiser.zero_grad()
            penalty = weight.square().sum() / (2 * inverse_penalty * len(features))
            loss = functional.cross_entropy(functional.linear(features, weight, bias), shares) + penalty
            loss.backward()
            return loss.detach()

        optimiser.step(objective)
        return weight.detach().clone(), bias.detach().clone()

    return [fit(inverse_penalty) for inverse_penalty in INVERSE_PENALTIES]  # each starts from the last
