"""Dotted keys, such as `members.novices.count`, into the tables of a scenario."""

from collections.abc import Collection
from copy import copy, deepcopy
from typing import Any

import numpy as np

from abm.config.errors import BadKey, suggest
from abm.config.kinds import as_kind
from abm.config.settings import Settings, as_key


def assign(table: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. Lists take a rule's name or a position from 1; names may hold dots."""
    members = table.get("members")
    _assign(table, key, value, members if isinstance(members, dict) else {})


def _assign(
    table: Any,
    key: str,
    value: Any,
    cohorts: Collection[str],
    parent: str = "",
    within_case: bool = False,
) -> None:
    if isinstance(table, list):
        places: dict[str, Any] = {str(i + 1): i for i in range(len(table))}
        if parent == "rules":
            table[:] = map(_rule_table, table)
            places |= {rule.get("name", rule.get("rule")): i for i, rule in enumerate(table)}
    elif isinstance(table, dict):
        places = {name: name for name in table}
    else:
        raise BadKey(key, f"'{parent}' is a single value, with no keys or items below it")
    names = [*places, *cohorts] if parent == "members" and within_case else places
    starts = [name for name in names if key == name or key.startswith(f"{name}.")]
    head = max(starts, key=len) if starts else key.partition(".")[0]
    rest = key[len(head) + 1 :]
    spelt = next((x for x in (head, as_key(head), as_kind(head)) if x in places), None)
    # A kind of case names only the cohorts that it changes, so there a new one is no slip.
    closed = parent == "members" and rest and not within_case
    if spelt is None and (isinstance(table, list) or closed):
        raise BadKey(key, f"'{parent}' has no '{head}'; {suggest(head, reversed(places))}")
    place = places[spelt] if spelt else head if parent in ("members", "cases") else as_key(head)
    if rest:
        table[place] = {} if spelt is None else _opened(table[place])
        below = str(place) if isinstance(table, dict) else head
        _assign(table[place], rest, value, cohorts, below, within_case or parent == "cases")
    elif value is not None:
        table[place] = value.tolist() if isinstance(value, np.generic) else deepcopy(value)
    elif spelt is not None:
        del table[place]


def _opened(value: Any) -> Any:
    """A copy that may be changed, of what the key passes through."""
    if isinstance(value, Settings):
        return value.to_dict()
    return list(value) if isinstance(value, tuple | list) else copy(value)


def _rule_table(rule: Any) -> dict[str, Any]:
    if isinstance(rule, Settings):
        return rule.to_dict()
    return rule if isinstance(rule, dict) else {"rule": as_kind(rule)}
