"""The names and the version of the model file's parts."""

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
FORMAT_VERSION = 3  # 2 may hold a fine-tuned encoder, and 3 a vote of every training text

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
ENCODER_WEIGHTS = "encoder.safetensors"
TOKENIZER = "tokenizer.json"
