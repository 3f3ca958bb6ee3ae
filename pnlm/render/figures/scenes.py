"""From a model to the plain data of the lesson's bar chart."""

import plotly.graph_objects as go

from pnlm.explain.encoded import EncodedText
from pnlm.explain.explanation import explained_weights
from pnlm.model.model import Model
from pnlm.render.figures.style import hover_text, literal
from pnlm.render.figures.weights import contributions_figure
from pnlm.render.palette import class_styles

MOST_BARS = 24  # of each sign


def contribution_scene(model: Model, encoded: EncodedText, label: str, height: int) -> go.Figure:
    """One text's contributions to a class. Of very many prototypes, the highest and the lowest."""
    head, styles = model.head, class_styles(model.labels)
    values = explained_weights(model, label) * model.similarities(encoded.encoding)[0]
    order = values.argsort().tolist()
    columns = sorted({*order[:MOST_BARS], *order[-MOST_BARS:]})
    hovers = [
        f"<b>{head.names[c]}</b> · {literal(', '.join(head.captions[c].labels))}<br>{hover_text(head.captions[c].text)}"
        for c in columns
    ]
    names, colours = [head.names[c] for c in columns], [styles[model.classes_of(c)[0]].colour for c in columns]
    span = min(0.0, float(values.min())), max(0.0, float(values.max()))
    return contributions_figure(values[columns].numpy(), names, colours, hovers, span, height)
