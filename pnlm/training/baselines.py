"""What a model has to beat: always giving the commonest answer, and a logistic regression."""

from pnlm.alignment.refit import ClassFactors, factor_tensor
from pnlm.corpus.metrics import Scores, decide, score, tune_thresholds
from pnlm.training.regression import reweighted
from pnlm.training.states import EncodedCorpus


def baselines(data: EncodedCorpus, factors: ClassFactors = ()) -> dict[str, Scores]:
    """Return each baseline's test scores. To be a fair rival, the regression gets the model's class `factors`."""
    commonest = decide(data.train.targets.sum(0, keepdim=True), None).expand_as(data.test.targets)
    plain = (data.regression.logits(split.means).softmax(1) for split in (data.validation, data.test))
    validation, test = (reweighted(found, factor_tensor(factors, len(data.corpus.labels))) for found in plain)
    predicted = decide(test, tune_thresholds(validation, data.corpus))
    return {"majority": score(commonest, data.test.targets), "logistic_regression": score(predicted, data.test.targets)}
