"""The names and the version of the model file's parts."""

import zipfile

import torch

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
# 2 may hold a fine-tuned encoder, 3 a vote of every training text, and 4 the source's table.
# 5 may lack the map and the table's other columns, and may hold findings.
FORMAT_VERSION = 5

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
SOURCE = "source.json"
FINDINGS = "findings.safetensors"
ENCODER_WEIGHTS = "encoder.safetensors"
TOKENIZER = "tokenizer.json"
CHECKSUMS = "checksums"  # among the findings: of the parts that they were worked out from


def checksums(archive: zipfile.ZipFile) -> torch.Tensor:
    """Return the checksums of the parts on which findings depend, so that none outlives a change to the file."""
    return torch.tensor([archive.getinfo(name).CRC for name in (DESCRIPTION, TENSORS, TEXTS)])
