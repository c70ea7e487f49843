"""Turning any scenario into one that samples the sum of its members' ln B."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import InputError, suggest
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.pools import Sum
from abm.rules import Confidence
from abm.scenario.definition import Scenario
from abm.sensors import Accuracy, Diffusion, Gaussian
from abm.task import Loss

if TYPE_CHECKING:
    from abm.model import GroupModel


def pooling(scenario: Scenario, member: str | None) -> Scenario:
    """The scenario with one rule, whose pool is Σ ln B, and with `member` alone if one is named."""
    update: dict[str, Any] = {"rules": (Confidence(),), "deliberation": None}
    if member is not None:
        cohorts = scenario.group.cohorts
        name, _, seat = (member, "", "") if member in cohorts else member.rpartition(".")
        if name not in cohorts:
            raise InputError(f"member: '{member}' is in no cohort; {suggest(member, cohorts)}")
        cohort, seat = cohorts[name], seat or ("" if cohorts[name].has(tuple) else "1")
        if not (seat.isdecimal() and len(seat) < 9 and 1 <= int(seat) <= cohort.size):
            raise InputError(f"member: name one from {name}.1 to {name}.{cohort.size}")
        update["members"] = {name: cohort.members()[int(seat) - 1].model_copy(update={"count": 1})}
    elif scenario.deliberation:
        raise InputError(
            f"{scenario.source}: deliberation: a group that talks ends with views, not with one "
            "Bayes factor; remove [deliberation] to pool the same members' evidence, or pass "
            "--member for one of them before the talk"
        )
    return scenario.model_copy(update=update)


def balanced(scenario: Scenario) -> Scenario:
    """Each state half of the time, so that a rare one is seen as well as a common one.

    The stakes move into the losses, so members lean as they did. What is learned depends on how
    often each state comes, so a learning group keeps its prior.
    """
    if scenario.learning:
        return scenario
    miss, false_alarm = scenario.task.stakes
    world = scenario.world.model_copy(update={"prior": 0.5})
    loss = Loss().model_copy(update={"false_negative": miss, "false_positive": false_alarm})
    return scenario.model_copy(update={"world": world, "loss": loss})


def gather(levels: tuple[float, ...], model: "GroupModel") -> None:
    """Keep each group's last decision only, so that a learning group's cases are independent."""
    pool = model.pools[Confidence.kind]
    if model.age == 0 and isinstance(pool, Sum):
        seen = BayesFactors.of(model.world.state, pool.total, levels, pool.tolerance)
        model.tally.add(("ln B",), seen)


def doubts(scenario: Scenario) -> list[str]:
    """Why the pooled B may not be a true Bayes factor for this world."""
    world, group = scenario.world, scenario.group
    cohorts = group.cohorts.values()
    follows = any(np.any(cohort.follows_shared_cue) for cohort in cohorts)
    reasons = {
        "members share errors": group.size > 1
        and (world.correlation or world.shared_quality or follows),
        "members misreport their confidence": any(cohort.misreports for cohort in cohorts),
        "weights are learned": scenario.learning,
        "the observers' models may not be the world's": any(
            type(cohort.sensor) not in (Accuracy, Gaussian, Diffusion) for cohort in cohorts
        ),
    }
    return [reason for reason, holds in reasons.items() if holds]
