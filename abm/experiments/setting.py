"""A scenario in words, for a report: its members, prior, costs and rules, and its origin."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

from abm.cohort import Cohort
from abm.config.dotted import assign
from abm.config.errors import BadKey, counted, in_words
from abm.config.kinds import as_kind, is_built_in
from abm.config.settings import Settings, as_key, fields_of
from abm.experiments import descriptions
from abm.experiments.descriptions import Description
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
    classes: dict[str, Description] = field(default_factory=descriptions.of_all)
    others: tuple[dict[str, Any], ...] = ()
    """The scenario at points of a sweep where it may name other classes and keys."""

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        table = json.loads(json.dumps(scenario.to_dict(resolved=True), default=_name_of))
        return cls(table, origin(scenario))

    def varying(self, values: Mapping[str, Iterable[Any]]) -> Self:
        """With no one value claimed for these keys."""
        others = [
            self._with({key: each})
            for key, taken in values.items()
            for each in islice(
                (x for x in taken if isinstance(x, str | dict | list)), _MOST_COHORTS
            )
        ]
        table = self._with(dict.fromkeys(values, _VARIED))
        return replace(self, table=table, others=(self.table, *others))

    def _with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        table = dict(self.table)  # `assign` copies whatever a key passes through
        for key, value in changes.items():
            with suppress(BadKey):
                assign(table, key, value)
        return table

    def value_of(self, key: str) -> str:
        """What a dotted key is set to."""
        found: Any = self.table
        for part in key.split("."):
            found = _as_table(found).get(part, _as_table(found).get(as_key(part)))
        return "left out" if found is None else _value(found)

    def _about(self, family: str, kind: Any) -> Description:
        return self.classes.get(f"{family}.{as_kind(kind)}", {"summary": "", "meanings": {}})

    @property
    def parts(self) -> list[Part]:
        """Who decides, about what, and at what cost."""
        cohorts = _cohorts(self.table)
        rows = [
            [name, _value(each.get("count", _VARIED)), self._member(each)]
            for name, each in list(cohorts.items())[:_MOST_COHORTS]
        ]
        caption = "The members."
        if more := len(cohorts) - len(rows):
            caption += f" The scenario file has {counted(more, 'more cohort')}."
        said = [self._task(), " ".join(self._world()), *self._interactions()]
        return [
            Aside(f"This is a model: a group answers a yes/no question many times. {self.origin}"),
            Table(["who", "how many", "what each does"], rows, caption),
            *(Aside(each) for each in said if each),
        ]

    def _member(self, cohort: dict[str, Any]) -> str:
        kind = cohort.get("sensor", _VARIED)
        if kind == _VARIED:
            return _VARIED
        sensing = (
            terms.SENSORS.get(kind) or f"Senses by {kind}. {self._about('sensor', kind)['summary']}"
        )
        said = [f"{sensing.rstrip('. ')}.", _listed(_traits(cohort))]
        if agent := cohort.get("agent"):
            said.append(f"The author's own class, {agent}, may change any of that.")
            said.append(self._about("agent", agent)["summary"])
        return " ".join(filter(None, said))

    def _task(self) -> str:
        prior = _value(_as_table(self.table.get("world")).get("prior", _VARIED))
        loss = _as_table(self.table.get("loss"))
        costs = costs_in_words(loss) if loss else "The costs are varied."
        return f"The prior, the chance that yes is the right answer, is {prior}. {costs}"

    def _world(self) -> Iterator[str]:
        world = _as_table(self.table.get("world"))
        if world.get("correlation"):
            yield f"The {key_in_words('world.correlation')} is {_value(world['correlation'])}."
        if "shared_cue" in world:
            yield f"All can see one cue, whose accuracy is {_value(world['shared_cue'])}."
        if world.get("shared_quality"):
            yield "All members meet the same quality of evidence in a decision."
        if model := self.table.get("model"):
            yield f"The author's own class, {model}, runs the group."
            yield self._about("model", model)["summary"]

    def _interactions(self) -> Iterator[str]:
        for key, table in _tables(self.table).items():
            if key == "cases" and isinstance(table, dict):
                yield from (_kind_of_case(name, _as_table(each)) for name, each in table.items())
            else:
                summary = self._about("interaction", key)["summary"]
                yield f"{word(key).capitalize()}: {summary} {_listed(table)}".strip()

    def rules(self, labels: Iterable[str] | None = None) -> dict[str, str]:
        """What each rule does. Left out: all the scenario's."""
        tables = [rule for each in (*self.others, self.table) for rule in _rules(each)]
        by_label: dict[Any, Any] = {each.get("name", each.get("rule")): each for each in tables}
        found = {}
        for name in by_label if labels is None else labels:
            table = dict(by_label.get(name, {}))
            table.pop("name", None)
            kind, known = as_kind(table.pop("rule", name)), table.pop("known", False)
            said = terms.RULES.get(kind) or self._about("rule", kind)["summary"]
            said = said or "A rule of the author's own."
            said += " It is told the members' true accuracies." if known else ""
            found[name] = f"{said} {_listed(table)}".strip()
        return found

    @property
    def meanings(self) -> dict[str, str]:
        """Of each class and key that the scenario names, with its owner, as keys can be alike."""
        found, of_cohorts = {}, descriptions.describe(Cohort)["meanings"]
        for table in (self.table, *self.others):
            for family, kind, keys in _choices(table):
                about = self._about(family, kind)
                if family in ("update", "graph") and about["summary"]:
                    found[f"{kind} ({family})"] = about["summary"]
                for key in keys.keys() - {"name", "known"}:
                    if key in about["meanings"]:
                        owner = "" if kind == "accuracy" else f" ({kind})"
                        found[word(key) + owner] = about["meanings"][key]
                    elif family == "sensor" and key in of_cohorts:
                        found[word(key)] = of_cohorts[key]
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


def _cohorts(scenario: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: _as_table(each) for name, each in _as_table(scenario.get("members")).items()}


def _tables(scenario: dict[str, Any]) -> dict[str, Any]:
    return {key: each for key, each in scenario.items() if key not in fields_of(Scenario)}


def _rules(scenario: dict[str, Any]) -> list[dict[str, Any]]:
    listed = scenario["rules"] if isinstance(scenario.get("rules"), list) else []
    return [each if isinstance(each, dict) else {"rule": each} for each in listed]


def _choices(scenario: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """The family, kind and keys of each class that it names."""
    for cohort in _cohorts(scenario).values():
        yield "sensor", cohort.get("sensor", "accuracy"), _traits(cohort)
    for rule in _rules(scenario):
        yield "rule", rule.get("rule"), rule
    for key, table in _tables(scenario).items():
        yield "interaction", key, _as_table(table)
    talk = _as_table(scenario.get("deliberation"))
    for family, key in (("update", "update"), ("graph", "network")):
        chosen = talk.get(key)
        yield family, _as_table(chosen).get(family, chosen), _as_table(chosen)


def _traits(cohort: dict[str, Any]) -> dict[str, Any]:
    """Less those of ours that are left at a default which changes nothing."""
    sensor = Sensor.kinds().get(as_kind(cohort.get("sensor")))
    fields = fields_of(Cohort) | (fields_of(sensor) if sensor and is_built_in(sensor) else {})
    idle = {key: x.default for key, x in fields.items() if x.default in (0, 1, (1.0,))}
    return {
        key: value
        for key, value in cohort.items()
        if key not in ("count", "sensor", "agent")
        and (tuple(value) if isinstance(value, list) else value) != idle.get(key)
    }


def _kind_of_case(name: str, kind: dict[str, Any]) -> str:
    said = [
        f"The share of cases that are of the kind “{name}” is {_value(kind.get('share', _VARIED))}."
    ]
    if kind.get("misleading"):
        said.append("They mislead: every member senses the opposite of the truth.")
    for cohort, traits in _as_table(kind.get("members")).items():
        said += [
            f"In them the {word(key)} of {cohort} is {_value(value)}."
            for key, value in _as_table(traits).items()
        ]
    return " ".join(said)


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
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else label(value, 12)
