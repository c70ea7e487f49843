"""Turning any scenario into one that samples the sum of its members' ln B."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import validity
from abm.config.errors import InputError, suggest
from abm.engine.sampling import Observer, Sampler
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.interaction import Cases, Deliberation
from abm.numerics.arrays import Array
from abm.numerics.tally import Tally
from abm.pools import Pool, Sum
from abm.rules import Confidence, Rule
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel


_LN_B = Confidence(name="ln B")


def pooling(scenario: Scenario, member: str | None) -> Scenario:
    """The scenario with one rule, whose pool is Σ ln B, and with `member` alone if one is named.

    A user's own classes may rely on the other rules and members, so with those they all stay.
    """
    own = validity.own_agents(scenario)
    others = scenario.without(Deliberation.kind).all_rules if own else ()
    update: dict[str, Any] = {"rules": (*others, _LN_B)}
    if member is not None:
        name, index = _find(scenario, member)
        if not own:
            alone = scenario.members[name].members()[index].model_copy(update={"count": 1})
            update["members"] = {name: alone}
            if cases := Cases.of(scenario):
                tables = scenario.tables | {cases.kind: cases.for_one(name, index)}
                scenario = scenario.model_copy(update={"tables": tables})
    elif Deliberation.of(scenario):
        raise InputError(
            f"{scenario.source}: deliberation: a group that talks ends with views, not with one "
            "Bayes factor; remove [deliberation] to pool the same members' evidence, or pass "
            "--member for one of them before the talk"
        )
    return scenario.without(Deliberation.kind).model_copy(update=update)


def _find(scenario: Scenario, member: str) -> tuple[str, int]:
    """Its cohort, and its place there from 0."""
    cohorts = scenario.group.cohorts
    name, _, number = (member, "", "") if member in cohorts else member.rpartition(".")
    if name not in cohorts:
        raise InputError(f"member: '{member}' is in no cohort; {suggest(member, cohorts)}")
    cohort, number = cohorts[name], number or ("" if cohorts[name].has(tuple) else "1")
    if not (number.isdecimal() and len(number) < 9 and 1 <= int(number) <= cohort.size):
        raise InputError(f"member: name one from {name}.1 to {name}.{cohort.size}")
    return name, int(number) - 1


def sampler(pooled: Scenario, levels: tuple[float, ...], member: str | None = None) -> Sampler:
    """Draws each state half of the time where it may, so that a rare one is seen as well."""
    seat = None
    if member is not None and pooled.size > 1:
        name, index = _find(pooled, member)
        seat = index + sum(size for other, size in pooled.sizes.items() if other < name)
    return Sampler(pooled, _Gatherer(levels, seat), balanced=validity.mix_is_free(pooled))


def gathered(tally: Tally) -> BayesFactors:
    """The distribution that such a sampler found."""
    seen: BayesFactors = tally["ln B"]
    return replace(seen, clusters=tally.sums.get(("clusters",), np.inf))


@dataclass(frozen=True)
class _Gatherer(Observer):
    """Keeps the last decision of each life only, so that the cases are independent."""

    levels: tuple[float, ...]
    seat: int | None

    def pool_for(self, model: "GroupModel", rule: Rule) -> Pool | None:
        if self.seat is None or rule.label != _LN_B.label:
            return None
        return _OneSeat(model.replicates, self.seat)

    def after_verdicts(self, model: "GroupModel") -> None:
        pool = model.pools[_LN_B.label]
        if not isinstance(pool, Sum):
            raise InputError(f"ln B is a sum, but {type(pool).__name__} pools it in another way")
        if model.age == model.setup.steps:
            seen = BayesFactors.of(model.world.state, pool.total, self.levels, pool.tolerance)
            model.scorecard.sums.add(("ln B",), seen)


class _OneSeat(Sum):
    """Hears one member of a larger group."""

    def __init__(self, size: int, seat: int) -> None:
        super().__init__(size, 1)
        self.seat = seat

    def add_from(self, seat: int, ballots: Array) -> None:
        if seat == self.seat:
            self.add(ballots)
