"""Finding the table in a file or a DataFrame."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Self, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError
from abm.io.files import note_input, read_text
from abm.io.tables.cells import Column, as_label, as_text, as_word
from abm.io.tables.grid import HEADER_WITHIN, LARGEST_FILE, find_header
from abm.io.tables.records import is_json, read_records
from abm.io.tables.separated import as_tabbed, read_separated
from abm.io.tables.workbook import UNCALCULATED, read_sheet

TableLike: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class InputTable:
    """The rows below the header, without the blank ones."""

    source: str
    names: list[str]
    """The headers, as typed. A column may have none."""
    rows: np.ndarray
    """Each row's number in the source, from 1."""
    frame: pd.DataFrame
    given: pd.DataFrame | None = None
    """The user's own DataFrame, if it was one. An index that is not a count leads the columns."""

    def __getitem__(self, place: int) -> Column:
        column = self.peek(place)
        if self.given is None and UNCALCULATED in column.texts:
            cure = "open the workbook in a spreadsheet and save it again"
            column.refuse(column.cells == UNCALCULATED, f"a formula has no stored value; {cure}")
        return column

    def peek(self, place: int) -> Column:
        """A column that may never be used, so that nothing in it is refused."""
        if place not in self._columns:
            name, cells = self.names[place] or f"column {place + 1}", self.frame.iloc[:, place]
            self._columns[place] = Column.of(self.source, name, self.rows, cells)
        return self._columns[place]

    @cached_property
    def _columns(self) -> dict[int, Column]:
        return {}

    def take(self, rows: np.ndarray) -> Self:
        """Only the rows in these places."""
        return replace(self, rows=self.rows[rows], frame=self.frame.iloc[rows])

    @cached_property
    def _words(self) -> list[str]:
        return [as_word(name) for name in self.names]

    def find(self, *headers: str) -> int | None:
        """The place of the column that has the first of these headers to occur, if any does."""
        words = self._words
        for header in headers:
            if words.count(as_word(header)) > 1 and self.names.count(header) != 1:
                self.refuse(f"two columns are headed '{header}'; rename or remove one")
            if as_word(header) in words:
                return (
                    self.names.index(header)
                    if header in self.names
                    else words.index(as_word(header))
                )
        return None

    def refuse(self, problem: str) -> NoReturn:
        """Blame the table as a whole."""
        raise InputError(f"{self.source}: {problem}")


def read_table(
    source: TableLike,
    headers: Collection[str] = (),
    sheet: str | None = None,
    name: str = "table",
    labels: Collection[str] | None = None,
) -> InputTable:
    """Read a table. The `headers` that it may have tell its header from a title above it.

    `sheet` picks one of a workbook's sheets, and `name` is what messages call a DataFrame. If it
    may have no header, give the `labels` that would show its first row to be data.
    """
    if isinstance(source, pd.DataFrame):
        return _filled(whole_frame(source, name))
    if not isinstance(source, str | Path):
        raise InputError(f"{name}: must be a file's name or a DataFrame, not {source!r:.60}")
    path, words = Path(source), {as_word(header) for header in headers}
    grid = _read_grid(path, words, sheet)
    if not isinstance(next(iter(grid), 0), str):  # records name their own columns
        return _filled(_below_header(path, grid, words, labels))
    return _filled(InputTable(str(path), list(grid.columns), grid.index.to_numpy(), grid))


def whole_frame(given: pd.DataFrame, name: str) -> InputTable:
    """A DataFrame with its blank rows."""
    frame = given
    if given.index.names != [None] or given.index.dtype.kind not in "iu":
        names = ["" if level is None else level for level in given.index.names]
        frame = given.reset_index(names=names, allow_duplicates=True)
    names = [as_text(column) for column in frame.columns]
    return InputTable(name, names, np.arange(1, len(frame) + 1), frame, given)


def read_rows(path: Path, limit: int) -> list[list[str]]:
    """The cells of each line of a file that needs no header, less blank cells and # comments."""
    grid = _read_grid(path, set(), None, limit, plain_list=True)
    return [[text for cell in row if (text := as_text(cell).strip())] for row in grid.to_numpy()]


def _read_grid(
    path: Path,
    words: set[str],
    sheet: str | None,
    limit: int = LARGEST_FILE,
    plain_list: bool = False,
) -> pd.DataFrame:
    note_input(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: is in a format that cannot be read; save it as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return read_sheet(path, words, sheet)
    text = read_text(path, limit)
    if "```" in text:
        text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # the fence around a pasted table
    if not plain_list and is_json(path, text):
        return read_records(path, text, words)
    return read_separated(path, as_tabbed(text) if plain_list else text, words)


def _below_header(
    path: Path, grid: pd.DataFrame, words: set[str], labels: Collection[str] | None
) -> InputTable:
    top = [[as_text(cell) for cell in row] for row in grid[:HEADER_WITHIN].to_numpy(object)]
    header, known = find_header(top, words if labels is None else set())
    if header is None:
        raise InputError(f"{path}: has no header of two or more columns; name each in a first row")
    rows = np.arange(1, len(grid) + 1)
    if labels is not None and _is_data(top[header], top[header + 1 :], words, labels):
        return InputTable(str(path), [""] * grid.shape[1], rows[header:], grid[header:])
    table = InputTable(str(path), top[header], rows[header + 1 :], grid[header + 1 :])
    # An unquoted comma in a cell pushes the others along, which must not pass unnoticed.
    for place in range(max(i for i, name in enumerate(table.names) if name) + 1, grid.shape[1]):
        column = table.peek(place)
        column.refuse(
            ~column.empty, "{} has no header; add one, or quote cells that hold a separator"
        )
    if table.rows[2:].size and str(table.frame.iat[1, 0]).startswith('{"ImportId"'):
        table = table.take(np.arange(2, len(table.rows)))  # Qualtrics has three rows of headers
    if known > 1:  # files that were pasted end to end repeat their header
        again = np.flatnonzero(table.frame[0].to_numpy() == grid.iat[header, 0])
        again = again[(table.frame.iloc[again] == grid.iloc[header]).all(axis=1)]
        table = table.take(np.delete(np.arange(len(table.rows)), again)) if again.size else table
    return table


def _is_data(
    row: list[str], below: list[list[str]], words: set[str], labels: Collection[str]
) -> bool:
    """A header's cells are no labels, and do not come again in their columns."""
    again = [
        bool(cell) and any(cell == each[place] for each in below) for place, cell in enumerate(row)
    ]
    known = [as_word(cell) in words and not seen for cell, seen in zip(row, again, strict=True)]
    if known[0] or sum(known) > 1:
        return False
    return any(again) or any(as_label(cell) in labels for cell in row)


def _filled(table: InputTable) -> InputTable:
    """Without blank rows. Each column is searched only where those before it were empty."""
    never_empty = any(dtype in (np.int8, np.int64, bool) for dtype in table.frame.dtypes)
    blank = np.arange(0 if never_empty else len(table.rows))
    for place in range(len(table.names)):
        if blank.size:
            blank = blank[table.take(blank).peek(place).empty]
    if blank.size == len(table.rows) and (table.given is None or not blank.size):
        table.refuse("has no rows below its header")
    if blank.size in (0, len(table.rows)):  # a frame's index still names its rows
        return table
    return table.take(np.delete(np.arange(len(table.rows)), blank))
