"""A member who is simply right with some probability (Marshall eq. 2)."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from abm.config.errors import BadKey
from abm.config.traits import OptionalProbability
from abm.numerics.arrays import Values
from abm.opinion import BareVote, Opinion, Skill
from abm.sensors.base import Sensor
from abm.task import Task
from abm.world import World


class Accuracy(Sensor):
    """Votes rightly with probability a_P in a positive world and a_N in a negative one."""

    kind = "accuracy"
    shares_noise = True
    cost = 1

    accuracy: OptionalProbability = Field(
        default=None, description="The chance of a right vote in either state."
    )
    sensitivity: OptionalProbability = Field(
        default=None, description="The chance of yes in a positive world."
    )
    specificity: OptionalProbability = Field(
        default=None, description="The chance of no in a negative world."
    )

    @model_validator(mode="after")
    def _one_description(self) -> Self:
        cure = "give either accuracy, or both sensitivity and specificity"
        for key in ("sensitivity", "specificity"):
            if self.accuracy is not None and getattr(self, key) is not None:
                raise BadKey(key, f"clashes with accuracy; {cure}")
            if self.accuracy is None and getattr(self, key) is None:
                neither = self.sensitivity is None and self.specificity is None
                raise BadKey("accuracy" if neither else key, f"is missing; {cure}")
        return self

    def skill(self, task: Task) -> Skill:
        if self.accuracy is not None:
            return Skill(self.accuracy, self.accuracy)
        assert self.sensitivity is not None and self.specificity is not None
        return Skill(self.sensitivity, self.specificity)

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        # A subclass that changes what follows describes the outcome in `skill`, and not this draw.
        changed = type(self).sense is not Accuracy.sense
        skill = Accuracy.skill(self, world.task) if changed else self.skill(world.task)
        if world.shared_noise is None:
            return BareVote(world.flip(rng, skill.sensitivity, 1 - skill.specificity), skill)
        return BareVote(world.noisy_flip(rng, skill.sensitivity, skill.specificity), skill)

    def changed(self, values: Mapping[str, object]) -> Self:
        if "accuracy" in values:
            return super().changed({"sensitivity": None, "specificity": None, **values})
        if self.accuracy is not None and values.keys() & {"sensitivity", "specificity"}:
            split = {"accuracy": None, "sensitivity": self.accuracy, "specificity": self.accuracy}
            return super().changed({**split, **values})
        return super().changed(values)

    def drifted(self, change: Values) -> Self:
        factor = np.exp(change)
        moved = {
            key: chance * factor / (1 - chance + chance * factor)
            for key, chance in self.traits().items()
            if chance is not None
        }
        return self.model_copy(update=moved)
