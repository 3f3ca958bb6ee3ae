"""What a model has to beat: always giving the commonest answer, and a logistic regression."""

from torch import Tensor

from pnlm.alignment.refit import ClassFactors, factor_tensor
from pnlm.corpus.metrics import Scores, decide, score, tune_thresholds
from pnlm.training.regression import reweighted
from pnlm.training.states import EncodedCorpus


def baselines(data: EncodedCorpus, factors: ClassFactors = ()) -> dict[str, Scores]:
    """Return each baseline's test scores."""
    return {name: score(answers, data.test.targets) for name, answers in baseline_answers(data, factors).items()}


def baseline_answers(data: EncodedCorpus, factors: ClassFactors = ()) -> dict[str, Tensor]:
    """Return each baseline's labels for the test rows. To be a fair rival, the regression gets the class `factors`."""
    commonest = decide(data.train.targets.sum(0, keepdim=True), None).expand_as(data.test.targets)
    plain = (data.regression.logits(split.means).softmax(1) for split in (data.validation, data.test))
    validation, test = (reweighted(found, factor_tensor(factors, len(data.corpus.labels))) for found in plain)
    return {"majority": commonest, "logistic_regression": decide(test, tune_thresholds(validation, data.corpus))}
