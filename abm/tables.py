"""Tables as people save them: CSV with any separator, Excel, or a DataFrame.

Cells stay text until a caller asks for numbers or yes/no, so that the id 007 is not 7. Each
column holds its distinct texts once, so reading a cell's meaning costs nothing per row.
"""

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
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np
import pandas as pd

from abm.errors import InputError, suggest
from abm.files import read_text

TableLike: TypeAlias = str | Path | pd.DataFrame
LARGEST_FILE = 2**30
MOST_CELLS = 200_000_000
MOST_COLUMNS = 20_000

YES = frozenset({"yes", "y", "true", "t", "1", "positive", "pos"})
NO = frozenset({"no", "n", "false", "f", "0", "-1", "negative", "neg"})
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"})
_HEADER_WITHIN = 100


def as_word(text: object) -> str:
    """Headers match in any letter case, spacing and punctuation: `Worker ID` is `workerid`."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def as_label(text: object) -> str:
    """Labels match in any letter case, and whole numbers in any spelling: +1 and 1,0 are 1."""
    label = as_text(text).casefold().replace("−", "-")
    whole = re.fullmatch(r"\+?(-?\d+)([.,]0{1,2}|\.0+)?", label)
    return whole[1] if whole else label


def as_text(cell: Any) -> str:
    """A cell as it was typed, as far as we can tell: spreadsheets and pandas turn 7 into 7.0."""
    whole = isinstance(cell, float | np.floating) and abs(cell) < 1e16 and cell == int(cell)
    return str(int(cell) if whole else cell).strip()


def name_rows(rows: Iterable[int]) -> str:
    """Such as `rows 2, 7 and 9`."""
    found = np.unique(np.fromiter(rows, int))
    names = [str(row) for row in found[:5]] + [f"{found.size - 5:,} more"] * (found.size > 5)
    return f"rows {', '.join(names[:-1])} and {names[-1]}" if names[1:] else f"row {names[0]}"


@dataclass(frozen=True)
class Column:
    """The cell in row `rows[i]` of the source is `texts[codes[i]]`."""

    source: str
    name: str
    rows: np.ndarray
    codes: np.ndarray
    texts: np.ndarray

    @property
    def cells(self) -> np.ndarray:
        """Each cell's text; an empty cell is ''."""
        return self.texts[self.codes]

    @property
    def empty(self) -> np.ndarray:
        """Where nothing was typed."""
        return (self.texts == "")[self.codes]

    @cached_property
    def labels(self) -> list[str]:
        """What each of `texts` says, with '' for NA and other marks of a missing value."""
        return ["" if (label := as_label(text)) in MISSING else label for text in self.texts]

    def take(self, kept: np.ndarray) -> Self:
        """Only some rows."""
        codes, used = pd.factorize(self.codes[kept])
        return replace(self, rows=self.rows[kept], codes=codes, texts=self.texts[used])

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        """If any cell is `wrong`, say where and why. `{}` in `problem` is the first one's text."""
        if wrong.any():
            problem = problem.replace("{}", f"{self.texts[self.codes[wrong.argmax()]]!r:.60}")
            raise InputError(
                f"{self.source}: {name_rows(self.rows[wrong])}: {self.name}: {problem}"
            )

    def numbers(self) -> np.ndarray:
        """Floats, with NaN where missing. Reads 0,8 and 80% as 0.8, and lets `inf` through."""
        texts = pd.Series(self.labels, dtype=object)
        percent = texts.str.endswith("%").to_numpy(bool)
        values = pd.to_numeric(texts, errors="coerce").to_numpy(float, copy=True)
        if (np.isnan(values) & (texts != "").to_numpy()).any():
            plain = self._with_decimal_points(texts.str.replace(r"[\s'’]|%$", "", regex=True))
            values = pd.to_numeric(plain, errors="coerce").to_numpy(float)
            self.refuse(
                (np.isnan(values) & (texts != "").to_numpy())[self.codes], "{} is not a number"
            )
        return np.where(percent, values / 100, values)[self.codes]

    def _with_decimal_points(self, texts: pd.Series) -> pd.Series:
        """1,234 could be either of two numbers, so the other cells must show which."""
        grouped = {x: texts.str.fullmatch(rf"-?[1-9]\d{{0,2}}(\{x}\d{{3}})+") for x in ".,"}
        decimal = {x: texts.str.contains(rf"\{x}[^.,]*$") & ~grouped[x] for x in ".,"}
        if decimal[","].any() and not decimal["."].any():
            return texts.str.replace(".", "").str.replace(",", ".")
        if not decimal["."].any() or decimal[","].any():
            unclear = (grouped[","] & (texts.str.count(",") == 1)).to_numpy(bool)
            self.refuse(unclear[self.codes], "the comma in {} is ambiguous; write 1234 or 1.234")
        return texts.str.replace(",", ".").where(decimal[","], texts.str.replace(",", ""))

    def other_label(self, positive: object) -> str | None:
        """The commonest label besides `positive`, which must then be the one for no."""
        counts = pd.Series(np.bincount(self.codes, minlength=len(self.texts)), self.labels)
        counts = counts.groupby(level=0).sum().drop(["", as_label(positive)], errors="ignore")
        return str(counts.idxmax()) if counts.any() else None

    def yes_no(self, positive: object = None, negative: object = None) -> np.ndarray:
        """+1 for yes, -1 for no and 0 where missing.

        Yes/no, true/false, 1/0 and 1/-1 need no help. Any other pair needs `positive`; the other
        label is then no, unless `negative` names it. A third label is refused.
        """
        labels = np.array(self.labels, dtype=object)
        yes, no, cure = YES, NO, "is not yes/no, true/false, 1/0 or 1/-1; correct it, or "
        cure += "name the label for yes with --positive"
        if positive is not None:
            negative = self.other_label(positive) if negative is None else negative
            yes, no = frozenset({as_label(positive)}), frozenset({as_label(negative)})
            cure = f"is a third label beside '{positive}' and '{negative}'; correct it or empty it"
        elif {"0", "-1"} <= set(labels):
            cure = (
                "0 and -1 both occur, so one may mean no answer; empty those cells or recode them"
            )
            self.refuse((labels == "0")[self.codes], cure)
        signs = np.array([(label in yes) - (label in no) for label in labels], np.int8)
        self.refuse(((signs == 0) & (labels != ""))[self.codes], "{} " + cure)
        return signs[self.codes]


@dataclass(frozen=True)
class Table:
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
        texts = list(map(str if values.dtype.kind in "iu" else as_text, values.tolist()))
        if codes.min(initial=0) < 0:
            texts.append("")  # pandas gives a missing cell the code -1
        merged, distinct = pd.factorize(np.array(texts, dtype=object))
        return Column(self.source, name, self.rows, merged[codes], distinct)

    def find(self, *headers: str) -> int | None:
        """The place of the column that has the first of these headers to occur, if any does."""
        words = [as_word(name) for name in self.names]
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
) -> Table:
    """Read a table. The `headers` that it may have tell its header from a title above it.

    `sheet` picks one of a workbook's sheets, and `name` is what messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        frame = source
        if source.index.names != [None] or source.index.dtype.kind not in "iu":
            names = ["" if level is None else level for level in source.index.names]
            frame = source.reset_index(names=names, allow_duplicates=True)
        names = [as_text(column) for column in frame.columns]
        return _filled(Table(name, names, np.arange(1, len(frame) + 1), frame))
    if not isinstance(source, str | Path):
        raise InputError(f"{name}: must be a file's name or a DataFrame, not {source!r:.60}")
    path, words = Path(source), {as_word(header) for header in headers}
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: is in a format that cannot be read; save it as .xlsx or CSV")
    excel = path.suffix.lower() in (".xlsx", ".xlsm")
    grid = _read_sheet(path, words, sheet) if excel else _read_separated(path, words)
    top = [[as_text(cell) for cell in row] for row in grid[:_HEADER_WITHIN].to_numpy(object)]
    header = _find_header(top, words)[0]
    if header is None:
        raise InputError(f"{path}: has no header of two or more columns; name each in a first row")
    table = Table(str(path), top[header], np.arange(header + 2, len(grid) + 1), grid[header + 1 :])
    # An unquoted comma in a cell pushes the others along, which must not pass unnoticed.
    for place in range(max(i for i, name in enumerate(table.names) if name) + 1, grid.shape[1]):
        column = table[place]
        column.refuse(
            ~column.empty, "{} has no header; add one, or quote cells that hold a separator"
        )
    return _filled(table)


def _filled(table: Table) -> Table:
    """Without blank rows. Each column is searched only where those before it were empty."""
    blank = np.arange(len(table.rows))
    for place in np.argsort(
        [dtype.kind not in "iubf" for dtype in table.frame.dtypes], kind="stable"
    ):
        if not blank.size or table.frame.dtypes.iloc[place] in (np.int8, np.int64, bool):
            blank = blank[:0]
            break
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
        for known in [len(words & set(map(as_word, row)))]
    }
    header = max(scores, key=scores.__getitem__, default=None)
    return header, 0 if header is None else scores[header][0]


def _read_separated(path: Path, words: set[str]) -> pd.DataFrame:
    text = read_text(path, LARGEST_FILE)
    if "\0" in text:
        raise InputError(f"{path}: is not text; save it as CSV, or name it .xlsx if it is that")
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
