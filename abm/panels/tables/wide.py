"""A wide table: a row for each case and a column for each member, or the other way round."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from abm.config.errors import some
from abm.io.tables import NO, YES, Column, InputTable, as_word, whole_frame
from abm.panels.tables import lookalikes
from abm.panels.tables.headers import HEADERS, Places, column_of, remarks
from abm.panels.tables.layout import INDEX, ROW_NUMBER, Layout, constant
from abm.panels.tables.options import Options

MOST_TALLIED = 20_000_000
Columns = dict[int, Column]
_TRUTH_ROWS = {word for rank in HEADERS["truth"] for word in rank} | {"key"}


def wide_layout(
    table: InputTable, places: Places, free: set[int], options: Options, labels: Collection[str]
) -> Layout:
    """`free` is the columns that have no role and are not ignored."""
    table, totals = lookalikes.without_totals(table)
    if table.given is not None and table.given.index.nlevels > 1 and "case" not in options.columns:
        levels = tuple(range(table.given.index.nlevels))
        if places.get("case", levels)[0] in levels and not set(levels) & {*places.get("truth", ())}:
            places, free = places | {"case": levels}, free - set(levels)
    if "count" in places:
        table = _counted_out(table, table[places["count"][0]])
    found = {role: column_of(table, each) for role, each in places.items() if role != "count"}
    helpers = lookalikes.helpers(table, free, options)
    columns = {place: table[place] for place in sorted(free - helpers)}
    stated = _take_confidences(columns)
    members, others = _sort_out(table, columns, options, labels)
    named = "case" in found or "case" in options.columns
    if not named and "count" not in places:
        lookalikes.refuse_tally(table, members, others, found.get("truth"))
        if (place := _id_among(others)) is not None:
            places, found["case"] = places | {"case": (place,)}, others[place]
    own_ids = "case" in found or "count" in places or options.where
    if table.given is not None and len(table.rows) < len(table.given) and not own_ids:
        # A row with no votes is still a case.
        return wide_layout(whole_frame(table.given, table.source), places, free, options, labels)
    if "truth" not in found and "truth" not in options.columns:
        lookalikes.refuse_lone_correct(table, helpers)
        if (place := lookalikes.find_truth(table, members, options)) is not None:
            places, found["truth"] = places | {"truth": (place,)}, members.pop(place)
    lookalikes.refuse_other_columns(table, members, found.get("truth"), options)
    names = _names(table, members)
    lookalikes.refuse_other_coding(
        table, members, [x for x in others.values() if x is not found.get("case")], options
    )
    if options.members_in is None:
        lookalikes.refuse_transposed(table, names, found.get("case"), options)

    headers = {role: each.name for role, each in found.items()}
    index = _index(table, places)
    case = found["case"] = found.get("case") or _row_ids(table, index, "count" in places)
    unused = set(range(len(table.names))).difference(members, *places.values())
    unused -= {x for x in unused if any(table.names[x] == each.name for each in stated.values())}
    notes = [
        f"Read a column for each member: {some(names)}.",
        *remarks(table, found, unused),
        *totals,
    ]
    confidence = None
    if stated:
        confidence = Column.joined([stated.get(x) or constant(table, "", "") for x in members])
    return Layout(
        table,
        case.tiled(len(names)),
        _by_column(table, "member", names),
        Column.joined(list(members.values())),
        confidence,
        (case, found["truth"]) if "truth" in found else None,
        notes,
        headers,
        case,
        index,
        remarks=[
            table.names[x] for x in others.keys() & unused if others[x].counts and table.names[x]
        ],
    )


def transposed_layout(
    table: InputTable, places: Places, free: set[int], options: Options, labels: Collection[str]
) -> Layout:
    """A row for each member, as from a form. A row named as the truth is the truth."""
    free = {x for x in free if as_word(table.names[x]) not in lookalikes.OF_A_FORM}
    cases, others = _sort_out(table, {x: table[x] for x in sorted(free)}, options, labels)
    if "member" not in places:
        distinct = [x for x, each in others.items() if len(each.counts) == len(table.rows)]
        distinct.sort(key=lambda x: not re.search("name|mail", table.names[x].lower()))
        if distinct and (distinct[0] == 0 or len(table.rows) > 2):
            places = places | {"member": (distinct[0],)}
    found = {"member": column_of(table, places["member"])} if "member" in places else {}
    headers = {role: each.name for role, each in found.items()}
    who = found.setdefault("member", _row_ids(table, None, False))
    names, words = _names(table, cases), {as_word(options.columns.get("truth", ""))} - {""}
    keys = np.array([as_word(x) in (words or _TRUTH_ROWS) for x in who.texts])[who.codes]
    keys = np.tile(keys & (options.columns.get("truth") != ""), len(names))
    case, vote = _by_column(table, "case", names), Column.joined(list(cases.values()))
    unused = set(range(len(table.names))).difference(cases, places.get("member", ()))
    notes = [f"Read a column for each case: {some(names)}.", *remarks(table, found, unused)]
    truth = (case.take(keys), vote.take(keys)) if keys.any() else None
    case, who, vote = (each.take(~keys) for each in (case, who.tiled(len(names)), vote))
    return Layout(table, case, who, vote, None, truth, notes, headers)


def _sort_out(
    table: InputTable, columns: Columns, options: Options, labels: Collection[str]
) -> tuple[Columns, Columns]:
    """The columns of votes, and the others: ids and remarks."""
    uses = Counter(label for each in columns.values() for label in each.counts)
    known = {*YES, *NO, *labels}
    votes = known | {label for label, count in uses.items() if count > 1}

    def holds_votes(place: int, column: Column) -> bool:
        counts, size = column.counts, len(column.rows)
        if table.names[place] in options.as_member:
            return True
        if column.name == INDEX or (place == 0 and not table.names[0] and any(table.names)):
            return False  # pandas saves its index with no header
        if not counts.keys() <= known and (
            (place == 0 and not counts.keys() <= votes and len(counts) > size / 2)
            or (len(counts) == size > 2 and (size > 10 or not counts.keys() <= votes))
        ):
            return False
        # Where any other label means no, a stray column would not be refused for its labels.
        share = 0.5 * sum(counts.values()) if options.positive else 0
        return sum(count for label, count in counts.items() if label in votes) > share

    members = {place: each for place, each in columns.items() if holds_votes(place, each)}
    return members, {place: each for place, each in columns.items() if place not in members}


def _id_among(others: Columns) -> int | None:
    """The first column, or else the first whose values all differ."""
    ids = (
        x
        for x, each in others.items()
        if each.counts and (x == 0 or each.name == INDEX or len(each.counts) == len(each.rows) > 2)
    )
    return next(ids, None)


def _names(table: InputTable, columns: Columns) -> list[str]:
    for place in columns:
        if not table.names[place] and any(table.names):
            table.refuse(f"column {place + 1} has votes but no header; give it one")
    names = [column.name for column in columns.values()]
    if not names:
        table.refuse("has no votes; give a column for each member, or columns case, member, vote")
    if len(set(names)) < len(names):
        table.refuse(f"needs a header that names each member once, not {some(names)}")
    return names


def _by_column(table: InputTable, role: str, names: list[str]) -> Column:
    """Each column's header, once for each of its cells."""
    rows, codes = np.tile(table.rows, len(names)), np.repeat(np.arange(len(names)), len(table.rows))
    return Column(table.source, role, rows, codes, np.array(names, dtype=object))


def _index(table: InputTable, places: Places) -> pd.Index | None:
    given = table.given
    if given is None or "count" in places:
        return None
    names_cases = places.get("case", ()) == tuple(range(len(table.names) - given.shape[1]))
    return given.index[table.rows - 1] if names_cases else None


def _row_ids(table: InputTable, index: pd.Index | None, tallied: bool) -> Column:
    if index is not None and index.is_unique and index.nlevels == 1:
        return Column.of(table.source, INDEX, table.rows, index)
    ids = pd.Series(table.rows)
    if tallied:
        ids = ids.astype(str) + "." + (ids.groupby(ids).cumcount() + 1).astype(str)
    return Column.of(table.source, ROW_NUMBER, table.rows, ids)


def _counted_out(table: InputTable, count: Column) -> InputTable:
    """Each row as many times as its count says."""
    times, most = count.numbers(), MOST_TALLIED // len(table.names)
    count.refuse(~((times >= 0) & (times == np.floor(times))), "{} is not a count of cases")
    if not 0 < times.sum() <= most:
        table.refuse(f"{count.name}: must add up to between 1 and {most:,} cases")
    return replace(table.take(np.repeat(np.arange(times.size), times.astype(int))), given=None)


def _take_confidences(columns: Columns) -> Columns:
    """Remove columns such as `Ann confidence`, and return them by the place of Ann's votes."""
    by_word, stated = {as_word(column.name): place for place, column in columns.items()}, {}
    for (word, place), mark in product(by_word.items(), ("confidence", "conf")):
        for owner in {word.removesuffix(mark), word.removeprefix(mark)} - {word}:
            if by_word.get(owner) in columns and place in columns:
                stated[by_word[owner]] = columns.pop(place)
    return stated
