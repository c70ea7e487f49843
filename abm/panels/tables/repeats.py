"""A member who answers a case more than once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from abm.io.tables import Column
from abm.panels.tables.layout import Layout
from abm.panels.tables.options import option
from abm.panels.votes import AnyVotes

_MIXED = ("(split)", "(mostly yes)", "(mostly no)")
"""The labels of answers that differ, by the vote that they come to."""


def _pairs(case: np.ndarray, member: np.ndarray, cases: int, members: int) -> np.ndarray:
    kind = np.int32 if cases * members < 2**31 else np.int64  # sorts twice as fast
    return case.astype(kind) * members + member.astype(kind)


def without_repeats(
    votes: AnyVotes, how: str | None, member: Column, layouts: list[Layout]
) -> AnyVotes:
    """One answer from each member on each case: the `first`, the `last` or the `mean`."""
    pairs = _pairs(votes.case, votes.member, len(votes.cases), len(votes.members))
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not repeated.size:
        return votes
    if how is None:
        rows = pairs == repeated[0]
        more = f", as happens in {repeated.size - 1:,} more rows" if repeated.size > 1 else ""
        which = f"{votes.cases[votes.case[rows.argmax()]]!r:.60}"
        member.refuse(rows, f"{{}} votes more than once on case {which}{more}; {_cure(layouts)}")
    votes = replace(
        votes,
        notes=[*votes.notes, f"Repeated votes, of which the {how} is taken: {repeated.size:,}."],
    )
    if how != "mean":
        return votes.answers(np.flatnonzero(~pd.Index(pairs).duplicated(keep=how)))
    _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
    one = votes.answers(first)
    vote = np.sign(np.bincount(pair, votes.vote)).astype(np.int8)
    mixed = np.bincount(pair, votes.label != one.label[pair]) > 0
    answer = np.where(mixed, len(votes.labels) + vote.astype(int) % 3, one.label)
    confidence = votes.confidence
    if confidence is not None:
        agreeing = pd.Series(confidence).where((votes.vote == vote[pair]) & (votes.vote != 0))
        confidence = agreeing.groupby(pair).mean().to_numpy()
    return replace(
        one, vote=vote, answer=answer, labels=votes.labels + _MIXED, confidence=confidence
    )


def _cure(layouts: list[Layout]) -> str:
    """If some column tells the repeats apart, they may be answers to different questions."""
    cure, layout = "give --repeats first, --repeats last or --repeats mean", layouts[0]
    if layouts[1:] and "member" in layout.headers and {len(x.member.texts) for x in layouts} == {1}:
        return f"give --columns member= to name each member after its file, or {cure}"
    if layouts[1:]:
        return cure
    case, member = layout.case, layout.member
    pairs = _pairs(case.codes, member.codes, len(case.texts), len(member.texts)).astype(np.int64)
    for column in map(layout.table.peek, layout.spare):
        few = 1 < len(column.texts) <= 20 and not column.empty.any()
        if few and pd.Index(pairs * len(column.texts) + column.codes).is_unique:
            where = option("where", f"{column.name}={column.cells[0]}")
            return f"read one '{column.name}' with {where}, or {cure}"
    return cure
