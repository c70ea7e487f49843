"""Which rules lose least, and whether that is beyond doubt.

It rests on the exact loss where a rule has one, and otherwise on intervals that allow for costly
mistakes that were never seen. Every sentence and map that names a winner asks here.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from abm.numerics.arrays import Floats

Column = Callable[[str], Floats]
"""A column of results by its name, as (rules, points), with NaN where there is no value."""


class Standings:
    """Arrays are (rules, points). Each estimate is a stack of its value, low end and high end."""

    def __init__(self, column: Column) -> None:
        exact_loss, error = column("exact_loss"), column("exact_error")
        self.exact: NDArray[np.bool_] = ~np.isnan(exact_loss)
        # Unlike the loss, the regret keeps its digits beside a large constant.
        self.regret = np.where(np.isnan(regret := column("exact_regret")), exact_loss, regret)
        sampled = np.array([column("loss"), column("loss_low"), column("loss_high")])
        self.loss = np.where(self.exact, exact_loss + np.array([0 * error, -error, error]), sampled)
        self._error = error + 5e-10 * np.abs(self.regret)
        self._top = np.where(self.exact, self.regret, np.inf).argmin(axis=0)
        self.gap = self._gaps(column)
        """Loss less the baseline's."""

        margin = self.regret - _at(self.regret, self._top)
        self._outdone = self.exact & (margin > self._error + _at(self._error, self._top))
        contending = np.where(self._outdone, np.nan, self.gap[0])
        least = np.fmin.reduce(contending)
        self.best = contending <= least + 1e-12 * np.fmax.reduce(np.abs(contending))
        """Rules that no calculation can tell apart are best together."""
        self.best |= self.exact & ~self._outdone & np.any(self.best & self.exact, axis=0)

    def _gaps(self, column: Column) -> Floats:
        """Paired, unless one rule is exact and the other's own interval tells them apart better."""
        paired = np.array([column(f"difference{end}") for end in ("", "_low", "_high")])
        base = np.argmax((paired[1] == 0) & (paired[2] == 0), axis=0)
        apart = self.loss - _at(self.loss, base)[[0, 2, 1]]
        telling = ((apart[1] > 0) | (apart[2] < 0)) & (apart[2] - apart[1] < paired[2] - paired[1])
        gap = np.where(telling & (self.exact | _at(self.exact, base)), apart, paired)
        # Exact rules keep their exact distances from each other.
        anchor = np.where(_at(self.exact, base)[0], base, self._top)
        return np.where(self.exact, _at(gap, anchor) + self.regret - _at(self.regret, anchor), gap)

    @property
    def beaten(self) -> NDArray[np.bool_]:
        """Whether each rule is surely worse than the best."""
        sure = self._outdone.copy()
        for _, low, high in (self.gap, self.loss):
            sure |= low > np.where(self.best, high, np.inf).min(axis=0)
        return sure & ~self.best

    @property
    def clear(self) -> NDArray[np.bool_]:
        """For each point, whether every rule but the best is surely worse."""
        return np.asarray(np.all(self.best | self.beaten | np.isnan(self.loss[0]), axis=0))


def _at(values: NDArray, rules: NDArray[np.intp]) -> NDArray:
    """One rule's value at each point, keeping the axis of rules."""
    return values[..., rules, np.arange(rules.size)][..., None, :]
