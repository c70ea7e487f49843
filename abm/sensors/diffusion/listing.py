"""A diffusion member's outcomes: for each quality and side, its times and its places."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from abm.numerics.arrays import Floats, is_always
from abm.outcomes import Outcome, Situation
from abm.sensors.diffusion.evidence import afterwards

if TYPE_CHECKING:
    from abm.sensors.diffusion import Diffusion

Stop = tuple[int, Floats, Floats, Floats]
"""A vote, and the chances, positions and times of a range of ways to reach it."""


def outcomes(sensor: "Diffusion", given: Situation) -> Iterator[Outcome]:
    """Every opinion that it may form."""
    met = sensor if given.shared_quality is None else sensor.at_quality(given.shared_quality)
    stops = _stops if is_always(sensor.confidence_delay, 0) else _with_further_evidence
    for quality, chance in zip(*met.mixture(), strict=True):
        for vote, chances, position, time in stops(sensor, given.state * quality, given):
            llr = sensor.llr(position, time + sensor.confidence_delay)
            yield Outcome(chance * chances, vote, llr, time + sensor.non_decision_time)


def _stops(sensor: "Diffusion", multiple: float, given: Situation) -> Iterator[Stop]:
    upper, (scale, unit) = sensor.process(multiple), sensor.units
    for side, own in ((1, upper), (-1, upper.mirrored())):
        ranges = []
        if own.bounded:
            logs, weights = given.between(*np.log(own.times(given.reach)))
            time = np.exp(logs)
            chances = weights * time * own.time_density(time)
            ranges.append(np.broadcast_arrays(chances, own.bound(time) * scale, time * unit))
        if sensor.deadline is not None:
            place, weights = given.between(*own.places(given.reach))
            chances = weights * own.place_density(place)
            ranges.append(np.broadcast_arrays(chances, place * scale, sensor.deadline))
        for chances, position, time in ranges:
            yield side, chances, side * position, time


def _with_further_evidence(
    sensor: "Diffusion", multiple: float, given: Situation
) -> Iterator[Stop]:
    """Each of fewer stops, followed by a range of places at which confidence is read."""
    scores, weights = replace(given, correlation=0.0).noise()
    traits = sensor.confidence_delay, multiple * sensor.drift, sensor.noise**2, sensor.drift_sd**2
    for vote, *arrays in _stops(sensor, multiple, replace(given, fineness=given.fineness / 3)):
        for i in range(arrays[0].shape[-1]):
            chance, position, time = (each[..., [i]] for each in arrays)
            mean, spread = afterwards(position - sensor.start, time, *traits)
            yield vote, chance * weights, position + mean + spread * scores, time
