"""A model can describe itself in a paragraph for a methods section, and give the command that repeats it."""

import shlex
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from pnlm.architectures import ARCHITECTURES
from pnlm.common.phrasing import counted, listed
from pnlm.explain.evaluation import own_evaluation, score_basis, scores_in_words
from pnlm.model.model import TrainedModel

REFERENCES = (
    "Koulogeorge, Xie, Hassanpour and Vosoughi. Bridging the Faithfulness Gap in Prototypical Models.",
    "Liu et al. Rethinking Attention-Model Explainability through Faithfulness Violation Test. ICML 2022.",
)
_ALIGNMENT = "Faithful Alignment (Koulogeorge et al.)"
_STAGES = {
    "trained": f"It was used as trained, without {_ALIGNMENT}.",
    "fr": f"Its negative weights were set to zero, which is one half of {_ALIGNMENT}.",
    "fp": f"Its prototypes were moved onto their nearest training texts, which is one half of {_ALIGNMENT}.",
    "fa": f"By {_ALIGNMENT}, its prototypes were moved onto training texts, and its negative weights set to zero.",
    "refit": f"Following {_ALIGNMENT}, its prototypes were moved onto training texts and its weights kept from being "
    "negative; the weights were then fitted again.",
}
_ALIGNED_FROM_THE_START = f"Its prototypes are texts and none of its weights is negative, as {_ALIGNMENT} requires."


@dataclass(frozen=True)
class Methods:
    """The methods say how a model was made, to a paper's reader and to a colleague who wants the same model."""

    paragraph: str
    references: tuple[str, ...]
    command: str | None  # for a POSIX shell
    note: str  # how to use the command, or why there is none


def methods(model: TrainedModel, with_paths: bool = True) -> Methods:
    """Describe the training of `model`. Without paths, the command names its data and its encoder by file name only."""
    paragraph = " ".join([*_model_sentences(model), *_data_sentences(model), *_software_sentences(model)])
    if obstacle := _obstacle(model):
        return Methods(paragraph, REFERENCES, None, f"No command repeats this model, because {obstacle}.")
    arguments = dict(model.record.arguments or {})
    data: str | None = arguments.pop("data")
    arguments["encoder"] = model.encoder.name if with_paths else model.encoder.origin
    if (classes := arguments.get("classes")) and not with_paths:
        arguments["classes"] = PurePath(classes).name
    if model.corpus.definitions and not classes:
        arguments["classes"] = dict(zip(model.labels, map(list, model.corpus.definitions), strict=True))
    if data is None or (model.corpus.definitions and not classes):
        call = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
        cause = "it was trained from a table in memory" if data is None else "its codebook is in no file"
        note = f"No command repeats this model, because {cause}. In Python, call "
        return Methods(paragraph, REFERENCES, None, f"{note}pnlm.train(data, {call}) on the same table.")
    data = data if with_paths or data.startswith("hf:") else PurePath(data).name
    words = ["pnlm", "train", "./" * data.startswith("-") + data, "--out", "repeated.pnlm"]
    words += [word for name, value in arguments.items() for word in _option(name, value)]
    note = (
        "With the same data and the same versions, this command trains the model again. "
        "Another kind of processor may round differently."
    )
    return Methods(paragraph, REFERENCES, shlex.join(words), note)


def _obstacle(model: TrainedModel) -> str | None:
    """Say why no call of `pnlm.train` gives this model, if none does."""
    record = model.record
    obstacles = {
        "it was trained with other code, and imported": model.arch.name not in ARCHITECTURES,
        "its prototypes were edited after the training": record.edits,
        "its fine-tuning was stopped early": "stopped" in record.settings,
        "it is from a version that did not record how it was trained": record.versions is None,
        "it was retrained with corrections. Download the corrected data, and train on that": record.arguments is None,
    }
    return next((reason for reason, applies in obstacles.items() if applies), None)


def _option(name: str, value: Any) -> list[str]:
    """Return the words of the command line for one keyword of `pnlm.train`."""
    option = f"--{name.replace('_', '-')}"
    if isinstance(value, list):
        return [word for item in value or [""] for word in _option(name, item)]
    if value is True:
        return [option]
    word = "tab" if value == "\t" and name.endswith("separator") else str(value)
    return [f"{option}={word}"] if word.startswith("-") else [option, word]


def _model_sentences(model: TrainedModel) -> list[str]:
    encoder, record = model.encoder, model.record
    kind = model.arch.title if model.arch.name in ARCHITECTURES else "a model that was trained with other code"
    revision = f" (revision {encoder.revision[:7]})" if encoder.revision else ""
    sentences = [
        f"Texts were classified with {kind}, a prototype-based classifier with {counted(len(model.head), 'prototype')}"
        f", on the {'fine-tuned' if encoder.tuned else 'frozen'} encoder {encoder.origin}{revision}, which read up to "
        f"{encoder.window:,} tokens of each.",
        _ALIGNED_FROM_THE_START if len(model.distinct_stages()) == 1 else _STAGES[model.stage],
    ]
    if definitions := sum(map(len, model.corpus.definitions)):
        sentences.append(
            f"The prototypes were the {definitions:,} definitions of a codebook, and the labelled training texts. "
            f"Another {counted(len(model.corpus.unlabelled), 'text')} had no label, and shaped the encoding by "
            "self-training, but did not vote."
        )
    elif max(record.class_factors, default=1) > 1 and model.head.same_as(model.heads["refit"]):
        sentences.append(f"Smaller classes were weighted up, by a factor of at most {max(record.class_factors):.2f}.")
    if record.edits:
        sentences.append(f"After the training, its prototypes were changed in {counted(len(record.edits), 'edit')}.")
    return sentences


def _data_sentences(model: TrainedModel) -> list[str]:
    corpus, record, found = model.corpus, model.record, own_evaluation(model)
    digest = f"; digest {record.data_digest}" if record.data_digest else ""
    seed = f" The seed was {record.settings['seed']}." if "seed" in record.settings else ""
    baseline, basis = model.baselines.get("logistic_regression"), score_basis(found)
    scores = f"{basis[0].upper()}{basis[1:]}, {scores_in_words(found, corpus.multi_label)}; the interval is Wilson's."
    folds = "The folds were stratified by class, kept copies of a text together, and had validation rows of their own."
    sentences = [
        f"The data ({corpus.name}{digest}) had {len(corpus.texts):,} labelled {'pairs' if corpus.paired else 'texts'} "
        f"in {len(corpus.labels):,} classes, of which {len(corpus.train):,} were used for training and "
        f"{len(corpus.validation):,} for validation, and {len(corpus.test):,} were kept as test rows.{seed}",
        scores if found.rows else "No accuracy was measured.",
        *[folds] * bool(found.folds),
    ]
    if baseline:
        sentences.append(
            f"A logistic regression on the same encodings has {'a' if corpus.multi_label else 'an'} "
            f"{model.score_name} of {baseline.main(corpus.multi_label):.1%}."
        )
    return sentences


def _software_sentences(model: TrainedModel) -> list[str]:
    versions = dict(model.record.versions or {})
    product = f"PNLM Explorer {versions.pop('pnlm', '')}".strip()
    libraries = f" ({listed(f'{name} {number}' for name, number in versions.items())})" if versions else ""
    return [
        f"The software was {product}{libraries}, which can check explanations by the faithfulness violation test "
        "(Liu et al. 2022)."
    ]
