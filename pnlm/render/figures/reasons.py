"""An explanation is drawn as two lists of captions side by side, each over a bar for what it gives."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

import plotly.graph_objects as go

from pnlm.render.style import on_own_paper, styled

LINE, BAR, BETWEEN = 18, 14, 14  # pixels, which are also the units of the y axis
SIDES = {"x": [0, 0.47], "x2": [0.53, 1]}


class ListEntry(NamedTuple):
    """An entry holds what is drawn for one prototype in one of the lists."""

    note: str
    amount: float
    number: str
    colour: str
    hover: str


def lists_figure(heading: str, lists: Mapping[str, Sequence[ListEntry]]) -> go.Figure:
    """Draw two titled lists on one scale. All the words are in Plotly's markup."""
    rows = zip_longest(*([entry.note.count("<br>") + 1 for entry in side] for side in lists.values()), fillvalue=0)
    bottoms = list(accumulate(BETWEEN + LINE * max(lines) + BAR for lines in rows))
    height = max(bottoms, default=BAR)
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


def _span(amounts: list[float]) -> list[float]:
    """Return the range of the bars' axis, with room for the number at each bar's end."""
    low, high = min([0, *amounts]), max([0, *amounts])
    room = 0.4 * (high - low or 1)
    return [low - room * (low < 0), high + room]


def _add_list(figure: go.Figure, axis: str, title: str, entries: Sequence[ListEntry], bottoms: list[int]) -> None:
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
