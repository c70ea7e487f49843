"""One or more tables, put together as the votes of one panel."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError
from abm.io.tables import Column, TableLike
from abm.panels.tables import headers, ids
from abm.panels.tables.habits import Habits
from abm.panels.tables.labels import Labels, described, find_labels
from abm.panels.tables.layout import INDEX, ROW_NUMBER, Layout
from abm.panels.tables.options import Options
from abm.panels.tables.repeats import without_repeats
from abm.panels.tables.shape import lay_out, open_table
from abm.panels.tables.truth import Truth, TruthLike, enter_truth, read_truth
from abm.panels.votes import Votes

TablesLike: TypeAlias = TableLike | np.ndarray | Sequence[TableLike] | Mapping[str, TableLike]
LEVELS = {"very low": 1, "low": 2, "medium": 3, "moderate": 3, "high": 4, "very high": 5}


@dataclass(frozen=True)
class VoteTable(Votes):
    """Votes, and what else their table told."""

    meanings: Labels = field(default_factory=Labels)
    habits: Habits = field(default_factory=Habits)
    index: pd.Index | None = None
    """A DataFrame's label for each case, if its index is what names them."""
    unvoted: Mapping[str, int] = field(default_factory=dict)
    """The truth that was given for cases which the table does not have."""
    has_ids: bool = True
    """False for a file that tells its cases only by their rows."""


@dataclass(frozen=True)
class Known:
    """What a fitted panel knows of its tables."""

    labels: Labels
    habits: Habits
    members: np.ndarray


def read_votes(
    source: TablesLike,
    options: Options | None = None,
    truth: TruthLike | None = None,
    known: Known | None = None,
) -> VoteTable:
    """Read long or wide tables. The truth is read for a fit, and not for a `known` panel."""
    options = options or Options()
    fitted = known or Known(Labels(), Habits(), np.array([], dtype=object))
    words = fitted.labels.all | {*options.positive, *options.abstain}
    layouts = _layouts(source, options, fitted, words, truth is not None or known is not None)
    notes = list(dict.fromkeys(note for each in layouts for note in each.notes))
    case, member, said = (
        Column.joined([getattr(x, role) for x in layouts]) for role in ("case", "member", "vote")
    )
    truths = [] if known else [each.truth for each in layouts if each.truth]
    truths += [] if truth is None else [read_truth(truth, layouts, options, words)]
    labels = find_labels(said, [column for _, column in truths], options, fitted.labels)
    vote, cast = labels.votes(said), ~said.has({""})
    case.refuse(case.empty, "is empty; give every row its case, or remove the row")
    member.refuse(member.empty & cast, "is empty; give every vote its member")
    if not (vote.any() or known):
        layouts[0].table.refuse("has no votes; every cell for one is empty or an abstention")

    index = layouts[0].index if len(layouts) == 1 else None
    member, about_members = ids.unified(member, case, cast, fitted.members)
    case, about_cases = ids.unified(case, member, cast) if index is None else (case, [])
    notes += described(labels) + about_members + about_cases
    cases, confidence = case.texts, _confidence(layouts)
    known_truth, unvoted = _truth(case, truths, labels)
    if not cast.all():
        notes.append(f"Empty votes: {np.count_nonzero(~cast):,}.")
        member, said, vote = member.take(cast), said.take(cast), vote[cast]
        confidence = confidence and confidence.take(cast)
    stated = None if confidence is None else _read_confidence(confidence)
    if stated is not None:
        if gaps := np.count_nonzero(np.isnan(stated) & (vote != 0)):
            notes.append(f"Votes with no confidence, given their member's usual one: {gaps:,}.")
        stated = np.where(vote == 0, np.nan, stated)
    answer, answers = labels.answers(said, vote)
    repeats = options.repeats or fitted.habits.repeats
    votes = VoteTable(
        source=case.source,
        cases=cases,
        members=ids.respelt(member.texts, fitted.members),
        truth=known_truth,
        case=case.codes if cast.all() else case.codes[cast],
        member=member.codes,
        vote=vote,
        confidence=None if stated is None or np.isnan(stated).all() else stated,
        answer=answer,
        labels=answers,
        notes=notes,
        meanings=labels,
        habits=Habits.of(layouts[0], options),
        index=index if index is not None and len(index) == len(cases) else None,
        unvoted=unvoted,
        has_ids=layouts[0].case.name != ROW_NUMBER or layouts[0].table.given is not None,
    )
    return without_repeats(votes, repeats, member, layouts)


def _sources(source: TablesLike, sheets: Sequence[str]) -> list[tuple[TableLike, str | None, str]]:
    """Each table, its sheet, and a name that may be its member's."""
    if isinstance(source, np.ndarray) and source.ndim == 2:
        source = pd.DataFrame(source)
    if isinstance(source, Mapping):
        named = [(each, str(name)) for name, each in source.items()]
    else:
        given: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        stems = [Path(x).stem if isinstance(x, str | Path) else "" for x in given]
        if len(set(stems)) < len(stems):  # such as ann/votes.csv and bo/votes.csv
            stems = [
                x and Path(path).resolve().parent.name for x, path in zip(stems, given, strict=True)
            ]
        numbered = [f"votes {x + 1}" if given[1:] else "votes" for x in range(len(given))]
        named = [(x, stem or name) for x, stem, name in zip(given, stems, numbered, strict=True)]
    if not named:
        raise InputError("votes: give at least one table")
    if sheets[1:]:
        return [(each, sheet, sheet) for each, _ in named for sheet in sheets]
    return [(each, sheets[0] if sheets else None, name) for each, name in named]


def _layouts(
    source: TablesLike, options: Options, fitted: Known, labels: Collection[str], elsewhere: bool
) -> list[Layout]:
    """`elsewhere` says that a header named for the truth may be another table's."""
    sources, layouts = _sources(source, options.sheet), []
    options = replace(options, as_member={*options.as_member, *fitted.members})
    for each, sheet, name in sources:
        table = open_table(each, sheet, name, options, fitted.habits, labels)
        if options.sheet[1:]:
            table = replace(table, source=f"{table.source}: {sheet}")
        own = fitted.habits.applied(table, options)
        if elsewhere and (header := own.columns.get("truth")) and not headers.locate(table, header):
            own = replace(own, columns={x: y for x, y in own.columns.items() if x != "truth"})
        layout = lay_out(
            table, own, labels, name if sources[1:] or name in fitted.members else None
        )
        layout.notes += fitted.habits.cautions(table, options)
        layouts.append(layout)
    return _kept_apart(layouts)


def _kept_apart(layouts: list[Layout]) -> list[Layout]:
    """Tables with no ids of their own are further cases, if a member is in more than one."""
    names = [name for each in layouts for name in each.member.texts]
    if len(set(names)) == len(names):
        return layouts

    def apart(layout: Layout) -> Layout:
        if layout.case.name not in (ROW_NUMBER, INDEX):
            return layout
        ids = layout.table.source + ": " + layout.case.texts
        truth = layout.truth and (replace(layout.truth[0], texts=ids), layout.truth[1])
        return replace(layout, case=replace(layout.case, texts=ids), truth=truth)

    return list(map(apart, layouts))


def _truth(case: Column, truths: list[Truth], labels: Labels) -> tuple[np.ndarray, dict[str, int]]:
    """Each case's truth, and that of cases which have no row."""
    known, unvoted = np.zeros(len(case.texts), np.int8), dict[str, int]()
    for which, column in truths:
        truth, places = labels.truth(column), ids.places(which.texts, case.texts)
        if (places < 0).all():
            examples = f"{which.texts[0]!r:.40} here, {case.texts[0]!r:.40} there"
            cure = "ids must match as text"
            raise InputError(
                f"{which.source}: shares no case with {case.source} ({examples}); {cure}"
            )
        cases = places[which.codes]
        if (places < 0).any():
            unvoted |= dict(zip(which.cells[cases < 0], truth[cases < 0].tolist(), strict=True))
            column, truth, cases = column.take(cases >= 0), truth[cases >= 0], cases[cases >= 0]
        enter_truth(known, cases, column, truth)
    return known, unvoted


def _confidence(layouts: list[Layout]) -> Column | None:
    if all(each.confidence is None for each in layouts):
        return None
    none = np.array([""], dtype=object)
    return Column.joined(
        [x.confidence or replace(x.vote, codes=0 * x.vote.codes, texts=none) for x in layouts]
    )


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
