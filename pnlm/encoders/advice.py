"""What to tell a user about how an encoder will cope with their data."""

from collections.abc import Sequence
from itertools import compress

from pnlm.common.errors import PnlmError
from pnlm.common.phrasing import listed
from pnlm.corpus import Text, parts
from pnlm.encoders.catalogue import MULTILINGUAL_ENCODER, PAIR_ENCODER
from pnlm.encoders.encoder import get_tokenizer
from pnlm.encoders.habits import describe_encoder, unfollowed_habits
from pnlm.encoders.spec import DEFAULT_ENCODER, EncoderSpec, local_folder
from pnlm.encoders.symbols import has_symbol
from pnlm.encoders.tokenizer import was_cut

TEXTS_SAMPLED = 100
MOST_TOKENIZED = 3000
LAST_LATIN_LETTER = 0x24F
SPECIAL_TOKENS = 8  # more than any encoder adds


def encoder_advice(encoder: str, texts: Sequence[Text], fine_tuned: bool = False) -> tuple[str, ...]:
    if encoder != DEFAULT_ENCODER or not texts:
        return _habits_note(encoder)
    advice = []
    if not fine_tuned and not isinstance(texts[0], str):
        advice.append(
            f"These are pairs, and the frozen {DEFAULT_ENCODER} is weak on pairs. {PAIR_ENCODER} was trained to "
            "read two texts together, and does far better on whether one answers the other. So does fine-tuning."
        )
    sample = texts[:: max(1, len(texts) // TEXTS_SAMPLED)]
    letters = [letter for text in sample for part in parts(text) for letter in part[:200] if letter.isalpha()]
    if sum(ord(letter) > LAST_LATIN_LETTER for letter in letters) > 0.1 * len(letters):
        advice.append(
            f"Many of these texts aren't in English, and {DEFAULT_ENCODER} reads only English. "
            f"Try {MULTILINGUAL_ENCODER}."
        )
    return tuple(advice)


def _habits_note(encoder: str) -> tuple[str, ...]:
    folder = local_folder(encoder)
    habits = unfollowed_habits(folder) if folder else []
    note = f"The encoder's {listed(habits)} won't be used, so its encodings differ from those of sentence-transformers."
    return (note,) if habits else ()


def cut_note(encoder: EncoderSpec, cut: int, estimated: bool = False) -> tuple[str, ...]:
    texts = "1 text is" if cut == 1 else f"{'About ' * estimated}{cut:,} texts are"
    note = f"{texts} longer than the encoder's window of {encoder.window} tokens, and will be cut there."
    return (note,) if cut else ()


def cut_forecast(encoder: str, texts: Sequence[Text], window: int | None = None) -> tuple[str, ...]:
    """Before training: how many texts the encoder will cut. Among very many long ones, a sample is counted."""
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
