"""A new model with the settings of an old one, on its corrected rows."""

from dataclasses import fields, replace

from pnlm.architectures import ARCHITECTURES
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import counted
from pnlm.common.progress import OnProgress, silent
from pnlm.encoders import cached_states
from pnlm.model.model import Model
from pnlm.review.corrections import Corrections
from pnlm.review.store import ReviewStore
from pnlm.training import Settings, make_plan, train_model


def retrain(model: Model, on_progress: OnProgress = silent) -> Model:
    corrections = Corrections(model.corpus, ReviewStore(model.corpus))
    changes = corrections.changes
    if not changes:
        raise PnlmError("No decision changes this model's rows. Relabel a row, leave one out, or label a new one.")
    note = f"Retrained with corrections: {changes}."
    if changes.in_test:
        note += (
            f" That includes {counted(changes.in_test, 'test row')}. "
            "Correcting only the test rows that a model doubts flatters its score."
        )
    corpus, settings = replace(corrections.corpus(), notes=(note,)), settings_of(model)
    if not settings.encodes_in_bf16:  # fill the entry that training will look for, from the old model's
        plan = make_plan(settings, corpus)
        cached_states(plan.encoder(on_progress), corpus.texts, on_progress, tokens=plan.needs_tokens, borrow=True)
    return train_model(corpus, settings, on_progress)


def settings_of(model: Model) -> Settings:
    if model.arch.name not in ARCHITECTURES:
        raise PnlmError(
            "This model was imported, so the explorer can't train it again. "
            "Download the corrected data, and train on that with your own code."
        )
    recorded = model.record.settings
    settings = Settings(**{field.name: recorded[field.name] for field in fields(Settings) if field.name in recorded})
    # A number of prototypes that followed from the rows follows from the new ones.
    by_default = replace(settings, prototypes=None)
    return by_default if make_plan(by_default, model.corpus).settings.prototypes == settings.prototypes else settings
