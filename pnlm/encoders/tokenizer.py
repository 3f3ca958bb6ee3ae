"""A tokenizer turns texts into token ids. It is set up once and never changed, so threads may share it.

The library tokenizes all of a text before it cuts it, and keeps the rest. So it is given only a long text's start.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import regex
import torch
import unicodedata2 as unicodedata  # Python's own table lacks the emoji that are newer than that Python
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pnlm.corpus import Text, parts
from pnlm.encoders.files import fetch
from pnlm.encoders.spec import LOADING, EncoderSpec, fingerprint, using_transformers
from pnlm.encoders.tuned import Vocabulary

if TYPE_CHECKING:
    import tokenizers

MARGIN = 128  # tokens; cutting a text changes only its last word, and WordPiece makes at most 100 of one
CHARACTERS_PER_TOKEN = 6  # a generous first guess
MOST_CHARACTERS = 1_000_000  # that are searched for a window's worth of tokens
# A group bounds memory, and is still large enough to find neighbours in length.
TEXTS_PER_GROUP, CHARACTERS_PER_GROUP = 8192, 1_000_000

_SIGN = r"[[\p{S}\p{Extended_Pictographic}]--\p{ASCII}]"
_MODIFIER = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]"  # a variation selector, a skin tone, or a region's tag
_FLAG, _KEYCAP = r"\p{Regional_Indicator}{2}", r"[0-9#*]\ufe0f?\u20e3"
SYMBOL = rf"{_FLAG}|{_KEYCAP}|{_SIGN}(?:{_MODIFIER}|\u200d{_SIGN}?)*"  # all that is drawn as one picture
_SYMBOL = regex.compile(SYMBOL, regex.VERSION1)

IN_NO_VOCABULARY = ("\U0001d000", "\U0001d001")  # signs of Byzantine music
MOST_REPEATS = 10  # a rating's stars are all read, but a line drawn of one symbol doesn't fill the window
SYMBOLS_REMEMBERED = 4096


@dataclass(frozen=True)
class Tokens:
    """These are one text's tokens, with the attributes of the library's `Encoding`, such as `ids`."""

    encoding: "tokenizers.Encoding"
    text: Text
    prefix: str
    names: "SymbolNames | None"

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "encoding"), name)

    def __len__(self) -> int:
        return len(self.encoding)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Return each token's span in the text as it was typed. A first text's spans count the prefix.

        All the tokens of a symbol's name have the symbol's span.
        """
        offsets = list(self.encoding.offsets)
        if self.names:
            origins = [self.names.origins(half) for half in _halves(self.text)]
            shift = len(self.prefix)
            origins[0] = [(at, at + 1) for at in range(shift)] + [(at + shift, to + shift) for at, to in origins[0]]
            for place, (part, (start, end)) in enumerate(zip(self.sequence_ids, offsets, strict=True)):
                if part is not None and end:
                    to = origins[part][end - 1][1]
                    offsets[place] = (origins[part][start][0] if start < end else to, to)
        return offsets


class Tokenizer:
    """A tokenizer puts the prefix before each text, names its unknown symbols, and cuts it at the window."""

    def __init__(self, spec: EncoderSpec) -> None:
        self._prefix, self._window = spec.prefix, spec.window
        self._backend, self.vocabulary = load_vocabulary(spec)
        self._backend.no_padding()
        self._backend.enable_truncation(spec.window)
        self.names = SymbolNames(self._backend) if spec.names_symbols else None

    def __call__(self, texts: Sequence[Text]) -> list[Tokens]:
        found = self._backend.encode_batch([self._start(text) for text in texts])
        for tokens in found:
            if not len(tokens):  # an encoder with no special tokens, and a text of nothing that it knows
                tokens.pad(1, pad_id=self.vocabulary.pad_id)
        return [Tokens(tokens, text, self._prefix, self.names) for tokens, text in zip(found, texts, strict=True)]

    def groups(self, texts: Sequence[Text]) -> Iterator[dict[int, Tokens]]:
        """Yield the tokens of any number of texts, a group at a time, under each text's row."""
        start, characters = 0, 0
        for end, text in enumerate(texts, 1):
            characters += self.size_of(text)
            if end in (len(texts), start + TEXTS_PER_GROUP) or characters >= CHARACTERS_PER_GROUP:
                yield dict(enumerate(self(texts[start:end]), start))
                start, characters = end, 0

    def size_of(self, text: Text) -> int:
        """Return about how many of the text's characters fit into the window."""
        return min(sum(map(len, parts(text))), CHARACTERS_PER_TOKEN * self._window)

    def prefix_length(self) -> int:
        """Return the number of tokens in the prefix, counting the special tokens before it."""
        tokens = self._backend.encode(self._prefix)
        return len(tokens) - tokens.special_tokens_mask[-1] if self._prefix and len(tokens) else 0

    def inputs(self, tokens: Sequence[Tokens]) -> dict[str, Tensor]:
        """Return the network's arguments for a batch, padded on the right."""

        def padded(rows: list[list[int]], filler: int = 0) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)

        inputs = {
            "input_ids": padded([text.ids for text in tokens], self.vocabulary.pad_id),
            "attention_mask": padded([[1] * len(text) for text in tokens]),
        }
        if self.vocabulary.has_segments:
            inputs["token_type_ids"] = padded([text.type_ids for text in tokens])
        return inputs

    def _start(self, text: Text) -> Text:
        """Return the prefix and enough of the text's start to give the same window of tokens as the whole text."""
        halves = [self.names.read(half) if self.names else half for half in _halves(text)]
        halves[0] = self._prefix + halves[0]
        enough = self._window + MARGIN
        if max(map(len, halves)) > enough + MARGIN:
            # Of a pair, the longer half gets the window's odd token, so it must stay the longer. In a tie, the second.
            ends = self._token_ends(halves)
            for rank, half in enumerate(sorted(range(len(halves)), key=lambda half: len(ends[half]))):
                kept = enough + 2 * MARGIN * rank
                if len(ends[half]) > kept + MARGIN:
                    halves[half] = halves[half][: ends[half][kept]]
        return halves[0] if len(halves) == 1 else (halves[0], halves[1])

    def _token_ends(self, halves: list[str]) -> list[list[int]]:
        """Return where each half's tokens end. Only the longer may be left unfinished, far past the window."""
        length = CHARACTERS_PER_TOKEN * (self._window + 4 * MARGIN)
        while True:
            found = (self._backend.encode(half[:length], add_special_tokens=False) for half in halves)
            ends = [[end for piece in (first, *first.overflowing) for _, end in piece.offsets] for first in found]
            unfinished = [len(ends[half]) for half in range(len(halves)) if len(halves[half]) > length]
            other = min(map(len, ends)) if len(halves) == 2 else 0
            if not unfinished or (len(unfinished) == 1 and unfinished[0] > max(self._window, other) + 4 * MARGIN):
                return ends
            length *= 4


def get_tokenizer(spec: EncoderSpec) -> Tokenizer:
    """Return the process's one copy of this encoder's tokenizer, without loading the network."""
    files = fingerprint(spec)
    with LOADING:
        return _load_tokenizer(spec, files)


@lru_cache(maxsize=4)
def _load_tokenizer(spec: EncoderSpec, files: Hashable) -> Tokenizer:
    return Tokenizer(spec)


def load_vocabulary(spec: EncoderSpec) -> tuple["tokenizers.Tokenizer", Vocabulary]:
    """Return a new tokenizer of the tokenizers library, and the `Vocabulary` from which it can be rebuilt."""
    import tokenizers
    from tokenizers import normalizers, processors

    with using_transformers(spec) as transformers:
        if spec.tuned:
            return tokenizers.Tokenizer.from_str(spec.tuned.vocabulary.rules), spec.tuned.vocabulary
        loaded = transformers.AutoTokenizer.from_pretrained(fetch(spec.name, spec.revision), trust_remote_code=False)
        # Without its files, transformers makes up a tokenizer that reads every word as unknown.
        if len(loaded) <= len(loaded.all_special_tokens) + 1:
            raise ValueError("it has no tokenizer")
        backend = loaded.backend_tokenizer
        if spec.lowercase:
            backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
        if loaded.eos_token and not backend.num_special_tokens_to_add(True):
            # A decoder would run the halves of a pair together.
            backend.post_processor = processors.TemplateProcessing(
                single=["$A"],
                pair=["$A", "end", "$B:1"],
                special_tokens=[{"id": "end", "ids": [loaded.eos_token_id], "tokens": [loaded.eos_token]}],
            )
        pad_id = loaded.pad_token_id or 0  # a decoder has none; it is masked anyway
        return backend, Vocabulary(backend.to_str(), pad_id, "token_type_ids" in loaded.model_input_names)


def was_cut(text: Text, tokens: Tokens) -> bool:
    """Return whether the text was longer than the window."""
    return bool(tokens.overflowing) or max(map(len, parts(text))) > MOST_CHARACTERS


def _halves(text: Text) -> list[str]:
    """Return the text's parts as valid UTF-8. Half of an emoji, in a cut-off tweet, would stop the tokenizer."""
    return [part[:MOST_CHARACTERS].encode(errors="replace").decode() for part in parts(text)]


def has_symbol(text: str) -> bool:
    """Return whether the text holds a symbol outside ASCII, which some encoder may not know."""
    return not text.isascii() and _SYMBOL.search(text) is not None


class SymbolNames:
    """This class replaces each emoji or other symbol that a tokenizer doesn't know by its Unicode name.

    Otherwise 😍 and 🤮 would be the same unknown token. Unicode never changes a name, so a stored model keeps its
    answers. A tokenizer that works on bytes knows every symbol, so its texts stay as they are.
    """

    def __init__(self, backend: "tokenizers.Tokenizer") -> None:
        self._backend = backend
        first, second = map(self._ids, IN_NO_VOCABULARY)
        self._unknown_id = first[-1] if first and first == second else None
        self._name: Callable[[str], str | None] = lru_cache(SYMBOLS_REMEMBERED)(self._name_if_unknown)

    def read(self, text: str) -> str:
        """Return the text with a name in the place of each unknown symbol."""
        pieces, done = [], 0
        for start, end, words in self._replacements(text):
            pieces += [text[done:start], words]
            done = end
        return "".join([*pieces, text[done:]])

    def origins(self, text: str) -> list[tuple[int, int]]:
        """Return, for each character of `read(text)`, the span of `text` that it stands for."""
        spans, done = [], 0
        for start, end, words in self._replacements(text):
            spans += [(place, place + 1) for place in range(done, start)]
            # The spaces around a name belong to nothing, or a neighbour's token would reach into the symbol.
            before, after = words.startswith(" "), words.endswith(" ")
            spans += [(start, start)] * before + [(start, end)] * (len(words) - before - after) + [(end, end)] * after
            done = end
        return spans + [(place, place + 1) for place in range(done, len(text))]

    def _replacements(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield each unknown symbol's span, and its name with the spaces that set it apart from its neighbours."""
        last, last_end, repeats = "", 0, 0
        for found in () if text.isascii() else _SYMBOL.finditer(text):
            if (name := self._name(found.group())) is None:
                continue
            start, end = found.span()
            repeats = repeats + 1 if (name, start) == (last, last_end) else 0
            before = " " * (start > last_end and not text[start - 1].isspace())
            after = " " * bool(text[end : end + 1].strip())
            yield start, end, before + name + after if repeats < MOST_REPEATS else ""
            last, last_end = name, end

    def _name_if_unknown(self, symbol: str) -> str | None:
        if self._knows(symbol):
            return None
        if regex.fullmatch(_FLAG, symbol):
            return "flag " + "".join(unicodedata.name(letter)[-1] for letter in symbol)
        if regex.fullmatch(_KEYCAP, symbol):
            return f"keycap {symbol[0]}"
        signs = [joined[0] for joined in symbol.split("\u200d") if joined]  # each without its modifiers
        words = [sign if self._knows(sign) else unicodedata.name(sign, sign).lower() for sign in signs]
        region = "".join(chr(ord(tag) - 0xE0000) for tag in symbol if "\U000e0020" < tag < "\U000e007f")
        return " ".join(filter(None, [*words, region]))

    def _knows(self, symbol: str) -> bool:
        return self._unknown_id not in self._ids(symbol)

    def _ids(self, text: str) -> list[int]:
        return list(self._backend.encode(text, add_special_tokens=False).ids)
