"""A long table: a row for each vote."""

from collections.abc import Collection, Iterable
from typing import NoReturn

import numpy as np

from abm.config.errors import some
from abm.io.tables import NO, YES, Column, InputTable, as_word
from abm.panels.tables.headers import Places, candidates, column_of, locate, remarks, usual_roles
from abm.panels.tables.layout import INDEX, Layout, constant
from abm.panels.tables.options import Options, option

_FEW_LABELS = 10
_BOOKKEEPING = {"annotation_id", "created_at", "updated_at", "lead_time"}
"""Label Studio's own columns. It names that of the answers as the project's form does."""


def long_layout(
    table: InputTable,
    places: Places,
    free: set[int],
    options: Options,
    labels: Collection[str],
    member: str | None,
) -> Layout:
    """`free` is the columns that have no role yet. `member` is whose table it is, if one's."""
    columns = {role: column_of(table, each) for role, each in places.items() if role != "count"}
    if member and table.given is not None:
        index = table.given.index.to_flat_index()[table.rows - 1]
        columns.setdefault("case", Column.of(table.source, INDEX, table.rows, index))
    for role in ("case",) if member else ("case", "member"):
        if role not in columns:
            _refuse_missing(table, role, _ids(table, free))
    case, who = columns["case"], columns.get("member") or constant(table, "member", member or "")
    if "case" not in options.columns and as_word(case.name) != "case":
        _refuse_row_ids(table, case, who, free)
    if "vote" not in places:
        places = places | {"vote": (_find_vote(table, case, free, labels),)}
    vote = columns["vote"] = table[places["vote"][0]]
    gold = table.find(f"{vote.name} gold")  # as CrowdFlower has it
    if gold is not None and "truth" not in {*places, *options.columns}:
        places, columns["truth"] = places | {"truth": (gold,)}, table[gold]
    filters = (locate(table, header) for header in options.where)
    spare = sorted(set(range(len(table.names))).difference(*places.values(), *filters))
    truth = (case, columns["truth"]) if "truth" in columns else None
    notes = remarks(table, columns, spare) + _rejected(table)
    headers = {role: each.name for role, each in columns.items()}
    confidence = columns.get("confidence")
    return Layout(table, case, who, vote, confidence, truth, notes, headers, case, spare=spare)


def _refuse_missing(table: InputTable, role: str, likely: list[int]) -> NoReturn:
    header = table.names[likely[0]] if likely else "HEADER"
    table.refuse(
        f"has no {role} column among {some([name for name in table.names if name])}; "
        f"name it, as in {option('columns', f'{role}={header}')}"
    )


def _refuse_row_ids(table: InputTable, case: Column, who: Column, free: set[int]) -> None:
    if not len(case.texts) == len(table.rows) > len(who.texts) > 1:
        return
    for place in _ids(table, free):
        if _pairs_off(table.peek(place), who):
            table.refuse(
                f"'{case.name}' differs in every row, so no two members would share a case; give "
                f"{option('columns', f'case={table.names[place]}')} if that is the case, or else "
                f"{option('columns', f'case={case.name}')}"
            )


def _find_vote(table: InputTable, case: Column, free: set[int], labels: Collection[str]) -> int:
    """By its header, or else as the one column that looks like votes."""
    headed = candidates(table, "vote", free)
    if [as_word(table.names[place]) for place in headed] == ["vote"]:
        return headed[0]
    likely = _answers(table, case, free, labels)
    if not headed and len(likely) != 1:
        _refuse_missing(table, "vote", likely)
    # A response may be free text beside the verdict, and a label may be the truth.
    found = [x for x in headed if x in likely] or headed or likely
    if likely and _by_case(table.peek(found[0]), case) and len(case.texts) < len(table.rows) / 1.5:
        name, other = table.names[found[0]], table.names[likely[0]]
        table.refuse(
            f"'{name}' is the same for every member on a case; give "
            f"{option('columns', f'vote={other},truth={name}')} if it is the truth, or else "
            f"{option('columns', f'vote={name}')}"
        )
    return usual_roles(table, ["vote"], set(found)).get("vote", found)[0]


def _by_case(column: Column, case: Column) -> bool:
    """Whether it has one value for each case."""
    some_value = np.empty(len(case.texts), column.codes.dtype)
    some_value[case.codes] = column.codes
    return bool((some_value[case.codes] == column.codes).all())


def _answers(table: InputTable, case: Column, free: set[int], labels: Collection[str]) -> list[int]:
    """The columns that may be the votes: those of known labels, or else of a few words."""
    columns = {x: table.peek(x) for x in sorted(free) if table.names[x] not in _BOOKKEEPING}
    few = {x: each for x, each in columns.items() if len(each.texts) <= _FEW_LABELS + len(labels)}
    if len(case.texts) < len(table.rows) / 1.5:
        few = {x: each for x, each in few.items() if not _by_case(each, case)}
    few = {x: each for x, each in few.items() if len(each.counts) > (len(table.rows) > 5)}
    known = [x for x, each in few.items() if each.counts.keys() <= {*labels, *YES, *NO}]
    partly = [x for x, each in few.items() if each.counts.keys() & (labels or YES | NO)]
    return known or partly or (list(few) if "annotator" in table.names else [])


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
