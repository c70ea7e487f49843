"""What a model hands to Mesa's `DataCollector`, and the checks on a user's own measures."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import mesa
import numpy as np
from numpy.typing import ArrayLike

from abm.agents import Member
from abm.config.errors import InputError
from abm.numerics.arrays import Floats

if TYPE_CHECKING:
    from abm.model import GroupModel
    from abm.scaffold.replicates import ReplicatedModel

MOST_MEASURE = 1e100
"""Its square must not overflow."""


class Collector(mesa.DataCollector):
    """Its reporters are plain functions, since those that Mesa makes from names do not pickle."""

    def __init__(self, rules: Iterable[str]) -> None:
        super().__init__(
            model_reporters={label: partial(_loss, rule=label) for label in rules},
            agent_reporters={"name": _name, "accuracy": _accuracy, "right": _share_right},
        )
        self.measures: dict[str, dict[int, tuple[float, int]]] = {}
        """By name and step, the sum and the number of the values recorded."""

    def note(self, name: str, step: int, values: Floats) -> None:
        """Show a measure's mean in the row of its step, whether or not that is collected yet."""
        if name not in self.measures:
            rows = len(next(iter(self.model_vars.values())))
            self.measures[name], self.model_vars[name] = {}, [np.nan] * rows
            self.model_reporters[name] = partial(_measure, name=name)
        total, count = self.measures[name].get(step, (0.0, 0))
        known = values[~np.isnan(values)]
        self.measures[name][step] = total + float(known.sum()), count + known.size
        if len(self.model_vars[name]) == step > 0:
            self.model_vars[name][-1] = self.mean(name, step)

    def mean(self, name: str, step: int) -> float:
        """Of one measure in one step."""
        total, count = self.measures[name].get(step, (0.0, 0))
        return float(total / count) if count else np.nan


def note_measure(model: "ReplicatedModel", name: str, values: Floats) -> None:
    """Pass a measure on, unless the user has put a collector of their own in place of ours."""
    if isinstance(model.datacollector, Collector):
        column = f"measures.{name}" if name in model.rules else name
        model.datacollector.note(column, max(model.steps, 1), values)


def checked_measure(name: str, values: ArrayLike, replicates: int) -> Floats:
    """The values as floats, if there is one for each replicate group."""
    if not (isinstance(name, str) and 0 < len(name) <= 100):
        raise InputError(f"record: the name must be text of 1 to 100 letters, not {name!r:.60}")
    numbers = np.atleast_1d(values)
    if numbers.shape != (replicates,) or numbers.dtype.kind not in "biuf":
        raise InputError(
            f"record: '{name}' needs one number for each of the {replicates:,} replicate groups, "
            f"not {numbers.dtype} of shape {np.shape(values)}; a mean has no standard error"
        )
    if np.any(np.abs(numbers := numbers.astype(float)) > MOST_MEASURE):
        raise InputError(f"record: '{name}' is infinite or huge; give NaN where it has no value")
    return numbers


def _loss(model: "GroupModel", rule: str) -> float:
    return model.losses[rule]


def _measure(model: "GroupModel", name: str) -> float:
    assert isinstance(model.datacollector, Collector)
    return model.datacollector.mean(name, model.steps)


def _name(agent: mesa.Agent) -> str:
    return agent.name if isinstance(agent, Member) else type(agent).__name__


def _accuracy(agent: mesa.Agent) -> float:
    return agent.accuracy if isinstance(agent, Member) else np.nan


def _share_right(agent: mesa.Agent) -> float:
    if not (isinstance(agent, Member) and hasattr(agent, "opinion")):
        return np.nan
    return float(np.mean(agent.opinion.vote == agent.model.world.state))
