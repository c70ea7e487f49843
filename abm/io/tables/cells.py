"""What cells mean. They stay text until a caller asks for numbers or yes/no, so 007 is not 7.

A column holds each distinct text once, so reading a cell's meaning costs nothing per row.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd

from abm.config.errors import InputError, in_words, some

YES = frozenset({"yes", "y", "true", "t", "1", "positive", "pos"})
NO = frozenset({"no", "n", "false", "f", "0", "-1", "negative", "neg"})
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"})


def as_word(text: object) -> str:
    """Headers match in any letter case, spacing and punctuation: `Worker ID` is `workerid`."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def as_label(text: object) -> str:
    """Labels match in any letter case, and whole numbers in any spelling: +1 and 1,0 are 1."""
    label = normalize("NFKC", as_text(text)).casefold().replace("−", "-")
    if label.removesuffix(".") in ("yes", "no", "true", "false"):  # as language models answer
        return label.removesuffix(".")
    whole = re.fullmatch(r"\+?(-?\d+)(,00?|\.0+)?(e[+-]?0+)?", label)
    return whole[1] if whole else label


def as_text(cell: Any) -> str:
    """A cell as it was typed, as far as we can tell: spreadsheets and pandas turn 7 into 7.0."""
    if isinstance(cell, str):
        return cell.strip()
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell).strip()


def _name_rows(rows: Iterable[int]) -> str:
    """Such as `rows 2, 7 and 9`."""
    found = np.unique(np.fromiter(rows, int))
    names = [str(row) for row in found[:5]]
    if found.size > 5:
        names.append(f"{found.size - 5:,} more")
    return f"{'rows' if len(names) > 1 else 'row'} {in_words(names)}"


@dataclass(frozen=True)
class Column:
    """The cell in row `rows[i]` of the source is `texts[codes[i]]`."""

    source: str
    name: str
    rows: np.ndarray
    codes: np.ndarray
    texts: np.ndarray
    parts: tuple[tuple[str, str], ...] = ()
    part: np.ndarray | None = None
    """If it joins several columns, the place in `parts` of each cell's source and name."""

    @classmethod
    def of(cls, source: str, name: str, rows: np.ndarray, cells: pd.Series | pd.Index) -> Self:
        """From cells of any type."""
        try:
            codes, values = pd.factorize(cells)
        except TypeError:
            raise InputError(f"{source}: {name}: holds lists; give one value a cell") from None
        given, whole = values.tolist(), values.dtype.kind in "iu"
        words = not whole and set(map(type, given)) == {str}
        texts = [*map(str if whole else str.strip if words else as_text, given)]
        if codes.min(initial=0) < 0:
            texts.append("")  # pandas gives a missing cell the code -1, which points to this
        column = cls(source, name, rows, codes, np.array(texts, dtype=object))
        distinct = len(texts) == len(given) and (whole or texts == given)
        return column if distinct else column.merged()

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        """Several columns end to end. A message still names the one at fault."""
        if len(columns) == 1:
            return columns[0]
        codes, part, parts, start = [], [], list[tuple[str, str]](), 0
        for each in columns:
            codes.append(each.codes + start)
            part.append(
                len(parts) + (np.zeros(len(each.rows), int) if each.part is None else each.part)
            )
            parts += each.parts or [(each.source, each.name)]
            start += len(each.texts)
        rows, texts = (
            np.concatenate([getattr(x, name) for x in columns]) for name in ("rows", "texts")
        )
        first = columns[0]
        return cls(
            first.source,
            first.name,
            rows,
            np.concatenate(codes),
            texts,
            tuple(parts),
            np.concatenate(part),
        ).merged()

    def tiled(self, times: int) -> Self:
        """The whole column so many times over."""
        return replace(self, rows=np.tile(self.rows, times), codes=np.tile(self.codes, times))

    @property
    def cells(self) -> np.ndarray:
        """Each cell's text; an empty cell is ''."""
        return self.texts[self.codes]

    @property
    def empty(self) -> np.ndarray:
        """Where nothing was typed."""
        return self._cells_of(self.texts == "")

    @cached_property
    def labels(self) -> list[str]:
        """What each of `texts` says, with '' for NA and other marks of a missing value."""
        return ["" if (label := as_label(text)) in MISSING else label for text in self.texts]

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many cells have each label, the commonest first. Missing ones are left out."""
        found = Counter[str]()
        for label, count in zip(
            self.labels, np.bincount(self.codes, minlength=len(self.texts)).tolist(), strict=True
        ):
            found[label] += count
        return dict(
            sorted(((x, n) for x, n in found.items() if x and n), key=lambda x: (-x[1], x[0]))
        )

    def has(self, labels: Container[str]) -> np.ndarray:
        """Where the cell is one of these labels."""
        return self._cells_of(np.array([label in labels for label in self.labels], bool))

    def _cells_of(self, texts: np.ndarray) -> np.ndarray:
        return texts[self.codes] if texts.any() else np.zeros(self.codes.size, bool)

    def merged(self) -> Self:
        """With equal texts made one."""
        places, texts = pd.factorize(self.texts)
        return replace(self, codes=places[self.codes], texts=texts)

    def take(self, kept: np.ndarray) -> Self:
        """Only some rows."""
        codes, used = pd.factorize(self.codes[kept])
        part = None if self.part is None else self.part[kept]
        return replace(self, rows=self.rows[kept], codes=codes, texts=self.texts[used], part=part)

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        """If any cell is `wrong`, say where and why. `{}` in `problem` is the first one's text."""
        if not wrong.any():
            return
        problem = problem.replace("{}", f"{self.texts[self.codes[wrong.argmax()]]!r:.60}", 1)
        source, name = self.source, self.name
        if self.part is not None:
            source, name = self.parts[self.part[wrong.argmax()]]
            wrong = wrong & (self.part == self.part[wrong.argmax()])
        raise InputError(f"{source}: {_name_rows(self.rows[wrong])}: {name}: {problem}")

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

    def yes_no(self, positive: object = None) -> np.ndarray:
        """+1 for yes, -1 for no and 0 where missing.

        Yes/no, true/false, 1/0 and 1/-1 need no help. Any other pair needs `positive`, and the
        other label is then no. A third label is refused.
        """
        yes, no, cure = YES, NO, "is not yes/no, true/false, 1/0 or 1/-1; correct it, or "
        cure += "name the label for yes with --positive"
        if positive is not None:
            yes = frozenset({as_label(positive)})
            no = frozenset([label for label in self.counts if label not in yes][:1])
            cure = f"is a third label beside {some([*yes, *no])}; correct it or empty it"
        elif {"0", "-1"} <= self.counts.keys():
            self.refuse(
                self.has({"0"}), "0 and -1 both occur, so one may mean no answer; recode them"
            )
        self.refuse(self.has(self.counts.keys() - yes - no), "{} " + cure)
        return self.signs(yes, no)

    def signs(self, yes: Container[str], no: Container[str]) -> np.ndarray:
        """+1 and -1 for these labels, and 0 for any other."""
        return np.array([(x in yes) - (x in no) for x in self.labels], np.int8)[self.codes]
