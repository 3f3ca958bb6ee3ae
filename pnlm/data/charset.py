"""Bytes become text, in whatever encoding they were saved."""

import codecs
import re
from itertools import islice

from pnlm.errors import PnlmError

_MARKS = [  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_LATIN = ["cp1252", "mac_roman", "cp1250", "iso8859_2", "cp1254", "cp1257", "cp850"]
_OTHER_SCRIPTS = [
    *("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
]
_ALPHABETS = [  # the letters beyond ASCII that turn up together in one language
    "àâæçéèêëîïôœùûüÿ",
    "äöüßé",
    "áéíñóúü¿¡ºª",
    "áàâãçéêíóôõúºª",
    "àèéìòù",
    "åäöæøé",
    "áðéíóúýþæö",
    "àâçéèêëîïôûüäöáíñóúãå",  # English, with its borrowed words and names
    "ąćęłńóśźż",
    "áčďéěíňóřšťúůýžäľôĺŕ",
    "áéíóöőúüű",
    "ăâîşţ",
    "čćđšž",
    "çğıİöşüâ",
    "ąčęėįšųūžāēģīķļņ",
]
_PUNCTUATION = "‘’“”„–—…€£«»°•©®™½×§·´\xa0"
_OUT_OF_PLACE = re.compile(r"(?<=[a-z])[À-ÖØ-ÞŠŽŒŸ]|(?<=[a-zA-Z])[‘“„€£«»°•©®™½×§](?=[a-z])")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1e]")
_SAMPLE = 100_000


def decode(content: bytes, file: str) -> tuple[str, tuple[str, ...]]:
    """The text, with every line ending as LF, and a note if the encoding was a guess."""
    text, notes = _decode(content, file)
    text = text.rstrip("\x00\x1a")  # padding, and the end mark of DOS
    start = text[:_SAMPLE]
    if len(_CONTROLS.findall(start)) > max(2, len(start) // 50):
        raise _not_text(file)
    text = text.lstrip("\ufeff").replace("\x00", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined end to end have a byte-order mark in the middle too.
    return text.replace("\n\ufeff", "\n"), notes


def _not_text(file: str) -> PnlmError:
    return PnlmError(f"{file} is not text in any usual encoding: save the table as CSV (UTF-8) or XLSX.")


def _decode(content: bytes, file: str) -> tuple[str, tuple[str, ...]]:
    if wide := _wide_encoding(content):
        try:
            return content.decode(wide), ()
        except UnicodeDecodeError as error:
            raise _not_text(file) from error
    try:
        return content.decode("utf-8"), ()
    except UnicodeDecodeError:
        content = content.removeprefix(codecs.BOM_UTF8)
    if (mended := _mostly_utf8(content)) is not None:
        return mended, (f"{file} mixes UTF-8 with another encoding. Check the accents in its texts.",)
    encoding = _legacy_encoding(content)
    if encoding is None:
        raise _not_text(file)
    shown = encoding.replace("cp125", "Windows-125").replace("_", "-")
    note = f"{file} is not UTF-8 and was read as {shown}. If its letters look wrong, save it as UTF-8."
    return content.decode(encoding, "replace"), (note,)


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero half of each space, separator and line end.
    even, odd = content[:_SAMPLE:2].count(0), content[1:_SAMPLE:2].count(0)
    if max(even, odd) > max(4 * min(even, odd), min(len(content), _SAMPLE) // 100, 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _mostly_utf8(content: bytes) -> str | None:
    """UTF-8 with some lines pasted in from a Windows file, or None if that isn't what this is."""
    lines, sound, broken = [], 0, 0
    for line in content.split(b"\n"):
        try:
            lines.append(line.decode("utf-8"))
            sound += not line.isascii()
        except UnicodeDecodeError:
            escaped = line.decode("utf-8", "surrogateescape")
            lines.append(re.sub("[\udc80-\udcff]", _as_windows_letter, escaped))
            broken += 1
            if broken > 1000 and not sound:
                return None
    return "\n".join(lines) if 4 * sound >= broken else None


def _as_windows_letter(escaped: re.Match[str]) -> str:
    return escaped[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _legacy_encoding(content: bytes) -> str | None:
    from charset_normalizer import from_bytes

    lines = (line for line in content.splitlines() if not line.isascii())
    sample = b"\n".join(islice(lines, 500))
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample[:_SAMPLE])]
    for japanese in ("cp932", "euc_jp"):  # a short Japanese file also passes for Korean, but its kana tell
        if len(re.findall("[ぁ-ん]", sample[:_SAMPLE].decode(japanese, "replace"))) > sum(runs) / 6:
            return japanese
    in_whole_words = sum(run for run in runs if run > 2) > sum(runs) / 3
    if in_whole_words and (match := from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()):
        return match.encoding
    # Detectors can't tell the Latin code pages apart from a few accents, but spelling can.
    oddness = {name: _oddness(sample[:_SAMPLE].decode(name, "replace")) for name in _LATIN}
    likeliest = min(_LATIN, key=lambda name: oddness[name] + 0.15 * (name != "cp1252"))
    if oddness[likeliest] > 0.3 and len(runs) > 10:
        match = from_bytes(sample, cp_isolation=_LATIN + _OTHER_SCRIPTS).best()
        return match.encoding if match else None
    return likeliest


def _oddness(text: str) -> float:
    """The share of the characters beyond ASCII that no single language would put there."""
    foreign = re.findall(r"[^\x00-\x7f]", text)
    letters = [letter for letter in foreign if letter not in _PUNCTUATION]
    alphabets = (set(alphabet + alphabet.upper()) for alphabet in _ALPHABETS)
    strange = min(sum(letter not in alphabet for letter in letters) for alphabet in alphabets)
    return (strange + len(_OUT_OF_PLACE.findall(text))) / max(len(foreign), 1)
