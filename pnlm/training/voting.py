"""Building a ProtoVote. There is no gradient loop: a regression gives the leaning and the trust, and texts vote."""

import warnings
from dataclasses import replace

import torch
from torch import Tensor

from pnlm.architectures import ProtoVote
from pnlm.architectures.base import cross_entropy
from pnlm.architectures.pooling import Pooling, PoolingSpec, distances
from pnlm.data.corpus import Corpus
from pnlm.head import Bank, Head
from pnlm.refit import with_thresholds
from pnlm.training.inputs import EncodedCorpus
from pnlm.training.regression import out_of_fold_probabilities, principal_axes

LEANING_WEIGHT = 1.0  # s: what likeness in leaning counts, where likeness in meaning counts 1
WHITENING, VARIANCE_FLOOR = 0.5, 0.3  # see `_meaning_layer`
TEMPERATURES = (0.05, 0.06, 0.07, 0.085, 0.1, 0.12, 0.14, 0.17, 0.2, 0.25, 0.3)  # τ
TRUST_EXPONENTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)  # γ
MOST_VALIDATION_ROWS = 2000  # an even sample is enough to choose two numbers


@torch.no_grad()
def leaning_pooling(data: EncodedCorpus) -> Pooling:
    regression, (classes, hidden) = data.regression, data.regression.weight.shape
    pooling = Pooling(PoolingSpec("leaning", hidden, hidden + classes, leaning_weight=LEANING_WEIGHT))
    pooling.centre.copy_(regression.centre)
    pooling.linear.weight.copy_(torch.cat([_meaning_layer(data.train.means - regression.centre), regression.weight]))
    pooling.linear.bias[hidden:] = regression.bias
    return pooling.requires_grad_(False)


def trust_of(data: EncodedCorpus) -> Tensor:
    """(rows, classes): the probability of each training text's own labels, from a fit that never saw the text."""
    train = data.train
    groups = data.corpus.train.text_ids
    found = out_of_fold_probabilities(train.means, train.targets, torch.tensor(groups), data.regression.inverse_penalty)
    found = (found * train.targets.sum(1, keepdim=True)).clamp_max(1)  # several labels share the probability
    # A fit that saw few texts of a class would distrust them all, so the smaller the class, the higher its floor.
    return found.maximum(1 / (train.targets.sum(0) + 1)) * train.targets


def voters(bank: Bank, trust: Tensor, per_class: tuple[int, ...], seed: int) -> Head:
    """A head whose W has yet to be chosen. A text votes once for each of its labels, however often it occurs."""
    chosen = []
    for label, count in enumerate(per_class):
        members = bank.targets[:, label].nonzero()[:, 0]
        first_copies = dict(zip(reversed(bank.text_ids[members].tolist()), reversed(members.tolist()), strict=True))
        rows = torch.tensor(sorted(first_copies.values()))
        if count < len(rows):
            rows = rows[_covering(bank.encodings[rows], trust[rows, label], count, seed)]
        chosen += [(row, label) for row in rows.tolist()]
    rows, owners = torch.tensor(sorted(chosen)).T
    points, captions = bank.encodings[rows], tuple(map(bank.caption, rows.tolist()))
    return Head(points, torch.empty(0), owners, torch.arange(len(rows)), captions, points, trust=trust[rows, owners])


def calibrated(arch: ProtoVote, head: Head, corpus: Corpus, validation: Tensor) -> tuple[ProtoVote, Head]:
    """With the τ and γ that give the least loss on the validation rows, and the W that follows from them."""
    trust, classes = head.trust, len(corpus.labels)
    assert trust is not None
    sample = slice(None, None, 1 + (len(validation) - 1) // MOST_VALIDATION_ROWS)
    targets = torch.from_numpy(corpus.validation.targets)[sample]
    # A vote at τ is the vote at 1, to the power 1 / τ. So the loudest need finding only once for each γ.
    at_one = replace(arch, temperature=1.0)
    similarities, losses = at_one.similarity(distances(validation[sample], head.prototypes)), {}
    for exponent in TRUST_EXPONENTS:
        weights = replace(at_one, trust_exponent=exponent).weights(trust, head.owners, classes)
        logs = [votes.log() for votes, _ in at_one.loudest(similarities, weights)]
        for temperature in TEMPERATURES:
            logits = torch.stack([(votes / temperature).logsumexp(1) for votes in logs], dim=1)
            losses[temperature, exponent] = float(cross_entropy(logits, targets))
    temperature, exponent = min(losses, key=losses.__getitem__)
    arch = replace(arch, temperature=temperature, trust_exponent=exponent)
    head = replace(head, weights=arch.weights(trust, head.owners, classes))
    return arch, with_thresholds(head, arch, corpus, validation)


def _meaning_layer(centred: Tensor) -> Tensor:
    """Whitens in part, so that a few strong axes, such as length and style, don't decide which texts are alike."""
    variances, axes = principal_axes(centred)
    return (axes * (variances + VARIANCE_FLOOR * variances.mean() + 1e-12) ** (-WHITENING / 2)).T


def _covering(encodings: Tensor, trust: Tensor, count: int, seed: int) -> Tensor:
    """`count` of one class's texts: from each of that many clusters, the one that is most central and trusted."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # texts that differ, with one encoding
        clusters = KMeans(count, init="random", n_init=1, max_iter=5, random_state=seed)
        clusters.fit(encodings.numpy(), sample_weight=trust.numpy())
    members = torch.from_numpy(clusters.labels_).long()
    loudness = trust * (-(encodings - torch.from_numpy(clusters.cluster_centers_)[members]).square().sum(1)).exp()
    best = torch.zeros(count).scatter_reduce(0, members, loudness, "amax")
    return (loudness + (loudness == best[members])).topk(count).indices  # an empty cluster's seat goes to a runner-up
