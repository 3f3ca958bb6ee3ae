"""The names and the version of the model file's parts."""

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
# 2 may hold a fine-tuned encoder, 3 a vote of every training text, and 4 the source's table. 5 may lack the map.
FORMAT_VERSION = 5

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
SOURCE = "source.json"
ENCODER_WEIGHTS = "encoder.safetensors"
TOKENIZER = "tokenizer.json"
