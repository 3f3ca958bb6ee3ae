import argparse
import warnings
from pathlib import Path

from pnlm import api
from pnlm.cli.common import Result, add_model, check_output, table
from pnlm.data.corpus import one_line
from pnlm.errors import PnlmWarning
from pnlm.explanation import Evidence, cautions, explain, read_text, vote_sentence
from pnlm.paths import atomic_write
from pnlm.reports import explanation_page


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("text", metavar="TEXT")
    parser.add_argument("--pair", metavar="TEXT", help="the second text, for a model of pairs")
    parser.add_argument("--class", dest="label", metavar="NAME", help="the class to explain; by default the top one")
    parser.add_argument("--top-k", type=int, default=5, metavar="K", help="default: %(default)s")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the explanation as a web page")


def run(args: argparse.Namespace) -> Result:
    if args.html:
        check_output(args.html, args.model)
    model = api.load(args.model).at(args.stage)
    reading = read_text(model, args.text if args.pair is None else (args.text, args.pair))
    found = explain(model, reading, args.label, args.top_k)
    for caution in cautions(model, found):
        warnings.warn(caution, PnlmWarning, stacklevel=1)
    if args.html:
        with atomic_write(args.html) as scratch:
            scratch.write_bytes(explanation_page(model, reading.text, [found]))

    def ranking(title: str, items: list[Evidence]) -> str:
        rows = []
        for item in items:
            caption = model.head.captions[item.id]
            numbers = f"{item.distance:.3f}", f"{item.weight:+.3f}", f"{item.contribution:+.3f}"
            rows.append((item.name, *numbers, ", ".join(caption.labels), one_line(caption.text)))
        return table((title, "distance", "weight", "contribution", "class", "caption"), rows)

    answer = ", ".join(f"{label} ({found.probabilities[label]:.0%})" for label in found.predicted)
    why = f"The score of {found.label} is {found.scores[found.label]:+.3f}. What counts is being {model.arch.relation}:"
    return Result(
        found.to_dict(),
        f"Predicted: {answer}\n{vote_sentence(found) or why}\n\n"
        f"{ranking('by contribution', found.by_contribution)}\nThe rest give {found.rest:+.3f}.\n\n"
        f"{ranking('by distance', found.by_distance)}",
    )
