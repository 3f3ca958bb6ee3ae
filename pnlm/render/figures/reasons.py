"""Draws an explanation as two lists of captions side by side, each over a bar for what it gives."""

from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

import plotly.graph_objects as go

from pnlm.common.errors import PnlmError
from pnlm.explain.explanation import Evidence, Explanation
from pnlm.render.figures.style import on_own_paper, short_label, styled, wrapped
from pnlm.render.html.reasons import Rankings, Vote, reasons
from pnlm.render.palette import NEGATIVE, POSITIVE, ClassStyle, class_styles

CAPTION_WIDTH, CAPTION_LINES = 50, 4  # characters, and lines: the hover has more
LINE, BAR, BETWEEN = 18, 14, 14  # pixels, which are also the units of the y axis
SIDES = {"x": [0, 0.47], "x2": [0.53, 1]}


class _Entry(NamedTuple):
    """Holds what is drawn for one prototype in one of the lists."""

    note: str
    amount: float
    number: str
    colour: str
    hover: str


def reasons_figure(found: Explanation) -> go.Figure:
    if found.subject is None:
        raise PnlmError("This explanation was copied or stored without its model. Call model.explain again.")
    model, encoded = found.subject
    shown, styles = reasons(model, encoded, found), class_styles(model.labels)
    lists = {title: [_entry(shown, item, styles) for item in items] for title, items in _lists(shown).items()}
    rows = zip_longest(*([entry.note.count("<br>") + 1 for entry in side] for side in lists.values()), fillvalue=0)
    bottoms = list(accumulate(BETWEEN + LINE * max(lines) + BAR for lines in rows))
    height, heading = max(bottoms, default=BAR), wrapped(encoded.text, 90, 2)
    if shown.removal:
        heading += f"<br><b>{wrapped(shown.removal.sentence, 80, 3)}</b>"
    top = 84 + 20 * heading.count("<br>")
    figure = styled(
        [],
        height + top + 16,
        title={"text": heading, "font_size": 16, "x": 0, "xref": "paper", "y": 1 - 30 / (height + top + 16)},
        showlegend=False,
        yaxis={"visible": False, "range": [height, 0]},
    )
    span = _span([entry.amount for side in lists.values() for entry in side])
    for axis, (title, side) in zip(SIDES, lists.items(), strict=True):
        figure.layout[axis.replace("x", "xaxis")] = {"domain": SIDES[axis], "range": span, "visible": False}
        _add_list(figure, axis, title, side, bottoms)
    return on_own_paper(figure, t=top)


def _lists(shown: Rankings | Vote) -> dict[str, Sequence[Evidence]]:
    found, label = shown.found, short_label(shown.found.label)
    if isinstance(shown, Vote):
        return {f"For {label} ({found.probabilities[found.label]:.0%})": shown.supporting, "Against": shown.opposing}
    why = f", for being {shown.relation} these" * bool(shown.relation)
    return {"By distance": found.by_distance, f"By contribution to {label}{why}": found.by_contribution}


def _entry(shown: Rankings | Vote, item: Evidence, styles: dict[str, ClassStyle]) -> _Entry:
    labels = [item.text_label] if isinstance(item.text_label, str) else item.text_label
    chips = (
        f'<span style="color:{styles[one].colour}">{styles[one].glyph}</span> {short_label(one)}' for one in labels
    )
    fact = f"distance {item.distance:.3f}" if item.trust is None else f"trust {item.trust:.0%}"
    if effect := shown.effect(item):
        fact += f" · effect {effect}"
    note = f"<b>{item.name}</b>  {' '.join(chips)} · {fact}<br>{wrapped(item.caption, CAPTION_WIDTH, CAPTION_LINES)}"
    amount, hover = shown.amounts[item.id], wrapped(item.caption)
    if item.share is not None:
        return _Entry(note, 100 * item.share, amount, styles[labels[0]].colour, hover)
    number = f"gives {amount}" if item.weight else "takes no part"
    return _Entry(note, item.contribution, number, NEGATIVE if item.contribution < 0 else POSITIVE, hover)


def _span(amounts: list[float]) -> list[float]:
    """Return the range of the bars' axis, with room for the number at each bar's end."""
    low, high = min([0, *amounts]), max([0, *amounts])
    room = 0.4 * (high - low or 1)
    return [low - room * (low < 0), high + room]


def _add_list(figure: go.Figure, axis: str, title: str, entries: list[_Entry], bottoms: list[int]) -> None:
    bar_tops = [bottom - BAR for bottom in bottoms[: len(entries)]]
    figure.add_bar(
        name=title,
        xaxis=axis,
        orientation="h",
        x=[entry.amount for entry in entries],
        y=[top + BAR / 2 for top in bar_tops],
        width=BAR,
        marker={"color": [entry.colour for entry in entries], "line_width": 0},
        text=[entry.number for entry in entries],
        textposition="outside",
        textfont_size=13,
        constraintext="none",
        cliponaxis=False,
        hovertext=[entry.hover for entry in entries],
        hoverinfo="text",
    )
    above = {"xref": "paper", "x": SIDES[axis][0], "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    figure.add_annotation(above, y=0, text=f"<b>{title}</b>", font_size=15)
    for entry, top in zip(entries, bar_tops, strict=True):
        figure.add_annotation(above, y=top, text=entry.note, align="left", font_size=13)
