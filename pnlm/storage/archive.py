"""The names and the version of the model file's parts."""

SUFFIX = ".pnlm"
FORMAT_NAME = "pnlm-model"
FORMAT_VERSION = 2  # 2 may hold a fine-tuned encoder

DESCRIPTION = "model.json"
TENSORS = "tensors.safetensors"
TEXTS = "texts.jsonl"
ENCODER_WEIGHTS = "encoder.safetensors"
TOKENIZER = "tokenizer.json"
