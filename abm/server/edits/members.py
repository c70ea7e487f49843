"""Edits within one cohort: its count, its sensor and its traits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from typing import Any

from abm.cohort import Cohort
from abm.config.errors import InputError
from abm.config.settings import as_key, fields_of
from abm.config.traits import Distribution
from abm.interaction import Cases
from abm.scenario.definition import Scenario
from abm.sensors import Accuracy, Sensor
from abm.server.budget import MOST_MEMBERS
from abm.server.controls import FORMS, USUAL_AGENT
from abm.server.edits import names
from abm.server.edits.starters import Changes, in_family, in_form, sensor_tables
from abm.server.history import Versions

_RATES = ("accuracy", "sensitivity", "specificity")


def ways(versions: Versions, key: str, value: Any) -> Iterator[Changes]:
    """Of setting a key that begins with `members.NAME.`, the best first."""
    name = names.owner(key, versions[0].members) or ""
    followed, key = list(_followed(versions, name)), key.removeprefix(f"members.{name}.")
    cohort = _CohortVersions([each.members[then] for each, then in followed])
    elsewhere: Changes = {}
    if key == "count" and isinstance(value, int) and 0 < value <= MOST_MEMBERS:
        elsewhere = _in_cases(followed, cohort.now.sensor.kind, value)
        elsewhere |= names.links_by_name(versions[0])
    elif key == "sensor":
        elsewhere = _in_cases(followed, value, cohort.now.size)
    for changes in cohort.ways(key, value):
        yield {f"members.{name}.{each}": changed for each, changed in changes.items()} | elsewhere


def _followed(versions: Versions, name: str) -> Iterator[tuple[Scenario, str]]:
    """Each version back to when a cohort was added, with the name that it had then."""
    yield versions[0], name
    for after, before in pairwise(versions):
        name = {new: old for old, new in names.renamings(before, after).items()}.get(name, name)
        if name not in before.members:
            return
        yield before, name


def _in_cases(followed: list[tuple[Scenario, str]], sensor: str, size: int) -> Changes:
    """What each kind of case makes of a cohort, once it has this sensor and size."""
    (scenario, name), changes = followed[0], {}
    if not (cases := Cases.of(scenario)):
        return {}
    for case, kind in cases.by_name.items():
        earlier = [
            then.by_name[case].members.get(called, {})
            for each, called in followed
            if (then := Cases.of(each)) and case in then.by_name
            if each.members[called].sensor.kind == sensor
        ]
        now = kind.members.get(name, {})
        traits = {key: x for key, x in now.items() if as_key(key) in fields_of(Cohort)}
        for key, value in next(iter(earlier), {}).items():
            lists = [each[key] for each in earlier if isinstance(each.get(key), list | tuple)]
            traits[key] = _last_values(lists, size) if isinstance(value, list | tuple) else value
        if traits != now:
            members = kind.members | {name: traits}
            changes[f"cases.{case}.members"] = {who: x for who, x in members.items() if x} or None
    return changes


def _last_values(lists: list[Any], size: int) -> list[float]:
    """Each member's, from lists with the newest first. Those who had none repeat the others'."""
    known: list[float] = []
    for values in lists:
        known += values[len(known) :]
    return list(islice(cycle(known), size))


@dataclass
class _CohortVersions:
    """One cohort, the newest first. Its changes are to keys of its own table."""

    versions: list[Cohort]

    @property
    def now(self) -> Cohort:
        return self.versions[0]

    def ways(self, key: str, value: Any) -> Iterator[Changes]:
        trait, _, part = key.partition(".")
        if key == "count" and isinstance(value, int) and 0 < value <= MOST_MEMBERS:
            yield {key: value} | self._lists(self.now.all_traits(), value)
        elif key == "sensor":
            earlier = [x.sensor for x in self.versions if x.sensor.kind == value]
            yield from map(self._sensor_back, earlier[:1])
            yield from map(self._with_sensor, sensor_tables(Sensor.named(value)))
        elif key in _RATES and isinstance(self.now.sensor, Accuracy):
            yield from self._rate_ways(key, value)
        elif part == "form":
            yield {"count": self.now.size, trait: self._in_form(trait, FORMS[value])}
        elif part == "distribution":
            spreads = self._values(trait, Distribution)
            last = next((x.to_dict() for x in spreads if x.kind == value), None)
            yield {trait: last or in_family(spreads[0], value)}
        elif part.isdecimal() and value is None:
            raise InputError(f"{trait} of member {part}: give a value, or lower the count")
        else:
            yield {key: None if value == USUAL_AGENT else value}

    def _values(self, trait: str, form: type) -> list[Any]:
        """Those of one form that a trait has had."""
        values = (each.all_traits().get(trait) for each in self.versions)
        return [value for value in values if isinstance(value, form)]

    def _listed(self, trait: str, size: int) -> list[float]:
        return _last_values(self._values(trait, tuple), size)

    def _lists(self, traits: dict[str, Any], size: int) -> Changes:
        return {x: self._listed(x, size) for x in traits if isinstance(traits[x], tuple)}

    def _in_form(self, trait: str, form: type) -> Any:
        if not (earlier := self._values(trait, form)):
            return in_form(self.now.all_traits()[trait], form, self.now.size)
        return self._listed(trait, self.now.size) if form is tuple else earlier[0]

    def _with_sensor(self, table: Changes) -> Changes:
        return dict.fromkeys(fields_of(type(self.now.sensor))) | table | {"count": self.now.size}

    def _sensor_back(self, sensor: Sensor) -> Changes:
        return self._with_sensor(sensor.to_dict() | self._lists(sensor.traits(), self.now.size))

    def _rate_ways(self, key: str, value: float | None) -> Iterator[Changes]:
        """An accuracy and the pair of rates exclude each other."""
        whole = self.now.to_dict().get("accuracy")
        if value is None:
            for sensor in (each.sensor for each in self.versions):
                if isinstance(sensor, Accuracy) and getattr(sensor, key) is None:
                    yield self._sensor_back(sensor)
            yield {key: None}
        elif key == "accuracy":
            yield dict.fromkeys(_RATES) | {key: value, "count": self.now.size}
        elif whole is None:
            yield {key: value}
        else:
            yield {"accuracy": None, "sensitivity": whole, "specificity": whole, key: value}
