"""A short list of encoders to offer, and how much work any encoder is."""

from dataclasses import dataclass

from pnlm.common.stored import read_json
from pnlm.encoders.spec import DEFAULT_ENCODER, local_folder

PAIR_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAPER_ENCODER = "google-bert/bert-base-uncased"
SHALLOW_ENCODER, DEEP_ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L12-v2"


@dataclass(frozen=True)
class EncoderSize:
    layers: int
    hidden: int
    megabytes: int  # to download

    @property
    def work(self) -> int:
        """Operations for one token. A layer has about 12 · hidden² weights, and each takes two."""
        return 24 * self.layers * self.hidden**2


@dataclass(frozen=True)
class Suggestion:
    family: str
    purpose: str
    size: EncoderSize


SUGGESTED_ENCODERS = {
    DEFAULT_ENCODER: Suggestion("BERT", "English, the best all-rounder", EncoderSize(12, 384, 133)),
    SHALLOW_ENCODER: Suggestion("BERT", "English, weaker on sentiment", EncoderSize(6, 384, 91)),
    MULTILINGUAL_ENCODER: Suggestion("BERT", "other languages and scripts", EncoderSize(12, 384, 471)),
    PAIR_ENCODER: Suggestion("BERT", "pairs of texts", EncoderSize(6, 384, 91)),
    PAPER_ENCODER: Suggestion("BERT", "the paper's; best fine-tuned", EncoderSize(12, 768, 440)),
    "FacebookAI/roberta-base": Suggestion("RoBERTa", "English; best fine-tuned", EncoderSize(12, 768, 499)),
    "facebook/bart-base": Suggestion("BART", "English; its encoder half is used", EncoderSize(6, 768, 558)),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Suggestion(
        "Llama", "English; reads left to right", EncoderSize(30, 576, 269)
    ),
}


def size_of(name: str) -> EncoderSize | None:
    """None for an encoder that is neither on the list nor on this machine."""
    if name in SUGGESTED_ENCODERS:
        return SUGGESTED_ENCODERS[name].size
    if (folder := local_folder(name)) is None:
        return None
    try:
        config = read_json(folder / "config.json")
        layers = next(config[key] for key in ("encoder_layers", "num_hidden_layers", "n_layers") if key in config)
        hidden = next(config[key] for key in ("hidden_size", "d_model", "dim") if key in config)
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        return EncoderSize(int(layers), int(hidden), size // 10**6)
    except (OSError, ValueError, TypeError, StopIteration):
        return None
