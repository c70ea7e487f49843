"""Turning any scenario into one that samples the sum of its members' ln B."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import validity
from abm.config.errors import InputError, suggest
from abm.engine.sampling import Observer, Sampler
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.interaction import Deliberation
from abm.numerics.tally import Tally
from abm.pools import Sum
from abm.rules import Confidence
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel


def pooling(scenario: Scenario, member: str | None) -> Scenario:
    """The scenario with one rule, whose pool is Σ ln B, and with `member` alone if one is named."""
    update: dict[str, Any] = {"rules": (Confidence(),)}
    if member is not None:
        cohorts = scenario.group.cohorts
        name, _, seat = (member, "", "") if member in cohorts else member.rpartition(".")
        if name not in cohorts:
            raise InputError(f"member: '{member}' is in no cohort; {suggest(member, cohorts)}")
        cohort, seat = cohorts[name], seat or ("" if cohorts[name].has(tuple) else "1")
        if not (seat.isdecimal() and len(seat) < 9 and 1 <= int(seat) <= cohort.size):
            raise InputError(f"member: name one from {name}.1 to {name}.{cohort.size}")
        update["members"] = {name: cohort.members()[int(seat) - 1].model_copy(update={"count": 1})}
    elif Deliberation.of(scenario):
        raise InputError(
            f"{scenario.source}: deliberation: a group that talks ends with views, not with one "
            "Bayes factor; remove [deliberation] to pool the same members' evidence, or pass "
            "--member for one of them before the talk"
        )
    return scenario.without(Deliberation.kind).model_copy(update=update)


def sampler(pooled: Scenario, levels: tuple[float, ...]) -> Sampler:
    """Draws each state half of the time where it may, so that a rare one is seen as well."""
    return Sampler(pooled, _Gatherer(levels), balanced=validity.mix_is_free(pooled))


def gathered(tally: Tally) -> BayesFactors:
    """The distribution that such a sampler found."""
    seen: BayesFactors = tally["ln B"]
    return replace(seen, clusters=tally.sums.get(("clusters",), np.inf))


@dataclass(frozen=True)
class _Gatherer(Observer):
    """Keeps the last decision of each life only, so that the cases are independent."""

    levels: tuple[float, ...]

    def after_verdicts(self, model: "GroupModel") -> None:
        pool = model.pools[Confidence.kind]
        if not isinstance(pool, Sum):
            raise InputError(f"ln B is a sum, but {type(pool).__name__} pools it in another way")
        if model.age == model.setup.steps:
            seen = BayesFactors.of(model.world.state, pool.total, self.levels, pool.tolerance)
            model.scorecard.sums.add(("ln B",), seen)
