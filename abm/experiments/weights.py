"""The weights that a scenario's members really cast, for the plot of weight against accuracy."""

from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from abm import validity
from abm.engine.sampling import Blocks, Observer, Sampler
from abm.interaction import Deliberation, Learning
from abm.numerics.arrays import Floats
from abm.pools import Sum
from abm.rules import LogOdds, Quorum
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.agents import Member
    from abm.model import GroupModel

_MOST_BANDS, _FEWEST_IN_A_BAND = 60, 200


class _Weights(Observer):
    """Looks before any interaction can change the members who have just voted."""

    points: dict[str, Floats]

    def after_verdicts(self, model: "GroupModel") -> None:
        self.points = {}
        for label, rule in model.rules.items():
            voters = [member for member in model.members if label in member.ballots]
            if voters and isinstance(model.pools[label], Sum) and not isinstance(rule, Quorum):
                shown = voters[:: -(-len(voters) // 2000)]
                self.points[label] = _points(shown, label, model.task.prior)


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


def _points(members: "list[Member]", rule: str, prior: float) -> Floats:
    """The mean weight of each fixed member, and of a drawn cohort in bands of like accuracy."""
    points, drawn = [], dict[str, list[Floats]]()
    for member in members:
        accuracy, weight = member.skill.accuracy(prior), member.ballots[rule] * member.opinion.vote
        if np.ndim(accuracy):
            drawn.setdefault(member.cohort, []).append(np.column_stack([accuracy, weight]))
        else:
            points.append((accuracy, weight.mean()))
    for parts in drawn.values():
        pairs = np.concatenate(parts)
        bands = min(max(len(pairs) // _FEWEST_IN_A_BAND, 1), _MOST_BANDS)
        points += [x.mean(axis=0) for x in np.array_split(pairs[pairs[:, 0].argsort()], bands)]
    return np.array(points)
