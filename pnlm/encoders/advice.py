"""This module suggests encoders, chooses one by the texts' language, and says how one will cope with the texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from pnlm.common.errors import PnlmError, warn
from pnlm.common.paths import read_json
from pnlm.common.phrasing import listed
from pnlm.common.progress import OnProgress
from pnlm.corpus import Text, parts
from pnlm.encoders.files import fetch, local_folder
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderSpec, describe_encoder, unsupported_modules
from pnlm.encoders.tokenizer import get_tokenizer, has_symbol, was_cut

PAIR_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAPER_ENCODER = "google-bert/bert-base-uncased"
SHALLOW_ENCODER, DEEP_ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L12-v2"

TEXTS_SAMPLED, CHARACTERS_SAMPLED = 200, 200
MOST_TOKENIZED = 3000
# What English is taken for besides itself: slang for Nigerian Pidgin, science for Latin, and codes for no language.
LIKE_ENGLISH = ("en", "pcm", "la", "zxx")
MOST_FOREIGN = 0.25  # of the texts
SURE_OF_TEXT, SURE_OF_SAMPLE = 0.5, 0.75  # probabilities
SPECIAL_TOKENS = 8  # more than any encoder adds


@dataclass(frozen=True)
class EncoderSize:
    layers: int
    hidden: int
    megabytes: int  # to download

    @property
    def work(self) -> int:
        """Return the operations for one token. A layer has about 12 · hidden² weights, and each takes two."""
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
    """Return the encoder's size, or None if it is neither among the suggested ones nor on this machine."""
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


def automatic_encoder(texts: Sequence[Text]) -> tuple[str, tuple[str, ...]]:
    """Return the encoder for these texts if the user has named none, and a note if it isn't the default."""
    if _is_english(texts):
        return DEFAULT_ENCODER, ()
    note = (
        f"Many of these texts aren't in English, so training takes the multilingual encoder {MULTILINGUAL_ENCODER}. "
        f"To keep the English one, name it: {DEFAULT_ENCODER}."
    )
    return MULTILINGUAL_ENCODER, (note,)


def fetch_automatic_encoder(texts: Sequence[Text], on_progress: OnProgress) -> str:
    """Announce and fetch the `automatic_encoder`, and return its name. If it can't be fetched, keep the default."""
    name, notes = automatic_encoder(texts)
    warn(*notes)
    if name != DEFAULT_ENCODER:
        try:
            fetch(name, None, on_progress)
        except PnlmError as error:
            warn(f"The multilingual encoder can't be fetched, so training keeps {DEFAULT_ENCODER}. {error}")
            return DEFAULT_ENCODER
    return name


def _is_english(texts: Sequence[Text]) -> bool:
    """Return whether an English encoder suits the texts. Names, codes and a few foreign texts don't speak against it.

    A text of a word or two has no sure language. It counts as foreign only if the whole sample confirms the guess.
    """
    step = (len(texts) // TEXTS_SAMPLED) | 1  # odd, since languages may alternate
    sample = [" ".join(part[:CHARACTERS_SAMPLED] for part in parts(text)) for text in texts[::step]]
    classify = _language_identifier().classify
    overall, confidence = classify(" ".join(sample))
    confirmed = overall if confidence > SURE_OF_SAMPLE else None
    foreign = sum(
        language not in LIKE_ENGLISH and (probability > SURE_OF_TEXT or language == confirmed)
        for language, probability in map(classify, sample)
    )
    return foreign <= MOST_FOREIGN * len(sample)


@cache
def _language_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def encoder_advice(encoder: str, texts: Sequence[Text], fine_tuned: bool = False) -> tuple[str, ...]:
    """Return notes on where this encoder suits these texts badly, or isn't used as its repository states."""
    if encoder != DEFAULT_ENCODER or not texts:
        return _unsupported_note(encoder)
    advice = []
    if not fine_tuned and not isinstance(texts[0], str):
        advice.append(
            f"These are pairs, and the frozen {DEFAULT_ENCODER} is weak on pairs. {PAIR_ENCODER} was trained to "
            "read two texts together, and does far better on whether one answers the other. So does fine-tuning."
        )
    if not _is_english(texts):
        advice.append(
            f"Many of these texts aren't in English, and {DEFAULT_ENCODER} reads only English. "
            f"Try {MULTILINGUAL_ENCODER}."
        )
    return tuple(advice)


def _unsupported_note(encoder: str) -> tuple[str, ...]:
    folder = local_folder(encoder)
    unused = unsupported_modules(folder) if folder else []
    note = f"The encoder's {listed(unused)} won't be used, so its encodings differ from those of sentence-transformers."
    return (note,) if unused else ()


def cut_note(encoder: EncoderSpec, cut: int, estimated: bool = False) -> tuple[str, ...]:
    """Return the note that this many texts are longer than the window, or no note if none is."""
    texts = "1 text is" if cut == 1 else f"{'About ' * estimated}{cut:,} texts are"
    note = f"{texts} longer than the encoder's window of {encoder.window} tokens, and will be cut there."
    return (note,) if cut else ()


def cut_forecast(encoder: str, texts: Sequence[Text], window: int | None = None) -> tuple[str, ...]:
    """Return a note on how many texts the encoder will cut. Among very many long ones, a sample is counted."""
    try:
        spec = describe_encoder(encoder, window=window)
        # Outside a symbol's name, a token covers at least one byte, so most texts are known to fit without a tokenizer.
        room = spec.window - len(spec.prefix.encode()) - SPECIAL_TOKENS
        starts = ("".join(part[:room] for part in parts(text)) for text in texts)
        may_be_cut = (len(start.encode(errors="replace")) >= room or has_symbol(start) for start in starts)
        long = list(compress(texts, may_be_cut))
        sample = long[:: 1 + len(long) // MOST_TOKENIZED]
        groups = get_tokenizer(spec).groups(sample) if sample else ()
        cut = sum(was_cut(sample[row], tokens) for group in groups for row, tokens in group.items())
    except PnlmError as error:
        return (f"It isn't known how many texts the encoder will cut. {error}",)
    return cut_note(spec, round(cut * len(long) / max(1, len(sample))), len(sample) < len(long))
