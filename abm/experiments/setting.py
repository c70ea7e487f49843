"""A scenario in words, for a report: its members, prior, costs and rules, and its origin."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

from abm.cohort import Cohort
from abm.config.dotted import assign
from abm.config.errors import BadKey, counted, in_words
from abm.config.kinds import as_kind, is_built_in
from abm.config.settings import Choice, Settings, fields_of
from abm.interaction import Interaction
from abm.interaction.networks import Network
from abm.interaction.updates import Update
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.sensors import Sensor
from abm.views import terms
from abm.views.grid import label
from abm.views.names import key_in_words, word
from abm.views.page import Aside, Heading, Page, Part, Table, Terms

_VARIED = "varied"
_MOST_COHORTS = 50
_MOST_LISTED = 12


def origin(scenario: Scenario) -> str:
    """What was read, and what was then changed."""
    source, changes = scenario.source, scenario.changes
    said = (
        "The scenario was given in Python" if source == "scenario" else f"The scenario is {source}"
    )
    if not changes:
        return f"{said}, with nothing changed."
    listed = [
        f"{key} removed" if value is None else f"{key} = {_value(value)}"
        for key, value in changes.items()
    ]
    return f"{said}, with these changes: {'; '.join(listed)}."


def costs_in_words(loss: Mapping[str, Any]) -> str:
    """From a [loss] table."""
    said = (
        f"The cost of a miss (no, when yes is right) is {_value(loss.get('false_negative', 1))}, "
        f"and of a false alarm (yes, when no is right) {_value(loss.get('false_positive', 1))}."
    )
    for key in ("true_positive", "true_negative", "time"):
        if loss.get(key):
            said += f" The {key_in_words(f'loss.{key}')} is {_value(loss[key])}."
    if not (loss.get("true_positive") or loss.get("true_negative")):
        said += " Right answers cost nothing."
    return said


@dataclass(frozen=True)
class Setting:
    """From plain data, since a saved sweep is drawn again without its plug-ins."""

    table: dict[str, Any]
    """The scenario, with its defaults written out."""
    origin: str

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        table = json.loads(json.dumps(scenario.to_dict(resolved=True), default=_name_of))
        return cls(table, origin(scenario))

    def varying(self, keys: Iterable[str]) -> Self:
        """With no value claimed for these keys."""
        table = deepcopy(self.table)
        for key in keys:
            with suppress(BadKey):
                assign(table, key, _VARIED)
        return replace(self, table=table)

    def _part(self, key: str) -> dict[str, Any]:
        return _as_table(self.table.get(key))

    @property
    def parts(self) -> list[Part]:
        """Who decides, about what, and at what cost."""
        cohorts = {name: _as_table(each) for name, each in self._part("members").items()}
        rows = [
            [name, _value(each.get("count", _VARIED)), _member(each)]
            for name, each in list(cohorts.items())[:_MOST_COHORTS]
        ]
        caption = "The members."
        if more := len(cohorts) - len(rows):
            caption += f" The scenario file has {counted(more, 'more cohort')}."
        said = [self._task(), *self._shared_errors(), *self._interactions()]
        return [
            Aside(
                "This is a model: a group answers a yes/no question many times over. " + self.origin
            ),
            Table(["who", "how many", "what each does"], rows, caption),
            *map(Aside, said),
        ]

    def _task(self) -> str:
        prior = _value(self._part("world").get("prior", _VARIED))
        costs = (
            costs_in_words(self._part("loss")) if self._part("loss") else "The costs are varied."
        )
        return f"The prior, the chance that yes is the right answer, is {prior}. {costs}"

    def _shared_errors(self) -> list[str]:
        world = self._part("world")
        said = [
            f"The {key_in_words(f'world.{key}')} is {_value(world[key])}."
            for key in ("correlation", "shared_cue")
            if key in world and (world[key] or key == "shared_cue")
        ]
        if world.get("shared_quality"):
            said.append("All members meet the same quality of evidence in a decision.")
        if model := self.table.get("model"):
            said.append(f"The group is run by a model class of the author's own, {model}.")
        return [" ".join(said)] if said else []

    def _tables(self) -> dict[str, Any]:
        return {key: x for key, x in self.table.items() if key not in fields_of(Scenario)}

    def _interactions(self) -> list[str]:
        return [
            f"{word(key).capitalize()}: {_summary(Interaction, key)} {_listed(table)}".strip()
            for key, table in self._tables().items()
        ]

    def rules(self, labels: Iterable[str] | None = None) -> dict[str, str]:
        """What each rule does. Left out: all the scenario's."""
        listed = self.table.get("rules")
        tables = [_as_table(x) for x in listed] if isinstance(listed, list) else []
        by_label: dict[Any, Any] = {
            each.get("name", each.get("rule")): each for each in tables if each
        }
        found = {}
        for name in by_label if labels is None else labels:
            table = dict(by_label.get(name, {"rule": name}))
            table.pop("name", None)
            kind, known = as_kind(table.pop("rule", name)), table.pop("known", False)
            said = terms.RULES.get(kind) or _summary(Rule, kind) or "A rule of the author's own."
            said += " It is told the members' true accuracies." if known else ""
            found[name] = f"{said} {_listed(table)}".strip()
        return found

    @property
    def meanings(self) -> dict[str, str]:
        """Of each setting that `parts` names."""
        owners: list[tuple[type[Settings] | None, Any]] = []
        for cohort in map(_as_table, self._part("members").values()):
            owners += [(x, _traits(cohort)) for x in (_sensor_of(cohort), Cohort)]
        owners += [(Interaction.kinds().get(as_kind(k)), x) for k, x in self._tables().items()]
        found = {}
        for family, key in ((Update, "update"), (Network, "network")):
            chosen = self._part("deliberation").get(key)
            kind = chosen.get(family.family) if isinstance(chosen, dict) else chosen
            if kind and kind != _VARIED:
                found[f"{kind} ({key})"] = _summary(family, kind)
                owners.append((family.kinds().get(kind), chosen))
        for owner, table in owners:
            fields = fields_of(owner) if owner else {}
            for key in _as_table(table).keys() & fields.keys():
                if description := fields[key].description:
                    found[word(key)] = description.partition(" Left out")[0]
        return dict(sorted(found.items()))


def explained(
    page: Page, setting: Setting, rules: Iterable[str] | None = None, *more: Part
) -> Page:
    """The page after its scenario in words, and before the meanings of its rules and settings."""
    parts: list[Part] = [Heading("The group and its task"), *setting.parts, *more, *page.parts]
    for heading, meanings in (("The rules", setting.rules(rules)), ("Settings", setting.meanings)):
        parts += [Heading(heading), Terms(meanings)] if meanings else []
    return replace(page, parts=parts)


def _name_of(thing: Any) -> Any:
    if isinstance(thing, Settings):
        return {key: getattr(thing, key) for key in fields_of(type(thing))}
    return getattr(thing, "__name__", type(thing).__name__)


def _as_table(value: Any) -> dict[str, Any]:
    """One that is varied as a whole has no keys."""
    return value if isinstance(value, dict) else {}


def _summary(family: type[Choice], kind: str) -> str:
    """The first paragraph of a class's docstring."""
    found = family.kinds().get(as_kind(kind))
    text = (found.__doc__ if found else None) or ""
    return " ".join(text.strip().partition("\n\n")[0].replace("`", "").split())


def _sensor_of(cohort: dict[str, Any]) -> type[Sensor] | None:
    return Sensor.kinds().get(as_kind(cohort.get("sensor")))


def _member(cohort: dict[str, Any]) -> str:
    kind = cohort.get("sensor", _VARIED)
    if kind == _VARIED:
        return _VARIED
    sensing = terms.SENSORS.get(kind) or f"Senses by {kind}. {_summary(Sensor, kind)}"
    return f"{sensing.rstrip('. ')}. {_listed(_traits(cohort))}".strip()


def _traits(cohort: dict[str, Any]) -> dict[str, Any]:
    """Less those of ours that are left at a default which changes nothing."""
    sensor = _sensor_of(cohort)
    fields = fields_of(Cohort) | (fields_of(sensor) if sensor and is_built_in(sensor) else {})
    idle = {key: x.default for key, x in fields.items() if x.default in (0, 1, (1.0,))}
    return {
        key: value
        for key, value in cohort.items()
        if key not in ("count", "sensor")
        and (tuple(value) if isinstance(value, list) else value) != idle.get(key)
    }


def _listed(table: Any) -> str:
    if not isinstance(table, dict):
        return f"It is {_VARIED}."
    told = "; ".join(f"{word(key)} = {_value(x)}" for key, x in table.items())
    return f"Here {told}." if told else ""


def _value(value: Any) -> str:
    if isinstance(value, Settings):
        value = value.to_dict()
    if isinstance(value, Mapping):
        table = dict(value)
        kind = next((table.pop(x) for x in ("distribution", "graph", "update") if x in table), "")
        keys = ", ".join(f"{word(str(key))} {_value(each)}" for key, each in table.items())
        if "distribution" in value:
            kind = f"a draw for each member from a {kind} distribution"
        return f"{kind} ({keys})".strip() if keys else str(kind)
    if isinstance(value, list | tuple):
        more = [f"{len(value) - _MOST_LISTED:,} more"] if value[_MOST_LISTED:] else []
        items = [*map(_value, value[:_MOST_LISTED]), *more]
        nested = any(isinstance(each, list | tuple) for each in value)
        return ", ".join(f"({x})" for x in items) if nested else in_words(items or ["none"])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else label(value, 12)
