"""From a table as people have it to `Votes`. Nothing is dropped or guessed without a word."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError, suggest
from abm.io.tables import NO, YES, Column, TableLike, as_label, read_table
from abm.panels.layout import Named, end_to_end, find_roles, header_words, lay_out, some
from abm.panels.votes import Votes

TruthLike: TypeAlias = TableLike | pd.Series | Mapping[Any, Any]
Labels: TypeAlias = tuple[str, str | None] | None
LEVELS = {"very low": 1, "low": 2, "medium": 3, "moderate": 3, "high": 4, "very high": 5}


def read_votes(
    source: TableLike,
    *,
    truth: TruthLike | None = None,
    columns: Named | None = None,
    positive: object = None,
    sheet: str | None = None,
    fitted: Labels = None,
    read_truth: bool = True,
) -> Votes:
    """Read a long or wide table. `fitted` holds the labels of the table that a panel came from."""
    named = dict(columns or {})
    table = read_table(source, header_words(named), sheet, "votes")
    # A header named for the truth may be the second file's.
    elsewhere = truth is not None or not read_truth
    if elsewhere and named.get("truth") and table.find(named["truth"]) is None:
        layout = lay_out(table, {role: x for role, x in named.items() if role != "truth"})
    else:
        layout = lay_out(table, named)
    case, member, said = layout.case, layout.member, end_to_end(layout.votes, "votes")
    labels = _labels(said, positive, fitted)
    coding = _coding(said, labels)
    if len(layout.votes) > 1:
        for column in layout.votes:
            column.yes_no(*coding)  # so that a message names the member's column
    vote = said.yes_no(*coding)
    cast = vote != 0
    case.refuse(case.empty, "is empty; give every row its case, or remove the row")
    member.refuse(member.empty & cast, "is empty; give every vote its member")
    if not cast.any():
        table.refuse("has no votes; every cell for one is empty")

    notes = layout.notes
    known = np.zeros(len(case.texts), np.int8)
    if read_truth and layout.truth is not None:
        _enter_truth(known, case.codes[: len(table.rows)], layout.truth, labels)
    if truth is not None:
        notes += _read_truth(known, case, truth, named, labels)
    confidence = layout.confidence
    if not cast.all():
        notes.append(f"Empty votes, taken as absences: {np.count_nonzero(~cast):,}.")
        member, vote = member.take(cast), vote[cast]
        case = replace(case, rows=case.rows[cast], codes=case.codes[cast])
        confidence = confidence and confidence.take(cast)
    _refuse_repeats(case, member)
    stated = None if confidence is None else _read_confidence(confidence)
    if stated is not None and (gaps := np.count_nonzero(np.isnan(stated))):
        notes.append(f"Votes with no confidence, given their member's usual one: {gaps:,}.")
    names = pd.Series(member.texts, dtype=object)
    if (alike := names.str.casefold().duplicated(keep=False)).any():
        notes.append(f"Taken as different members, by letter case: {some(sorted(names[alike]))}.")
    return Votes(
        source=table.source,
        cases=case.texts,
        members=member.texts,
        truth=known,
        case=case.codes,
        member=member.codes,
        vote=vote,
        confidence=stated,
        labels=labels,
        notes=notes,
    )


def _labels(said: Column, positive: object, fitted: Labels) -> Labels:
    """The words for yes and no, if the usual codings do not apply."""
    if positive is None or (fitted and as_label(positive) == fitted[0]):
        return fitted
    if as_label(positive) not in said.labels:
        cure = suggest(as_label(positive), sorted(set(said.labels) - {""}))
        raise InputError(f"{said.source}: no vote is '{positive}', given by --positive; {cure}")
    return as_label(positive), said.other_label(positive)


def _coding(column: Column, labels: Labels) -> tuple[str | None, ...]:
    """Votes of cat and dog may well come with a truth of 1 and 0."""
    found = set(column.labels) - {""}
    if labels is None:
        return ()
    # Where a usual word for no means yes, or the reverse, no other coding can be trusted.
    inverted = labels[0] in NO and found & {*labels}
    return () if not found <= {*labels} and found <= YES | NO and not inverted else labels


def _enter_truth(known: np.ndarray, cases: np.ndarray, column: Column, labels: Labels) -> None:
    truth = column.yes_no(*_coding(column, labels))
    given, before = truth != 0, known[cases]
    known[cases[given]] = truth[given]
    clash = given & ((known[cases] != truth) | (before == -truth))
    if clash.any():
        cure = "one case is given as both positive and negative; give each case one truth"
        column.refuse(given & (cases == cases[clash.argmax()]), cure)


def _read_truth(
    known: np.ndarray, case: Column, source: TruthLike, named: Named, labels: Labels
) -> list[str]:
    """Enter the truth from a second table, and say which of its cases have no votes."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["case", "truth"], dtype=object)
    table = read_table(source, header_words(named, ("case", "truth")), name="truth")
    own = {role: x for role, x in named.items() if x and table.find(x) is not None}
    places = find_roles(table, own)
    filled = [place for place in range(len(table.names)) if not table[place].empty.all()]
    first = places.get("case", min(set(filled) - {*places.values()}, default=None))
    rest = [place for place in filled if place != first]
    second = places.get("truth", places.get("vote", rest[0] if len(rest) == 1 else None))
    if first is None or second is None:
        table.refuse("needs columns case and truth; rename them, or name them with --columns")
    ids, column = table[first], table[second]
    if not places and as_label(column.name) in YES | NO | {*(labels or ())}:
        table.refuse("has no header; add a first row that says case, truth")
    ids.refuse(ids.empty, "is empty; give every row its case, or remove the row")
    cases = pd.Index(case.texts, dtype=object).get_indexer(ids.texts)
    if (cases < 0).all():
        examples = f"{ids.texts[0]!r:.40} here, {case.texts[0]!r:.40} there"
        table.refuse(f"shares no case with {case.source} ({examples}); ids must match as text")
    voted = cases[ids.codes] >= 0
    _enter_truth(known, cases[ids.codes][voted], column.take(voted), labels)
    strays = sorted(ids.texts[cases < 0])
    return [f"Truth not used, for cases with no votes: {some(strays)}."] if strays else []


def _refuse_repeats(case: Column, member: Column) -> None:
    members = len(member.texts)
    kind = np.int32 if len(case.texts) * members < 2**31 else np.int64  # sorts twice as fast
    pairs = case.codes.astype(kind) * members + member.codes.astype(kind)
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if repeated.size:
        rows = pairs == repeated[0]
        more = f", as happens in {repeated.size - 1:,} more rows" if repeated.size > 1 else ""
        which = f"{case.texts[case.codes[rows.argmax()]]!r:.60}"
        member.refuse(rows, f"{{}} votes more than once on case {which}{more}; keep one vote")


def _read_confidence(column: Column) -> np.ndarray | None:
    given = np.array([label != "" for label in column.labels])
    if not given.any():
        return None
    if set(column.labels) <= {"", *LEVELS}:
        return np.array([LEVELS.get(label, np.nan) for label in column.labels])[column.codes]
    values = column.numbers()
    column.refuse(np.abs(values) > 1e15, "{} is too large; give a probability or a score")
    shares = (values > 0) & (values < 1)
    percent = any(label.endswith("%") for label in column.labels)
    # A scale of scores would have values between its fractions and its tens.
    if percent or (shares.any() and not ((values > 1) & (values <= 10)).any()):
        cure = "is not from 0 to 1, as the other confidences are; write 0.8 or 80%"
        column.refuse((values > 1) | (percent & (values < 0)), "{} " + cure)
    return values
