"""Evidence paths that end where and when a diffusion member really stopped.

The model draws only the end. Given that, the path is a Brownian bridge that touched no bound on
the way, whatever the drift was.
"""

import numpy as np

from abm.sensors.diffusion.passage import untouched

_CELLS = 48


def path(
    rng: np.random.Generator,
    position: float,
    time: float,
    noise: float,
    bound: float | None,
    start: float = 0.0,
    collapse: float = 0.0,
    halvings: int = 6,
) -> np.ndarray:
    """The evidence at 2**halvings + 1 even times from 0 to `time`."""
    shares = np.linspace(0, 1, 2**halvings + 1)
    if not time:
        return np.full(shares.size, position)
    unit = noise * np.sqrt(time)  # so that the path takes time 1, with noise 1
    first, last = start / unit, position / unit
    highest = max(abs(first), abs(last)) + 20 if bound is None else bound / unit
    walls = highest * np.exp(-collapse * time * shares)
    # A first touch is the limit of ending just inside the bound.
    inside = walls[-1] - 1e-4 * min(walls[-1], 1 / walls[-1])
    points = np.array([first, np.clip(last, -inside, inside)])
    if collapse:  # bounds that curve are all but straight over a sixteenth of the way
        points = _along_a_chain(rng, points, walls[:: 2 ** max(halvings - 4, 0), None])
    while points.size < shares.size:
        stride = (shares.size - 1) // (points.size - 1) // 2
        middles = _middles(rng, points[:, None], shares[stride], walls[::stride, None])
        points = np.insert(points, np.arange(1, points.size), middles)
    return np.append(points[:-1] * unit, position)


def _middles(
    rng: np.random.Generator, points: np.ndarray, gap: float, walls: np.ndarray
) -> np.ndarray:
    """Where the path was between pairs of points, each `gap` away, drawn from a fine grid."""
    before, after, wall = points[:-1], points[1:], walls[1::2]
    cells, width = _cells((before + after) / 2, 5 * np.sqrt(gap / 2), wall)
    there = _step(before, cells, gap, walls[:-1:2], wall)
    return _drawn(rng, cells, width, there + _step(cells, after, gap, wall, walls[2::2]))


def _along_a_chain(rng: np.random.Generator, ends: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """A point at each wall: chances are carried forwards on a grid, and points drawn backwards."""
    from scipy.special import logsumexp

    gap, points = 1 / (len(walls) - 1), np.linspace(ends[0], ends[1], len(walls))
    cells, widths = _cells(points[:, None], 2.5, walls)
    logs = {1: _step(points[0], cells[1], gap, walls[0], walls[1])}
    for i in range(2, len(walls) - 1):
        moves = _step(cells[i - 1, :, None], cells[i], gap, walls[i - 1], walls[i])
        logs[i] = logsumexp(logs[i - 1][:, None] + moves, axis=0)
    for i in range(len(walls) - 2, 0, -1):
        onward = _step(cells[i], points[i + 1], gap, walls[i], walls[i + 1])
        points[i] = _drawn(rng, cells[[i]], widths[[i]], (logs[i] + onward)[None])[0]
    return points


def _cells(centres: np.ndarray, reach: float, walls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the middles of cells about a centre and within its walls, and their width."""
    centres = np.clip(centres, -walls, walls)
    low, high = np.maximum(centres - reach, -walls), np.minimum(centres + reach, walls)
    width = (high - low) / _CELLS
    return low + width * (np.arange(_CELLS) + 0.5), width


def _step(
    start: np.ndarray, end: np.ndarray, gap: float, wall: np.ndarray, next_wall: np.ndarray
) -> np.ndarray:
    """The log of the density of a move that touches no straight wall, up to a constant."""
    inside = untouched(start / wall, end / next_wall, gap / (wall * next_wall))
    return np.log(np.maximum(inside, 1e-300)) - (end - start) ** 2 / (2 * gap)


def _drawn(
    rng: np.random.Generator, cells: np.ndarray, width: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    running = np.cumsum(np.exp(logs - logs.max(axis=1, keepdims=True)), axis=1)
    share, within = rng.random((2, len(cells), 1))
    cell = np.sum(running < share * running[:, -1:], axis=1, keepdims=True)
    return (cells[:, :1] + width * (cell + within - 0.5))[:, 0]
