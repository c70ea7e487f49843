"""How often a diffusion ends in yes and in no: by a closed form, or else by quadrature."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, exprel, ndtr

from abm.numerics.arrays import Floats, Values, is_always
from abm.numerics.quadrature import fejer
from abm.opinion import NEARLY_ONE, Skill
from abm.sensors.diffusion import MOST_SHAPES, SHAPING, Diffusion
from abm.sensors.diffusion.passage import Process

_NODES, _REACH, _MOST_INTEGRALS = 128, 10.0, 4096
_KNOTS = (24, 10, 5, 4)
"""The fewest along each trait that is interpolated, when there are 1, 2, 3 or more."""


def skill_of(sensor: Diffusion) -> Skill:
    """For traits that are numbers or arrays."""
    varying = {
        key: values
        for key, values in sensor.traits().items()
        if key in ("drift", "drift_sd", *SHAPING) and np.size(values) > 1 and np.ptp(values)
    }
    if _has_closed_form(sensor.process(1.0)) or not _are_too_many(sensor, varying):
        errors = _errors(sensor)
    else:
        alike = sensor.replacing(np.ndarray, lambda values: float(values.flat[0]))
        errors = _interpolated(lambda x: np.array(_errors(alike.model_copy(update=x))), varying)
    rates = [1 - each for each in errors]
    tiny = max(map(np.max, rates)) > NEARLY_ONE
    return Skill(rates[0], rates[-1], errors=(errors[0], errors[-1]) if tiny else None)


def _are_too_many(sensor: Diffusion, traits: dict[str, Floats]) -> bool:
    shapes = np.broadcast(0, *(values for key, values in traits.items() if key in SHAPING)).size
    if shapes > MOST_SHAPES and not is_always(sensor.collapse, 0):
        return True
    return np.broadcast(0, *traits.values()).size > _MOST_INTEGRALS


def _errors(sensor: Diffusion) -> Any:
    """The chance of a miss, and that of a false alarm if it differs."""
    mixture = list(zip(*sensor.mixture(), strict=True))
    misses = sum(x * _chance_of_yes(sensor.process(y).mirrored()) for y, x in mixture)
    if is_always(sensor.start, 0):
        return [np.clip(misses, 0, 0.5)]
    alarms = sum(x * _chance_of_yes(sensor.process(-y)) for y, x in mixture)
    return [np.clip(each, 0, 1) for each in (misses, alarms)]


def _has_closed_form(process: Process) -> bool:
    """Whether `_chance_of_yes` takes no quadrature."""
    if process.is_plain or not process.bounded:
        return True
    steady = is_always(process.collapse, 0) and is_always(process.drift_sd, 0)
    return steady and is_always(process.deadline, np.inf)


def _chance_of_yes(process: Process) -> Values:
    """Of stopping above 0."""
    pull, time = process.drift, process.deadline
    if not _has_closed_form(process):
        spread: dict[str, Any] = {
            key: np.expand_dims(x, -1) for key, x in vars(process).items() if np.ndim(x)
        }
        process = replace(process, **spread)
        yes, no = _above(process), _above(process.mirrored())
        return yes / (yes + no)
    if not process.bounded:
        return ndtr((process.start + pull * time) / np.sqrt(time + (process.drift_sd * time) ** 2))
    if not process.is_plain:
        risen, speed = 1 + process.start, np.abs(pull)
        against = np.exp((pull - speed) * (2 - risen))
        return against * risen / 2 * exprel(-2 * speed * risen) / exprel(-4 * speed)
    if is_always(time, np.inf):
        return expit(2 * pull)
    # Correct the chance at the bound for the paths that are still between the bounds, by their
    # Fourier series. Before time 0.08, under 1e-12 of paths touch a bound and then change sides,
    # and the series would need more terms.
    correction: Values = 0.0
    for term in range(10):
        rate = pull**2 + ((term + 0.5) * np.pi) ** 2
        correction = correction + pull * np.exp(-rate * np.maximum(time, 0.08) / 2) / rate
    return np.where(time < 0.08, ndtr(pull * np.sqrt(time)), expit(2 * pull) - correction)[()]


def _above(process: Process) -> Floats:
    places, weights = fejer(_NODES)
    low, high = np.log(process.times(_REACH))
    time = np.exp(low + (high - low) * places)
    total = np.sum((high - low) * weights * time * process.time_density(time), axis=-1)
    if is_always(process.deadline, np.inf):
        return total
    low, high = process.places(_REACH)
    density = process.place_density(low + (high - low) * places)
    return total + np.sum((high - low) * weights * density, axis=-1)


def _interpolated(
    chances: Callable[[dict[str, Floats]], Floats], traits: dict[str, Floats]
) -> Floats:
    """Chances that are smooth in some traits, for more values than quadrature has time for.

    Their log-odds are interpolated between round values, which the next member's draws will share.
    """
    from scipy.interpolate import NdBSpline, make_interp_spline
    from scipy.special import logit

    fewest, axes, scaled = _KNOTS[min(len(traits), len(_KNOTS)) - 1], [], []
    knots: list[Floats] = []
    for values in np.broadcast_arrays(*traits.values()):
        # Spaced by ratios, but evenly near 0 if they come that close.
        size = np.abs(values)
        unit = 2.0 ** np.round(np.log2(max(size.min(), size.mean() / 16)))
        scaled.append(own := np.arcsinh(values / unit))
        step = 2.0 ** np.floor(np.log2(max(np.ptp(own), 1e-9) / fewest))
        first = np.ceil(own.min() / step)
        axes.append(step * np.arange(first, max(np.floor(own.max() / step), first + 3) + 1))
        knots.append(unit * np.sinh(axes[-1]))
    known = chances(dict(zip(traits, np.meshgrid(*knots, indexing="ij"), strict=True)))
    terms, breaks = np.moveaxis(logit(np.clip(known, 1e-300, 1 - 1e-15)), 0, -1), []
    for axis, places in enumerate(axes):
        spline = make_interp_spline(places, terms, axis=axis)
        terms = np.moveaxis(spline.c, 0, axis)
        breaks.append(spline.t)
    return np.moveaxis(expit(NdBSpline(tuple(breaks), terms, 3)(np.stack(scaled, -1))), -1, 0)
