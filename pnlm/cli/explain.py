import argparse
from collections.abc import Sequence
from pathlib import Path

from pnlm import api
from pnlm.cli.common import Result, add_model, check_output, table
from pnlm.common.errors import warn
from pnlm.common.paths import write_file
from pnlm.common.phrasing import signed
from pnlm.corpus import one_line
from pnlm.explain import wording
from pnlm.explain.encoded import EncodedText, encode_text
from pnlm.explain.explanation import Evidence, Explanation, explain, opposition
from pnlm.model.model import Model
from pnlm.render.html import explanation_page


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

    answer = ", ".join(f"{label} ({found.probabilities[label]:.0%})" for label in found.predicted)
    why = _as_vote(model, encoded, found) if model.arch.shares else _as_sum(model, found)
    return Result(found.to_dict(), f"Predicted: {answer}\n{why}")


def _as_sum(model: Model, found: Explanation) -> str:
    def ranking(title: str, items: list[Evidence]) -> str:
        rows = [
            (item.name, f"{item.distance:.3f}", signed(item.weight), signed(item.contribution), *_caption(model, item))
            for item in items
        ]
        return table((title, "distance", "weight", "contribution", "label", "caption"), rows)

    score = signed(found.scores[found.label])
    return (
        f"The score of {found.label} is {score}. What counts is being {wording.relation(model.arch)}:\n\n"
        f"{ranking('by contribution', found.by_contribution)}\nThe rest give {signed(found.rest)}.\n\n"
        f"{ranking('by distance', found.by_distance)}"
    )


def _as_vote(model: Model, encoded: EncodedText, found: Explanation) -> str:
    numbers = () if model.head.trust is None else ("meaning", "leaning", "trust")

    def side(title: str, items: list[Evidence], points: Sequence[int]) -> str:
        rows = [
            (item.name, given or "under 1", *(f"{item[name]:.2f}" for name in numbers), *_caption(model, item))
            for item, given in zip(items, points, strict=False)
        ]
        return table((title, "points", *numbers, "label", "caption"), rows)

    against = opposition(model, encoded, found.label)
    return (
        f"{wording.vote_sentence(found)}\n\n{side('for', found.by_contribution, wording.vote_points(found))}\n\n"
        f"{side('against', against, [round(100 * (item.share or 0)) for item in against])}"
    )


def _caption(model: Model, item: Evidence) -> tuple[str, str]:
    return ", ".join(model.head.captions[item.id].labels), one_line(item.caption)
