"""Emoji and other symbols that an encoder doesn't know are read as their Unicode names.

Otherwise 😍 and 🤮 would be the same unknown token. Unicode never changes a name, so a stored model keeps its answers.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import regex
import unicodedata2 as unicodedata  # Python's own table lacks the emoji that are newer than that Python

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SIGN = r"[[\p{S}\p{Extended_Pictographic}]--\p{ASCII}]"
_MODIFIER = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]"  # a variation selector, a skin tone, or a region's tag
_FLAG, _KEYCAP = r"\p{Regional_Indicator}{2}", r"[0-9#*]\ufe0f?\u20e3"
SYMBOL = rf"{_FLAG}|{_KEYCAP}|{_SIGN}(?:{_MODIFIER}|\u200d{_SIGN}?)*"  # all that is drawn as one picture
_SYMBOL = regex.compile(SYMBOL, regex.VERSION1)

IN_NO_VOCABULARY = ("\U0001d000", "\U0001d001")  # signs of Byzantine music
MOST_REPEATS = 10  # a rating's stars are all read, but a line drawn of one symbol doesn't fill the window
SYMBOLS_REMEMBERED = 4096


def has_symbol(text: str) -> bool:
    """Return whether the text holds a symbol outside ASCII, which some encoder may not know."""
    return not text.isascii() and _SYMBOL.search(text) is not None


class SymbolNames:
    """Rewrites texts for one tokenizer. A tokenizer that works on bytes knows every symbol, so nothing changes."""

    def __init__(self, backend: "Tokenizer") -> None:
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
