"""Fitting a table to a printed page, which cannot scroll."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from abm.views.page import Table

_ROOM = 96
"""Digits across A4 or Letter, in the size of type that report.html prints tables in."""
_PADDING = 2
_LONG_WORD = 16
_LONG_CELL = 30


@dataclass
class Sheet:
    """Some of a table's columns."""

    places: list[int]
    wrapping: set[int]
    """Those whose cells are text. The others stay on one line."""


def is_long(text: str) -> bool:
    """Whether it holds a word that may have to be broken."""
    return _widest(text.split()) > _LONG_WORD


def _widest(texts: Sequence[str]) -> int:
    return max((cell_len(str(text)) for text in texts), default=0)


def sheets(table: Table) -> list[Sheet]:
    """The columns in as few groups as fit, each beginning with those that name the rows."""
    widths, wrapping = [], set()
    for place, heading in enumerate(table.columns):
        width = _widest([row[place] for row in table.rows if place < len(row)])
        if width > (_LONG_WORD if place < table.names else _LONG_CELL):
            wrapping.add(place)
            width = _LONG_WORD
        # A heading is bold, and so a little wider.
        widths.append(max(width, 1.1 * min(_widest(str(heading).split()), _LONG_WORD)) + _PADDING)
    names = [x for x in range(min(table.names, len(widths))) if sum(widths[: x + 1]) < _ROOM / 2]
    groups = [list(names)]
    for place in range(len(names), len(widths)):
        if sum(widths[x] for x in groups[-1]) + widths[place] > _ROOM:
            groups.append(list(names))
        groups[-1].append(place)
    return [Sheet(places, wrapping) for places in groups]
