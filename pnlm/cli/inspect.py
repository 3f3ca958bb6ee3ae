"""`pnlm inspect` lists a model's prototypes, captions, gaps and weights, or says how it was trained."""

import argparse
from dataclasses import asdict

from pnlm import api
from pnlm.cli.common import Result, add_model, table
from pnlm.common.phrasing import counted, signed
from pnlm.corpus import one_line
from pnlm.explain.explanation import caption_fields
from pnlm.explain.methods import methods
from pnlm.explain.ranking import leaders
from pnlm.model.model import TrainedModel

VOTERS_SHOWN = 10  # in each list


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--methods", action="store_true", help="give a paragraph for a methods section, and the command that repeats it"
    )


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    if args.methods:
        return _methods(model)
    head = model.head
    prototypes = zip(head.names, head.captions, head.gaps.tolist(), strict=True)
    return Result(
        {
            "arch": model.arch.name,
            "encoder": model.encoder.name,
            "fine_tuned": model.encoder.tuned is not None,
            "stage": model.stage,
            "labels": model.labels,
            "weights": head.weights.tolist(),
            "prototypes": [
                {"id": column, "name": name, **caption_fields(caption, model.corpus.multi_label), "gap": gap}
                for column, (name, caption, gap) in enumerate(prototypes)
            ],
            "trust": None if head.trust is None else head.trust.tolist(),
            "edits": list(model.record.edits),
        },
        f"{model.arch.title} on {model.encoder.title}, at the stage {model.stage}\n"
        f"{len(model.labels)} classes, {len(head):,} prototypes, {head.distinct_captions:,} distinct captions, "
        f"{int((head.weights < 0).sum()):,} negative weights, {counted(len(model.record.edits), 'edit')}\n\n"
        + (_prototypes(model) if head.trust is None else _voters(model, head.trust.tolist())),
    )


def _methods(model: TrainedModel) -> Result:
    found, record = methods(model), model.record
    paragraphs = [found.paragraph, "\n".join(found.references), found.note, found.command]
    recorded = {"versions": record.versions, "data_digest": record.data_digest or None}
    return Result(asdict(found) | recorded, "\n\n".join(filter(None, paragraphs)))


def _prototypes(model: TrainedModel) -> str:
    head = model.head
    rows = [
        (name, f"{gap:.3f}", f"{signed(min(w))} to {signed(max(w))}", ", ".join(caption.labels), one_line(caption.text))
        for name, gap, w, caption in zip(head.names, head.gaps, head.weights.T.tolist(), head.captions, strict=True)
    ]
    return table(("prototype", "gap", "weights", "class", "caption"), rows)


def _voters(model: TrainedModel, trust: list[float]) -> str:
    """List the voters that are worth a look, since thousands are too many to read."""
    head, columns = model.head, range(len(model.head))
    judged = model.held_out["validation"] if model.corpus.validation else model.sample[1]
    kind = "validation texts" if model.corpus.validation else "texts"
    leads = leaders(model, judged).top.bincount(minlength=len(head)).tolist()
    lists = {
        "lead most": sorted(columns, key=lambda column: -leads[column])[:VOTERS_SHOWN],
        "least trusted": sorted(
            (column for column in columns if not head.captions[column].written), key=trust.__getitem__
        )[:VOTERS_SHOWN],
        "definitions" if model.corpus.definitions else "written": [
            column for column in columns if head.captions[column].written
        ],
    }

    def row(j: int) -> tuple[object, ...]:
        return head.names[j], leads[j], f"{trust[j]:.2f}", *model.classes_of(j), one_line(head.captions[j].text)

    header = ("leads", "trust", "class", "caption")
    legend = (
        f"Leads: of {len(judged):,} {kind}, those to which it gives most points.\n"
        "Trust: how likely its label is, to a classifier that never saw it.\nTo list every voter, add --json."
    )
    return "\n\n".join([*(table((title, *header), map(row, found)) for title, found in lists.items() if found), legend])
