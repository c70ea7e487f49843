"""Opening one table, and telling whether it is long or wide."""

from collections.abc import Collection

import numpy as np

from abm.config.errors import suggest
from abm.io.tables import NO, YES, InputTable, TableLike, as_label, as_word, read_table
from abm.panels.tables import headers
from abm.panels.tables.habits import Habits
from abm.panels.tables.headers import HEADERS, Places
from abm.panels.tables.layout import Layout, holds_votes
from abm.panels.tables.long import long_layout
from abm.panels.tables.lookalikes import refuse_headless
from abm.panels.tables.options import Options
from abm.panels.tables.wide import transposed_layout, wide_layout


def open_table(
    source: TableLike,
    sheet: str | None,
    name: str,
    options: Options,
    habits: Habits,
    labels: Collection[str],
) -> InputTable:
    """The rows of a table that the options ask for."""
    named = {**habits.columns, **options.columns}
    headless = headers.by_place(options.columns or habits.columns)
    words = [*headers.header_words(named), *options.where, *(() if headless else options.as_member)]
    table = read_table(source, words, sheet, name, {*YES, *NO, *labels} if headless else None)
    for header, values in options.where.items():
        column = table[headers.require(table, header)[0]]
        said = [as_label(text) for text in column.texts]
        for value in values:
            if as_label(value) not in said:
                table.refuse(f"no row has {header}={value}; {suggest(value, sorted(column.texts))}")
        table = table.take(np.flatnonzero(np.isin(said, list(map(as_label, values)))[column.codes]))
    return table


def lay_out(
    table: InputTable, options: Options, labels: Collection[str], member: str | None
) -> Layout:
    """`labels` are those known to be votes. `member` is whose table it may be."""
    named = dict(options.columns)
    if not headers.by_place(named):
        refuse_headless(table)
    if options.members_in == "rows":
        named.pop("truth", None)  # it is a row
    places = headers.named_roles(table, named)
    free = set(range(len(table.names))).difference(*places.values())
    free = free.difference(*(headers.require(table, x) for x in options.ignore))
    filters = {x for header in options.where for x in headers.require(table, header)} & free
    unnamed = [role for role in HEADERS if role not in named]
    # A column by which rows were chosen may be the member's, but is seldom the case's.
    free -= filters - set(headers.candidates(table, "member", free))
    if _is_long(table, places, free, unnamed, options, labels, member):
        places |= headers.usual_roles(table, set(unnamed) - {"vote"}, free)
        if "case" not in places:
            places |= headers.usual_roles(table, {"case"} & set(unnamed), filters)
        whose = None if "member" in places else member
        return long_layout(table, places, free.difference(*places.values()), options, labels, whose)
    # A column of votes may be called `patient` or `rater`.
    plain = {x for x in free if table.names[x] not in options.as_member}
    ids = {"member"} if options.members_in == "rows" else {"case"}
    for place in [x for role in ids for x in headers.candidates(table, role, plain)]:
        voting = len(table.rows) > 2 and holds_votes(table.peek(place), labels)
        if voting and as_word(table.names[place]) not in ("case", "id"):
            plain.discard(place)
    shape = transposed_layout if options.members_in == "rows" else wide_layout
    roles = ids if options.members_in == "rows" else {"case", "truth"}
    places |= headers.usual_roles(table, roles & set(unnamed), plain)
    return shape(table, places, free.difference(*places.values()), options, labels)


def _is_long(
    table: InputTable,
    places: Places,
    free: set[int],
    unnamed: list[str],
    options: Options,
    labels: Collection[str],
    member: str | None,
) -> bool:
    def found(role: str) -> list[int]:
        return (
            headers.candidates(table, role, free) if role in unnamed else list(places.get(role, ()))
        )

    who, said, cases = found("member"), found("vote"), found("case")
    if options.members_in == "rows" and not (said and cases):
        return False
    if "vote" in places or ("member" in places):
        return True
    # A column headed `expert` that holds votes is one member's, unless cases come again.
    if who and not all(holds_votes(table.peek(x), labels) for x in who):
        return bool(said or cases) or not _voting(table, free, labels)[2:]
    if who and said and cases and 2 < len(table.peek(cases[0]).texts) < len(table.rows):
        return True
    others = free.difference(cases, found("truth"), found("confidence"), said)
    if said:
        # One member's own table may have a column of truth beside its votes.
        most = 0 if member is None else 1
        return (
            len(_voting(table, others, labels)) <= most or as_word(table.names[said[0]]) == "vote"
        )
    return member is not None and len(_voting(table, others, labels)) == 1


def _voting(table: InputTable, places: set[int], labels: Collection[str]) -> list[int]:
    return [place for place in places if holds_votes(table.peek(place), labels)]
