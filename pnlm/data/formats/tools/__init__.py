"""Annotation tools' exports become one row a text, with plain labels. Each is known by its columns."""

from pnlm.data.formats.tools import doccano, label_studio, label_studio_min, prodigy, reviewed, spacy_cats
from pnlm.data.table import RawTable

# The first that recognises a table reads it.
TOOLS = (reviewed, label_studio, label_studio_min, prodigy, spacy_cats, doccano)


def read_annotations(table: RawTable) -> RawTable:
    """A table that no tool wrote, or that has been read already, stays as it is."""
    tool = None if table.tool else next((tool for tool in TOOLS if tool.recognises(table)), None)
    return tool.read(table) if tool else table
