"""The weights are drawn as a heatmap over one text's contributions (Fig. 3), and a vote's trust as bars."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pnlm.render.style import GREY, NEGATIVE, OUTLINE, POSITIVE, ClassStyle, faint, on_own_paper, plotly_text, styled

# Zero is nearly clear, so that it takes the page's own colour in either theme. Any other weight is tinted.
DIVERGING = [
    [0, NEGATIVE],
    [0.4999, faint(NEGATIVE, 0.3)],
    [0.5, "rgba(150,150,160,0.1)"],
    [0.5001, faint(POSITIVE, 0.3)],
    [1, POSITIVE],
]
USUAL_WIDTH = 360  # of a heatmap, in pixels
DASH = np.array([(-1, 0), (1, 0)])  # each stroke's two ends
CROSS = np.array([(-1, -1), (1, 1), (-1, 1), (1, -1)])
LABEL_WIDTH, CHARACTER_PIXELS = 22, 7.5
BETWEEN, TITLE_HEIGHT, HEADING_HEIGHT = 22, 44, 60  # in pixels: above the bars, above a panel, and above a stack
MOST_TALL_ROWS = 20  # of more classes, each gets one line
MOST_MARKED = 100  # columns; narrower ones have no room for a dash or a glyph
WEIGHT_HOVER = "%{x}<br>Weight towards %{y}: <b>%{z:+.3f}</b><extra></extra>"
CONTRIBUTION_HOVER = "%{x}<br>Contribution: <b>%{y:+.3f}</b><extra></extra>"
TRUST_BANDS = {0.25: "under 25%", 0.5: "25–50%", 0.75: "50–75%", np.inf: "over 75%"}


@dataclass(frozen=True, eq=False)
class WeightsPanel:
    """A panel holds the weights of one stage, and under each column what its prototype contributes to one text."""

    weights: np.ndarray  # (classes, prototypes)
    zeroed: np.ndarray  # marks the cells that ReLU has set to zero
    limit: float  # the colour scale runs from −limit to +limit
    labels: Sequence[str]  # of the rows
    styles: Sequence[ClassStyle]  # of the columns
    contributions: np.ndarray
    span: tuple[float, float]  # of the contributions' axis


def weights_figure(panel: WeightsPanel) -> go.Figure:
    """Draw the heatmap over the bars. The margins are fixed, so that a script can tell where each cell is."""
    rows, columns = panel.weights.shape
    row_height, bar_height = (42, 145) if rows <= 3 else (35 if rows <= MOST_TALL_ROWS else 18, 95)
    height = row_height * rows + BETWEEN + bar_height
    marked = panel.styles if columns <= MOST_MARKED else []
    heatmap: dict[str, Any] = {
        "type": "heatmap",
        "z": panel.weights,
        "zmin": -panel.limit,
        "zmax": panel.limit,
        "showscale": False,
    }
    heatmap |= {"colorscale": DIVERGING, "xgap": int(bool(marked)), "ygap": 1}
    heatmap["colorbar"] = {"y": 1, "yanchor": "top", "len": 0.6, "thickness": 10, "exponentformat": "none"}
    marker = {"color": [style.colour for style in panel.styles], "line_width": 0}
    ticks = [_label_lines(label, 2 if rows <= MOST_TALL_ROWS else 1) for label in panel.labels]
    left = 18 + CHARACTER_PIXELS * max(9, *(len(line) for lines in ticks for line in lines))
    plain_axis = {"showgrid": False, "zeroline": False, "automargin": False, "ticks": "", "ticklabeloverflow": "allow"}
    low, high = panel.span
    room = 0.06 * (high - low) or 1
    return styled(
        [heatmap, {"type": "bar", "y": panel.contributions, "yaxis": "y2", "marker": marker}],
        height + 4,
        shapes=_sign_marks(panel, row_height) if marked else [],
        showlegend=False,
        margin={"l": left, "r": 0, "t": 0, "b": 4, "autoexpand": False},
        xaxis=plain_axis
        | {
            "range": [-0.5, columns - 0.5],
            "showticklabels": bool(marked),
            "tickvals": list(range(len(marked))),
            "ticktext": [f'<span style="color:{style.colour}">{style.glyph}</span>' for style in marked],
            "tickangle": 0,
            "tickfont": {"size": np.clip(1.1 * USUAL_WIDTH / columns, 6, 15)},
        },
        yaxis=plain_axis
        | {
            "domain": [1 - row_height * rows / height, 1],
            "range": [rows - 0.5, -0.5],
            "ticklabelstandoff": 5,
            "tickvals": list(range(rows)),
            "ticktext": ["<br>".join(map(plotly_text, lines)) for lines in ticks],
            "tickfont": {"size": 14 if max(map(len, ticks)) > 1 or rows > MOST_TALL_ROWS else 16},
        },
        yaxis2=plain_axis
        | {
            "domain": [0, bar_height / height],
            "range": [low - room, high + room],
            "title": {"text": "Contribution", "standoff": 6},
            "nticks": 4,
            "ticklabelstandoff": 4,
            "zeroline": True,
            "zerolinecolor": GREY,
        },
    )


def stacked_weights(heading: str, panels: Sequence[tuple[str, WeightsPanel, Sequence[str]]]) -> go.Figure:
    """Put the figures of some panels one above another, for a notebook, where hovers stand in for the page's card.

    Each panel comes with its title and a hover for each column. Those and the `heading` are in Plotly's markup.
    """
    figures = [weights_figure(panel) for _, panel, _ in panels]
    each = figures[0].layout.height + TITLE_HEIGHT  # the panels have the same rows
    whole = each * len(figures)
    top_left = {"x": 0, "y": 1, "yanchor": "top", "pad": {"t": 30, "l": 16}, "font_size": 15}
    stack = styled(
        [], whole + HEADING_HEIGHT + 16, showlegend=False, dragmode="zoom", title=top_left | {"text": heading}
    )
    for place, (figure, (title, panel, hovers)) in enumerate(zip(figures, panels, strict=True)):
        top, bottom = 1 - (place * each + TITLE_HEIGHT) / whole, 1 - (place + 1) / len(figures)
        x, y, bars_y = _axis_id("x", place), _axis_id("y", 2 * place), _axis_id("y", 2 * place + 1)
        # A column's category is its hover, so that each caption is sent once, and not for every cell.
        # Ticks would replace the categories in the hovers, so the glyphs under the columns become annotations.
        across = {"type": "category", "anchor": y, "visible": False, "range": figure.layout.xaxis.range}
        stack.layout[x.replace("x", "xaxis")] = across
        under = {"xref": x, "yref": f"{y} domain", "y": 0, "yanchor": "top", "showarrow": False}
        under["font"] = figure.layout.xaxis.tickfont.to_plotly_json()
        glyphs = enumerate(figure.layout.xaxis.ticktext)
        stack.layout.annotations += tuple(under | {"x": column, "text": glyph} for column, glyph in glyphs)
        for name, axis in ((y, figure.layout.yaxis), (bars_y, figure.layout.yaxis2)):
            domain = np.interp(axis.domain, (0, 1), (bottom, top))
            stack.layout[name.replace("y", "yaxis")] = axis.update(anchor=x, domain=domain)
        heatmap, bars = figure.data
        heatmap.update(x=hovers, y=list(map(plotly_text, panel.labels)), xaxis=x, yaxis=y, showscale=True)
        heatmap.update(colorbar={"y": top, "lenmode": "pixels", "len": 150}, hovertemplate=WEIGHT_HOVER)
        stack.add_traces([heatmap, bars.update(x=hovers, xaxis=x, yaxis=bars_y, hovertemplate=CONTRIBUTION_HOVER)])
        stack.layout[y.replace("y", "yaxis")].type = "category"
        stack.layout.shapes += tuple(shape.update(xref=x, yref=y) for shape in figure.layout.shapes)
        stack.add_annotation(text=title, xref="paper", yref="paper", x=0, y=top, yanchor="bottom", showarrow=False)
    return on_own_paper(stack, t=HEADING_HEIGHT, l=figures[0].layout.margin.l)


def trust_figure(trusts: Mapping[str, np.ndarray]) -> go.Figure:
    """Draw, for each class, the share of its voters in each band of trust."""
    counts = np.array([np.histogram(values, [0, *TRUST_BANDS])[0] for values in trusts.values()])
    colours = (NEGATIVE, faint(NEGATIVE, 0.4), faint(POSITIVE, 0.4), POSITIVE)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": band,
            "x": count / counts.sum(1),
            "customdata": count,
            "marker": {"color": colour},
            "hovertemplate": "%{customdata:,} voters, %{x:.0%}",
        }
        for band, count, colour in zip(TRUST_BANDS.values(), counts.T, colours, strict=True)
    ]
    above = {"x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}  # so that a long name fits
    return styled(
        bars,
        110 + len(trusts) * (80 if len(trusts) <= 4 else 48),
        barmode="stack",
        bargap=0.5,
        legend={"traceorder": "normal"},
        annotations=[above | {"y": row - 0.25, "text": plotly_text(label)} for row, label in enumerate(trusts)],
        margin={"l": 14, "r": 20},
        xaxis={"title_text": "Share of the class's voters", "tickformat": ".0%", "range": [0, 1], "dtick": 0.25},
        yaxis={"visible": False, "range": [len(trusts) - 0.6, -0.8]},
    )


def _label_lines(label: str, most_lines: int) -> list[str]:
    words = label.replace("_", " ") if len(label) > LABEL_WIDTH else label
    return textwrap.wrap(words, LABEL_WIDTH, max_lines=most_lines, placeholder="…") or [label]


def _axis_id(letter: str, index: int) -> str:
    return f"{letter}{index + 1}" if index else letter


def _sign_marks(panel: WeightsPanel, row_height: int) -> list[dict[str, object]]:
    """Return a dash for each negative cell, and a cross for each that ReLU has zeroed."""
    reach = (min(0.3, 5 * len(panel.styles) / USUAL_WIDTH), 5 / row_height)  # half a mark's size, in cells
    kinds = ((panel.weights < 0, DASH, OUTLINE), (panel.zeroed, CROSS, NEGATIVE))
    return [_marks(cells, strokes * reach, colour) for cells, strokes, colour in kinds if cells.any()]


def _marks(cells: np.ndarray, strokes: np.ndarray, colour: str) -> dict[str, object]:
    """Return one path for all the cells, since a browser takes seconds to draw thousands of markers."""
    ends = (np.argwhere(cells)[:, None, ::-1] + strokes).reshape(-1, 4).tolist()
    path = "".join("M{:.2f},{:.2f}L{:.2f},{:.2f}".format(*end) for end in ends)
    return {"type": "path", "path": path, "line": {"color": colour, "width": 1.8}}
