"""An Excel sheet as its owner sees it."""

import re
import warnings
import zipfile
from collections.abc import Iterable
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import pandas as pd

from abm.config.errors import InputError, suggest
from abm.io.tables.cells import as_text
from abm.io.tables.grid import HEADER_WITHIN, LARGEST_FILE, check_size, find_header

UNCALCULATED = "=\ufffe"
"""Stands for a formula that no spreadsheet has worked out. No XML can hold it."""
Grid = list[list[Any]]


def read_sheet(path: Path, words: set[str], name: str | None) -> pd.DataFrame:
    """The named sheet, or else the visible one that shows the most of these header `words`."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > LARGEST_FILE:
                raise InputError(f"{path}: unpacks to more than 1 GB; save it as CSV")
            book = load_workbook(file, read_only=True, data_only=True)
            sheet = _choose(path, book, words, name)
            grid, width = [], 0
            for row in _rows(sheet):
                grid.append(row)
                check_size(path, len(grid), width := max(width, len(row)))
            grid = [row + [""] * (width - len(row)) for row in grid]
            _fill_gaps(grid, sheet, words)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except Exception:  # openpyxl raises many kinds for a damaged file
        raise InputError(f"{path}: is not an Excel workbook; save it again, or as CSV") from None
    return pd.DataFrame(grid, dtype=object)


def _rows(sheet: Any) -> Iterable[list[Any]]:
    sheet.reset_dimensions()  # some programs write them wrongly
    return (["" if x is None else x for x in row] for row in sheet.iter_rows(values_only=True))


def _header(rows: Iterable[list[Any]], words: set[str]) -> tuple[int | None, int]:
    return find_header([list(map(as_text, row)) for row in islice(rows, HEADER_WITHIN)], words)


def _choose(path: Path, book: Any, words: set[str], name: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name:
        if name not in sheets:
            raise InputError(f"{path}: has no sheet '{name}'; {suggest(name, sheets)}")
        return sheets[name]
    found = {x: _header(_rows(y), words) for x, y in sheets.items() if y.sheet_state == "visible"}
    fits = {title: (known, header is not None) for title, (header, known) in found.items()}
    best = [title for title in fits if fits[title] == max(fits.values())]
    if best[1:] and fits[best[0]][1]:
        raise InputError(f"{path}: sheets {', '.join(best)} all hold tables; name or keep one")
    return sheets[best[0]]


def _fill_gaps(grid: Grid, sheet: Any, words: set[str]) -> None:
    """Cells that read as empty but are not: merged ones, and formulas with no stored value."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    # openpyxl tells of neither unless it loads every sheet whole, twice.
    with sheet._get_source() as source:
        xml = source.read()
    if not re.search(rb"[<:](mergeCell|f)[ >/]", xml):
        return
    header = _header(grid, words)[0] or 0
    for _, element in iterparse(BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "c" and element.find("{*}f") is not None:
            # A formula that gave "" has the type of a string.
            if not element.findtext("{*}v") and element.get("t") != "str":
                row, column = coordinate_to_tuple(element.attrib["r"])
                grid[row - 1][column - 1] = UNCALCULATED
        elif tag == "mergeCell":
            left, top, right, bottom = range_boundaries(element.attrib["ref"])
            # One that runs across from the first column is a heading or a remark.
            if header + 1 < top <= len(grid) and left <= len(grid[0]) and (left > 1 or right == 1):
                for cells in grid[top - 1 : bottom]:
                    span = len(cells[left - 1 : right])
                    cells[left - 1 : right] = [grid[top - 1][left - 1]] * span
        elif tag == "row":
            element.clear()
