"""Connected random geometric graphs. Most draws are not connected, so each must fail quickly."""

from typing import Any

import numpy as np

from abm.numerics.compiling import compiled
from abm.numerics.kernels import uniform


@compiled
def connected_pairs(key: Any, members: int, radius: float, tries: int) -> np.ndarray:
    """The edges between points in the unit square within this radius; none if no try connects."""
    x, y, root = np.empty(members), np.empty(members), np.empty(members, np.int64)
    reach, pairs = np.empty(members, np.int64), np.empty((8 * members, 2), np.int64)
    for attempt in range(tries):
        # Uniform points in order from left to right are sums of exponential gaps.
        drawn, width = attempt * (2 * members + 1), 0.0
        for i in range(members):
            width -= np.log(1 - uniform(key, drawn + 2 * i))
            x[i], y[i], root[i], reach[i] = width, uniform(key, drawn + 2 * i + 1), i, i
        x /= width - np.log(1 - uniform(key, drawn + 2 * members))
        edges, pieces = 0, members
        for i in range(members):
            if edges + members > len(pairs):
                pairs = np.concatenate((pairs, np.empty_like(pairs)))
            own = _root(root, i)
            for j in range(i + 1, members):
                if x[j] - x[i] > radius:
                    break
                pairs[edges, 0], pairs[edges, 1] = i, j
                if (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 <= radius**2:
                    edges, other = edges + 1, _root(root, j)
                    pieces -= other != own
                    root[other], reach[own] = own, max(reach[own], reach[other])
            if reach[own] == i and pieces > 1:
                break  # this piece has no member further on, so it can join no other
        if pieces == 1 and i == members - 1:
            return pairs[:edges].copy()
    return pairs[:0].copy()


@compiled(inline="always")
def _root(root: np.ndarray, member: int) -> int:
    while root[member] != member:
        root[member] = root[root[member]]
        member = root[member]
    return member
