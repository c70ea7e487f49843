"""Evidence paths that end where and when a diffusion member really stopped.

The model draws only the end. Given that, the path is a Brownian bridge that touched no bound on
the way, whatever the drift was.
"""

import numpy as np

_CELLS = 48


def path(
    rng: np.random.Generator,
    position: float,
    time: float,
    noise: float,
    bound: float | None,
    halvings: int = 7,
) -> np.ndarray:
    """The evidence at 2**halvings + 1 even times from 0 to `time`."""
    unit = noise * np.sqrt(time)  # so that the path takes time 1, with noise 1
    end = position / unit
    wall = abs(end) + 20 if bound is None else bound / unit
    # A first touch is the limit of ending just inside the bound.
    inside = wall - 1e-4 * min(wall, 1 / wall)
    points = np.array([0.0, np.clip(end, -inside, inside)])
    for level in range(1, halvings + 1):
        middles = _middles(rng, points[:-1, None], points[1:, None], 2.0**-level, wall)
        points = np.insert(points, np.arange(1, points.size), middles)
    return np.append(points[:-1] * unit, position)


def _middles(
    rng: np.random.Generator, before: np.ndarray, after: np.ndarray, gap: float, wall: float
) -> np.ndarray:
    """Where the path was between pairs of points, each `gap` away, drawn from a fine grid."""
    centre, spread = (before + after) / 2, np.sqrt(gap / 2)
    low, high = np.maximum(centre - 5 * spread, -wall), np.minimum(centre + 5 * spread, wall)
    width = (high - low) / _CELLS
    cells = low + width * (np.arange(_CELLS) + 0.5)
    free = np.exp(-(((cells - centre) / spread) ** 2) / 2)
    weights = free * _inside(before, cells, gap, wall) * _inside(cells, after, gap, wall)
    running = np.cumsum(np.maximum(weights, 1e-300), axis=1)
    share, within = rng.random((2, len(centre), 1))
    cell = np.sum(running < share * running[:, -1:], axis=1, keepdims=True)
    return (low + width * (cell + within))[:, 0]


def _inside(start: np.ndarray, end: np.ndarray, time: float, wall: float) -> np.ndarray:
    """The chance that a bridge touches neither of ±wall, by the method of images."""
    images = 1 + int(2 * np.sqrt(time) / wall)
    shifts = 2 * wall * np.arange(-images, images + 1)[:, None, None]
    direct = np.exp(-2 * shifts * (shifts + end - start) / time)
    mirrored = np.exp(-2 * (shifts + wall - start) * (shifts + wall - end) / time)
    return np.sum(direct - mirrored, axis=0)
