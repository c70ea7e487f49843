"""Fitting a table to a printed page, which cannot scroll."""

from collections.abc import Sequence
from dataclasses import replace

from rich.cells import cell_len

from abm.views.page import Table

_ROOM = 96
"""Digits across A4 or Letter, in the size of type that report.html prints tables in."""
_PADDING = 2
_LONG_WORD = 16
_LONG_CELL = 30


def is_long(text: str) -> bool:
    """Whether it holds a word that may have to be broken."""
    return _widest(str(text).split()) > _LONG_WORD


def _widest(texts: Sequence[str]) -> int:
    return max((cell_len(str(text)) for text in texts), default=0)


def _cells(table: Table, place: int) -> list[str]:
    return [row[place] if place < len(row) else "" for row in table.rows]


def wrapping(table: Table) -> list[bool]:
    """Whether each column is of text. The cells of the others stay on one line."""
    return [
        _widest(_cells(table, place)) > (_LONG_WORD if place < table.names else _LONG_CELL)
        for place in range(len(table.columns))
    ]


def _widths(table: Table) -> list[float]:
    widths = []
    for place, (heading, wraps) in enumerate(zip(table.columns, wrapping(table), strict=True)):
        cells = _LONG_WORD if wraps else _widest(_cells(table, place))
        bold = 1.1 * min(_widest(str(heading).split()), _LONG_WORD)
        widths.append(max(cells, bold) + _PADDING)
    return widths


def sheets(table: Table) -> list[Table]:
    """The table in as few parts as fit, each beginning with the columns that name the rows."""
    widths = _widths(table)
    if sum(widths) <= _ROOM:
        return [table]
    if sum(widths[: table.names]) > _ROOM / 2:
        rows = [[str(number), *row] for number, row in enumerate(table.rows, 1)]
        return sheets(Table(["row", *table.columns], rows, table.caption))
    names = list(range(table.names))
    groups = [list(names)]
    for place in range(table.names, len(widths)):
        if sum(widths[x] for x in groups[-1]) + widths[place] > _ROOM:
            groups.append(list(names))
        groups[-1].append(place)
    return [
        replace(
            table,
            columns=[table.columns[x] for x in group],
            rows=[list(row) for row in zip(*(_cells(table, x) for x in group), strict=True)],
            caption=table.caption if group is groups[0] else "The same rows, continued.",
        )
        for group in groups
    ]
