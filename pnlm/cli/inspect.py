import argparse

from pnlm import api
from pnlm.cli.common import Result, add_model, table
from pnlm.common.phrasing import signed
from pnlm.corpus import one_line
from pnlm.explain.explanation import caption_fields


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)


def run(args: argparse.Namespace) -> Result:
    model = api.load(args.model).at(args.stage)
    head = model.head
    prototypes = list(zip(head.names, head.captions, head.gaps.tolist(), strict=True))
    weights_title, weights = "weights", [f"{signed(min(w))} to {signed(max(w))}" for w in head.weights.T.tolist()]
    if head.trust is not None:  # a voter's weight follows from its trust, which is easier to read
        weights_title, weights = "trust", [f"{trust:.2f}" for trust in head.trust.tolist()]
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
        f"{len(model.labels)} classes, {len(head)} prototypes, {head.distinct_captions} distinct captions, "
        f"{int((head.weights < 0).sum())} negative weights, {len(model.record.edits)} edits\n\n"
        + table(
            ("prototype", "gap", weights_title, "class", "caption"),
            [
                (name, f"{gap:.3f}", shown, ", ".join(caption.labels), one_line(caption.text))
                for (name, caption, gap), shown in zip(prototypes, weights, strict=True)
            ],
        ),
    )
