"""A file's cells before any is understood: their limits, and the row that heads them."""

from pathlib import Path
from statistics import median_low

from abm.config.errors import InputError
from abm.io.tables.cells import as_word

LARGEST_FILE = 2**30
MOST_CELLS = 200_000_000
MOST_COLUMNS = 20_000
HEADER_WITHIN = 100


def find_header(top: list[list[str]], words: set[str]) -> tuple[int | None, int]:
    """The first row that is as wide as the table and has the most known words, and their count."""
    ends = [max((i for i, cell in enumerate(row, 1) if cell.strip()), default=0) for row in top]
    usual = median_low([end for end in ends if end > 1] or [2])
    scores = {
        place: (known if end >= usual or known > 1 else 0, end >= usual)
        for place, (row, end) in enumerate(zip(top, ends, strict=True))
        if sum(bool(cell.strip()) for cell in row) > 1
        for known in [_known(row, words)]
    }
    header = max(scores, key=scores.__getitem__, default=None)
    return header, 0 if header is None else scores[header][0]


def _known(row: list[str], words: set[str]) -> int:
    """One known word beside votes, as in a row named `truth`, does not make a header."""
    cells = [as_word(cell) for cell in row if cell.strip()]
    known = len(words.intersection(cells))
    voting = len(set(cells)) <= len(cells) / 2 + 1 < len(cells) or not {"yes", "no"}.isdisjoint(
        cells
    )
    return 0 if known == 1 and voting else known


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        limits = f"{MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells"
        raise InputError(f"{path}: is larger than the limit of {limits}")
