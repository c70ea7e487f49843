"""A sweep's tidy table folded back into arrays with a dimension for each axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from abm.config.errors import shortened
from abm.numerics.standings import Standings
from abm.views.drawing import LINE
from abm.views.names import key_in_words, word, wrapped

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "loss": "loss per decision",
    "exact_loss": "exact loss per decision",
    "difference": "loss minus the baseline's",
    "accuracy": "accuracy",
    "power": "power",
    "false_alarm_rate": "false-alarm rate",
    "ppp": "share of yes verdicts that are right",
    "mean_time": "mean time to a verdict",
    "votes": "votes in the quorum",
    "last_loss": "loss at the last step",
    "pays_from_step": "step from which weights pay",
    "unanimous_right": "share unanimous and right",
    "unanimous_wrong": "share unanimous and wrong",
    "unresolved": "share unresolved",
    "member_accuracy": "share of members right at the end",
    "mean_rounds": "mean rounds",
    "mean_cascade_size": "mean cascade size",
}
"""Our own columns that can be plotted, and their labels."""
_OF_THE_GROUP = (
    "unanimous_right",
    "unanimous_wrong",
    "unresolved",
    "member_accuracy",
    "mean_rounds",
    "mean_cascade_size",
)


def column_name(column: str) -> str:
    """A column of a sweep's table, in words."""
    figure, dot, part = column.partition(".")
    if column in COLUMNS or not dot:
        return COLUMNS.get(column, word(column))
    if figure == "time":
        return f"mean decision time of one of the {part}"
    if figure in COLUMNS:
        return f"{COLUMNS[figure]} in {part} cases"
    return f"{word(part)} ({word(figure)})"


def axis_name(axis: dict[str, Any]) -> str:
    """Its key, or all those that move together."""
    return " & ".join(axis["keys"])


def label(value: Any, digits: int = 6) -> str:
    """A swept value."""
    if not isinstance(value, float):
        return "–" if value is None else str(value)
    digits = max(digits, 12) if 0.999999 < value < 1 else digits  # never a false 1
    return f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"


def labels(values: Sequence[Any], digits: int = 6) -> list[str]:
    """Short enough for a title, with as many more digits as it takes to tell them apart."""
    while len({label(x, digits) for x in values}) < len({label(x, 17) for x in values}):
        digits += 1
    return shortened([_unquoted(label(value, digits)) for value in values], 60)


def _unquoted(text: str) -> str:
    """A swept table or list is saved as JSON."""
    if not text.startswith(("{", "[")):
        return text
    return text.replace('": ', " ").replace('"', "").removeprefix("{").removesuffix("}")


def evenly(count: int, most: int) -> list[int]:
    """At most so many places out of `count`, with both ends."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(count, most))})


@dataclass(frozen=True)
class Scale:
    """One axis as it is drawn: along numbers if its first key takes distinct ones."""

    name: str
    labels: list[str]
    numbers: np.ndarray | None
    log: bool
    order: np.ndarray
    """The sweep's own position of each drawn one."""

    @classmethod
    def of(cls, axis: dict[str, Any]) -> Self:
        keys, rows = list(map(key_in_words, axis["keys"])), axis["values"]
        firsts = [row[0] for row in rows]
        if not all(type(x) in (int, float) for x in firsts) or len(set(firsts)) < len(firsts):
            each = zip(*map(labels, zip(*rows, strict=True)), strict=True)
            return cls(
                ", ".join(keys), list(map(", ".join, each)), None, False, np.arange(len(rows))
            )
        order = np.argsort(firsts)
        numbers = np.array(firsts)[order]
        low, middle, high = numbers[0], np.median(numbers), numbers[-1]
        log = axis["log"] or (0 < 30 * low <= high and middle < high / 4)
        name = keys[0] + (f" (with {', '.join(keys[1:])})" if keys[1:] else "")
        return cls(name, labels([firsts[place] for place in order]), numbers, log, order)

    def __len__(self) -> int:
        return len(self.labels)

    def named(self, room: float) -> list[int]:
        """The places that can have a label within so many inches."""
        lines = 1 + max(wrapped(each, 2.2).count("\n") for each in self.labels[:100])
        most = min(max(int(room / (LINE * (lines + 0.3))), 2), 12)
        return list(range(0, len(self), -(-len(self) // most)))


class Results:
    """Each column of the table as an array (rules, points), with NaN where there is no row."""

    def __init__(self, about: dict[str, Any], table: "pd.DataFrame") -> None:
        self.table, self.points = table, about["points"]
        self._rule, rules = table["rule"].factorize()
        self.rules = [str(rule) for rule in rules]

    def __getitem__(self, column: str) -> np.ndarray:
        values = np.full((len(self.rules), self.points), np.nan)
        if column in self.table:
            values[self._rule, self.table["point"].to_numpy(int) - 1] = self.table[column]
        return values

    def has(self, column: str) -> bool:
        """Whether any row gives this figure."""
        numeric = column in self.table and self.table[column].dtype.kind in "biuf"
        return numeric and bool(self.table[column].notna().any())

    def differs_by_rule(self, column: str) -> bool:
        """Whether it is a figure of each rule, and not of the group as a whole."""
        if column in COLUMNS:
            return column not in _OF_THE_GROUP
        return bool(np.any(np.fmax.reduce(self[column]) > np.fmin.reduce(self[column])))

    def band(self, column: str) -> np.ndarray:
        """The two ends of a figure's 95% interval, which are NaN if it has none."""
        if self.has(f"{column}_low"):
            return np.array([self[f"{column}_low"], self[f"{column}_high"]])
        return self[column] + np.multiply.outer([-1.96, 1.96], self[f"{column}_se"])

    @cached_property
    def standings(self) -> Standings:
        """Each rule's loss at each point, exact where that is known, and which lose least."""
        return Standings(self.__getitem__)

    def gain(self) -> tuple[np.ndarray, str]:
        """What each rule saves, and the unit: a percentage unless a loss can be a gain."""
        loss, saving = self.standings.loss[0], 0 - self.standings.gap[0]
        baseline = loss + saving
        if np.nanmin(loss) < 0 or not np.nanmax(baseline) > 0:
            return saving, "loss saved per decision"
        # Any loss is off the scale beside a baseline that lost nothing.
        share = np.divide(saving, baseline, out=2 * np.sign(saving), where=baseline > 0)
        return 100 * share, "% of the baseline's loss saved"

    def unsure(self) -> np.ndarray:
        """Where a sampled rule's gain over the baseline may be noise."""
        _, low, high = self.standings.gap
        return np.asarray((low < 0) & (high > 0))

    def winners(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rules lose least at each point, and whether their lead is beyond doubt."""
        return self.standings.best, self.standings.clear


class Grid:
    """Chooses the axes that a plot spans, and makes facets of the rest."""

    def __init__(self, about: dict[str, Any]) -> None:
        self.scales = [Scale.of(axis) for axis in about["axes"]]
        self.varied = [place for place, scale in enumerate(self.scales) if len(scale) > 1] or [0]

    def longest(self, count: int) -> list[int]:
        """The places of the axes that most need a side of the plot, in the sweep's order."""

        def need(place: int) -> tuple[bool, bool, int]:
            scale = self.scales[place]
            return len(scale) > 12, scale.numbers is not None, len(scale)

        return sorted(sorted(self.varied, key=need, reverse=True)[:count])

    def facets(self, spanned: list[int], most: int) -> tuple[dict[str, np.ndarray], str]:
        """Each facet's title and its places in `Results`, and a note if some are left out."""
        shape = [len(scale) for scale in self.scales]
        places = np.arange(np.prod(shape)).reshape(shape)[np.ix_(*(x.order for x in self.scales))]
        others = [place for place in self.varied if place not in spanned]
        kept = {place: shape[place] for place in others}
        while np.prod(list(kept.values())) > most:
            kept[max(kept, key=kept.__getitem__)] -= 1
        found = {}
        for positions in product(*(evenly(shape[place], kept[place]) for place in others)):
            at = dict(zip(others, positions, strict=True))
            title = "\n".join(
                f"{self.scales[place].name} = {self.scales[place].labels[position]}"
                for place, position in at.items()
            )
            index = [slice(None) if x in spanned else at.get(x, 0) for x in range(len(shape))]
            found[title] = places[tuple(index)]
        total = int(np.prod([shape[place] for place in others]))
        return found, f" ({len(found)} of {total:,} facets)" if len(found) < total else ""
