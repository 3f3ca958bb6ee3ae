"""Files, folders, presets and the Hub become one kind of labelled table, with a report."""

from pnlm.data.codebook import CodebookSource, as_table, codebook_corpus, read_codebook
from pnlm.data.columns import Columns
from pnlm.data.export import check_table_path, table_bytes, write_table
from pnlm.data.formats import FORMAT_NAMES
from pnlm.data.formats.workbook import sheet_names
from pnlm.data.hub import PRESETS
from pnlm.data.labelled import LabelledData, read_data
from pnlm.data.options import ReadOptions
from pnlm.data.report import Skipped
from pnlm.data.sources import Inputs, RawData, Source, local_files, open_source, read_inputs
from pnlm.data.splits import make_corpus, measured_rows
