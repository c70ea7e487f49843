"""The weights that a scenario's members really cast, for the plot of weight against accuracy."""

from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from abm import validity
from abm.engine.sampling import Blocks, Observer, Sampler
from abm.interaction import Deliberation, Learning
from abm.numerics.arrays import Floats, Values
from abm.pools import Sum
from abm.rules import LogOdds, Quorum
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel


class _Weights(Observer):
    """Looks before any interaction can change the members who have just voted."""

    points: dict[str, Floats]

    def after_verdicts(self, model: "GroupModel") -> None:
        self.points = {}
        for label, rule in model.rules.items():
            voters = [member for member in model.members if label in member.ballots]
            if voters and isinstance(model.pools[label], Sum) and not isinstance(rule, Quorum):
                shown = voters[:: -(-len(voters) // 2000)]
                accuracies = [member.skill.accuracy(model.task.prior) for member in shown]
                weights = [member.ballots[label] * member.opinion.vote for member in shown]
                self.points[label] = _points(accuracies, weights)


def weights_by_rule(scenario: Scenario) -> dict[str, Floats]:
    """Rows of (accuracy, weight) at a life's first step, for each rule that sums known weights."""
    learning = Learning.of(scenario)
    rules = [rule for rule in scenario.all_rules if not (learning and learning.applies_to(rule))]
    known = scenario.model_copy(update={"rules": tuple(rules) or (LogOdds(),)})
    if not validity.own_agents(scenario):  # which might rely on them
        known = known.without(Learning.kind, Deliberation.kind)
    with closing(
        Blocks(Sampler(known, observer := _Weights(), balanced=False), observed=True)
    ) as blocks:
        blocks.begin(0, max(1, min(20_000 // scenario.size, 500 if known.tables else 20_000)))
        blocks.step()
    return observer.points


def _points(accuracies: list[Values], weights: list[Floats]) -> Floats:
    """The mean weight of a fixed member, and a sample for one whose accuracy is drawn."""
    kept, points = max(1, 600 // len(weights)), list[tuple[float, float]]()
    for accuracy, weight in zip(accuracies, weights, strict=True):
        if isinstance(accuracy, np.ndarray) and accuracy.ndim:
            points += zip(accuracy[:kept], weight, strict=False)
        else:
            points.append((float(accuracy), weight.mean()))
    return np.array(points)
