"""Values to start from, for a table that the scenario has never had."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from abm.config.settings import Settings, fields_of
from abm.config.traits import Distribution, Range, ranges_of
from abm.sensors import Sensor

Changes = dict[str, Any]


def required(settings: type[Settings]) -> Changes:
    """A middling value for each key that has no default."""
    fields = fields_of(settings)
    return {key: _middling(settings, key) for key in fields if fields[key].is_required()}


def sensor_tables(sensor: type[Sensor]) -> Iterator[Changes]:
    """With its required keys, and then with each trait that it may need."""
    fields, table = fields_of(sensor), {"sensor": sensor.kind} | required(sensor)
    yield table
    yield from (
        table | {x: _middling(sensor, x)} for x in ranges_of(sensor) if fields[x].default is None
    )


def _middling(settings: type[Settings], key: str) -> float:
    limits = ranges_of(settings).get(key, Range(1, 1))
    usual = 0.7 if (limits.low, limits.high) == (0, 1) else 1
    return float(np.clip(usual, limits.low, limits.high))


def in_form(trait: Any, form: type, size: int) -> Any:
    """About the same values as one `float`, a `tuple` or a `Distribution`."""
    if isinstance(trait, Distribution):
        trait = trait.quantile((np.arange(max(size, 1)) + 0.5) / max(size, 1))
    if form is tuple:
        return np.resize(trait, size).tolist()
    middle = round(float(np.median(trait)), 3) or float(np.median(trait))
    if form is float:
        return middle
    return {"distribution": "normal", "mean": middle, "sd": round(abs(middle) / 10, 3) or 0.1}


def in_family(spread: Distribution, kind: str) -> Changes:
    """Another kind of distribution, covering about the same values."""
    ends = np.array(spread.quantile(np.array([0.01, 0.5, 0.99])))
    low, middle, high = (float(f"{x:.3g}") for x in ends)
    shapes: dict[str, Changes] = {
        "normal": {"mean": middle, "sd": float(f"{(high - low) / 4:.2g}")},
        "lognormal": {"mu": round(float(np.log(max(middle, 1e-6))), 3), "sigma": 0.25},
        "beta": {"a": 2, "b": 2},
    }
    return {"distribution": kind, "low": low, "high": high} | shapes.get(kind, {})
