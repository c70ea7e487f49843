"""What cells mean. They stay text until a caller asks for numbers or yes/no, so 007 is not 7.

A column holds each distinct text once, so reading a cell's meaning costs nothing per row.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd

from abm.config.errors import InputError, in_words

YES = frozenset({"yes", "y", "true", "t", "1", "positive", "pos"})
NO = frozenset({"no", "n", "false", "f", "0", "-1", "negative", "neg"})
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—"})


def as_word(text: object) -> str:
    """Headers match in any letter case, spacing and punctuation: `Worker ID` is `workerid`."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def as_label(text: object) -> str:
    """Labels match in any letter case, and whole numbers in any spelling: +1 and 1,0 are 1."""
    label = normalize("NFKC", as_text(text)).casefold().replace("−", "-")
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

    def merged(self) -> Self:
        """With equal texts made one."""
        places, texts = pd.factorize(self.texts)
        return replace(self, codes=places[self.codes], texts=texts)

    def take(self, kept: np.ndarray) -> Self:
        """Only some rows."""
        codes, used = pd.factorize(self.codes[kept])
        return replace(self, rows=self.rows[kept], codes=codes, texts=self.texts[used])

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        """If any cell is `wrong`, say where and why. `{}` in `problem` is the first one's text."""
        if wrong.any():
            problem = problem.replace("{}", f"{self.texts[self.codes[wrong.argmax()]]!r:.60}")
            raise InputError(
                f"{self.source}: {_name_rows(self.rows[wrong])}: {self.name}: {problem}"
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
