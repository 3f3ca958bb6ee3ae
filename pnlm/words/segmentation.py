"""Splits a text into whole words as it was typed, and finds the tokens that each is made of."""

from dataclasses import dataclass

import regex

from pnlm.corpus import Text, parts
from pnlm.encoders import SYMBOL
from pnlm.encoders.tokenizer import Tokens

# Scripts that are written without spaces go by the character, as do punctuation and emoji.
_LETTERS = r"(?:(?!" + SYMBOL + r")[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]])+"
_WORD = regex.compile(rf"{SYMBOL}|{_LETTERS}(?:['’-]{_LETTERS})*|\X", regex.VERSION1)
_BROKEN_WORD = regex.compile(r"(?<=\S)\s+\S{,30}\Z", regex.REVERSE)


@dataclass(frozen=True)
class Word:
    """Locates one word in a text and in the encoder's input."""

    part: int  # 1 in the second text of a pair
    start: int
    end: int
    text: str
    tokens: tuple[int, ...]  # their places in the encoder's input


def opening(text: Text, tokens: Tokens, prefix: str, most: int) -> Text:
    """Return the whole words within about the first `most` tokens. The halves of a pair share them."""
    halves = parts(text)
    ends: list[list[int]] = [[] for _ in halves]
    for part, (_, end) in zip(tokens.sequence_ids, tokens.offsets, strict=True):
        if part is not None:
            ends[part].append(end - (0 if part else len(prefix)))
    kept = []
    for half, own in zip(halves, ends, strict=True):
        share = max(most // len(halves), most - (sum(map(len, ends)) - len(own)))
        if len(own) > share:
            start = half[: own[share - 1]]
            half = start if half[len(start) :][:1].isspace() else _BROKEN_WORD.sub("", start)
        kept.append(half)
    return (kept[0], kept[1]) if len(kept) == 2 else kept[0]


def split_words(text: Text, tokens: Tokens, prefix: str) -> list[Word]:
    """Return the words that the encoder reads, without special tokens, the prefix, or anything past the window."""
    halves = parts(text)
    spans = [[found.span() for found in _WORD.finditer(half) for _ in found.group()] for half in halves]
    words: list[Word] = []
    for place, (part, (start, end)) in enumerate(zip(tokens.sequence_ids, tokens.offsets, strict=True)):
        if part is None:
            continue
        shift = 0 if part else len(prefix)
        letters = [at for at in range(max(0, start - shift), end - shift) if not halves[part][at].isspace()]
        if not letters:
            continue
        start, end = spans[part][letters[0]][0], spans[part][letters[-1]][1]
        earlier: tuple[int, ...] = ()
        if words and words[-1].part == part and start < words[-1].end:
            start, earlier = words[-1].start, words.pop().tokens
        words.append(Word(part, start, end, halves[part][start:end], (*earlier, place)))
    return words
