"""A table's cells by role, whatever its shape."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from abm.io.tables import NO, YES, Column, InputTable

ROW_NUMBER, INDEX = "row number", "index"
"""The names of the ids of a file and of a DataFrame that have no column of them."""


@dataclass
class Layout:
    """`case`, `member`, `vote` and `confidence` are as long as each other."""

    table: InputTable
    case: Column
    member: Column
    vote: Column
    confidence: Column | None
    truth: tuple[Column, Column] | None
    """Cases, and the truth of each."""
    notes: list[str]
    headers: dict[str, str]
    """What to look for in the next table, by role."""
    by_row: Column | None = None
    """The case of each row of the table, if its rows have cases."""
    index: pd.Index | None = None
    """A DataFrame's index, if that is what names its cases."""
    spare: list[int] = field(default_factory=list)
    """The columns of a long table that were not used."""
    remarks: list[str] = field(default_factory=list)
    """The headers of the columns of a wide table that hold something other than votes."""


def constant(table: InputTable, name: str, text: str) -> Column:
    """A column with the same text in every row."""
    codes = np.zeros(len(table.rows), np.intp)
    return Column(table.source, name, table.rows, codes, np.array([text], dtype=object))


def holds_votes(column: Column, labels: Collection[str]) -> bool:
    """Whether it has only yes, no and these labels."""
    few = len(column.texts) <= 100 + len(labels)
    return few and bool(column.counts) and column.counts.keys() <= {*YES, *NO, *labels}
