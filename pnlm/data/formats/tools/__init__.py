"""Annotation tools' exports become one row a text, with plain labels. Each tool is known by its columns."""

import re
from dataclasses import replace

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import literal
from pnlm.data.formats.tools import argilla, crowd, doccano, label_studio, prodigy, reviewed, spacy_cats, spreadsheets
from pnlm.data.table import RawTable

# The first that recognises a table reads it.
TOOLS = (
    (reviewed.recognises, reviewed.read),
    (label_studio.is_full_export, label_studio.read_full_export),
    (label_studio.is_flat_export, label_studio.read_flat_export),
    (prodigy.recognises, prodigy.read),
    (spacy_cats.recognises, spacy_cats.read),
    (crowd.is_mechanical_turk, crowd.read_mechanical_turk),
    (crowd.is_crowdflower, crowd.read_crowdflower),
    (argilla.recognises, argilla.read),
    (doccano.recognises, doccano.read),
)
_LINK_TO_A_FILE = re.compile(r"(/data/|(s3|gs|azure-blob)://).+|https?://\S+\.(txt|html?|pdf|jpe?g|png|wav|mp[34])\S*")


def read_annotations(table: RawTable) -> RawTable:
    """Return the table with one row for each text and the majority's labels, if it holds annotators' judgements."""
    if table.annotations_read:
        return table
    read = next((read for recognises, read in TOOLS if recognises(table)), spreadsheets.read)
    if read is not reviewed.read and (table.vote_columns or table.annotator_column):
        read = spreadsheets.read  # what the user has said overrules a tool's layout
    found = read(table)
    return table if found is table else replace(found, annotations_read=True)


def refuse_links(table: RawTable, column: str) -> None:
    """Refuse a tool's export whose tasks only link to their texts."""
    profile = table.profile(column)
    links = [cell for cell in profile.values if _LINK_TO_A_FILE.fullmatch(cell)]
    if table.tool not in ("", reviewed.NAME, spreadsheets.NAME) and len(links) > len(profile.values) / 2:
        raise PnlmError(
            f"The tasks of {table.file} hold links to their texts, such as {literal(links[0])}, and not the texts. "
            f"Put the texts themselves into {literal(column)}, or import them as text and export again."
        )
