"""Lines that a program joined with a space, an @ or the like, and without quotes, as many corpora are."""

from pnlm.data.formats.delimited.quoting import Row, well_formed


def follows_csv(lines: list[str], separator: str) -> bool:
    """Whether the lines are a table with quotes where it needs them, or one of more than two columns."""
    if len(separator) > 1:
        return False
    if separator != " " and all(line.count(separator) > 1 for line in lines if line.strip()):
        return True
    quoted = any(line.startswith('"') or f'{separator}"' in line for line in lines)
    return quoted and len({len(row) for row in well_formed(lines, separator) or () if row}) == 1


def split_plainly(lines: list[str], separator: str) -> list[Row]:
    """If the texts hold the separator too, each line is cut once, at the end where values repeat."""
    stripped = [line.strip() for line in lines]
    filled = [line for line in stripped if line]
    if separator != " " and len({line.count(separator) for line in filled}) == 1:
        return [line.split(separator) if line else [] for line in stripped]
    firsts = {line.split(separator, 1)[0] for line in filled}
    lasts = {line.rsplit(separator, 1)[-1] for line in filled}
    cut = str.split if len(firsts) < len(lasts) else str.rsplit
    return [cut(line, separator, 1) if line else [] for line in stripped]
