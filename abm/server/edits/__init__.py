"""From a moved control to a new scenario, mending what the move would otherwise break.

Whatever a move hides, the opposite move takes back from the scenario's earlier versions.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from abm.config.errors import InputError
from abm.config.kinds import as_kind
from abm.interaction import Deliberation, Interaction
from abm.interaction.updates import Update
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.server.edits import members, names
from abm.server.edits.starters import Changes, required
from abm.server.history import Versions


def edited(versions: Versions, key: str, value: Any) -> Scenario:
    """The newest version with one control set, by the first way of doing it that is valid."""
    errors = []
    for changes in _ways(versions, key, value):
        try:
            return versions[0].with_changes(changes)
        except InputError as error:
            errors.append(error)
    raise errors[-1]


def _ways(versions: Versions, key: str, value: Any) -> Iterator[Changes]:
    verb, _, name = key.partition(":")
    if verb == "rule":
        yield _switch_rule(versions, name, value)
    elif verb == "rename":
        yield names.renamed(versions[0], name, value)
    elif verb == "remove":
        yield names.removed(versions[0], name)
    elif key == "cohort":
        yield names.added(versions[0])
    elif as_kind(key) in Interaction.kinds():
        yield from _switch_on(versions, key) if value else _switch_off(versions[0], key)
    elif key == "world.shared_cue":
        yield from _cue_ways(versions, value)
    elif key == "deliberation.update":
        yield from _update_ways(versions, value)
    elif key == "deliberation.network.graph":
        yield from _graph_ways(versions, value)
    elif key.startswith("members."):
        yield from members.ways(versions, key, value)
    else:
        yield {key: value}


def _listed(scenario: Scenario) -> list[Rule]:
    return list(scenario.rules or scenario.all_rules)


def _put_back(rules: list[Rule], place: int, earlier: list[Rule]) -> list[Rule]:
    """One of the `earlier` rules, after those that it followed, since the first is the baseline."""
    before = {rule.label for rule in earlier[:place]}
    after = max((i + 1 for i, rule in enumerate(rules) if rule.label in before), default=0)
    return [*rules[:after], earlier[place], *rules[after:]]


def _switch_rule(versions: Versions, label: str, on: bool) -> Changes:
    kept = [rule for rule in _listed(versions[0]) if rule.label != label]
    if not on:
        if not kept:
            raise InputError("rules: keep at least one")
        return {"rules": kept}
    for earlier in map(_listed, versions):
        for place, rule in enumerate(earlier):
            if rule.label == label:
                return {"rules": _put_back(kept, place, earlier)}
    return {"rules": [*kept, label]}


def _switch_off(scenario: Scenario, key: str) -> Iterator[Changes]:
    yield {key: None}
    yield {key: None, "rules": scenario.without(key).rules}


def _switch_on(versions: Versions, key: str) -> Iterator[Changes]:
    if last := next((each for each in versions if key in each.tables), None):
        rules, earlier = list(versions[0].rules or ()), list(last.rules or ())
        for place, rule in enumerate(earlier):
            if rule.needs == as_kind(key):
                rules = _put_back(rules, place, earlier)
        yield {key: last.tables[key].to_dict(), "rules": rules or None}
    interaction = Interaction.named(key)
    yield {key: required(interaction) | interaction.starter}


def _cue_ways(versions: Versions, cue: float | None) -> Iterator[Changes]:
    key = "members.{}.follows_shared_cue".format
    changes = {"world.shared_cue": cue}
    if cue is None:
        yield changes | dict.fromkeys(map(key, versions[0].members))
        return
    if last := next((x for x in versions if x.world.shared_cue is not None), None):
        for name in versions[0].members.keys() & last.members.keys():
            changes[key(name)] = last.members[name].to_dict().get("follows_shared_cue")
        yield changes
    yield {"world.shared_cue": cue}


def _talks(versions: Versions) -> list[Deliberation]:
    return [talk for each in versions if (talk := Deliberation.of(each))]


def _update_ways(versions: Versions, kind: str) -> Iterator[Changes]:
    """Some updates allow only one order or one network."""
    talks = _talks(versions)
    fresh = {"update": kind} | required(Update.named(kind))
    update = next((x.update.to_dict() for x in talks if x.update.kind == kind), fresh)
    order = next((x.order for x in talks if x.order), None)
    network = next((x.network.to_dict() for x in talks if "network" in x.model_fields_set), None)
    for graph, turns in product((network, None), (order, None)):
        yield {
            "deliberation.update": update,
            "deliberation.order": turns,
            "deliberation.network": graph,
        }


def _graph_ways(versions: Versions, kind: str) -> Iterator[Changes]:
    key = "deliberation.network"
    if last := next((x.network for x in _talks(versions) if x.network.kind == kind), None):
        yield {key: last.to_dict()}
    yield {f"{key}.graph": kind}
    yield {key: {"graph": kind}}
    yield {key: {"graph": kind, "groups" if kind == "cliques" else "degree": 2}}
