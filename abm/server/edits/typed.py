"""Reading what was typed, in a box or in the scenario's text."""

import re
from typing import Any

from abm.config.errors import InputError
from abm.scenario.definition import Scenario
from abm.scenario.loading import parse
from abm.server.controls import Control
from abm.server.edits import names


def read(control: Control, given: Any) -> Any:
    """The value of what is in a box. An empty one stands for the default."""
    if control.kind not in ("number", "whole", "list"):
        return given
    words, cure = [str(given)], "write numbers with a point, such as 0.7"
    if control.kind == "list":
        # A comma between digits may be a decimal comma, so it separates nothing.
        words = re.split(r"[;\s]|(?<!\d),|,(?!\d)", words[0].strip("[] "))
        cure = "write numbers with a point, and a space between them, such as 0.5, 2"
    try:
        numbers = [_number(word) for word in words if word.strip()]
    except ValueError:
        raise InputError(f"{control.key}: cannot read '{given!s:.60}'; {cure}") from None
    if not numbers:
        return None
    return numbers if control.kind == "list" else numbers[0]


def _number(word: str) -> float:
    return int(word) if word.strip().isdigit() else float(word)


def retyped(scenario: Scenario, text: str, began: str) -> Scenario:
    """The scenario with what was changed in its text since that read `began`.

    Controls may have moved meanwhile. Where both set one key, the text wins.
    """
    versions = [parse(began, scenario.source), parse(text, scenario.source), scenario]
    renamed = names.renamings(versions[0], scenario), names.renamings(versions[0], versions[1])
    new = {old: name for each in renamed for old, name in each.items() if name}
    # A cohort that both renamed takes the text's name.
    moved = {renamed[0].get(old) or old: name for old, name in new.items()}
    versions = [names.following(x, y) for x, y in zip(versions, (new, new, moved), strict=True)]
    tables = [each.to_dict() for each in versions]
    if both_list_rules := bool(versions[1].rules and scenario.rules):
        for table, each in zip(tables, versions, strict=True):
            table["rules"] = {x.label: x.to_dict() for x in each.rules or each.all_rules}
    merged = _merged(*tables)
    if both_list_rules:
        merged["rules"] = list(merged["rules"].values())
    try:
        return Scenario.from_dict(merged, scenario.source)
    except InputError as error:
        clash = "The text clashes with a control that moved after you began to type"
        raise InputError(f"{error}\n{clash}; undo that move, or discard the text.") from None


def _merged(before: Any, typed: Any, now: Any) -> Any:
    """None stands for a key that is left out."""
    if isinstance(typed, dict) and isinstance(now, dict):
        before = before if isinstance(before, dict) else {}
        # Order matters among rules and cohorts.
        keys = now | typed if list(typed) == list(before) else typed | now
        merged = {x: _merged(before.get(x), typed.get(x), now.get(x)) for x in keys}
        return {key: value for key, value in merged.items() if value is not None}
    versions = (before, typed, now)
    if all(isinstance(each, list) for each in versions) and len(set(map(len, versions))) == 1:
        return list(map(_merged, *versions))
    return now if typed == before else typed
