"""The `.pnlm` file: a zip of JSON, safetensors and a table of texts. Nothing in it can run."""

from pnlm.model.file.archive import FORMAT_VERSION, SUFFIX
from pnlm.model.file.reading import is_model_file, read_model
from pnlm.model.file.writing import model_bytes, write_model
