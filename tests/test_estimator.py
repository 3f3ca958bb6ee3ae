"""`PrototypeClassifier` among scikit-learn's own tools."""

import inspect
from dataclasses import fields

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from pnlm import PnlmError, PrototypeClassifier
from pnlm.training import Settings

pytestmark = pytest.mark.filterwarnings("ignore::pnlm.PnlmWarning")

# A random encoder can tell these apart, so that a mix-up of the classes shows in the score.
TOPICS = [("pizza", "soup", "waiter"), ("film", "plot", "actor"), ("hotel", "room", "bed")]
TEXTS = [f"{a} {b} {c}" for words in TOPICS for a in words for b in words for c in words[:2]]
CODES = np.repeat([2, 0, 1], 18)


@pytest.fixture
def classifier(tiny_encoder):
    return PrototypeClassifier(encoder=tiny_encoder)


@pytest.mark.parametrize(
    "classes",
    [[10, 9, -1], [0.0, 1.0, 2.0], [True, False, True], ["positive", "a|b; c", "negative"], ["007", "7", "NA"]],
    ids=str,
)
def test_labels_come_back_as_they_were_given(classifier, classes):
    labels = np.array(classes)[CODES]
    predicted = classifier.fit(TEXTS, labels.tolist()).predict(TEXTS)
    assert predicted.dtype == labels.dtype and classifier.classes_.tolist() == sorted(set(classes))
    assert classifier.score(TEXTS, labels) == (predicted == labels).mean() > 0.9
    assert (classifier.classes_[classifier.predict_proba(TEXTS).argmax(1)] == predicted).all()


def test_it_is_searched_in_a_pipeline_and_survives_joblib(classifier, tmp_path):
    table = pd.DataFrame({"id": range(len(TEXTS)), "words": TEXTS})
    pipeline = make_pipeline(ColumnTransformer([("text", "passthrough", ["words"])]), classifier)
    grid = {"prototypeclassifier__prototypes": np.array([3, 9]), "prototypeclassifier__seed": np.arange(1)}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise").fit(table, CODES)
    assert len(search.best_estimator_[-1].model_.head) == search.best_params_["prototypeclassifier__prototypes"]
    joblib.dump(search, tmp_path / "search.joblib")
    assert joblib.load(tmp_path / "search.joblib").predict_proba(table) == approx(search.predict_proba(table))


def test_it_is_cross_validated_as_a_classifier(classifier):
    labels = pd.Series(CODES, index=range(100, 154)).map({0: "x", 1: "y", 2: "z"}).astype("category")
    assert is_classifier(classifier) and classifier.arch == "protovote"
    assert cross_val_score(classifier, pd.Series(TEXTS, labels.index), labels, cv=2, error_score="raise").min() > 0.6


def test_a_clone_has_the_settings_but_no_model(classifier):
    classifier.set_params(arch="protopatient", stage="trained", epochs=1).fit(TEXTS, CODES)
    assert (classifier.model_.stage, classifier.model_.arch.name) == ("trained", "protopatient")
    assert classifier.predict_proba(TEXTS).sum(1) == approx(1)
    assert clone(classifier).get_params() == classifier.get_params()
    with pytest.raises(NotFittedError):
        clone(classifier).predict(TEXTS)


def test_pairs_with_several_labels(classifier):
    pairs = pd.DataFrame({"asked": TEXTS, "label": TEXTS[::-1]})
    flags = np.stack([CODES == 0, CODES < 0, CODES < 2], axis=1).astype(int)  # the second label is never used
    predicted = classifier.fit(pairs, flags).predict(pairs[["label", "asked"]])
    assert predicted.shape == classifier.predict_proba(pairs).shape == flags.shape
    names = [[name for name in row if name.isdigit()] for row in classifier.model_.predict(pairs.to_numpy())]
    assert [list(map(str, row.nonzero()[0])) for row in predicted] == names and any(names)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (np.ones((54, 2)), CODES, "the texts themselves"),
        ([" "] * 54, CODES, "the text is empty"),
        (TEXTS, CODES[1:], "54 texts but 53 labels"),
        (TEXTS, CODES / 7, "fractional"),
        (TEXTS, [None, *"ab" * 26, "a"], "missing"),
        (TEXTS, [["a"], ["a", "b"]] * 27, "MultiLabelBinarizer"),
        (TEXTS, ["a", 1] * 27, "of one type"),
        (TEXTS, np.stack([CODES, CODES], axis=1) % 2 + 1, "table of 0 and 1"),
        (TEXTS, ["Yes", "yes", "no"] * 18, "differ only in spelling"),
    ],
)
def test_bad_input_gets_a_message(classifier, texts, labels, message):
    with pytest.raises(PnlmError, match=message) as caught:
        classifier.fit(texts, labels)
    assert isinstance(caught.value, ValueError)


def test_the_device_is_used_to_fit_and_to_predict(classifier):
    classifier.fit(TEXTS, CODES).set_params(device="abacus")
    for call in (classifier.predict, lambda texts: classifier.fit(texts, CODES)):
        with pytest.raises(PnlmError, match="no device 'abacus'"):
            call(TEXTS)


def test_every_training_setting_is_a_parameter():
    assert {setting.name for setting in fields(Settings)} <= set(inspect.signature(PrototypeClassifier).parameters)


def test_numpys_scalars_are_taken_as_pythons():
    plain = {"seed": 1, "learning_rate": 0.01, "relu": True, "epochs": 2, "arch": "prototex", "class_weight": "none"}
    types = (np.int64, np.float32, np.bool_, np.float64, np.str_, np.str_)
    given = Settings(**{name: kind(value) for (name, value), kind in zip(plain.items(), types, strict=True)})
    assert repr(given) == repr(Settings(**plain))


def test_blank_and_missing_texts_get_the_classes_shares(classifier):
    texts = pd.Series([None, *TEXTS[1:]], dtype="string")
    classifier.fit(texts, pd.Series(CODES, dtype=object))
    shares = classifier.model_.corpus.train.targets.mean(0)
    for given in (texts[:2], texts[:2].to_frame(), [" ", TEXTS[1]], np.array([[np.nan], [TEXTS[1]]], dtype=object)):
        assert classifier.predict_proba(given) == approx(np.stack([shares, *classifier.predict_proba(TEXTS[1:2])]))
    assert classifier.predict([""]).tolist() == [shares.argmax()] and classifier.predict([]).shape == (0,)


def test_each_of_several_labels_has_its_own_probability(classifier):
    flags = np.array([[int(bit) for bit in f"{number % 7 + 1:03b}"] for number in range(84)])
    texts = [
        " ".join(words[row % 3] for words, flag in zip(TOPICS, own, strict=True) if flag)
        for row, own in enumerate(flags)
    ]
    texts = [f"{text} {filler}" for text, filler in zip(texts, np.repeat(["the", "a", "it", "was"], 21), strict=True)]
    classifier.fit(texts, (2 * flags - 1).astype(object))
    found, predicted = classifier.predict_proba(texts), classifier.predict(texts)
    assert set(predicted.ravel()) == {-1, 1} and ((found >= 0.5) == (predicted == 1)).all()
    assert [list(map(str, np.flatnonzero(row > 0.5))) for row in found] == classifier.model_.predict(texts)
    assert found[flags == 1].mean() > 0.7 and found[flags == 0].mean() < 0.3


def test_two_columns_of_labels_are_not_taken_for_one_question(classifier):
    flags = np.stack([CODES == 0, CODES < 2], axis=1)
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(classifier, TEXTS, flags, cv=folds, scoring="roc_auc", error_score="raise").min() > 0.6


def test_an_estimator_from_before_a_parameter_existed_still_works(classifier):
    expected = classifier.fit(TEXTS, CODES).predict(TEXTS)
    del classifier.class_weight, classifier.folds, classifier._absent
    assert (classifier.predict(TEXTS) == expected).all() and "encoder=" in repr(classifier)
    assert clone(classifier).class_weight == "auto"


class Spelled(PrototypeClassifier):
    """Reads each row of numbers as a text, since scikit-learn's checks send only numbers."""

    def fit(self, X, y):
        return super().fit(self.texts(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self.texts(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = False
        return tags

    def texts(self, X):
        words = np.ravel(TOPICS)[(np.asarray(X, dtype=float) * 100).astype(int) % 9]
        return [" ".join([*row, *map(str, np.round(own, 2))]) for row, own in zip(words, np.asarray(X), strict=True)]


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "estimators_unfitted",
        "requires_y_none",
        "classifiers_regression_target",
        "supervised_y_no_nan",
        "supervised_y_2d",
        "estimators_overwrite_params",
        "dict_unchanged",
        "classifiers_one_label",
        "fit2d_1sample",
        "classifiers_multilabel_output_format_predict_proba",
    ],
)
def test_scikit_learns_own_checks(tiny_encoder, check):
    getattr(estimator_checks, f"check_{check}")("PrototypeClassifier", Spelled(encoder=tiny_encoder))
