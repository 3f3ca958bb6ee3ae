"""What a model has to beat: always giving the commonest answer, and a logistic regression."""

from pnlm.corpus.metrics import Scores, decide, score, tune_thresholds
from pnlm.training.states import EncodedCorpus


def baselines(data: EncodedCorpus) -> dict[str, Scores]:
    """Test scores."""
    commonest = decide(data.train.targets.sum(0, keepdim=True), None).expand_as(data.test.targets)
    validation, test = (data.regression.logits(split.means).softmax(1) for split in (data.validation, data.test))
    predicted = decide(test, tune_thresholds(validation, data.corpus))
    return {"majority": score(commonest, data.test.targets), "logistic_regression": score(predicted, data.test.targets)}
