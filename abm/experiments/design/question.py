"""`abm design`: how large a group, or any other key, must be."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile
from math import ceil, isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import validity
from abm.config.errors import BadKey, InputError, if_percent
from abm.config.settings import as_key
from abm.config.traits import Distribution
from abm.engine.parallel import Progress
from abm.experiments.axes import Axis, plain, takes_whole_numbers
from abm.experiments.design.evaluation import Evaluator
from abm.experiments.design.searches import Answer, Cheapest, Least, Search, Smallest, Targets
from abm.experiments.repeat import Repeat
from abm.experiments.result import Result
from abm.experiments.run import remark_on_sampling, solvable
from abm.experiments.setting import Setting, explained
from abm.group import Group
from abm.io import files
from abm.numerics.arrays import Floats
from abm.rules import BestMember, MostConfident, Rule
from abm.scenario import idle
from abm.scenario.definition import Scenario
from abm.scenario.loading import ScenarioLike, load
from abm.sensors import Accuracy
from abm.views import design as views
from abm.views.page import Page

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from abm.model import GroupModel

FURTHEST, FURTHEST_SLOW = 1000, 200
"""How far a search over whole numbers goes unless it is given a range. Sampling is slow, and so
is integrating over correlated noise."""
_SCAN = np.linspace(0, 1, 101)


def design(
    scenario: ScenarioLike,
    vary: str,
    values: Any = None,
    *,
    loss: float | None = None,
    power: float | None = None,
    false_alarm_rate: float | None = None,
    member_cost: float | None = None,
    least_loss: bool = False,
    trials: int | None = None,
    seed: int | None = None,
    exact: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    model: "type[GroupModel] | None" = None,
    progress: Progress | None = None,
) -> "DesignResult":
    """For each rule, the smallest value of a key that meets all the targets given, or the best.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    vary
        The dotted key to choose.
    values
        Where to look: a list or a range, written as an axis of a sweep is.
    loss, power, false_alarm_rate
        The targets: the most, the least and the most.
    member_cost
        A member's cost per decision. With it, the answer is the count with the least total cost.
    least_loss
        Whether the answer is the value that loses least, of those that meet any targets.
    trials, seed, exact, workers, executor, model, progress
        As for `run`.

    Examples
    --------
    >>> result = abm.design("condorcet-jury", "members.jurors.count", range(1, 30), loss=0.01)
    >>> result.rules["majority"]["value"]
    19
    """
    remark_on_sampling(exact, trials, seed)
    base = load(scenario).using(model).model_copy(update={"sweep": None}).seeded(trials, seed)
    asked = {"loss": loss, "power": power, "false_alarm_rate": false_alarm_rate}
    asked = {name: target for name, target in asked.items() if target is not None}
    targets = _targets(base, vary, asked, member_cost, least_loss)
    candidates, continuous = _candidates(base, vary, values)
    # Any of the values could pass or fail by luck, so each interval allows for all of them.
    counted = len(candidates) if values is not None else min(len(candidates), FURTHEST_SLOW)
    evaluator = Evaluator(base, vary, 1 - 0.05 / (counted + 20), exact, workers, executor)

    def search_for(rule: str) -> Search:
        if member_cost:
            return Cheapest(rule, evaluator, targets, cost=member_cost)
        return (Least if least_loss else Smallest)(rule, evaluator, targets, continuous=continuous)

    searches = {x.label: search_for(x.label) for x in (solvable(base) if exact else base).all_rules}
    needed = targets.trials_needed(base, evaluator.level)
    answers: dict[str, Answer] = {
        rule.label: {"value": None, "method": "sampled", "trials_needed": ceil(needed)}
        for rule in base.all_rules
        if needed > base.trials and rule.label in searches and validity.exact_obstacle(base, rule)
    }
    going = [rule for rule in searches if rule not in answers]
    slow = {rule.label for rule in base.all_rules if _takes_a_maximum(base, rule)}
    for done, value in enumerate(candidates):
        if not going:
            break
        readings = evaluator.read(value, going, lambda rule, x: searches[rule].hopeless(x))
        for rule, reading in readings.items():
            searches[rule].see(value, reading)
            tired = (reading.trials or rule in slow) and values is None and not continuous
            if searches[rule].over or (tired and value >= FURTHEST_SLOW):
                going.remove(rule)
        if progress:
            progress(done + 1, len(candidates))
    if evaluator.first_refusal and not any(search.seen for search in searches.values()):
        raise evaluator.first_refusal
    rules = {rule: answers.get(rule) or _answer(search) for rule, search in searches.items()}
    question: dict[str, Any] = {"vary": vary, "targets": asked, "member_cost": member_cost}
    question |= {"least_loss": least_loss, "price_of_time": base.loss.time}
    if notes := _idle_throughout(base, vary, candidates):
        question["notes"] = notes
    options = {"vary": vary, "values": plain(values), **asked, "member_cost": member_cost}
    flags = {"least_loss": least_loss or None, "exact": exact or None}
    return DesignResult(base, question, rules, searches, options | flags)


def _takes_a_maximum(base: Scenario, rule: Rule) -> bool:
    """Over lists of ballots, which is slow, and improves too slowly for a long search to pay."""
    strongest = isinstance(rule, BestMember | MostConfident)
    return strongest and not validity.all_have_two_ballots(base, rule)


def _idle_throughout(base: Scenario, key: str, values: list[Any]) -> list[str]:
    """The remarks that hold near both ends of the search, and in its middle."""
    found: list[list[str]] = []
    for value in {values[len(values) * eighth // 8] for eighth in (1, 4, 7)}:
        with suppress(InputError):
            found.append(idle.remarks(base.with_changes({key: value})))
    return [each for each in found[0] if all(each in x for x in found)] if found else []


def _targets(
    base: Scenario, key: str, asked: dict[str, Any], cost: float | None, least: bool
) -> Targets:
    if not (asked or least) and cost is None:
        aims = "(--loss, --power or --false-alarm-rate), --least-loss or --member-cost"
        raise InputError(f"give a target {aims}")
    for name, target in asked.items():
        if not (isfinite(target) if name == "loss" else 0 < target < 1):
            cure = if_percent(target)
            rule = "a number" if name == "loss" else "above 0 and below 1"
            raise InputError(f"{name}: must be {rule}, not {target:g}{cure}")
    if cost is not None and not (isfinite(cost) and cost > 0):
        raise InputError(f"member_cost: must be above 0, not {cost:g}; it is a loss per decision")
    if cost is not None and not as_key(key).endswith(".count"):
        cure = f"vary a count, such as members.{next(iter(base.members))}.count"
        raise InputError(f"member_cost: needs a key that sets the group's size, not {key}; {cure}")
    if as_key(key) in ("seed", "trials", "format"):
        raise InputError(f"{key}: is no property of the group; vary another key")
    limits = dict(asked)
    if "power" in limits:
        limits["miss_rate"] = 1 - limits.pop("power")
    return Targets(limits)


def _candidates(base: Scenario, key: str, values: Any) -> tuple[list[Any], bool]:
    """The values to try in rising order, and whether those between them are allowed too."""

    def allows(value: float) -> bool:
        try:
            return bool(base.with_changes({key: value}))
        except InputError:
            return False

    for name, cohort in base.members.items():
        if as_key(key) == as_key(f"members.{name}.count") and cohort.has(tuple):
            cure = "give the cohort one number or a distribution for each trait"
            raise InputError(f"{key}: cannot change while members are listed one by one; {cure}")
    if values is not None:
        try:
            axis = Axis.read(base, key, plain(values))
        except BadKey as error:
            raise InputError(f"{key}: {error}") from None
        found = [row[key] for row in axis.rows or axis.at(_SCAN)]
        if not all(type(value) in (int, float) and isfinite(value) for value in found):
            raise InputError(f"{key}: only numbers have a smallest; use `abm sweep` for others")
        return sorted(set(found)), not (axis.rows or axis.whole)
    if takes_whole_numbers(base, key):
        return list(range(1 + (FURTHEST_SLOW if base.world.correlation else FURTHEST))), False
    if allows(-1.5) or allows(-0.001):
        raise InputError(f"{key}: may be negative, so give a range, as in --vary {key}=-2:2")
    if allows(1.5) or allows(1000.0):
        scan = [0.0, *(float(f"{x:.3g}") for x in np.geomspace(1e-3, 1e6, 136))]
    else:
        scan = [round(x, 2) for x in _SCAN.tolist()]
    # Rules that know a member's accuracy do as well at 0.1 as at 0.9, which is not what is meant.
    return list(dropwhile(lambda x: _leaves_below_chance(base, key, x), scan)) or scan, True


def _leaves_below_chance(base: Scenario, key: str, value: float) -> bool:
    """Whether the value is invalid, or makes a member whom it affects worse than a coin."""

    def lead(scenario: Scenario) -> Floats:
        voters = {x: each for x, each in scenario.members.items() if type(each.sensor) is Accuracy}
        if not sum(cohort.size for cohort in voters.values()):
            return np.zeros(0)
        if as_key(key).endswith(".low"):  # then it is the worst of the draws that is being chosen
            voters = {
                x: each.replacing(Distribution, lambda d: d.low) for x, each in voters.items()
            }
        skill = Group(voters, scenario.world, scenario.task).skill
        return np.asarray(skill.sensitivity + skill.specificity - 1)

    def lead_at(value: float) -> Floats | None:
        try:
            return lead(base.with_changes({key: value}))
        except InputError:
            return None

    if (now := lead_at(value)) is None:
        return True
    # The scenario may itself hold this value, so see what a step up changes too.
    before, after = lead(base), lead_at(value + 0.01)
    if after is None or not before.shape == now.shape == after.shape:
        return False
    return bool(np.any(((now < before - 1e-9) | (now < after - 1e-9)) & (now < -1e-9)))


def _as_typed(base: Scenario, key: str, values: Any) -> str:
    """The values as they follow `--vary KEY=`."""
    axis = Axis.read(base, key, values)
    if axis.span and not (axis.span.steps or axis.span.step):
        return f"{axis.span.start!r}:{axis.span.end!r}" + (":log" if axis.log else "")
    return ",".join(repr(row[key]) for row in axis.rows)


def _answer(search: Search) -> Answer:
    if not search.seen:
        return {"value": None, "method": "exact", "searched": None}
    answer, readings = search.answer(), search.seen.values()
    rough = any(x.at("loss", "best") < x.at("loss", "worst") for x in readings)
    sampled = any(x.trials for x in readings)
    method = "sampled" if sampled else "approximate" if rough else "exact"
    return answer | {"method": method}


@dataclass(frozen=True, repr=False)
class DesignResult(Result):
    """What `design` found. Its table has a row for each rule and each value scanned.

    Parameters
    ----------
    scenario, question, options
        What was asked.
    rules
        Each rule's answer: its `value`, how sure that is, and the figures there.
    searches
        Each rule's course.

    Examples
    --------
    >>> result = abm.design("condorcet-jury", "members.jurors.count", [1, 3], loss=0.2)
    >>> result.to_frame().query("rule == 'majority'")["loss"].round(3).tolist()
    [0.25, 0.156]
    """

    scenario: Scenario
    question: dict[str, Any]
    rules: dict[str, Answer]
    searches: dict[str, Search]
    options: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        scenario = self.scenario
        sampled = any(answer["method"] == "sampled" for answer in self.rules.values())
        heading = {"format": files.FORMAT, "title": scenario.title, "seed": scenario.seed}
        trials = {"trials": scenario.trials if sampled else 0}
        return heading | trials | self.question | {"rules": self.rules}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [
            {self.question["vary"]: value, "rule": rule, **reading.to_row()}
            for rule, search in self.searches.items()
            for value, reading in sorted(search.seen.items())
        ]
        return pd.DataFrame(rows)

    def page(self) -> Page:
        return views.page(self.to_dict())

    def plots(self) -> "dict[str, Figure]":
        return {"design": views.course(self.to_dict(), self.to_frame())}

    def _report_page(self) -> Page:
        page = replace(self.page(), conclusion=views.conclusion(self.to_dict()))
        return explained(page, Setting.of(self.scenario).varying({self.question["vary"]: ()}))

    def _repeat(self) -> Repeat:
        key, values = self.options["vary"], self.options["values"]
        vary = key if values is None else f"{key}={_as_typed(self.scenario, key, values)}"
        return Repeat.of(
            "design", self.scenario, in_shell={"vary": vary, "values": None}, **self.options
        )
