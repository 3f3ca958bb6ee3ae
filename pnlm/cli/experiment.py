"""`pnlm experiment` runs or resumes one of the papers' experiments, and prints a verdict on each claim."""

import argparse
from dataclasses import fields

from pnlm.architectures import ARCHITECTURES
from pnlm.cli.common import ProgressLines, Result, add_read_options, check_output, read_options
from pnlm.common.paths import expanded
from pnlm.experiments import EXPERIMENTS, ExperimentOptions, run_experiment
from pnlm.experiments.results import UNFINISHED, read_records, result_files, setups


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=EXPERIMENTS, metavar="NAME", help=", ".join(EXPERIMENTS))
    parser.add_argument("--out", required=True, metavar="FOLDER", help="runs that are already here are skipped")
    parser.add_argument(
        "--data", metavar="FOLDER", help="with a folder for each data set, or a data set of yours; default: the presets"
    )
    add_read_options(parser)
    scope = parser.add_argument_group("what to run")
    scope.add_argument("--sets", nargs="+", default=(), metavar="NAME", help="data sets, such as sst2")
    scope.add_argument("--targets", nargs="+", default=(), metavar="DATA", help="what transfer tests on")
    scope.add_argument("--archs", nargs="+", default=(), choices=ARCHITECTURES, metavar="ARCH")
    scope.add_argument("--seeds", type=int, metavar="N", help="how many")
    scope.add_argument(
        "--train-rows", type=int, metavar="N", help="a sample, with a quarter as many of each other split"
    )
    scope.add_argument("--rows", type=int, metavar="N", help="how many texts transfer and violations test")
    training = parser.add_argument_group("how to train")
    training.add_argument("--encoder", metavar="ID")
    training.add_argument("--window", type=int, metavar="TOKENS")
    training.add_argument("--fine-tune", action="store_true")
    training.add_argument("--paper", action="store_true", help="fine-tune with the paper's settings (its Table 2)")
    training.add_argument("--epochs", type=int, metavar="N")
    training.add_argument("--layers", type=int, metavar="N", help="fine-tune only the encoder's top N")


def run(args: argparse.Namespace) -> Result:
    experiment, folder = EXPERIMENTS[args.name], expanded(args.out)
    for file in result_files(folder, experiment.name):
        check_output(file, args.data, *args.targets, reads_model=False)
    given = {field.name: getattr(args, field.name) for field in fields(ExperimentOptions) if field.name in args}
    options = ExperimentOptions(**given, read_options=read_options(args))
    files = [str(path) for path in run_experiment(experiment, options, folder, ProgressLines())]
    lines = [f"Wrote {' and '.join(files)}"]
    for setup in setups(experiment, read_records(folder, experiment.name)):
        lines += ["", f"On {setup.data}: {setup.title}", *[f"  {UNFINISHED}"] * setup.unfinished]
        for found in experiment.findings(setup.results):
            lines += [f"  {found.verdict}: {found.claim}", f"    {found.evidence}"]
    return Result({"experiment": experiment.name, "files": files}, "\n".join(lines))
