"""The densities of where and when a diffusion stops. The noise is 1, and the bounds begin at ±1.

Each is the density of a path with no bounds, times a factor for having touched none on the way.
Given its two ends a path does not depend on the drift, so neither does that factor.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from abm.numerics.arrays import Floats, Values, is_always

_SHORT = 1.2
"""Until this time five images of the start give 15 digits, and after it five Fourier terms."""
_IMAGES, _WAVES = (-8, -4, 0, 4, 8), np.pi / 2 * np.arange(1, 6)


@dataclass(frozen=True)
class Process:
    """Its fields broadcast together. For the lower bound, ask the `mirrored` process."""

    drift: Values
    drift_sd: Values = 0.0
    start: Values = 0.0
    collapse: Values = 0.0
    deadline: Values = np.inf
    bounded: bool = True

    def mirrored(self) -> Self:
        """Upside down."""
        return replace(self, drift=-self.drift, start=-self.start)

    @property
    def is_plain(self) -> bool:
        """Whether which bound it reaches does not depend on when."""
        return all(is_always(x, 0) for x in (self.drift_sd, self.start, self.collapse))

    def bound(self, time: Values) -> Values:
        """The upper bound at this time."""
        return 1.0 if is_always(self.collapse, 0) else np.exp(-self.collapse * time)

    def _spread(self, time: Values) -> Values:
        return np.sqrt(time + (self.drift_sd * time) ** 2)

    def _free(self, place: Values, time: Values) -> Floats:
        spread = self._spread(time)
        score = (place - self.start - self.drift * time) / spread
        return np.exp(-(score**2) / 2) / (spread * np.sqrt(2 * np.pi))

    def times(self, reach: float) -> Floats:
        """The earliest and latest times worth listing, like so many standard deviations out."""
        level, near, far = reach**2 / 2, 1 - self.start, 1 + np.abs(self.start)
        slow = np.maximum(np.abs(self.drift) - reach * self.drift_sd, 0)
        fast = np.abs(self.drift) + reach * self.drift_sd + self.collapse

        def root(pull: Values) -> Values:
            return pull + level + np.sqrt(level * (level + 2 * pull))

        latest = np.minimum(
            root(far * slow) / np.maximum(slow, 1e-9) ** 2,
            (far * slow + level) / (slow**2 / 2 + np.pi**2 / 8),
        )
        # Between closing bounds a path is lost as fast as if it had wandered for ∫ dt / bound².
        rate, wandered = np.maximum(2 * self.collapse, 1e-100), far * slow + level
        latest = np.minimum(np.minimum(latest, np.log1p(rate * wandered) / rate), self.deadline)
        return np.array(
            np.broadcast_arrays(np.minimum(near**2 / root(near * fast), latest), latest)
        )

    def time_density(self, time: Floats) -> Floats:
        """Of stopping at the upper bound at this time."""
        bound = self.bound(time)
        if is_always(self.collapse, 0):
            first = first_touch(self.start, time)
        else:
            from abm.sensors.diffusion import collapsing

            first = collapsing.first_touch(self.start, self.collapse, time)
        return self._free(bound, time) * ((1 - self.start) / time + self.collapse * bound) * first

    def places(self, reach: float, low: float = 0.0) -> tuple[Values, Values]:
        """The least and the greatest place from `low` up that is worth listing at the deadline."""
        mean, spread = self.start + self.drift * self.deadline, reach * self._spread(self.deadline)
        top = self.bound(self.deadline) if self.bounded else np.inf
        least = np.maximum(low, -top)
        return np.clip(mean - spread, least, top), np.clip(mean + spread, least, top)

    def place_density(self, place: Floats) -> Floats:
        """Of being here at the deadline, having touched no bound."""
        free = self._free(place, self.deadline)
        if not self.bounded:
            return free
        if is_always(self.collapse, 0):
            return free * untouched(self.start, place, self.deadline)
        from abm.sensors.diffusion import collapsing

        return free * collapsing.untouched(self.start, self.collapse, self.deadline, place)


def first_touch(start: Values, time: Floats) -> Floats:
    """The chance that a path which first reaches +1 at this time has not touched -1."""
    gap, long = 1 - start, np.maximum(time, _SHORT)
    early = sum((gap + x) * np.exp(-x * (x + 2 * gap) / (2 * time)) for x in _IMAGES)
    late = sum(x / 2 * np.sin(x * gap) * np.exp((gap**2 / long - x**2 * long) / 2) for x in _WAVES)
    return np.maximum(np.where(time < _SHORT, early, late * np.sqrt(2 * np.pi * long**3)) / gap, 0)


def untouched(start: Values, end: Values, time: Values) -> Floats:
    """The chance that a path between two places within ±1 touched neither."""
    moved, long = end - start, np.maximum(time, _SHORT)
    early = sum(
        np.exp(-x * (x + 2 * moved) / (2 * time))
        - np.exp(-2 * (x / 2 + 1 - start) * (x / 2 + 1 - end) / time)
        for x in _IMAGES
    )
    if np.all(np.less(time, _SHORT)):  # as for most steps of a drawn path; the sines are slow
        return np.maximum(early, 0)
    late = sum(
        np.sin(x * (1 - start))
        * np.sin(x * (1 - end))
        * np.exp((moved**2 / long - x**2 * long) / 2)
        for x in _WAVES
    )
    return np.maximum(np.where(np.less(time, _SHORT), early, late * np.sqrt(2 * np.pi * long)), 0)
