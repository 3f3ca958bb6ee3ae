"""`pnlm audit` measures whether a model's explanations are true, and can write the audit as a web page."""

import argparse
from pathlib import Path

from pnlm import api
from pnlm.alignment import STAGES
from pnlm.audit import MEASURES, audit
from pnlm.cli.common import ProgressLines, Result, add_data, add_model, check_output, table
from pnlm.cli.evaluate import rows_to_measure
from pnlm.common.paths import write_file
from pnlm.views.documents import audit_page
from pnlm.views.notebook import AuditReport


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser, optional=True)
    parser.add_argument("--relevance", action="store_true", help="also judge the captions with a second encoder")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the audit of all stages as a web page")


def run(args: argparse.Namespace) -> Result:
    if args.html:
        check_output(args.html, args.model, args.data)
    model = api.load(args.model).at(args.stage)
    texts = None if args.data is None else rows_to_measure(model, args).texts
    audits = audit(model, STAGES if args.html else [model.stage], texts, args.relevance, ProgressLines())
    if args.html:
        write_file(args.html, audit_page(Path(args.model).stem, model, audits))

    found = audits[model.stage]
    measured = [(measure, found.values[measure.key]) for measure in MEASURES if measure.key in found.values]
    rows = [
        (
            measure.title,
            measure.show(estimate.value) if estimate else "n/a",
            " to ".join(map(measure.show, estimate.interval)) if estimate and estimate.interval else "",
            measure.ideal,
        )
        for measure, estimate in measured
    ]
    report = AuditReport(model, found)
    lines = [report.title, table(("measure", "value", "95% interval", "faithful"), rows), *found.distinct_caveats]
    return Result(report.to_dict(), "\n\n".join(lines))
