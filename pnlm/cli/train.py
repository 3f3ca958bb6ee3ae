"""`pnlm train` trains a model, aligns it, saves it, and prints its scores."""

import argparse
from dataclasses import asdict
from pathlib import Path

from pnlm import api
from pnlm.alignment import STAGES
from pnlm.architectures import ARCHITECTURES
from pnlm.cli.common import ProgressLines, Result, add_data, check_output, column_choices, read_options, table
from pnlm.cli.evaluate import report
from pnlm.common.devices import is_first_process
from pnlm.common.progress import Progress, silent
from pnlm.explain.evaluation import class_cautions, own_evaluation, score_basis, score_notes
from pnlm.model import library
from pnlm.model.model import TrainedModel
from pnlm.saving import save_model
from pnlm.training import AFTER_ENCODING, Settings
from pnlm.training.settings import CLASS_WEIGHTS, PRECISIONS

SHARED_WITH_EVALUATE = ("rows", "folds", "interval", "per_class", "confusion", "uncovered", "never_predicted")


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", required=True, metavar="MODEL", help="a .pnlm file, or a name to save it under")
    parser.add_argument("--arch", choices=ARCHITECTURES, help=f"default: {Settings.arch}")
    parser.add_argument(
        "--classes", metavar="FILE", help="a codebook with the columns class and definition; DATA then needs no labels"
    )
    parser.add_argument(
        "--encoder",
        metavar="ID",
        help=f"a Hub id or a folder; default: {Settings.encoder}, or a multilingual one for other languages",
    )
    parser.add_argument(
        "--prototypes",
        type=int,
        metavar="N",
        help="in all; by default about 128 for a frozen protolm, 50 for prototex, and every text for protovote",
    )
    parser.add_argument("--seed", type=int, default=Settings.seed, metavar="S")
    parser.add_argument("--epochs", type=int, metavar="N")
    parser.add_argument(
        "--class-weight",
        choices=CLASS_WEIGHTS,
        default=Settings.class_weight,
        help="how far a rare class is made up for; with balanced, every class weighs the same; default: auto",
    )
    parser.add_argument(
        "--folds", type=int, metavar="K", help="score by K-fold cross-validation, and then train on more of the rows"
    )
    parser.add_argument("--with-columns", action="store_true", help="put the data's other columns into the file too")
    tuning = parser.add_argument_group("fine-tuning")
    tuning.add_argument("--fine-tune", action="store_true", help="train the encoder too; run it again to resume")
    tuning.add_argument("--paper", metavar="NAME", help="the paper's settings for sst2, sst5, qnli, rte or hoc")
    tuning.add_argument("--layers", type=int, metavar="N", help="train only the encoder's top N")
    tuning.add_argument("--encoder-learning-rate", type=float, metavar="RATE")
    tuning.add_argument("--accumulation", type=int, metavar="N", help="take each batch in N pieces, to save memory")
    advanced = parser.add_argument_group("advanced")
    advanced.add_argument(
        "--mixed-precision", choices=PRECISIONS, help="default: no; in fine-tuning, the fastest that the device has"
    )
    advanced.add_argument("--batch-size", type=int, metavar="N")
    advanced.add_argument("--learning-rate", type=float, metavar="RATE")
    advanced.add_argument("--prototype-learning-rate", type=float, metavar="RATE")
    advanced.add_argument("--weight-learning-rate", type=float, metavar="RATE", help="for W alone")
    advanced.add_argument("--dimensions", type=int, metavar="N", help="of prototype space")
    advanced.add_argument("--window", type=int, metavar="TOKENS", help="texts are cut here")
    advanced.add_argument("--prefix", metavar="TEXT", help="put before every text; E5 gets 'query: '")
    advanced.add_argument("--relu", action="store_true", help="clamp W in every forward pass of training")


def run(args: argparse.Namespace) -> Result:
    # `accelerate launch` starts this command several times over. The first process speaks for all.
    helping = silent if args.fine_tune or args.paper else _leave_after_encoding
    on_progress = ProgressLines() if is_first_process() else helping
    path = library.destination(args.out)
    check_output(path, args.data, args.classes, args.encoder, reads_model=False)
    settings = {name: getattr(args, name) for name in asdict(Settings())}
    reading = column_choices(args) | asdict(read_options(args))
    model = api.train(args.data, **reading, **settings, classes=args.classes, paper=args.paper, progress=on_progress)
    replaced = save_model(model, path, args.with_columns, on_progress) if is_first_process() else None
    return _scores(model, path, replaced)


def _scores(model: TrainedModel, path: Path, replaced: Path | None) -> Result:
    found = own_evaluation(model)
    scores = {stage: model.at(stage).own_tally().scores for stage in STAGES if found.rows}
    groups = model.distinct_stages() if scores else []
    shown = {"every stage" if group == STAGES else " = ".join(group): scores[group[0]] for group in groups}
    rows = [
        (name.replace("_", " "), f"{own.accuracy:.1%}", f"{own.macro_f1:.1%}")
        for name, own in {**shown, **model.baselines}.items()
    ]
    paragraphs = [
        f"Saved {model.arch.title} with {len(model.head):,} prototypes to {path}",
        f"The model that was there is kept as {replaced}" if replaced else "",
        model.corpus.notes[-1] if model.corpus.definitions else "",
        table((score_basis(found), "accuracy", "macro-F1"), rows) if rows else "",
        *report(model, found, score_basis(found)),
        *class_cautions(found),
        " ".join(score_notes(model)),
    ]
    return Result(
        {
            "labels": model.labels,
            "scores": {
                stage: asdict(scores[stage]) if scores else {"accuracy": None, "macro_f1": None} for stage in STAGES
            },
            "baselines": {name: asdict(own) for name, own in model.baselines.items()},
            **{key: value for key, value in found.to_dict().items() if key in SHARED_WITH_EVALUATE},
            "path": str(path),
            "replaced": replaced and str(replaced),
        },
        "\n\n".join(filter(None, paragraphs)),
    )


def _leave_after_encoding(progress: Progress) -> None:
    """End a helping process once it has encoded its share of the texts."""
    if progress.step == AFTER_ENCODING:
        raise SystemExit(0)
