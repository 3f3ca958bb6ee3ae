"""Rows with more cells than their table, as when a typed text holds a comma and has no quotes."""

from collections import Counter

from pnlm.data.formats.delimited.quoting import Row
from pnlm.data.grid import find_header
from pnlm.data.profiles import cells_fit, column_profiles, wordiest


def rejoin_long_rows(rows: list[Row], lines: list[str], separator: str) -> tuple[list[int], dict[int, str]]:
    """Join the pieces again, in place. Gives the numbers of the rows rejoined, and a reason for the others."""
    if len(set(map(len, rows)) - {0}) < 2:
        return [], {}
    header, first = find_header(rows)
    width = len(rows[header]) if header is not None else _narrowest_usual(rows[first:])
    long = [index for index in range(first, len(rows)) if "".join(rows[index][width:]).strip()]
    if not long:
        return [], {}
    regular = [row for row in rows[first:] if len(row) >= width and not "".join(row[width:]).strip()]
    as_typed = _pieces_as_typed(lines, separator, width)
    pieces = {index: as_typed.get(tuple(rows[index]), rows[index]) for index in long}
    punctuated = all(any(piece.startswith(" ") for piece in row) for row in pieces.values())
    one_more = {len(rows[index]) for index in long} == {width + 1}
    if header is not None and one_more and not regular and not punctuated:
        # Every row has one cell more than the header. R writes its row names so, at the start.
        row_names = len({rows[index][0] for index in long if " " not in rows[index][0]}) == len(long)
        rows[header] = ["", *rows[header]] if row_names else [*rows[header], ""]
        return [], {}

    profiles = column_profiles(regular, width)
    text = wordiest(profiles) if regular else _first_punctuated(pieces[long[0]], width)
    joined = {index: _joined(row, text, width, separator) for index, row in pieces.items()}
    if len(regular) < len(long):  # too few sound rows to show which values a column has
        profiles = column_profiles([*regular, *joined.values()], width)
    rejoined, faults = [], {}
    for index, row in joined.items():
        after_text = [profiles[place].expects(row[place]) for place in range(text + 1, width)]
        # If the row makes sense as it stands, what is left over may be a note or a second label.
        sound_already = any(cells_fit(rows[index], profiles)) and all(cells_fit(rows[index], profiles))
        if not after_text or (any(after_text) and False not in after_text and not sound_already):
            rejoined.append(index + 1)
        else:
            faults[index + 1] = f"it has {len(rows[index])} cells where the table has {width}"
        rows[index] = row
    return rejoined, faults


def _narrowest_usual(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return min((width for width, count in widths.items() if count >= widths.total() / 5), default=2)


def _pieces_as_typed(lines: list[str], separator: str, width: int) -> dict[tuple[str, ...], Row]:
    """Reading dropped the space after each separator. Inside a text it has to come back."""
    pieces = (line.rstrip("\n").split(separator) for line in lines if line.count(separator) >= width)
    return {tuple(piece.lstrip(" ") for piece in row): row for row in pieces}


def _first_punctuated(pieces: Row, width: int) -> int:
    """The first cell that a separator and a space follow, as a comma in a sentence."""
    return next((place for place, after in enumerate(pieces[1:width]) if after.startswith(" ")), width - 1)


def _joined(row: Row, text: int, width: int, separator: str) -> Row:
    while not row[-1].strip():
        row = row[:-1]
    end = text + len(row) - width + 1
    return [*row[:text], separator.join(row[text:end]), *row[end:]]
