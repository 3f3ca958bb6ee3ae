"""A file for each annotator, named after them, as in doccano's archives."""

from dataclasses import replace
from pathlib import PurePosixPath

from pnlm.common import limits
from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import named
from pnlm.data.folders.base import Folder, is_data
from pnlm.data.formats.tools import doccano
from pnlm.data.table import RawTable


def choose(members: list[str]) -> list[str]:
    """Only their contents tell these files from any others."""
    return list(filter(is_data, members))


def read(folder: Folder, files: list[str]) -> list[RawTable]:
    tables: list[RawTable] = []
    for file in files:
        try:
            tables.append(folder.tables(file)[0])
        except PnlmError as error:
            raise error if tables else _no_layout(folder, files) from None
        limits.ROWS.check(sum(map(len, tables)), folder.name)
        if not doccano.has_its_columns(tables[-1]):
            raise _no_layout(folder, files)
    names = dict.fromkeys(name for table in tables for name in table.cells)
    cells = {name: [cell for table in tables for cell in table.cells.get(name, [None] * len(table))] for name in names}
    users = [PurePosixPath(file).stem for file, table in zip(files, tables, strict=True) for _ in table.row_numbers]
    # The first file's rows keep their numbers, and it holds every text unless the work was divided.
    numbers: list[int] = []
    faults: dict[int, str] = {}
    for table in tables:
        offset = numbers[-1] if numbers else 0
        numbers += [offset + number for number in table.row_numbers]
        faults |= {offset + number: fault for number, fault in table.faults.items()}
    notes = tuple(note for table in tables for note in table.notes)
    joined = replace(tables[0], file=folder.name, cells=cells, row_numbers=numbers, faults=faults, notes=notes)
    share_texts = len(doccano.examples(joined)) < len(joined)
    if not (share_texts or doccano.recognises(joined)):
        raise _no_layout(folder, files)
    return [replace(joined, cells={**cells, "username": users})]


def _no_layout(folder: Folder, files: list[str]) -> PnlmError:
    return PnlmError(
        f"{folder.name} holds {named(files)}, and none is called train, validation or test: "
        "choose one file, or rename them."
    )
