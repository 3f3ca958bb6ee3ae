"""The Annotate page shows one item in the same markup to annotators and the host, so its source tells nothing."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

import streamlit as st

from pnlm.render.html import fragment
from pnlm.study.records import TASKS, Design, Example, Item

_STYLE = files(__package__).joinpath("style.css").read_text(encoding="utf-8")


def add_style() -> None:
    st.html(f"<style>{_STYLE}</style>")


def show_item(design: Design, item: Item, swapped: bool = False, revealed: Sequence[str] = ()) -> None:
    """Draw an item as an annotator sees it or, for the host, with its sides' `revealed` titles and its prediction."""
    alone = f"The model finds the text {design.relations[0]} these examples"
    titles = revealed or (["Explanation A", "Explanation B"] if len(item.sides) == 2 else [alone])
    sections = "".join(
        f'<section><h3>{escape(title)}</h3><div class="pn-stack">{_cards(design, side)}</div></section>'
        for title, side in zip(titles, item.sides[::-1] if swapped else item.sides, strict=True)
    )
    answer = ""
    if revealed or TASKS[design.task].shows_prediction:
        answer = f'<span><span class="pn-quiet">The model\'s answer</span> {_chips(design, [item.prediction])}</span>'
    st.html(
        f'<div class="pn-item"><div class="pn-input"><div class="pn-head"><span class="pn-quiet">The text</span>'
        f'{answer}</div>{fragment("quote", (), text=item.text)}</div><div class="pn-sides">{sections}</div></div>'
    )


def _cards(design: Design, side: Sequence[Example]) -> str:
    written = '<span class="pn-flag">written, not from the data</span>'
    return "".join(
        f'<div class="pn-card"><span class="pn-rank">{rank}</span>'
        f'<div class="pn-example">{fragment("quote", (), text=example.text)}{written * example.written}</div>'
        f"{_chips(design, example.labels)}</div>"
        for rank, example in enumerate(side, 1)
    )


def _chips(design: Design, labels: Sequence[str]) -> str:
    return f"<span>{fragment('chips', design.labels, labels=labels)}</span>" if labels else ""
