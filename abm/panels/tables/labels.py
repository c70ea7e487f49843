"""Which labels mean yes, which mean no, and which mean neither."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

import numpy as np

from abm.config.errors import InputError, some, suggest
from abm.config.settings import Settings
from abm.io.tables import NO, YES, Column
from abm.panels.tables.options import Options, option

MOST_LABELS = 100
_USUAL = YES | NO


class Labels(Settings):
    """With none for `yes`, the usual words and numbers apply."""

    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()
    abstain: tuple[str, ...] = ()

    @property
    def all(self) -> set[str]:
        """Every label that has a meaning."""
        return {*self.yes, *self.no, *self.abstain}

    @property
    def graded(self) -> bool:
        """Whether several labels mean yes, or several mean no."""
        return len(self.yes) > 1 or len(self.no) > 1

    def _is_usual(self, found: set[str]) -> bool:
        """Votes of cat and dog may well come with a truth of 1 and 0."""
        # Where a usual word for no means yes, no other coding can be trusted.
        inverted = NO.intersection(self.yes) and found & self.all
        return not self.yes or (found <= _USUAL and not found <= self.all and not inverted)

    def votes(self, column: Column) -> np.ndarray:
        """+1 for yes, -1 for no, and 0 for an abstention or an empty cell."""
        found = column.counts.keys() - self.abstain
        if self._is_usual(found):
            _refuse_unusual(column, found)
            return column.signs(YES & found, NO & found)
        if strays := found - self.all:
            cure = option("abstain", _first(column, strays))
            column.refuse(
                column.has(strays),
                f"{{}} is a third label beside {some([*self.yes, *self.no])}; correct it, give "
                f"{cure} if it is neither yes nor no, or {option('positive', *self.yes)} if all "
                "other labels mean no",
            )
        return column.signs(self.yes, self.no)

    def truth(self, column: Column) -> np.ndarray:
        """The same for the truth, which may have classes that no member chose."""
        found = column.counts.keys() - self.abstain
        if self._is_usual(found):
            return self.votes(column)
        if self.graded and found == {"0", "1"} and not found & {*self.yes}:
            cure = "write the truth as yes and no"
            column.refuse(~column.empty, f"0 and 1 may be grades, or may be no and yes; {cure}")
        strays = found - self.all
        if strays and not found & {*self.yes}:
            cure = f"add a --positive for whichever of {some(sorted(found))} means yes"
            column.refuse(column.has(strays), f"{{}} is none of the votes' labels; {cure}")
        if strays and len(self.yes) == len(self.no) == 1:
            cure = f"correct it, or give {option('abstain', _first(column, strays))}"
            column.refuse(
                column.has(strays),
                f"{{}} is a third label beside {some([*self.yes, *self.no])}; {cure}",
            )
        _refuse_slips(column, self.yes)
        return column.signs(self.yes, found - {*self.yes})

    def answers(
        self, column: Column, vote: np.ndarray
    ) -> tuple[np.ndarray | None, tuple[str, ...]]:
        """Each cell's place among the labels that it returns, or None if the votes say it all."""
        if not self.graded and vote.all():
            return None, ("yes", "no")
        said = np.array(column.labels, dtype=object)
        if not self.graded or self._is_usual(column.counts.keys() - self.abstain):
            side = np.zeros(said.size, np.int8)
            side[column.codes] = vote
            said[side > 0], said[side < 0] = "yes", "no"
        names, places = np.unique(said, return_inverse=True)
        return places[column.codes], tuple(names)


def find_labels(said: Column, truths: Sequence[Column], options: Options, fitted: Labels) -> Labels:
    """From the options and the table, or else as they were in the fit."""
    if len(said.counts) > MOST_LABELS:
        limit = f"has {len(said.counts):,} labels, and the limit is {MOST_LABELS}"
        raise InputError(f"{said.source}: {said.name}: {limit}; give scores as the confidence")
    seen = {label for column in (said, *truths) for label in column.counts}
    _refuse_unseen(said, options, seen | fitted.all)
    abstain = tuple(sorted({*options.abstain, *fitted.abstain} - {*options.positive}))
    found = said.counts.keys() - abstain
    if not options.positive:
        # A fit that met only its label for yes takes one other for no.
        others = found - {*fitted.yes}
        met = fitted.yes and not fitted.no and len(others) == 1 and not found <= _USUAL
        return Labels(yes=fitted.yes, no=tuple(others) if met else fitted.no, abstain=abstain)
    yes = set(options.positive)
    for words in (YES - {"1"}, NO - {"0", "-1"}):
        if yes & words:
            yes |= words & found
    _refuse_slips(said, yes)
    if found & yes and not yes & NO and (plain := found & {"yes", "true", "positive"} - yes):
        cure = (
            f"give {option('positive', *options.positive, *sorted(plain))}{_or_ignore(said, plain)}"
        )
        said.refuse(said.has(plain), f"{{}} would be read as no; {cure}")
    if found <= _USUAL and not found & yes and not yes <= {*fitted.yes}:
        found = set()  # the labels are the truth's
    no = (found | {*fitted.no} if yes == {*fitted.yes} else found) - yes - {*abstain}
    return Labels(yes=tuple(sorted(yes)), no=tuple(sorted(no)), abstain=abstain)


def described(labels: Labels) -> list[str]:
    """A note, where there are more than two labels."""
    sides = {"yes": labels.yes, "no": labels.no, "neither": labels.abstain}
    said = "; ".join(f"{some(list(each))} as {side}" for side, each in sides.items() if each)
    return [f"Read {said}."] if labels.graded or labels.abstain else []


def _first(column: Column, labels: Collection[str]) -> str:
    return column.labels[column.codes[column.has(labels).argmax()]]


def _or_ignore(column: Column, labels: Collection[str]) -> str:
    """A further cure, if these labels are all in one column of a wide table."""
    parts = np.empty(0, int) if column.part is None else np.unique(column.part[column.has(labels)])
    if len(parts) != 1 or len({name for _, name in column.parts}) < 3:
        return ""
    return f", or {option('ignore', column.parts[parts[0]][1])} if that column is no member"


def _refuse_unseen(said: Column, options: Options, seen: set[str]) -> None:
    """A scale may have a grade that nobody gave, but a mistyped label would turn into a no."""
    for name, given in (("positive", options.positive), ("abstain", options.abstain)):
        for label in sorted(set(given) - seen):
            none = name == "positive" and seen.isdisjoint(given)
            if none or _near(label, seen - {*options.positive, *options.abstain}):
                cure = suggest(label, sorted(seen))
                raise InputError(f"{said.source}: no vote is '{label}', given by --{name}; {cure}")


def _near(label: str, others: Collection[str]) -> list[str]:
    numbered = any(map(str.isdigit, label))
    return [] if numbered else get_close_matches(label, list(others), 1, 0.85)


def _refuse_slips(column: Column, yes: Collection[str]) -> None:
    """A rare label that is nearly one for yes must not pass for a no."""
    others = [label for label in column.counts if label not in yes]
    for label in others[1:]:
        if column.counts[label] <= 3 and (meant := _near(label, yes)):
            cure = f"correct it, or give {option('positive', *sorted(yes), label)}"
            column.refuse(column.has({label}), f"{{}} is nearly '{meant[0]}'; {cure}")


def _refuse_unusual(column: Column, found: set[str]) -> None:
    listed = ", ".join(f"{x!r:.30} ({n:,})" for x, n in list(column.counts.items())[:10])
    if strays := found - _USUAL:
        words = found & YES and found & NO and not all(map(str.isdecimal, found))
        if words and len(strays) <= 5:
            cure = f"give {option('abstain', *sorted(strays))} if it is neither yes nor no"
            cure += f", or {option('positive', *sorted(found & YES))} if all other labels mean no"
        else:
            cure = f"name each label that means yes, as in {option('positive', max(found))}"
            if len(found) > 2:
                cure += ", and each that is neither yes nor no with --abstain"
        cure += _or_ignore(column, strays)
        problem = f"{{}} is not yes/no, true/false, 1/0 or 1/-1. The labels are {listed}"
        column.refuse(column.has(strays), f"{problem}; correct it, or {cure}")
    if {"0", "-1"} <= found:
        cure = "say which with --abstain=-1 or --abstain=0"
        problem = f"0 and -1 both occur, so one may mean no answer. The labels are {listed}"
        column.refuse(column.has({"0"}), f"{problem}; {cure}")
