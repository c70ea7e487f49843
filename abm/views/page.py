"""A result as words and tables, written once for both the terminal and the HTML report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from io import StringIO
from math import isfinite, log10
from typing import IO


def number(value: float | None, digits: int = 4) -> str:
    """A figure to so many significant digits, or a dash for one that does not exist."""
    return "–" if value is None else f"{value + 0:.{digits}g}"


def digits_for(losses: Iterable[float | None]) -> int:
    """Four significant digits, and more if a large constant is common to all of these."""
    known = [each for each in losses if each is not None and isfinite(each)]
    size = max(map(abs, known), default=0)
    if size < 10:
        return 4
    return min(max(4, 3 + int(log10(size / (max(known) - min(known) or 1)))), 15)


def share(value: float | None) -> str:
    """A probability, never rounded to a 0 or a 1 that it is not."""
    if value is None:
        return "–"
    if 0 < value < 0.001:
        return f"{value:.1e}"
    return ">0.9999" if 0.99995 <= value < 1 else f"{value:.4f}"


def interval(ends: list[float] | None, digits: int = 4) -> str:
    """Two ends."""
    return "–" if ends is None else f"{number(ends[0], digits)} to {number(ends[1], digits)}"


def printable(text: str) -> str:
    """Users' text must not carry control codes to a terminal or a plot."""
    return "".join(each if each.isprintable() else " " for each in str(text))


@dataclass
class Table:
    """A table in a report.

    Parameters
    ----------
    columns
        The headings. The first column names each row.
    rows
        The cells, as text.
    caption
        What a report says above it, for a reader who has nothing else.
    names
        How many columns name a row. A report repeats them where it splits a wide table.

    Examples
    --------
    >>> abm.Table(["season", "loss"], [["winter", "0.21"], ["summer", "0.08"]]).rows[0]
    ['winter', '0.21']
    """

    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    names: int = 1


@dataclass
class Heading:
    """Begins a section of a report."""

    text: str


@dataclass
class Aside:
    """A paragraph that only a report has room for."""

    text: str


@dataclass
class Plot:
    """The place in a report for any plot that has this name, or has it as its `gid`."""

    name: str


@dataclass
class Terms:
    """Words, each with its meaning, in a report."""

    meanings: Mapping[str, str]


Part = str | Table | Heading | Aside | Plot | Terms


def table_of(heading: str, values: Mapping[str, object]) -> Table:
    """A row for each number, with the standard error that `NAME_se` gives it."""
    numbers = {name: x for name, x in values.items() if isinstance(x, int | float)}
    rows = [
        [name.replace("_", " "), number(value), number(numbers.get(f"{name}_se"), 2)]
        for name, value in numbers.items()
        if not name.endswith("_se")
    ]
    if any(name.endswith("_se") for name in values):
        return Table([heading, "estimate", "s.e."], rows)
    return Table([heading, "estimate"], [row[:2] for row in rows])


@dataclass
class Page:
    """A title, then paragraphs and tables, then the one thing to take away."""

    title: str
    parts: list[Part] = field(default_factory=list)
    conclusion: str = ""

    @property
    def brief(self) -> list[str | Table]:
        """The parts that a terminal or a notebook shows."""
        return [part for part in self.parts if isinstance(part, str | Table)]

    def print(self, file: IO[str] | None = None) -> None:
        """Write to standard output. No digit is cut to fit a narrow terminal."""
        from rich import box, table
        from rich.console import Console
        from rich.text import Text

        console = Console(file=file, width=10_000, highlight=False)
        console.print(Text(printable(self.title), "bold"))
        after_table = False
        for part in self.brief:
            if after_table or isinstance(part, Table):
                console.print()
            after_table = isinstance(part, Table)
            if isinstance(part, str):
                console.print(Text(printable(part)))
                continue
            grid = table.Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for place, column in enumerate(part.columns):
                grid.add_column(Text(printable(column)), justify="right" if place else "left")
            for row in part.rows:
                grid.add_row(*(Text(printable(cell)) for cell in row))
            console.print(grid)
        if self.conclusion:
            console.print()
            console.print(Text(printable(self.conclusion), "bold"))

    def to_text(self) -> str:
        """What `print` writes, without styles."""
        self.print(text := StringIO())
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
