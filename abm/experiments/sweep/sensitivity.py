"""Sobol sensitivity indices: the share of a figure's variance that each axis explains."""

from math import ceil, log2
from typing import Any

import numpy as np

_RESAMPLES = 400
_WIDEST = 0.2
"""An index whose interval is wider says little about which setting matters."""
_FEWEST = 64
"""With fewer samples, the intervals themselves cannot be trusted."""


def crossed(shares: np.ndarray) -> np.ndarray:
    """Saltelli's points from a sample (n, 2 axes): A, B, then A with each column from B in turn."""
    first, second = np.hsplit(shares, 2)
    swaps = np.eye(first.shape[1], dtype=bool)
    return np.vstack([first, second, *(np.where(swap, second, first) for swap in swaps)])


def indices(values: np.ndarray, axes: list[str], seed: int) -> dict[str, dict[str, Any]]:
    """From a figure at the `crossed` points, with 95% intervals by the bootstrap."""
    from scipy.stats import sobol_indices

    table = values.reshape(len(axes) + 2, 1, -1)
    samples = table.shape[-1]
    if np.ptp(table) <= 1e-12 * np.abs(table).max():  # rounding is not variance
        table = np.zeros_like(table)

    def estimate(rows: np.ndarray) -> np.ndarray:
        at = table[..., rows]
        found = sobol_indices(func={"f_A": at[0], "f_B": at[1], "f_AB": at[2:]}, n=samples)
        return np.array([found.first_order, found.total_order])

    # The result's own `bootstrap` takes no seed, and needs memory in the square of the samples.
    rng = np.random.default_rng(seed)
    again = [estimate(rng.integers(samples, size=samples)) for _ in range(_RESAMPLES)]
    best, ends = estimate(np.arange(samples)), np.quantile(again, [0.025, 0.975], axis=0)
    return {
        axis: {
            "first_order": float(best[0, place]),
            "first_order_interval": ends[:, 0, place].tolist(),
            "total_order": float(best[1, place]),
            "total_order_interval": ends[:, 1, place].tolist(),
        }
        for place, axis in enumerate(axes)
    }


def samples_needed(samples: int, found: dict[str, dict[str, Any]]) -> int | None:
    """A power of two that should be enough, if these `indices` by figure and rule had too few."""
    widths = [
        np.ptp(each[f"{order}_order_interval"])
        for rules in found.values()
        for axes in rules.values()
        for each in axes.values()
        for order in ("first", "total")
    ]
    # An interval narrows as the square root of the samples.
    needed = max(samples * (max(widths, default=0) / _WIDEST) ** 2, _FEWEST)
    return 2 ** ceil(log2(needed)) if widths and needed > samples else None
