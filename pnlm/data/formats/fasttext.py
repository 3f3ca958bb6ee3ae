"""A fastText file has one text a line, with a word such as `__label__positive` for each of its labels."""

import re
from itertools import islice

from pnlm.common import limits
from pnlm.data.formats.base import DataFile
from pnlm.data.table import LABEL_SEPARATOR, RawTable

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_COMMENTS = re.compile(r"(?<!\S)__comment__.*")  # doccano puts them after the text


def recognises(file: DataFile) -> bool:
    lines = list(islice(filter(str.strip, file.text[:100_000].split("\n")), 20))
    labelled = sum(bool(_LABEL.search(line)) for line in lines)
    return labelled > len(lines) / 2 and not re.match(r"\s*__label__[^\s,;]+[,;]\S", file.text)


def read(file: DataFile) -> list[RawTable]:
    limits.ROWS.check(file.text.count("\n__label__"), file.name)
    lines = {number: line for number, line in enumerate(file.text.split("\n"), start=1) if line.strip()}
    lines = {number: _COMMENTS.sub("", line) for number, line in lines.items()}
    # fastText's own example scripts put " , " after the label.
    texts = [_LABEL.sub("", line).strip().removeprefix(", ") for line in lines.values()]
    labels = [LABEL_SEPARATOR.join(_LABEL.findall(line)) for line in lines.values()]
    return [RawTable(file.name, {"text": texts, "label": labels}, list(lines), format="fastText")]
