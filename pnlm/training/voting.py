"""A ProtoVote is built without a gradient loop: a regression gives the leaning and the trust, and texts vote."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from pnlm.alignment import STAGES
from pnlm.alignment.head import Bank, Head
from pnlm.alignment.refit import ClassFactors, factor_tensor, with_thresholds
from pnlm.architectures import Architecture, ProtoVote
from pnlm.architectures.base import cross_entropy
from pnlm.architectures.pooling import Pooling, PoolingSpec, distances
from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import Corpus
from pnlm.model.model import TrainingRecord
from pnlm.training.assembly import TrainedParts
from pnlm.training.fine_tuning import ContrastiveHead, fine_tune
from pnlm.training.plan import Plan
from pnlm.training.regression import (
    Regression,
    label_trust,
    out_of_fold_probabilities,
    principal_axes,
    reweighted,
    whitening,
)
from pnlm.training.states import EncodedCorpus

# The validation rows choose among these. More of s or γ than this would make the examples visibly less alike.
LEANING_WEIGHTS = (0.75, 1.5, 3.0)  # s: what likeness in leaning counts, where likeness in meaning counts 1
TEMPERATURES = (0.05, 0.06, 0.07, 0.085, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.225, 0.25, 0.3, 0.35, 0.4)  # τ
TRUST_EXPONENTS = (0.02, 0.07, 0.14, 0.2, 0.3)  # γ
MOST_VALIDATION_ROWS = 2000  # an even sample is enough to choose three numbers
WHITENING = 0.5  # of the meaning, so that the few strongest axes don't decide alone which texts are alike


def build_vote(
    arch: ProtoVote, plan: Plan, data: EncodedCorpus, record: TrainingRecord, on_progress: OnProgress
) -> TrainedParts:
    """Return the parts of a ProtoVote whose constants were chosen on the validation rows."""
    on_progress(Progress("Checking the labels"))
    # This comes first, since a fine-tuned encoder has seen the labels and would trust them all.
    trust = voter_trust(data.corpus, data.train.means, data.regression, record.class_factors, plan.settings.seed)
    if plan.fine_tuning:
        data, record = fine_tune(ContrastiveHead(data.train), plan, data, record, on_progress)
    on_progress(Progress("Choosing the voters"))
    corpus, means = data.corpus, data.train.means
    fit = data.regression
    meaning = whitening(*principal_axes(means - fit.centre), WHITENING)
    poolings = [vote_pooling(fit.centre, meaning, fit.weight, fit.bias, weight) for weight in LEANING_WEIGHTS]
    rows, owners = choose_voters(corpus, poolings[0].of_means(means)[:, 0], trust, plan.per_class, plan.settings.seed)

    def least_loss(pooling: Pooling) -> float:
        to_voters = distances(pooling.of_means(_sample(data.validation.means)), pooling.of_means(means[rows])[:, 0])
        return min(_losses(arch, to_voters, trust[rows, owners], owners, corpus).values())

    pooling = min(poolings, key=least_loss)
    bank = Bank(corpus, pooling.of_means(means)[:, 0], means=means)
    held_out = {"validation": pooling.of_means(data.validation.means), "test": pooling.of_means(data.test.means)}
    points, captions = bank.encodings[rows], tuple(map(bank.caption, rows.tolist()))
    head = Head(points, torch.empty(0), owners, torch.arange(len(rows)), captions, points, trust=trust[rows, owners])
    arch, head = calibrated(arch, head, corpus, held_out["validation"], record.class_factors)
    return TrainedParts(arch, data, pooling, bank, held_out, dict.fromkeys(STAGES, head), record)


def calibrated(
    arch: Architecture, head: Head, corpus: Corpus, validation: Tensor, factors: ClassFactors
) -> tuple[ProtoVote, Head]:
    """Return the vote whose τ and γ give the least loss on the validation rows, and the head with its W.

    The class `factors` come in after that choice, which would otherwise try to undo them.
    """
    assert isinstance(arch, ProtoVote) and head.trust is not None
    losses = _losses(arch, distances(_sample(validation), head.prototypes), head.trust, head.owners, corpus)
    arch = min(losses, key=losses.__getitem__)
    classes = len(corpus.labels)
    weights = factor_tensor(factors, classes)[:, None] * arch.weights(head.trust, head.owners, classes)
    head = replace(head, weights=weights)
    return arch, with_thresholds(head, arch, corpus, validation)


def voter_trust(corpus: Corpus, means: Tensor, regression: Regression, factors: ClassFactors, seed: int) -> Tensor:
    """Return the probability of each training text's own labels, from a fit that saw neither it nor a copy of it.

    The result is (rows, classes). `means` are the training texts', and `regression` gives the penalty.
    """
    targets, groups = torch.from_numpy(corpus.train.targets), torch.tensor(corpus.train.copy_groups)
    folds = torch.Generator().manual_seed(seed)
    found = out_of_fold_probabilities(means, targets, groups, regression.inverse_penalty, folds)
    found = reweighted(found, factor_tensor(factors, len(corpus.labels)))
    # A fit that saw few texts of a class would distrust them all, so the smaller the class, the higher its floor.
    return label_trust(found, targets).maximum(1 / (targets.sum(0) + 1)) * targets


@torch.no_grad()
def vote_pooling(centre: Tensor, meaning: Tensor, weight: Tensor, bias: Tensor, leaning_weight: float) -> Pooling:
    """Return the pooling that joins a layer for the `meaning` of centred means to a linear classifier of them."""
    classes, hidden = weight.shape
    with torch.device("meta"):  # nothing is drawn at random
        pooling = Pooling(PoolingSpec("leaning", hidden, hidden + classes, leaning_weight=leaning_weight))
    layer = {"linear.weight": torch.cat([meaning, weight]), "linear.bias": torch.cat([torch.zeros(hidden), bias])}
    pooling.load_state_dict({"centre": centre, "scale": torch.ones(()), **layer}, assign=True)
    return pooling.requires_grad_(False)


def choose_voters(
    corpus: Corpus, encodings: Tensor, trust: Tensor, per_class: Sequence[int], seed: int
) -> tuple[Tensor, Tensor]:
    """Return the voters' training rows and classes. A text votes once for each of its labels, despite any copies."""
    chosen, copy_groups = [], corpus.train.copy_groups
    for label, count in enumerate(per_class):
        members = corpus.train.targets[:, label].nonzero()[0].tolist()
        rows = torch.tensor(sorted({copy_groups[row]: row for row in members}.values()))
        if count < len(rows):
            rows = rows[_covering(encodings[rows], trust[rows, label], count, seed)]
        chosen += [(row, label) for row in rows.tolist()]
    rows, owners = torch.tensor(sorted(chosen), dtype=torch.long).view(-1, 2).T.contiguous()
    return rows, owners


def _losses(
    arch: ProtoVote, to_voters: Tensor, trust: Tensor, owners: Tensor, corpus: Corpus
) -> dict[ProtoVote, float]:
    """Return the loss of each τ and γ on a sample of the validation rows."""
    targets = _sample(torch.from_numpy(corpus.validation.targets))
    # A vote at τ is the vote at 1, to the power 1 / τ. So the largest need finding only once for each γ.
    at_one = replace(arch, temperature=1.0)
    similarities, losses = at_one.similarity(to_voters), {}
    for exponent in TRUST_EXPONENTS:
        weights = replace(at_one, trust_exponent=exponent).weights(trust, owners, len(corpus.labels))
        logs = [votes.log() for votes, _ in at_one.top_votes(similarities, weights)]
        for temperature in TEMPERATURES:
            loss = cross_entropy(torch.stack([(votes / temperature).logsumexp(1) for votes in logs], dim=1), targets)
            losses[replace(arch, temperature=temperature, trust_exponent=exponent)] = float(loss)
    return losses


def _sample(validation: Tensor) -> Tensor:
    return validation[:: 1 + (len(validation) - 1) // MOST_VALIDATION_ROWS]


def _covering(encodings: Tensor, trust: Tensor, count: int, seed: int) -> Tensor:
    """Return `count` of one class's texts: from each of that many clusters, the most central and trusted one."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # texts that differ, with one encoding
        clusters = KMeans(count, init="random", n_init=1, max_iter=5, random_state=seed)
        clusters.fit(encodings.numpy(), sample_weight=trust.numpy())
    members = torch.from_numpy(clusters.labels_).long()
    merit = trust * (-(encodings - torch.from_numpy(clusters.cluster_centers_)[members]).square().sum(1)).exp()
    best = torch.zeros(count).scatter_reduce(0, members, merit, "amax")
    return (merit + (merit == best[members])).topk(count).indices  # an empty cluster's seat goes to a runner-up
