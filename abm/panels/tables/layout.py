"""A table's cells by role, and how a long table, with a row for each vote, gives them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from abm.config.errors import some
from abm.io.tables import NO, YES, Column, InputTable
from abm.panels.tables.headers import Places, column_of, remarks
from abm.panels.tables.options import option

ROW_NUMBER = "row number"
"""The name of the ids of a table that has none of its own."""
_FEW_LABELS = 10
_BOOKKEEPING = {"annotation_id", "created_at", "updated_at", "lead_time"}
"""Label Studio's own columns. It names that of the answers as the project's form does."""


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


def constant(table: InputTable, name: str, text: str) -> Column:
    """A column with the same text in every row."""
    codes = np.zeros(len(table.rows), np.intp)
    return Column(table.source, name, table.rows, codes, np.array([text], dtype=object))


def holds_votes(column: Column, labels: Collection[str]) -> bool:
    """Whether it has only yes, no and these labels."""
    few = len(column.texts) <= 100 + len(labels)
    return few and bool(column.counts) and column.counts.keys() <= {*YES, *NO, *labels}


def long_layout(
    table: InputTable, places: Places, labels: Collection[str], sure: bool, member: str | None
) -> Layout:
    """`sure` says that the case's column was named. `member` is whose table it is, if one's."""
    spare = sorted(set(range(len(table.names))).difference(*places.values()))
    if "vote" not in places and len(found := _answers(table, spare, labels)) == 1:
        places, spare = places | {"vote": (found[0],)}, [x for x in spare if x != found[0]]
    for role in ("case", "vote") if member else ("case", "member", "vote"):
        if role not in places:
            likely = _answers(table, spare, labels) if role == "vote" else _ids(table, spare)
            header = table.names[likely[0]] if likely else "HEADER"
            table.refuse(
                f"has no {role} column among {some([name for name in table.names if name])}; "
                f"name it, as in {option('columns', f'{role}={header}')}"
            )
    columns = {role: column_of(table, each) for role, each in places.items() if role != "count"}
    case, who = columns["case"], columns.get("member") or constant(table, "member", member or "")
    if not sure and len(case.texts) == len(table.rows) > len(who.texts) > 1:
        for name in (table.names[x] for x in _ids(table, spare) if _pairs_off(table.peek(x), who)):
            table.refuse(
                f"'{case.name}' differs in every row, so no two members would share a case; give "
                f"{option('columns', f'case={name}')} if that is the case, or else "
                f"{option('columns', f'case={case.name}')}"
            )
    truth = (case, columns["truth"]) if "truth" in columns else None
    notes = remarks(table, columns, spare) + _rejected(table)
    headers = {role: each.name for role, each in columns.items()}
    vote, confidence = columns["vote"], columns.get("confidence")
    return Layout(table, case, who, vote, confidence, truth, notes, headers, case, spare=spare)


def _answers(table: InputTable, spare: Iterable[int], labels: Collection[str]) -> list[int]:
    """The columns that may be the votes: those of known labels, or else of a few labels."""
    columns = {x: table.peek(x) for x in spare if table.names[x] not in _BOOKKEEPING}
    few = {x: each for x, each in columns.items() if len(each.texts) <= _FEW_LABELS + len(labels)}
    known = [x for x, each in few.items() if each.counts.keys() & (labels or YES | NO)]
    if known or (not _BOOKKEEPING & {*table.names} and "annotator" not in table.names):
        return known
    return [x for x, each in few.items() if len(each.counts) > 1]


def _ids(table: InputTable, spare: Iterable[int]) -> list[int]:
    """The columns whose values come more than once, those with the most values first."""
    sizes = {place: len(table.peek(place).texts) for place in spare if table.names[place]}
    return sorted((x for x in sizes if 1 < sizes[x] < len(table.rows)), key=lambda x: -sizes[x])


def _pairs_off(case: Column, member: Column) -> bool:
    """Whether nearly every member would vote once on a case, and most cases have several votes."""
    pairs = np.unique(case.codes.astype(np.int64) * len(member.texts) + member.codes)
    return pairs.size >= 0.9 * len(case.rows) and len(case.texts) <= len(case.rows) / 1.5


def _rejected(table: InputTable) -> list[str]:
    """Crowd platforms export the work that its owner turned down, too."""
    if (place := table.find("AssignmentStatus")) is None:
        return []
    status = table.peek(place)
    if not (rejected := status.counts.get("rejected")) or rejected == len(table.rows):
        return []
    kept = (f"{status.name}={x}" for x in sorted(status.texts) if x.lower() != "rejected")
    return [
        f"Rejected votes, counted all the same: {rejected:,}. {option('where', *kept)} drops them."
    ]
