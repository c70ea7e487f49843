"""Adding, renaming and removing cohorts, along with whatever else names them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count, pairwise
from typing import Any

from abm.config.errors import InputError
from abm.experiments.sweep.plan import Plan
from abm.interaction import Cases, Deliberation
from abm.interaction.networks import Edges
from abm.scenario.definition import Scenario
from abm.server.edits.starters import Changes
from abm.server.history import Versions


def added(scenario: Scenario) -> Changes:
    """A small cohort under a name that is free."""
    name = next(x for n in count(1) if (x := f"newcomers{n}") not in scenario.members)
    return {f"members.{name}": {"count": 2, "accuracy": 0.7}}


def renamed(scenario: Scenario, old: str, new: str) -> Changes:
    """The cohort keeps its place among the others."""
    new = new.strip()
    if not new or (new != old and new in scenario.members):
        raise InputError(f"members.{old}: give it a name that no other cohort has")
    return _moved(scenario, old, new)


def removed(scenario: Scenario, name: str) -> Changes:
    """Its links, its traits in kinds of case and its axes of [sweep] go with it."""
    return _moved(scenario, name, None)


def renamings(before: Scenario, after: Scenario) -> dict[str, str | None]:
    """The new name of each cohort that lost its own, or None if it was removed.

    Renaming leaves a cohort in its place among the others.
    """
    old, new = list(before.members), list(after.members)
    in_place = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
    gone = [name for name in old if name not in after.members]
    return {x: None if in_place.get(x) in before.members else in_place.get(x) for x in gone}


def following(scenario: Scenario, names: Mapping[str, str | None]) -> Scenario:
    """With those of these `renamings` made that it can take."""
    for old, new in names.items():
        if old in scenario.members and new not in scenario.members:
            with suppress(InputError):
                scenario = scenario.with_changes(_moved(scenario, old, new))
    return scenario


def as_named_now(versions: Versions, earlier: Scenario) -> Scenario:
    """One of the versions, with its cohorts renamed and removed as they have been since."""
    place = next(place for place, each in enumerate(versions) if each is earlier)
    if earlier.sizes != versions[0].sizes:
        earlier = earlier.with_changes(links_by_name(earlier))
    for before, after in pairwise(versions[place::-1]):
        earlier = following(earlier, renamings(before, after))
    return earlier


def owner(key: str, cohorts: Iterable[str]) -> str | None:
    """The cohort that a dotted key is of. One's name may begin with another's."""
    return max((name for name in cohorts if f"members.{name}." in key), key=len, default=None)


def links_by_name(scenario: Scenario) -> Changes:
    """So that they join the same members when a count changes."""
    return _links(scenario, "", "")


def _moved(scenario: Scenario, old: str, new: str | None) -> Changes:
    def by_name(table: dict[str, Any]) -> dict[str, Any]:
        return {name: x for key, x in table.items() if (name := new if key == old else key)}

    changes: Changes = {"members": by_name(scenario.members), "sweep": _axes(scenario, old, new)}
    if cases := Cases.of(scenario):
        for name, kind in cases.by_name.items():
            changes[f"cases.{name}.members"] = by_name(kind.members) or None
    return changes | _links(scenario, old, new)


def _links(scenario: Scenario, old: str, new: str | None) -> Changes:
    talk = Deliberation.of(scenario)
    if not (talk and isinstance(talk.network, Edges)):
        return {}
    return {"deliberation.network.edges": _edges(talk.network, scenario.sizes, old, new)}


def _edges(network: Edges, sizes: dict[str, int], old: str, new: str | None) -> list[list[str]]:
    """By name, since a member's number changes when a cohort before it goes."""
    seats = [(name, i + 1) for name, size in sizes.items() for i in range(size)]
    members: dict[int | str, str] = {}
    for number, (name, i) in enumerate(seats, network.first):
        if now := new if name == old else name:
            members[number] = members[f"{name}.{i}"] = f"{now}.{i}"
    return [[members[a], members[b]] for a, b in network.edges if a in members and b in members]


def _axes(scenario: Scenario, old: str, new: str | None) -> dict[str, Any] | None:
    part = f"members.{old}."
    try:
        plan = Plan(scenario, {})
    except InputError:  # there is no [sweep], or one that `abm sweep` would refuse anyway
        return scenario.sweep
    keys = [key for key in plan.keys if owner(key, scenario.members) == old]
    if not keys:
        return scenario.sweep
    if new:
        return _respelt(plan.table, {key: key.replace(part, f"members.{new}.") for key in keys})
    return None if keys == plan.keys else Plan(scenario, dict.fromkeys(keys)).table


def _respelt(value: Any, keys: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {keys.get(key, key): _respelt(each, keys) for key, each in value.items()}
    if isinstance(value, list):
        return [_respelt(each, keys) for each in value]
    return keys.get(value, value)
