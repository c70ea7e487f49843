"""What the user tells us about the place where the rule will be used."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from abm.config.errors import InputError, suggest
from abm.config.settings import as_key
from abm.scenario.definition import Scenario
from abm.task import Loss

_KEYS = [*(f"loss.{key}" for key in Loss.model_fields), "world.prior"]


@dataclass(frozen=True)
class Costs:
    """The losses, and the prevalence if it is not that of the table."""

    loss: Loss
    prior: float | None = None

    def with_changes(self, changes: Mapping[str, Any] | None) -> Self:
        """A copy with dotted keys set. They are a scenario's keys, so a scenario checks them."""
        if not changes:
            return self
        for key in changes:
            if as_key(key) not in _KEYS:
                raise InputError(f"--set: {key}: is not a cost or the prior; {suggest(key, _KEYS)}")
        world = {} if self.prior is None else {"prior": self.prior}
        tables = {"loss": self.loss, "world": world, "members": {"any": {"accuracy": 0.5}}}
        checked = Scenario.from_dict(tables, "--set").with_changes(changes)
        return type(self)(checked.loss, checked.world.to_dict().get("prior"))
