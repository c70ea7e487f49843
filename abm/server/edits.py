"""From a moved control to a new scenario, mending what the move would otherwise break."""

import re
from collections.abc import Iterator
from itertools import count, cycle, islice
from typing import Any

import numpy as np

from abm.cohort import Cohort
from abm.config.errors import InputError
from abm.config.kinds import as_kind
from abm.config.settings import Settings, fields_of
from abm.config.traits import Distribution, Range, ranges_of
from abm.interaction import Interaction
from abm.interaction.updates import Update
from abm.scenario.definition import Scenario
from abm.scenario.loading import parse
from abm.sensors import Accuracy, Sensor
from abm.server.budget import MOST_MEMBERS
from abm.server.controls import FORMS, USUAL_AGENT, Control

Changes = dict[str, Any]


def read(control: Control, given: Any) -> Any:
    """The value of what was typed. An empty box stands for the default."""
    if control.kind not in ("number", "whole", "list"):
        return given
    words = re.split(r"[,;\s]+", str(given).strip("[] ")) if control.kind == "list" else [given]
    try:
        numbers = [_number(word) for word in map(str, words) if word.strip()]
    except ValueError:
        cure = "write numbers with a point, such as 0.7"
        raise InputError(f"{control.key}: '{given!s:.60}' is not a number; {cure}") from None
    return (numbers if control.kind == "list" else numbers[0]) if numbers else None


def _number(word: str) -> float:
    return int(word) if word.strip().isdigit() else float(word)


def edited(scenario: Scenario, key: str, value: Any) -> Scenario:
    """The scenario with one control set, by the first way of doing it that is valid."""
    if key == "text":
        return parse(value, scenario.source)
    errors = []
    for changes in _ways(scenario, key, value):
        try:
            return scenario.with_changes(changes)
        except InputError as error:
            errors.append(error)
    raise errors[-1]


def reshaped(scenario: Scenario, key: str, form: str) -> Scenario:
    """The scenario with one trait made the same for all, listed or drawn."""
    place, _, trait = key.rpartition(".")
    cohort = scenario.members[place.removeprefix("members.")]
    value = cohort.all_traits()[trait]
    if isinstance(value, Distribution):
        value = value.quantile((np.arange(max(cohort.size, 1)) + 0.5) / max(cohort.size, 1))
    middle = round(float(np.median(value)), 3) or float(np.median(value))
    drawn = {"distribution": "normal", "mean": middle, "sd": round(abs(middle) / 10, 3) or 0.1}
    shapes = (middle, np.resize(value, cohort.size).tolist(), drawn)
    return scenario.with_changes({f"{place}.count": cohort.size, key: shapes[FORMS.index(form)]})


def _ways(scenario: Scenario, key: str, value: Any) -> Iterator[Changes]:
    place, _, last = key.rpartition(".")
    cohort = scenario.members.get(place.removeprefix("members.")) if "." in place else None
    rules = scenario.rules or scenario.all_rules
    if key.startswith("rule:"):
        kept = [rule.to_dict() for rule in rules if rule.label != key.removeprefix("rule:")]
        if not (kept or value):
            raise InputError("rules: keep at least one")
        yield {"rules": [*kept, key.removeprefix("rule:")] if value else kept}
    elif key == "cohort":
        name = next(x for n in count(1) if (x := f"newcomers{n}") not in scenario.members)
        yield {f"members.{name}": {"count": 2, "accuracy": 0.7}}
    elif interaction := Interaction.kinds().get(as_kind(key)):
        if value:
            yield {key: _required(interaction) | interaction.starter}
        else:
            yield {key: None}
            yield {key: None, "rules": scenario.without(key).to_dict().get("rules")}
    elif key == "world.shared_cue" and value is None:
        yield {key: None} | {f"members.{x}.follows_shared_cue": None for x in scenario.members}
    elif key == "deliberation.update":
        update = {key: {"update": value} | _required(Update.named(value))}
        yield update
        yield update | {"deliberation.order": None}
        yield update | {"deliberation.order": None, "deliberation.network": None}
    elif key == "deliberation.network.graph":
        yield {key: value}
        yield {place: {"graph": value}}
        yield {place: {"graph": value, "groups" if value == "cliques" else "degree": 2}}
    elif cohort:
        yield from _cohort_ways(cohort, place, last, value)
    elif last == "distribution" and place.startswith("members."):
        yield {place: _redrawn(scenario, place, value)}
    else:
        yield {key: value}


def _cohort_ways(cohort: Cohort, place: str, key: str, value: Any) -> Iterator[Changes]:
    changes: Changes = {key: None if value == USUAL_AGENT else value}
    if key == "sensor":
        for table in _sensors(Sensor.named(value)):
            own = {x: each for x, each in cohort.to_dict().items() if x in fields_of(Cohort)}
            yield {place: own | table | {"count": cohort.size}}
        return
    if key == "count" and isinstance(value, int) and 0 < value <= MOST_MEMBERS:
        lists = {x: each for x, each in cohort.all_traits().items() if isinstance(each, tuple)}
        changes |= {trait: list(islice(cycle(each), value)) for trait, each in lists.items()}
    elif isinstance(cohort.sensor, Accuracy) and value is not None:
        whole = cohort.to_dict().get("accuracy")
        if key == "accuracy":
            changes |= {"count": cohort.size, "sensitivity": None, "specificity": None}
        elif key in ("sensitivity", "specificity") and whole is not None:
            changes = {"accuracy": None, "sensitivity": whole, "specificity": whole} | changes
    yield {f"{place}.{each}": changed for each, changed in changes.items()}


def _sensors(sensor: type[Sensor]) -> Iterator[Changes]:
    """Tables for a sensor: with its required keys, and then with each trait that it may need."""
    fields, table = fields_of(sensor), {"sensor": sensor.kind} | _required(sensor)
    yield table
    yield from (
        table | {x: _middling(sensor, x)} for x in ranges_of(sensor) if fields[x].default is None
    )


def _required(settings: type[Settings]) -> Changes:
    fields = fields_of(settings)
    return {key: _middling(settings, key) for key in fields if fields[key].is_required()}


def _middling(settings: type[Settings], key: str) -> float:
    limits = ranges_of(settings).get(key, Range(1, 1))
    usual = 0.7 if (limits.low, limits.high) == (0, 1) else 1
    return float(np.clip(usual, limits.low, limits.high))


def _redrawn(scenario: Scenario, key: str, kind: str) -> Changes:
    """Another family of distribution, covering about the same values."""
    name, _, trait = key.removeprefix("members.").rpartition(".")
    spread = scenario.members[name].all_traits()[trait]
    low, middle, high = (float(f"{x:.3g}") for x in spread.quantile(np.array([0.01, 0.5, 0.99])))
    shapes: dict[str, Changes] = {
        "normal": {"mean": middle, "sd": float(f"{(high - low) / 4:.2g}")},
        "lognormal": {"mu": round(float(np.log(max(middle, 1e-6))), 3), "sigma": 0.25},
        "beta": {"a": 2, "b": 2},
    }
    return {"distribution": kind, "low": low, "high": high} | shapes.get(kind, {})
