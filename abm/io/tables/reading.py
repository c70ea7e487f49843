"""Finding the table in a file: its sheet, separator and header."""

import csv
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError, suggest
from abm.io.files import note_input, read_text
from abm.io.tables.cells import Column, as_text, as_word

TableLike: TypeAlias = str | Path | pd.DataFrame
LARGEST_FILE = 2**30
MOST_CELLS = 200_000_000
MOST_COLUMNS = 20_000
_HEADER_WITHIN = 100


@dataclass(frozen=True)
class InputTable:
    """The rows below the header, without the blank ones."""

    source: str
    names: list[str]
    """The headers, as typed. A column may have none."""
    rows: np.ndarray
    """Each row's number in the source, from 1."""
    frame: pd.DataFrame

    def __getitem__(self, place: int) -> Column:
        name = self.names[place] or f"column {place + 1}"
        try:
            codes, values = pd.factorize(self.frame.iloc[:, place])
        except TypeError:
            self.refuse(f"{name}: holds lists or tables; give one value a cell")
        whole, missing = values.dtype.kind in "iu", codes.min(initial=0) < 0
        # pandas gives a missing cell the code -1, which points to the last text.
        texts = [*map(str if whole else as_text, values.tolist())]
        if missing:
            texts.append("")
        column = Column(self.source, name, self.rows, codes, np.array(texts, dtype=object))
        return column if whole and not missing else column.merged()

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
    source: TableLike, headers: Collection[str] = (), sheet: str | None = None, name: str = "table"
) -> InputTable:
    """Read a table. The `headers` that it may have tell its header from a title above it.

    `sheet` picks one of a workbook's sheets, and `name` is what messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        frame = source
        if source.index.names != [None] or source.index.dtype.kind not in "iu":
            names = ["" if level is None else level for level in source.index.names]
            frame = source.reset_index(names=names, allow_duplicates=True)
        names = [as_text(column) for column in frame.columns]
        return _filled(InputTable(name, names, np.arange(1, len(frame) + 1), frame))
    if not isinstance(source, str | Path):
        raise InputError(f"{name}: must be a file's name or a DataFrame, not {source!r:.60}")
    path, words = Path(source), {as_word(header) for header in headers}
    grid = _read_grid(path, words, sheet)
    top = [[as_text(cell) for cell in row] for row in grid[:_HEADER_WITHIN].to_numpy(object)]
    header = _find_header(top, words)[0]
    if header is None:
        raise InputError(f"{path}: has no header of two or more columns; name each in a first row")
    table = InputTable(
        str(path), top[header], np.arange(header + 2, len(grid) + 1), grid[header + 1 :]
    )
    # An unquoted comma in a cell pushes the others along, which must not pass unnoticed.
    for place in range(max(i for i, name in enumerate(table.names) if name) + 1, grid.shape[1]):
        column = table[place]
        column.refuse(
            ~column.empty, "{} has no header; add one, or quote cells that hold a separator"
        )
    return _filled(table)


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
        return _read_sheet(path, words, sheet)
    text = read_text(path, limit)
    return _read_separated(path, _as_tabbed(text) if plain_list else text, words)


def _as_tabbed(text: str) -> str:
    """A list typed by hand may have comments, and another separator on each line."""
    lines = (re.sub(r"#(\s.*|$)", "", line) for line in text.splitlines())  # but not a #N/A
    return "\n".join(
        re.sub(r"[,;\t]" if re.search(r"[,;\t]", x) else r"\s+", "\t", x) for x in lines
    )


def _filled(table: InputTable) -> InputTable:
    """Without blank rows. Each column is searched only where those before it were empty."""
    never_empty = any(dtype in (np.int8, np.int64, bool) for dtype in table.frame.dtypes)
    blank = np.arange(0 if never_empty else len(table.rows))
    for place in range(len(table.names)):
        if blank.size:
            blank = blank[replace(table, frame=table.frame.iloc[blank])[place].empty]
    if blank.size == len(table.rows):
        table.refuse("has no rows below its header")
    if not blank.size:
        return table
    kept = np.delete(np.arange(len(table.rows)), blank)
    return replace(table, rows=table.rows[kept], frame=table.frame.iloc[kept])


def _find_header(top: list[list[str]], words: set[str]) -> tuple[int | None, int]:
    """The first row that is as wide as the table and has the most known words, and their count."""
    ends = [max((i for i, cell in enumerate(row, 1) if cell.strip()), default=0) for row in top]
    usual = median_low([end for end in ends if end > 1] or [2])
    scores = {
        place: (known if end >= usual or known > 1 else 0, end >= usual)
        for place, (row, end) in enumerate(zip(top, ends, strict=True))
        if sum(bool(cell.strip()) for cell in row) > 1
        for known in [len(words & set(map(as_word, set(row))))]
    }
    header = max(scores, key=scores.__getitem__, default=None)
    return header, 0 if header is None else scores[header][0]


def _read_separated(path: Path, text: str, words: set[str]) -> pd.DataFrame:
    if "\0" in text:
        raise InputError(f"{path}: is not text; save it as CSV, or name it .xlsx if it is that")
    if "```" in text:
        text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # the fence around a pasted table
    start = text[: 2**22]

    def top(separator: str) -> list[list[str]]:
        lines = csv.reader(StringIO(start, None), delimiter=separator, skipinitialspace=True)
        return list(islice(lines, _HEADER_WITHIN))

    def fit(separator: str) -> tuple[int, int]:
        rows = top(separator)
        return _find_header(rows, words)[1], sum(len(row) > 1 for row in rows)

    try:
        # A comma may be a decimal mark and a space part of a name, so they lose a tie.
        separator = max("\t;|,", key=fit)
        separator = " " if not fit(separator)[0] and fit(" ")[0] > 1 else separator
        width = max(map(len, top(separator)), default=0) + 1
        _check_size(path, text.count("\n"), width)
        return pd.read_csv(
            StringIO(text, None),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{path}: {cause}; look for a stray quote or separator") from None


def _read_sheet(path: Path, words: set[str], name: str | None) -> pd.DataFrame:
    from openpyxl import load_workbook

    def rows(sheet: Any) -> Iterable[list[Any]]:
        sheet.reset_dimensions()  # some programs write them wrongly
        return (["" if x is None else x for x in row] for row in sheet.iter_rows(values_only=True))

    def fit(sheet: Any) -> tuple[int, bool]:
        top = [list(map(as_text, row)) for row in islice(rows(sheet), _HEADER_WITHIN)]
        header, known = _find_header(top, words)
        return known, header is not None

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > LARGEST_FILE:
                raise InputError(f"{path}: unpacks to more than 1 GB; save it as CSV")
            book = load_workbook(file, read_only=True, data_only=True)
            fits = {sheet.title: fit(sheet) for sheet in book.worksheets}
            best = [name] if name else [x for x in fits if fits[x] == max(fits.values())]
            if best[0] not in fits:
                raise InputError(f"{path}: has no sheet '{name}'; {suggest(name, fits)}")
            if best[1:] and fits[best[0]][1]:
                raise InputError(
                    f"{path}: sheets {', '.join(best)} all hold tables; name or keep one"
                )
            grid, width = [], 0
            for row in rows(book[best[0]]):
                grid.append(row)
                _check_size(path, len(grid), width := max(width, len(row)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except Exception:  # openpyxl raises many kinds for a damaged file
        raise InputError(f"{path}: is not an Excel workbook; save it again, or as CSV") from None
    return pd.DataFrame([row + [""] * (width - len(row)) for row in grid], dtype=object)


def _check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        limits = f"{MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells"
        raise InputError(f"{path}: is larger than the limit of {limits}")
