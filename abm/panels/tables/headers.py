"""Which column has which role, by its header."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from abm.config.errors import some, suggest
from abm.io.tables import Column, InputTable, as_word
from abm.panels.tables.options import option

CASES = "case task item question image photo sample example instance object patient stimulus trial"
MEMBERS = "member worker rater judge annotator reader voter coder reviewer expert labeler observer"


def _with_ids(words: str) -> list[str]:
    return [word + ending for word in words.split() for ending in ("", "id", "name", "number")]


HEADERS = {
    "case": (["case"], _with_ids(CASES), ["unit", "unitid", "assignmenttaskid"], ["id", "hitid"]),
    "member": (["member"], [*_with_ids(MEMBERS), "assignmentworkerid"],
               _with_ids("participant user model person labeller respondent")),
    "vote": (["vote"], ["label", "answer", "response", "rating", "judgement", "judgment",
                        "annotation", "decision", "verdict", "prediction", "choice", "pred",
                        "ypred"]),
    "truth": (["truth"], ["gold", "goldlabel", "goldstandard", "groundtruth", "truelabel", "gt",
                          "trueanswer", "correctanswer", "actual", "outcome", "reference"],
              ["ytrue", "truey", "trueclass", "truevalue", "goldanswer", "correctlabel",
               "actuallabel", "referencestandard", "groundtruthlabel", "answerkey"]),
    "confidence": (["confidence"], ["conf", "certainty"]),
}  # fmt: skip
"""The usual headers for each role. One in an earlier list wins; two in one list are ambiguous."""

_EXPORTED = {
    "truth": ("GOLDEN:.+", r"Input\.(.+[_ ])?(?i:gold|truth|true).*"),
    "confidence": (r"(Answer\.|OUTPUT:)(?i:confidence|certainty)",),
    "vote": (r"(Answer\.|OUTPUT:)(?!(?i:.*(comment|feedback))).+",),
    "case": ("INPUT:.+",),
}
"""Failing those, the headers of Toloka and Mechanical Turk."""
_SPLIT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")

Places = dict[str, tuple[int, ...]]
"""Each role's columns. Several together may make up an id."""


def words_of(header: str) -> set[str]:
    """`isCorrect_2` holds is, correct and 2."""
    return {word.lower() for word in _SPLIT.findall(header)}


def header_words(named: Mapping[str, str], roles: Iterable[str] = HEADERS) -> list[str]:
    """Every header that a table of votes may be known by."""
    usual = [word for role in roles for rank in HEADERS[role] for word in rank]
    return usual + [header for header in named.values() if header and not header.isdecimal()]


def by_place(named: Mapping[str, str]) -> bool:
    """Whether columns are given only by number, as for a table with no header."""
    numbers = all(re.fullmatch(r"([1-9]\d*\+?)*", each) for each in named.values())
    return numbers and (any(named.values()) or "case" in named)


def locate(table: InputTable, header: str, counted: bool = False) -> tuple[int, ...]:
    """The column with this header or in this place, those of `a+b`, or none.

    pandas numbers its columns from 0, so where places are `counted` its numbers are no headers.
    """
    numbered = counted and table.names == [str(place) for place in range(len(table.names))]
    if not numbered and (place := table.find(header)) is not None:
        return (place,)
    if header.isdecimal():
        return (int(header) - 1,) if 0 < int(header) <= len(table.names) else ()
    parts = [locate(table, each, counted) for each in header.split("+")] if "+" in header else []
    return sum(parts, ()) if all(parts) else ()


def require(table: InputTable, header: str, counted: bool = False) -> tuple[int, ...]:
    """The same, for a column that the user named."""
    if not (places := locate(table, header, counted)):
        names = list(filter(None, table.names))
        cure = suggest(header, names) if names else "count the columns from 1"
        table.refuse(f"has no column '{header}'; {cure}")
    return places


def named_roles(table: InputTable, named: Mapping[str, str]) -> Places:
    """The columns that the user named."""
    places = {role: require(table, x, by_place(named)) for role, x in named.items() if x}
    if len(set(places.values())) < len(places):
        table.refuse("--columns gives one column two roles; name a different one for each")
    for role in places.keys() - {"case", "member"}:
        if places[role][1:]:
            table.refuse(f"--columns: the {role} is one column, not '{named[role]}'")
    return places


def candidates(table: InputTable, role: str, free: set[int]) -> list[int]:
    """The `free` columns whose headers suit a role best."""
    for rank in HEADERS[role]:
        if found := free & set(map(table.find, rank)):
            return sorted(found)
    for pattern in _EXPORTED.get(role, ()):
        if found := {place for place in free if re.fullmatch(pattern, table.names[place])}:
            return sorted(found)
    return []


def usual_roles(table: InputTable, roles: Iterable[str], free: set[int]) -> Places:
    """These roles' columns among the `free` ones, for those that have a usual header."""
    places: Places = {}
    for role in sorted(roles, key=list(HEADERS).index):
        found = candidates(table, role, free.difference(*places.values()))
        # Toloka's task is all of its inputs.
        if found[1:] and not (role == "case" and table.names[found[0]].startswith("INPUT:")):
            first, second = (table.names[place] for place in found[:2])
            cure = f"say which, as in {option('columns', f'{role}={first}')}"
            table.refuse(f"'{first}' and '{second}' could each be the {role}; {cure}")
        if found:
            places[role] = tuple(found)
    return places


def column_of(table: InputTable, places: tuple[int, ...]) -> Column:
    """One column, or several as one id."""
    first, *others = (table[place] for place in places)
    if not others:
        return first
    cells = pd.Series(first.cells).str.cat([pd.Series(each.cells) for each in others], "+")
    empty = np.all([each.empty for each in (first, *others)], axis=0)
    name = "+".join(each.name for each in (first, *others))
    return Column.of(table.source, name, table.rows, cells.mask(empty, ""))


def remarks(table: InputTable, found: Mapping[str, Column], unused: Iterable[int]) -> list[str]:
    """Which headers were interpreted, and which columns were left out."""
    taken = [f"'{x.name}' as the {role}" for role, x in found.items() if as_word(x.name) != role]
    left = [table.names[place] for place in sorted(unused) if table.names[place]]
    notes = [f"Read {', '.join(taken)}."] if taken else []
    return [*notes, f"Not used: {some(left)}."] if left else notes
