"""`pnlm explain` classifies one text, and lists the prototypes behind the answer."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pnlm import api
from pnlm.cli.common import Result, add_model, check_output, table
from pnlm.common.errors import warn
from pnlm.common.paths import write_file
from pnlm.common.phrasing import fixed, percent, signed
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import encode_text
from pnlm.explain.explanation import Evidence, explain
from pnlm.explain.reasons import Rankings, Reasons, Vote, reasons
from pnlm.views.documents import explanation_page

Columns = dict[str, Callable[[Evidence], str]]  # each heading, and what a prototype has under it


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("text", metavar="TEXT")
    parser.add_argument("--pair", metavar="TEXT", help="the second text, for a model of pairs")
    parser.add_argument("--class", dest="label", metavar="NAME", help="the class to explain; by default the top one")
    parser.add_argument("--top-k", type=int, default=5, metavar="K", help="default: %(default)s")
    parser.add_argument(
        "--without", action="append", metavar="NAME", help="switch off a prototype, such as P12; can be repeated"
    )
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the explanation as a web page")


def run(args: argparse.Namespace) -> Result:
    if args.html:
        check_output(args.html, args.model)
    model = api.load(args.model).at(args.stage)
    encoded = encode_text(model, args.text if args.pair is None else (args.text, args.pair))
    found = explain(model, encoded, args.label, args.top_k, without=args.without)
    warn(*wording.cautions(model, found))
    if args.html:
        write_file(args.html, explanation_page(model, encoded, [found]))

    shown = reasons(model, encoded, found)
    answer = ", ".join(f"{label} ({percent(found.probabilities[label])})" for label in found.predicted)
    opening = [f"Predicted: {answer}", shown.removal.sentence if shown.removal else "", shown.headline]
    lists = _vote(shown) if isinstance(shown, Vote) else _rankings(shown)
    key = f"{shown.effect_key} Its gap is how far it lies from its caption."
    return Result(found.to_dict(), "\n\n".join(["\n".join(filter(None, opening)), *lists, key]))


def _rankings(shown: Rankings) -> list[str]:
    columns: Columns = {
        "distance": lambda item: fixed(item.distance),
        "weight": lambda item: signed(item.weight),
        "contribution": lambda item: shown.amounts[item.id],
    }
    relation = f"What counts is being {shown.relation} these. " * bool(shown.relation)
    working = f"{relation}{''.join(words + number for words, number in shown.working)} {shown.note}".strip()
    return [
        f"{_list(shown, 'by contribution', shown.found.by_contribution, columns)}\n{working}",
        _list(shown, "by distance", shown.found.by_distance, columns),
    ]


def _vote(shown: Vote) -> list[str]:
    columns: Columns = {"gives": lambda item: shown.amounts[item.id]}
    if shown.model.head.trust is not None:
        columns |= {name: partial(_two_decimals, name) for name in ("meaning", "leaning", "trust")}
    return [_list(shown, "for", shown.supporting, columns), _list(shown, "against", shown.opposing, columns)]


def _two_decimals(name: str, item: Evidence) -> str:
    return fixed(item[name], ".2f")


def _list(shown: Reasons, title: str, items: Sequence[Evidence], columns: Columns) -> str:
    columns = columns | {
        "effect": lambda item: shown.effect(item) or "n/a",
        "gap": lambda item: fixed(item.gap or 0),
        "label": lambda item: item.text_label if isinstance(item.text_label, str) else ", ".join(item.text_label),
        "caption": lambda item: one_line(item.caption),
    }
    return table((title, *columns), [(item.name, *(cell(item) for cell in columns.values())) for item in items])
