"""Each case's truth, from a column of the table or from a second one."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError
from abm.io.tables import NO, YES, Column, TableLike, as_label, read_table
from abm.panels.tables import headers, ids
from abm.panels.tables.layout import ROW_NUMBER, Layout
from abm.panels.tables.options import Options

TruthLike: TypeAlias = TableLike | pd.Series | Mapping[Any, Any] | Sequence[Any] | np.ndarray
Truth: TypeAlias = tuple[Column, Column]
"""Cases, and the truth of each."""


def read_truth(
    source: TruthLike, layouts: list[Layout], options: Options, labels: Collection[str]
) -> Truth:
    """By id, or by row where it has the rows of a DataFrame of votes."""
    if isinstance(source, pd.DataFrame) and source.shape[1] == 1:
        source = source.iloc[:, 0]
    if not isinstance(source, str | Path | pd.DataFrame) and (found := _by_row(source, layouts)):
        return found
    if layouts[0].case.name == ROW_NUMBER:
        cure = "add a column of ids to it, or the truth as a column"
        layouts[0].table.refuse(f"has no ids by which to match the truth to its rows; {cure}")
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["case", "truth"], dtype=object)
    elif not isinstance(source, str | Path | pd.DataFrame):
        raise InputError(
            "truth: must be a file, a table by case, or a value for each row of the votes"
        )
    return _from_table(source, options, labels)


def _by_row(source: Any, layouts: list[Layout]) -> Truth | None:
    layout, given = layouts[0], layouts[0].table.given
    if layouts[1:] or given is None or layout.by_row is None or isinstance(source, Mapping):
        return None
    if np.ndim(source) != 1 or len(source) != len(given):
        return None
    rows = layout.table.rows
    if isinstance(source, pd.Series):
        if source.index.names != given.index.names or not source.index.equals(given.index):
            return None
        index = Column.of("truth", "index", rows, source.index.to_flat_index()[rows - 1])
        matched = ids.places(index.texts, layout.by_row.texts)[index.codes]
        if (matched >= 0).all() and (matched != layout.by_row.codes).any() and layout.index is None:
            raise InputError(
                "truth: its index could be the rows of the votes or their cases, which differ; "
                "give truth.to_numpy() to match by row, or truth.to_dict() to match by case"
            )
    return layout.by_row, Column.of("truth", "truth", rows, pd.Series(source).iloc[rows - 1])


def _from_table(source: TableLike, options: Options, labels: Collection[str]) -> Truth:
    named, known = options.columns, {*YES, *NO, *labels}
    counted = headers.by_place(named)
    words = headers.header_words(named, ("case", "truth"))
    table = read_table(source, words, name="truth", labels=known if counted else None)
    filled = {place for place in range(len(table.names)) if not table.peek(place).empty.all()}
    places = {
        role: found
        for role, header in named.items()
        if header and not counted and (found := headers.locate(table, header))
    }
    unnamed = {"case", "truth", "vote"} - places.keys()
    places |= headers.usual_roles(table, unnamed, filled.difference(*places.values()))
    first = places.get("case", tuple(sorted(filled.difference(*places.values()))[:1]))
    rest = tuple(filled.difference(first))
    second = places.get("truth", places.get("vote", rest if len(rest) == 1 else ()))
    if not (first and second):
        table.refuse("needs columns case and truth; rename them, or name them with --columns")
    if not places and as_label(table.names[second[0]]) in known | table[second[0]].counts.keys():
        table = read_table(source, name="truth", labels=known) if table.given is None else table
    cases = headers.column_of(table, first)
    cases.refuse(cases.empty, "is empty; give every row its case, or remove the row")
    return cases, table[second[0]]


def enter_truth(known: np.ndarray, cases: np.ndarray, column: Column, truth: np.ndarray) -> None:
    """Write the `truth` that a column gives for these cases, unless they already have another."""
    given, before = truth != 0, known[cases]
    known[cases[given]] = truth[given]
    clash = given & ((known[cases] != truth) | (before == -truth))
    if clash.any():
        cure = "one case is given as both positive and negative; give each case one truth"
        column.refuse(given & (cases == cases[clash.argmax()]), cure)
