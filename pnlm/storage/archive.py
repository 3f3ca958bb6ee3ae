"""The names and the version of the model file's parts."""

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
FORMAT_VERSION = 1

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
