"""From a moved control to a new scenario, mending what the move would otherwise break.

Whatever a move hides, the opposite move takes back from the scenario's earlier versions.
"""

from collections.abc import Callable, Iterator
from itertools import product, takewhile
from typing import Any

from abm.config.errors import InputError
from abm.config.kinds import as_kind
from abm.interaction import Deliberation, Interaction
from abm.interaction.networks import Edges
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


def _put_back(rules: list[Rule], rule: Rule, earlier: list[Rule]) -> list[Rule]:
    """After those that it followed in the `earlier` list, since the first is the baseline."""
    before = set(takewhile(rule.label.__ne__, (each.label for each in earlier)))
    after = max((i + 1 for i, each in enumerate(rules) if each.label in before), default=0)
    return [*rules[:after], rule, *rules[after:]]


def _switch_rule(versions: Versions, label: str, on: bool) -> Changes:
    kept = [rule for rule in _listed(versions[0]) if rule.label != label]
    if not on:
        if not kept:
            raise InputError("rules: keep at least one")
        return {"rules": kept}
    lists = [each for each in map(_listed, versions) if label in [x.label for x in each]]
    if not lists:
        return {"rules": [*kept, {"rule": label} | required(Rule.named(label))]}
    rule = next(each for each in lists[0] if each.label == label)
    return {"rules": _put_back(kept, rule, max(lists, key=len))}


def _switch_off(scenario: Scenario, key: str) -> Iterator[Changes]:
    yield {key: None}
    yield {key: None, "rules": scenario.without(key).rules}


def _switch_on(versions: Versions, key: str) -> Iterator[Changes]:
    if not (last := next((each for each in versions if key in each.tables), None)):
        interaction = Interaction.named(key)
        yield {key: required(interaction) | interaction.starter}
        return
    last = names.as_named_now(versions, last)
    rules, earlier = list(versions[0].rules or ()), list(last.rules or ())
    for rule in earlier:
        if rule.needs == as_kind(key):
            rules = _put_back(rules, rule, earlier)
    changes = {key: last.tables[key].to_dict(), "rules": rules or None}
    try:
        versions[0].with_changes(changes)
    except InputError as error:
        cure = "Change back what it needs, or write a new table under More"
        raise InputError(f"{error}\nThe [{key}] that you had no longer fits. {cure}.") from None
    yield changes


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


def _last_network(versions: Versions, wanted: Callable[[Deliberation], bool]) -> Changes | None:
    for each in versions:
        if (talk := Deliberation.of(each)) and wanted(talk):
            return names.as_named_now(versions, each).to_dict()["deliberation"].get("network")
    return None


def _update_ways(versions: Versions, kind: str) -> Iterator[Changes]:
    """Some updates allow only one order or one network."""
    talks = _talks(versions)
    fresh = {"update": kind} | required(Update.named(kind))
    update = next((x.update.to_dict() for x in talks if x.update.kind == kind), fresh)
    order = next((x.order for x in talks if x.order), None)
    network = _last_network(versions, lambda talk: "network" in talk.model_fields_set)
    for graph, turns in product((network, None), (order, None)):
        yield {
            "deliberation.update": update,
            "deliberation.order": turns,
            "deliberation.network": graph,
        }


def _graph_ways(versions: Versions, kind: str) -> Iterator[Changes]:
    key = "deliberation.network"
    if last := _last_network(versions, lambda talk: talk.network.kind == kind):
        yield {key: last}
        if kind == Edges.kind:  # nothing else could list them, so its refusal is the one to show
            return
    yield {f"{key}.graph": kind}
    yield {key: {"graph": kind}}
    yield {key: {"graph": kind, "groups" if kind == "cliques" else "degree": 2}}
