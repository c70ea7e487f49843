"""What the group is asked to do: the prior and the losses (Marshall eq. 1, 3 and 5)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from abm.config.dotted import assign
from abm.config.errors import BadKey, InputError, suggest
from abm.config.settings import Settings, Share, as_key, explain
from abm.numerics.arrays import Alike, Floats, Values

LARGEST_LOSS = 1e15


def log_ratio(above: Values, below: Values) -> Values:
    """ln(above / below), infinite for a certainty, and 0 for the 0/0 of what never happens."""
    with np.errstate(all="ignore"):
        ratio = np.divide(above, below)
        ratio = np.log(ratio, out=ratio if ratio.ndim else None)
    some_never = ratio.size and np.isnan(ratio.max())
    return np.where(np.isnan(ratio), 0.0, ratio)[()] if some_never else ratio


def _loss(default: float, description: str) -> Any:
    return Field(default=default, ge=-LARGEST_LOSS, le=LARGEST_LOSS, description=description)


class Loss(Settings):
    """The loss matrix W (Marshall eq. 3). Negative values are gains."""

    heading = "[loss]"

    false_positive: float = _loss(1.0, "Loss from deciding yes when the world is negative.")
    false_negative: float = _loss(1.0, "Loss from deciding no when the world is positive.")
    true_positive: float = _loss(0.0, "Loss from deciding yes when the world is positive.")
    true_negative: float = _loss(0.0, "Loss from deciding no when the world is negative.")

    @model_validator(mode="after")
    def _mistakes_cost_more(self) -> Self:
        pairs = {"false_negative": "true_positive", "false_positive": "true_negative"}
        for wrong, right in pairs.items():
            if getattr(self, wrong) < getattr(self, right):
                raise BadKey(
                    wrong,
                    f"is {getattr(self, wrong):g}, so this mistake costs less than being right "
                    f"({right} = {getattr(self, right):g}); costs are positive and gains negative",
                )
        return self

    @property
    def miss(self) -> float:
        """W_FN - W_TP: what a mistake adds when the world is positive."""
        return self.false_negative - self.true_positive

    @property
    def false_alarm(self) -> float:
        """W_FP - W_TN: what a mistake adds when the world is negative."""
        return self.false_positive - self.true_negative


class TimedLoss(Loss):
    """The loss matrix W (Marshall eq. 3), and the price of time. Negative losses are gains."""

    time: float = Field(
        default=0.0,
        ge=0,
        le=LARGEST_LOSS,
        description="Loss from each unit of time that a verdict takes.",
    )


@dataclass(frozen=True)
class Task:
    """The chance `prior` that the world is positive, and the price of each outcome.

    Parameters
    ----------
    prior
        p in Marshall eq. 1.
    loss
        The scenario's [loss] table.

    Examples
    --------
    >>> task = abm.load("condorcet-jury", {"world.prior": 0.2, "loss.false_negative": 4}).task
    >>> task.bias, task.expected_loss(miss_rate=0.5, false_alarm_rate=0.0)
    (0.0, 0.4)
    """

    prior: float
    loss: Loss

    @cached_property
    def stakes(self) -> tuple[float, float]:
        """What always erring would add to the expected loss, in a positive and a negative world."""
        return self.prior * self.loss.miss, (1 - self.prior) * self.loss.false_alarm

    @cached_property
    def bias(self) -> float:
        """Where prior and costs enter, once: yes is the better bet when llr + bias > 0."""
        return float(log_ratio(*self.stakes))

    @cached_property
    def loss_range(self) -> tuple[float, float]:
        """The least and the most that one decision can lose."""
        possible = [self.loss.true_positive, self.loss.false_negative] if self.prior > 0 else []
        possible += [self.loss.true_negative, self.loss.false_positive] if self.prior < 1 else []
        return min(possible), max(possible)

    @cached_property
    def floor(self) -> float:
        """The expected loss of a decider who is never wrong."""
        loss = self.loss
        return loss.true_negative + self.prior * (loss.true_positive - loss.true_negative)

    def leaning(self, llr: Floats) -> Floats:
        """llr + bias. Where only one mistake can cost anything, no evidence changes the bet."""
        return llr + self.bias if np.isfinite(self.bias) else np.full_like(llr, self.bias)

    def regret(self, miss_rate: Alike, false_alarm_rate: Alike) -> Alike:
        """The expected loss above that of a decider who is never wrong."""
        return self.stakes[0] * miss_rate + self.stakes[1] * false_alarm_rate

    def expected_loss(self, miss_rate: Alike, false_alarm_rate: Alike) -> Alike:
        """Marshall eq. 5, from error rates so that a loss of 1e-14 keeps its digits."""
        return self.floor + self.regret(miss_rate, false_alarm_rate)


class _Prevalence(Settings):
    prior: Share | None = None


class _Setting(Settings):
    loss: Loss
    world: _Prevalence


@dataclass(frozen=True)
class Costs:
    """The losses, and the prior if the user gives one, for work that has no scenario."""

    loss: Loss
    prior: float | None = None

    def with_changes(self, changes: Mapping[str, object] | None) -> Self:
        """A copy with a scenario's dotted keys set, such as `loss.false_negative`."""
        if not changes:
            return self
        table = {"loss": self.loss.to_dict(), "world": {"prior": self.prior}}
        keys = [*(f"loss.{key}" for key in Loss.model_fields), "world.prior", "loss"]
        for key, value in changes.items():
            if as_key(key) not in keys:
                raise InputError(f"--set: {key}: is not a cost or the prior; {suggest(key, keys)}")
            assign(table, key, value)
        try:
            checked = _Setting.model_validate({"loss": {}} | table)
        except ValidationError as error:
            raise InputError(f"--set: {explain(error)[0]}") from None
        return type(self)(checked.loss, checked.world.prior)

    def task(self, prior: float) -> Task:
        """With this prior, unless the user gave another."""
        return Task(prior if self.prior is None else self.prior, self.loss)
