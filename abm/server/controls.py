"""The page's controls, derived from the scenario's schema, so that a new sensor gets them free."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import PydanticUserError

from abm.cohort import REPORTING_KEYS, Cohort
from abm.config.kinds import MemberKind, as_kind
from abm.config.settings import Choice, Settings, as_key, fields_of
from abm.config.traits import Distribution, HasTraits, Range, ranges_of
from abm.interaction import Cases, Deliberation, Interaction
from abm.interaction.networks import Edges, Sparse
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.scenario.json_schema import field_schema
from abm.server.history import Versions

MOST_LISTED = 12
"""Beyond so many cohorts, or members with values of their own, the text editor takes over."""
USUAL_AGENT = "(the usual)"
FORMS: dict[str, type] = {"same for all": float, "one each": tuple, "drawn": Distribution}


@dataclass
class Control:
    """One input.

    Its `kind` is number, whole, list, name, slider, text, choice, toggle, button, download or note.
    """

    key: str
    label: str
    kind: str
    value: Any = None
    help: str = ""
    options: list[Any] = field(default_factory=list)
    low: float | None = None
    """The ends of its slider, if it has one. Any valid value can be typed."""
    high: float | None = None
    step: float = 1
    form: str | None = None
    """For a trait: which of `FORMS` it has."""
    fixed: bool = False


@dataclass
class Section:
    """Controls under one heading, which may start folded."""

    title: str
    controls: list[Control]
    open: bool = True


def sections(versions: Versions) -> list[Section]:
    """Every control of a scenario, with the way back to what its earlier versions had."""
    scenario = versions[0]
    shown = list(scenario.members.items())[:MOST_LISTED]
    found, reporting = [], []
    for name, cohort in shown:
        place = f"members.{name}"
        own = [*_table(cohort, place)]
        reports = tuple(f"{place}.{key}" for key in REPORTING_KEYS)
        hidden = () if scenario.world.shared_cue is not None else (f"{place}.follows_shared_cue",)
        sensing = [each for each in own if not each.key.startswith(reports + hidden)]
        found.append(Section(f"Members: {name}", [*_naming(name, scenario), *sensing]))
        confidence = [each for each in own if each.key.startswith(reports)]
        reporting.append(Section(f"Confidence of {name}", confidence, cohort.misreports))
    world = list(_table(scenario.world, "world"))
    return [
        *found,
        Section("Prior and costs", [world[0], *_table(scenario.loss, "loss")]),
        Section("Rules", list(_rules(versions))),
        Section("Shared errors", world[1:], not scenario.world.independent),
        *reporting,
        *(_optional(versions, each) for each in Interaction.kinds().values()),
        Section("More", list(_more(scenario)), False),
    ]


def _naming(name: str, scenario: Scenario) -> Iterator[Control]:
    yield Control(f"rename:{name}", "name", "name", name, "What results call this cohort.")
    if scenario.sizes[name] < scenario.size:
        yield Control(f"remove:{name}", "Remove", "button", help=f"Take {name} out of the group.")


def _more(scenario: Scenario) -> Iterator[Control]:
    yield Control("cohort", "Add a cohort", "button")
    if len(scenario.members) > MOST_LISTED:
        note = f"The first {MOST_LISTED} cohorts have controls. Edit the others here."
        yield Control("note", note, "note")
    yield Control("text", "the scenario as text", "text", scenario.to_toml())


def _optional(versions: Versions, interaction: type[Interaction]) -> Section:
    """An interaction's switch, labelled by its docstring, and its keys if it is on."""
    key, about = as_key(interaction.kind), vars(interaction).get("__doc__") or interaction.kind
    table = versions[0].tables.get(key)
    controls = [Control(key, about.strip().split("\n")[0].rstrip("."), "toggle", table is not None)]
    if isinstance(table, Cases):
        controls += _cases(table, versions[0])
    elif table:
        controls += _table(table, key)
    for control in controls:
        if control.key == "deliberation.network.graph" and not any(map(_lists_edges, versions)):
            control.options.remove(Edges.kind)  # no control can list them
    return Section(key.replace("_", " ").capitalize(), controls, table is not None)


def _lists_edges(scenario: Scenario) -> bool:
    talk = Deliberation.of(scenario)
    return talk is not None and isinstance(talk.network, Edges)


def _cases(cases: Cases, scenario: Scenario) -> Iterator[Control]:
    """Each kind's keys, and a box for each trait that a cohort gives. Empty is as ordinary."""
    for name, kind in list(cases.by_name.items())[:MOST_LISTED]:
        yield Control(f"cases.{name}", name, "note")
        yield from _table(kind, f"cases.{name}")
        for who, cohort in list(scenario.members.items())[:MOST_LISTED]:
            changes = kind.changes(who, cohort)
            for key, limits in (ranges_of(type(cohort.sensor)) | ranges_of(Cohort)).items():
                place, label = (
                    f"cases.{name}.members.{who}.{key}",
                    f"{who}: {key.replace('_', ' ')}",
                )
                about, value = (
                    "In this kind of case. Left out: as in an ordinary one.",
                    changes.get(key),
                )
                if isinstance(value, tuple | Distribution):
                    yield Control(place, f"{label} is edited under More", "note")
                elif key in changes or key in cohort.sensor.model_fields_set:
                    yield Control(place, label, "number", value, about, [], limits.low, limits.high)


def _rules(versions: Versions) -> Iterator[Control]:
    scenario = versions[0]
    scored = {rule.label: rule for rule in scenario.all_rules}
    chosen = [rule.label for rule in scenario.rules or scenario.all_rules]
    offered = {kind: rule for kind, rule in Rule.kinds().items() if not rule.needs}
    earlier = {x.label: x for each in reversed(versions) for x in each.rules or () if not x.needs}
    for label, rule in (offered | earlier | scored).items():
        about = rule.__doc__ or ""
        needed = label in scored and label not in chosen
        switch = Control(f"rule:{label}", label, "toggle", label in scored, about.split("\n")[0])
        switch.fixed = needed
        yield switch
    for label in chosen:
        for key in fields_of(type(scored[label])):
            for control in _field(scored[label], key, f"rules.{label}"):
                control.label = f"{label}: {control.label}"
                if key not in fields_of(Rule):
                    yield control


def _table(table: Settings, place: str, within: Range | None = None) -> Iterator[Control]:
    if isinstance(table, Choice) and not isinstance(table, Interaction):
        kinds = next(x for x in type(table).mro() if "family" in vars(x)).kinds()  # type: ignore[attr-defined]
        key = place if place.endswith(f".{table.family}") else f"{place}.{table.family}"
        yield Control(key, table.family, "choice", table.kind, "", list(kinds))
    for key in fields_of(type(table)):
        yield from _field(table, key, place, within)


def _field(table: Settings, key: str, place: str, within: Range | None = None) -> Iterator[Control]:
    value, about = getattr(table, key), fields_of(type(table))[key].description or ""
    control = Control(f"{place}.{key}", key.replace("_", " "), "number", value, about)
    if isinstance(table, Cohort) and key == "count":
        control.value = table.size
    if isinstance(table, Deliberation) and key == "order":
        control.value = "in-turn" if table.in_turn else "together"
    if key == "agent" and isinstance(table, Cohort):
        if kinds_of_member := list(MemberKind.kinds()):
            control.kind, control.options = "choice", [USUAL_AGENT, *kinds_of_member]
            control.value = as_kind(value.kind) if value else USUAL_AGENT
            yield control
    elif limits := ranges_of(type(table)).get(key):
        for each in _trait(control, limits):
            each.form = each.form if isinstance(table, HasTraits) else None  # only members' vary
            yield each
    elif isinstance(value, Settings):
        # A sensor's keys sit in its cohort's table.
        yield from _table(value, place if key == "sensor" else control.key)
    elif schema := _schema(type(table), key):
        kinds = {"integer": "whole", "boolean": "toggle", "array": "list", "number": "number"}
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 1e-9)
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
        if within and key in ("low", "high", "mean", "sd"):
            low, high = max(low, within.low), min(high, within.high)
        if "enum" in schema:
            control.kind, control.options = "choice", schema["enum"]
        elif schema.get("type") not in kinds or key == "edges":
            return
        else:
            control.kind = kinds[schema["type"]]
        if key == "degree" and isinstance(table, Sparse) and table.even:
            control.kind, control.step = "whole", 2
        control.low, control.high = low, high
        yield control


def _trait(control: Control, limits: Range) -> Iterator[Control]:
    value, control.low, control.high = control.value, limits.low, limits.high
    form = next((name for name, each in FORMS.items() if isinstance(value, each)), None)
    if not isinstance(value, tuple | Distribution):
        control.form = form
        yield control
        return
    yield Control(control.key, control.label, "note", None, control.help, form=form)
    if isinstance(value, Distribution):
        yield from _table(value, control.key, limits)
    elif len(value) <= MOST_LISTED:
        for number, own in enumerate(value, 1):
            key, label = f"{control.key}.{number}", f"member {number}"
            yield Control(key, label, "number", own, control.help, [], limits.low, limits.high)


@cache
def _schema(settings: type[Settings], key: str) -> dict[str, Any]:
    """The JSON schema of one field when it is not left out; empty if it has none."""
    try:
        schema = field_schema(settings, key)
    except PydanticUserError:
        return {}
    return schema | schema.get("anyOf", [{}])[0]
