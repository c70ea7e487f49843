"""The densities of where and when a diffusion stops. The bounds are ±1 and the noise is 1."""

import numpy as np
from scipy.special import expit

from abm.numerics.arrays import Floats, Values

_SHORT = 0.6
"""Until this time four images of the bounds give 15 digits, and after it four Fourier terms."""
_TERMS = 4


def chance_of_side(drift: Values) -> Values:
    """Of reaching +1 first. Which bound is reached does not depend on when."""
    return expit(2 * drift)


def times(speed: Values, deadline: Values, reach: float) -> Floats:
    """The earliest and latest times worth listing, like so many standard deviations out."""
    level = reach**2 / 2
    root = speed + level + np.sqrt(level * (level + 2 * speed))
    latest = np.minimum(
        root / np.maximum(speed, 1e-9) ** 2, (speed + level) / (speed**2 / 2 + np.pi**2 / 8)
    )
    latest = np.minimum(latest, deadline)
    return np.array(np.broadcast_arrays(np.minimum(1 / root, latest), latest))


def time_density(time: Floats, speed: Values) -> Floats:
    """Of first reaching either bound at this time."""
    early = late = np.zeros(1)
    for k in range(_TERMS):
        odd = 2 * k + 1
        early = early + (-1) ** k * odd * np.exp(-2 * k * (k + 1) / time)
        late = late + (-1) ** k * odd * np.exp(-k * (k + 1) * np.pi**2 / 2 * time)
    exponent = (
        speed - speed**2 * time / 2 - np.where(time < _SHORT, 1 / (2 * time), np.pi**2 / 8 * time)
    )
    series = np.where(time < _SHORT, early / np.sqrt(2 * np.pi * time**3), late * np.pi / 4)
    return (1 + np.exp(-2 * speed)) * np.exp(exponent) * series


def places(drift: Values, time: Values, reach: float, bounded: bool) -> tuple[Values, Values]:
    """The least and the greatest place above 0 worth listing, for a path that has not stopped."""
    mean, spread, top = drift * time, reach * np.sqrt(time), 1.0 if bounded else np.inf
    return np.clip(mean - spread, 0, top), np.clip(mean + spread, 0, top)


def place_density(place: Floats, drift: Values, time: Values, bounded: bool) -> Floats:
    """Of being here at this time, having touched no bound."""
    free = np.exp(-((place - drift * time) ** 2) / (2 * time)) / np.sqrt(2 * np.pi * time)
    if not bounded:
        return free
    early, late = np.ones(1), np.zeros(1)
    for k in range(1, _TERMS + 1):
        early = early + (-1) ** k * sum(np.exp(-2 * k * (k - x) / time) for x in (place, -place))
        wave = (k - 0.5) * np.pi
        late = late + np.cos(wave * place) * np.exp(-(wave**2) * time / 2)
    late = late * np.exp(np.minimum(drift * place - drift**2 * time / 2, 1))
    return np.maximum(np.where(time < _SHORT, free * early, late), 0)
