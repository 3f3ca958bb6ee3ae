"""`pnlm check` reports how data is read, and what is doubtful in it, before any training."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pnlm.cli.common import Result, add_data, check_output, column_choices, read_options, table
from pnlm.corpus import Text
from pnlm.data import check_table_path, open_source, read_data, write_table
from pnlm.encoders import local_folder
from pnlm.encoders.advice import automatic_encoder, cut_forecast, encoder_advice

SKIPPED_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the usable rows, as they were read")
    parser.add_argument("--encoder", metavar="ID", help="the one to count cut texts for")


def run(args: argparse.Namespace) -> Result:
    if args.out:
        check_table_path(args.out)
        check_output(args.out, args.data, args.encoder, reads_model=False)
    data = read_data(open_source(args.data, read_options(args)), **column_choices(args))
    report, columns = data.report, data.columns
    warnings = [*report.warnings, *_encoder_notes(args.encoder, data.texts)]
    if args.out:
        write_table(data.frame(), args.out)

    roles = {
        "text": columns.text,
        "pair": columns.pair,
        "label": columns.label[0] if len(columns.label) == 1 else columns.label,
    }
    sections = [
        f"{data.name}, read as {report.format}: {report.rows:,} usable rows"
        + (", with several labels a row" if data.multi_label else ""),
        table(("role", "column"), [(role, name) for role, name in roles.items() if name]),
        table(("class", "rows"), [(label, f"{count:,}") for label, count in report.counts.items()]),
    ]
    if agreement := report.agreement:
        people = agreement.frame().fillna("–").map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else cell)
        sections += [agreement.summary, *[table(list(people), people.to_numpy().tolist())] * bool(len(people))]
    if report.skipped:
        rows = [(skip.row, skip.file, skip.reason) for skip in report.skipped[:SKIPPED_SHOWN]]
        more = len(report.skipped) - len(rows)
        sections.append(table(("skipped row", "file", "reason"), rows) + (f"\n… and {more:,} more" if more else ""))
    sections.append("\n".join(f"Warning: {warning}" for warning in warnings) or "No warnings.")
    return Result(
        {
            "format": report.format,
            "rows": report.rows,
            "columns": roles,
            "labels": report.counts,
            "multi_label": data.multi_label,
            "agreement": agreement
            and {"alpha": agreement.alpha, "annotators": list(map(asdict, agreement.annotators))},
            "skipped": list(map(asdict, report.skipped)),
            "warnings": warnings,
        },
        "\n\n".join(sections),
    )


def _encoder_notes(named: str | None, texts: Sequence[Text]) -> tuple[str, ...]:
    """Return what training would say of its encoder. A check doesn't download one that the user never asked for."""
    encoder, switch = (named, ()) if named else automatic_encoder(texts)
    if switch and not local_folder(encoder):
        return (*switch, "Training will download it, and count the texts that it cuts.")
    return (*switch, *cut_forecast(encoder, texts), *encoder_advice(encoder, texts))
