"""This experiment repeats the paper's Fig. 9, which asks whether an aligned PNLM beats nearest neighbours."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pnlm.common.progress import OnProgress, Progress
from pnlm.corpus import Corpus
from pnlm.corpus.metrics import decide, tune_thresholds, validation_score
from pnlm.experiments.base import Exhibit, Experiment, Finding, Plot, Row, by_prototypes, jackknifed_score
from pnlm.experiments.context import Context, Run
from pnlm.experiments.margins import WHOLE, jackknife, means, measured, stored
from pnlm.model.model import TrainedModel
from pnlm.training.states import encode_corpus

PER_CLASS = (1, 5, 25, 100)
NEIGHBOURS = (1, 3, 5, 10, 25, 50, 100)
SPACES = {"encoder": "k-NN, encoder", "pnlm": "k-NN, PNLM", "aligned": "k-NN, aligned prototypes"}
SERIES_TITLES = {"trained": "PNLM", "fa": "PNLM with FA", "refit": "PNLM, refitted"}


def runs(context: Context, data: str) -> list[Run]:
    return by_prototypes(context, data, PER_CLASS)


def measure(context: Context, run: Run, model: TrainedModel, on_progress: OnProgress) -> Iterator[Row]:
    corpus, aligned = model.corpus, model.heads["fa"]
    for stage in SERIES_TITLES:
        on_test = jackknifed_score(model.at(stage))
        yield {"method": stage, "k": None, "validation": None} | stored("score", on_test, len(corpus.test))
    base = encode_corpus(corpus, model.encoder.untuned, on_progress)
    held_out = [model.held_out[split][:, 0] for split in ("validation", "test")]
    caption_targets = model.bank.targets[[caption.row for caption in aligned.captions]]
    spaces = {
        "encoder": (base.train.means, base.train.targets, base.validation.means, base.test.means),
        "pnlm": (model.bank.encodings, model.bank.targets, *held_out),
        "aligned": (aligned.prototypes, caption_targets, *held_out),
    }
    on_progress(Progress("Finding neighbours"))
    for method, (known, targets, validation, test) in spaces.items():
        for k, on_validation, on_test in _neighbour_scores(known, targets, validation, test, corpus):
            yield {"method": method, "k": k, "validation": on_validation} | stored("score", on_test, len(corpus.test))


def _neighbour_scores(
    known: Tensor, targets: Tensor, validation: Tensor, test: Tensor, corpus: Corpus
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Yield, for each k, the validation score and the test jackknife of a vote among the k nearest of `known`."""
    most = min(NEIGHBOURS[-1], len(known))
    nearest = [
        torch.cat([torch.cdist(chunk, known).topk(most, largest=False).indices for chunk in texts.split(1024)])
        for texts in (validation, test)
    ]
    for k in (k for k in NEIGHBOURS if k <= most):
        tuning, testing = (targets[rows[:, :k]].double().mean(1) for rows in nearest)
        predicted = decide(testing, tune_thresholds(tuning, corpus))
        on_test = jackknife(predicted, torch.from_numpy(corpus.test.targets), corpus.multi_label)
        yield k, validation_score(tuning, corpus), on_test


def _at_best_k(results: pd.DataFrame) -> pd.DataFrame:
    """Return the `means` of the test scores by prototypes and method, with each k chosen on the validation rows."""
    ranked = results.astype({"validation": float}).sort_values("validation", ascending=False, kind="stable")
    best = ranked.drop_duplicates(["data", "seed", "prototypes", "method"])
    return means(best, "score", ["prototypes", "method"])


def findings(results: pd.DataFrame) -> Iterator[Finding]:
    count = results.prototypes.max()
    scores = _at_best_k(results).loc[count]
    whole = scores[WHOLE]
    rival = str(whole[list(SPACES)].idxmax())
    over_rival, over_trained = (measured(scores.loc["fa"] - scores.loc[name], results) for name in (rival, "trained"))
    opening = f"With {count:,} prototypes it has {whole.fa:.1%}, against"
    yield Finding(
        "With many prototypes, the PNLM with FA is ahead of k-NN.",
        over_rival.above(),
        f"{opening} {whole[rival]:.1%} for the best of the three ({SPACES[rival]}), a difference of {over_rival}.",
    )
    yield Finding(
        "There it is also ahead of the PNLM without FA.",
        over_trained.above(),
        f"{opening} {whole.trained:.1%}, a difference of {over_trained}. The refit has {whole.refit:.1%}.",
    )


def exhibits(results: pd.DataFrame) -> Iterator[Exhibit]:
    titles, metric = SERIES_TITLES | SPACES, f"Test {results.metric.iloc[0]}"
    best = _at_best_k(results)[WHOLE].unstack().sort_index()[list(titles)].rename(columns=titles)
    best = best.melt(var_name="series", value_name="y", ignore_index=False)
    most = results[(results.prototypes == results.prototypes.max()) & results.k.notna()]
    by_k = most.groupby(["method", "k"], as_index=False, sort=False).score.mean()
    lines = pd.DataFrame({"x": by_k.k, "y": by_k.score, "series": by_k.method.map(titles)})
    yield (
        Plot("As the prototypes grow, at the best k", "lines", best.reset_index(names="x"), "Prototypes", metric),
        Plot(f"As k grows, with {results.prototypes.max():,} prototypes", "lines", lines, "Neighbours (k)", metric),
    )


EXPERIMENT = Experiment(
    "knn",
    "Nearest neighbours",
    "Koulogeorge et al., Fig. 9",
    "Is an aligned PNLM any better than nearest neighbours?",
    ("hoc",),
    (
        "The paper gives claims but no values. We score HoC by macro-F1, and choose k on the validation rows.",
        "FA changes no encoding, so the paper's third k-NN would equal its second. We read it as k-NN among the "
        "aligned prototypes, each with its caption's labels.",
    ),
    runs,
    measure,
    findings,
    exhibits,
)
