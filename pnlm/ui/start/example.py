"""Shows Start's live example. It is there to show the flaws, so it keeps to the model as trained."""

from pnlm.architectures.protovote import VOTES_SHOWN
from pnlm.explain.explanation import explain
from pnlm.explain.reasons import reasons
from pnlm.ui.shell.visit import Visit
from pnlm.ui.widgets import messages, show
from pnlm.ui.widgets.prediction import caution_notes, probabilities
from pnlm.ui.widgets.text_input import encode_if_quick, text_boxes


def live_example(visit: Visit) -> bool:
    """Draw the example, and return True if the encoder has yet to read its text."""
    model = visit.model.at("trained")
    votes = model.arch.shares
    text_boxes(
        visit, f"Try a text on {model.arch.title} as trained, {'which needs no' if votes else 'before any'} cure"
    )
    with messages():
        encoded = encode_if_quick(visit, visit.text)
        if encoded is None:
            return True
        found = explain(model, encoded, top_k=VOTES_SHOWN if votes else 1)
        caution_notes(visit, found)
        probabilities(model, found)
        shown = reasons(model, encoded, found)
        show("lead", sentence=shown.headline)
        if votes:
            show("voters_in_a_row", model.labels, shown=shown)
        else:
            show("rankings", model.labels, shown=shown, summed=False)
    return False
