"""Each case's truth, from a column of the table or from a second one."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError
from abm.io.tables import NO, YES, Column, TableLike, as_label, read_table
from abm.panels.tables import headers, ids
from abm.panels.tables.layout import INDEX, ROW_NUMBER, Layout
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
    table, cases = layouts[0].table, layouts[0].by_row
    if layouts[1:] or cases is None or isinstance(source, Mapping) or np.ndim(source) != 1:
        return None
    if isinstance(source, pd.Series):
        values = None if table.given is None else _aligned(source, table.given.index, layouts[0])
    elif len(source) == len(table.rows):
        return cases, Column.of("truth", "truth", table.rows, pd.Series(source))
    else:
        values = (
            pd.Series(source)
            if table.given is not None and len(source) == len(table.given)
            else None
        )
    if values is None:
        return None
    return cases, Column.of("truth", "truth", table.rows, values.iloc[table.rows - 1])


def _aligned(truth: pd.Series, index: pd.Index, layout: Layout) -> pd.Series | None:
    """In the order of the votes' rows, if its index is theirs and not their cases'."""
    if truth.index.names != index.names:
        return None
    same = truth.index.equals(index)
    if not (same or (truth.index.is_unique and index.isin(truth.index).all())):
        if (
            layout.index is not None
            and len(truth) == len(index)
            and truth.index.equals(pd.RangeIndex(len(index)))
        ):
            cure = "give it the index of the votes, or give truth.to_numpy() to match by row"
            raise InputError(f"truth: has as many rows as the votes, but another index; {cure}")
        return None
    aligned, rows, cases = truth if same else truth.reindex(index), layout.table.rows, layout.by_row
    if cases and layout.index is None and index.nlevels == 1:
        labels = Column.of("truth", INDEX, np.arange(len(truth)), truth.index)
        found = ids.places(cases.texts, labels.texts)[cases.codes]
        own = labels.codes if same else labels.codes[truth.index.get_indexer(index)]
        if (found >= 0).all() and (found != own[rows - 1]).any():
            if len(cases.texts) < len(rows) and not same:
                return None  # a long table seldom has its truth by row
            raise InputError(
                "truth: its index could be the rows of the votes or their cases, which differ; "
                "give truth.loc[votes.index].to_numpy() to match by row, or truth.to_dict() to "
                "match by case"
            )
    return aligned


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
    if not second and (empty := table.find("truth")) is not None:
        table.refuse(f"{table.names[empty]}: is empty; fill it in")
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
