"""Which column is which, in a long table (a row for each vote) or a wide one (for each case)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from abm.config.errors import InputError, suggest
from abm.io.tables import NO, YES, Column, InputTable, as_label, as_word

_CASES = "case task item question image photo sample example instance object patient stimulus trial"
_MEMBERS = "member worker rater judge annotator reader voter coder reviewer expert labeler observer"


def _with_ids(words: str) -> list[str]:
    return [word + ending for word in words.split() for ending in ("", "id", "name", "number")]


HEADERS = {
    "case": (["case"], _with_ids(_CASES), ["id", "hitid"]),
    "member": (["member"], _with_ids(_MEMBERS), _with_ids("participant user model person")),
    "vote": (["vote"], ["label", "answer", "response", "rating", "judgement", "judgment",
                        "annotation", "decision", "verdict", "prediction", "choice"]),
    "truth": (["truth"], ["gold", "goldlabel", "goldstandard", "groundtruth", "truelabel", "gt",
                          "trueanswer", "correctanswer", "actual", "outcome", "reference"]),
    "confidence": (["confidence"], ["conf", "certainty"]),
}  # fmt: skip
"""The usual headers for each role. One in an earlier list wins; two in one list are ambiguous."""

Named = Mapping[str, str]
"""The user's own header for some roles. An empty one says that the table has no such column."""


def header_words(named: Named, roles: Iterable[str] = HEADERS) -> list[str]:
    """Every header that a table of votes may be known by."""
    for role in named.keys() - HEADERS.keys():
        raise InputError(f"--columns: '{role}' is not a role; {suggest(role, HEADERS)}")
    usual = [word for role in roles for rank in HEADERS[role] for word in rank]
    return usual + [header for header in named.values() if header]


def find_roles(table: InputTable, named: Named) -> dict[str, int]:
    """The place of each role's column, for the roles that have one."""
    places = {}
    for role, header in named.items():
        if header and (place := table.find(header)) is not None:
            places[role] = place
    if len(set(places.values())) < len(places):
        table.refuse("--columns gives one column two roles; name a different one for each")
    for role in [role for role in HEADERS if role not in named]:
        for rank in HEADERS[role]:
            found = sorted({x for x in map(table.find, rank) if x is not None} - {*places.values()})
            if len(found) > 1:
                first, second = (table.names[place] for place in found[:2])
                cure = f"say which, as in --columns {role}={first}"
                table.refuse(f"'{first}' and '{second}' could each be the {role}; {cure}")
            if found:
                places[role] = found[0]
                break
    return places


@dataclass
class Layout:
    """A table's cells by role. `case`, `member` and `vote` are as long as each other."""

    case: Column
    member: Column
    votes: list[Column]
    """The columns of votes, which are that long end to end."""
    confidence: Column | None
    truth: Column | None
    """For the table's rows, with which `case` begins."""
    notes: list[str]


def end_to_end(columns: list[Column], name: str) -> Column:
    """Several columns as one."""
    if len(columns) == 1:
        return columns[0]
    texts = np.concatenate([column.texts for column in columns])
    starts = np.cumsum([0] + [len(column.texts) for column in columns[:-1]])
    codes = np.concatenate([x.codes + start for x, start in zip(columns, starts, strict=True)])
    rows = np.concatenate([column.rows for column in columns])
    return Column(columns[0].source, name, rows, codes, texts).merged()


def some(names: list[str]) -> str:
    """A few names for a message."""
    shown = ", ".join(f"{name!r:.40}" for name in names[:8])
    return shown + (f" and {len(names) - 8:,} more" if names[8:] else "")


def lay_out(table: InputTable, named: Named) -> Layout:
    """A table is long if it has a column of members, and wide if it has none."""
    places = find_roles(table, named)
    for role, header in named.items():
        if header and role not in places:
            table.refuse(f"has no column '{header}'; {suggest(header, filter(None, table.names))}")
    others = [place for place in range(len(table.names)) if place not in places.values()]
    found = {role: table[place] for role, place in places.items()}
    if not places.keys() & {"member", "vote", "confidence"}:
        return _wide(table, found, others)
    for role in ("case", "member", "vote"):
        if role not in places:
            table.refuse(
                f"has no {role} column among {some([name for name in table.names if name])}; "
                f"name it with --columns {role}=HEADER. A wide table has a row for each case and a "
                "column for each member; name its truth with --columns truth=HEADER"
            )
    optional = found.get("confidence"), found.get("truth")
    notes = _assumed(table, found, others)
    return Layout(found["case"], found["member"], [found["vote"]], *optional, notes)


def _assumed(table: InputTable, found: dict[str, Column], unused: list[int]) -> list[str]:
    taken = [f"'{x.name}' as the {role}" for role, x in found.items() if as_word(x.name) != role]
    left = [table.names[place] for place in unused if table.names[place]]
    notes = [f"Read {', '.join(taken)}."] if taken else []
    if left:
        notes.append(f"Not used: {some(left)}.")
    return notes


def _wide(table: InputTable, found: dict[str, Column], others: list[int]) -> Layout:
    size, columns = len(table.rows), {place: table[place] for place in others}
    stated = _take_confidences(columns)
    labels = {place: set(column.labels) - {""} for place, column in columns.items()}
    odd = [place for place in columns if not labels[place] <= YES | NO]
    ids = [x for x in odd if x == 0 or len(labels[x]) == size > 2]
    if "case" not in found and ids:
        found["case"] = columns.pop(ids[0])
    elif "case" not in found:
        rows = np.array(list(map(str, table.rows)), dtype=object)
        found["case"] = Column(table.source, "row number", table.rows, np.arange(size), rows)
    # Remarks have no cell that looks like a vote, and pandas saves row numbers with no header.
    uses = Counter(label for place in columns for label in labels[place])
    votes = YES | NO | {label for label, count in uses.items() if count > 1}
    unused = [x for x in columns if not labels[x] & votes or (x == 0 and not table.names[x])]
    members = {place: column for place, column in columns.items() if place not in unused}
    for place in [place for place in members if not table.names[place]]:
        table.refuse(f"column {place + 1} has no header; give it its member's name")
    names = [column.name for column in members.values()]
    if not names:
        table.refuse("has no votes; give a column for each member, or columns case, member, vote")
    headless = all(as_label(name) in YES | NO for name in names) and names != ["0", "1"]
    if headless or len(set(names)) < len(names):
        table.refuse(f"needs a header that names each member once, not {some(names)}")

    rows, seats = np.tile(table.rows, len(names)), np.repeat(np.arange(len(names)), size)
    member = Column(table.source, "member", rows, seats, np.array(names, dtype=object))
    case = replace(found["case"], rows=rows, codes=np.tile(found["case"].codes, len(names)))
    none = Column(table.source, "", table.rows, np.zeros(size, int), np.array([""], dtype=object))
    confidence = (
        end_to_end([stated.get(x, none) for x in members], "confidence") if stated else None
    )
    notes = [f"Read a column for each member: {some(names)}.", *_assumed(table, found, unused)]
    return Layout(case, member, list(members.values()), confidence, found.get("truth"), notes)


def _take_confidences(columns: dict[int, Column]) -> dict[int, Column]:
    """Remove columns such as `Ann confidence`, and return them by the place of Ann's votes."""
    by_word, stated = {as_word(column.name): place for place, column in columns.items()}, {}
    for (word, place), mark in product(by_word.items(), ("confidence", "conf")):
        for owner in {word.removesuffix(mark), word.removeprefix(mark)} - {word}:
            if by_word.get(owner) in columns and place in columns:
                stated[by_word[owner]] = columns.pop(place)
    return stated
