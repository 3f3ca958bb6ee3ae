"""One colour and one shape for each class, the same on every page, in both themes, and in downloads."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

ACCENT = "#6f62e6"
GREY = "#8a8a99"
# Signs have colours of their own, so that they are never taken for a class.
POSITIVE, NEGATIVE = "#12917a", "#b0409c"

# Warm to cool, so that ordered classes read as a scale. All differ in lightness as well as hue.
_SCALES = {
    2: ("#e0592a", "#2b7bd6"),
    3: ("#d9481f", "#e3ae14", "#2b7bd6"),
    4: ("#d9481f", "#e3ae14", "#5cc0e8", "#2f5fd0"),
    5: ("#cc3a1c", "#f2a03c", "#9a9aa8", "#5cc0e8", "#2f5fd0"),
}
_MANY = (*_SCALES[4], "#1d9a6c", "#cc79a7", "#8c6239", "#8f7ee6", "#99a82e", "#b0306a", "#7d8b99", "#3fbfad")
_SHAPES = (
    ("triangle-down", "▼"),
    ("square", "■"),
    ("circle", "●"),
    ("diamond", "◆"),
    ("triangle-up", "▲"),
    ("cross", "✚"),
    ("x", "✖"),
)
_SHAPE_ORDER = {2: (0, 4), 3: (0, 2, 4), 4: (0, 1, 2, 4)}


@dataclass(frozen=True)
class ClassStyle:
    """How one of the model's classes looks."""

    colour: str
    symbol: str  # Plotly's name for the shape
    glyph: str  # the same shape, as a character


def class_styles(labels: Sequence[str]) -> dict[str, ClassStyle]:
    colours = _SCALES.get(len(labels), _MANY)
    shapes = _SHAPE_ORDER.get(len(labels), range(len(_SHAPES)))
    return {
        label: ClassStyle(
            colours[index] if index < len(colours) else _spread(index), *_SHAPES[shapes[index % len(shapes)]]
        )
        for index, label in enumerate(labels)
    }


def faint(colour: str, opacity: float = 0.16) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def _spread(index: int) -> str:
    """Return a colour whose hue follows the golden ratio, so that neighbours in the list are far apart."""
    channels = colorsys.hls_to_rgb(index * 0.618034 % 1, 0.42 + 0.08 * (index % 3), 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
