"""Searches along one key that never assume that more is better."""

from dataclasses import dataclass, field
from math import inf, log, ulp
from typing import Any

from abm.engine.sampling import is_balanced
from abm.experiments.design.evaluation import Evaluator, Outlook, Reading
from abm.prices import prices_for
from abm.scenario.definition import Scenario

Answer = dict[str, Any]
_ROUNDING = 1e-12
_RETRIED = 4


@dataclass(frozen=True)
class Targets:
    """The most that each figure of a `Reading` may be."""

    limits: dict[str, float]

    def missed(self, reading: Reading, outlook: Outlook) -> set[str]:
        """The targets that are not met."""
        return {
            name
            for name, limit in self._limits_for(reading).items()
            if reading.at(name, outlook) > limit + _ROUNDING * abs(limit) + ulp(self.limits[name])
        }

    def _limits_for(self, reading: Reading) -> dict[str, float]:
        floors = {"loss": reading.floor}
        return {name: limit - floors.get(name, 0) for name, limit in self.limits.items()}

    def shortfall(self, reading: Reading) -> float:
        """By how much the worst figure misses, as a share of its target."""
        gaps = (
            (reading.at(name) - x) / (abs(x) or 1) for name, x in self._limits_for(reading).items()
        )
        return round(max(gaps), 9)

    def trials_needed(self, scenario: Scenario, level: float) -> float:
        """With fewer, even a run without one mistake could not show that the targets are met."""
        task, balanced = scenario.task, is_balanced(scenario)
        positives = 0.5 if balanced else task.prior
        allowed = {"miss_rate": positives, "false_alarm_rate": 1 - positives}
        shares = [limit * allowed[name] for name, limit in self.limits.items() if name in allowed]
        if "loss" in self.limits and (width := prices_for(task, balanced).width):
            shares.append((self.limits["loss"] - task.floor) / width)
        return max((-log((1 - level) / 2) / share for share in shares if share > 0), default=0)


@dataclass
class Search:
    """One rule's search. It is shown the values in rising order until it is `over`."""

    rule: str
    evaluator: Evaluator
    targets: Targets
    seen: dict[Any, Reading] = field(default_factory=dict)
    over: bool = False

    def hopeless(self, reading: Reading) -> bool:
        """Whether more trials could not make this value the answer."""
        return bool(self.targets.missed(reading, "best"))

    def see(self, value: Any, reading: Reading) -> None:
        """Take in the next value."""
        self.seen[value] = reading

    def answer(self) -> Answer:
        """The `value`, the `value_interval` that it lies in, and the figures there."""
        raise NotImplementedError

    def _report(self, value: Any, low: Any, high: Any) -> Answer:
        answer = {"value": value, "value_interval": None if low is None else [low, high]}
        answer["searched"] = [min(self.seen), max(self.seen)]
        if value is not None:
            return answer | self._in_full(value).to_row()
        # A value that plainly failed had few trials, and may have come nearest by luck.
        near = sorted(self.seen, key=lambda each: self.targets.shortfall(self.seen[each]))[
            :_RETRIED
        ]
        nearest = min(near, key=lambda each: self.targets.shortfall(self._in_full(each)))
        return answer | {"nearest": {"value": nearest} | self.seen[nearest].to_row()}

    def _in_full(self, value: Any) -> Reading:
        """With all the trials. It is kept, so that the table and the plot agree with the answer."""
        self.seen[value] = self.evaluator.read(value, [self.rule])[self.rule]
        return self.seen[value]


@dataclass
class Smallest(Search):
    """The first value that meets the targets."""

    continuous: bool = False
    """Whether to look between the values too."""
    _found: dict[Outlook, Any] = field(default_factory=dict)

    def see(self, value: Any, reading: Reading) -> None:
        last = next(reversed(self.seen.items()), None)
        super().see(value, reading)
        outlook: Outlook
        for outlook in ("best", "likely", "worst"):
            if self._found.get(outlook) is None:
                self._found[outlook] = self._first(last, (value, reading), outlook)
        self.over = self._found["worst"] is not None

    def _first(self, left: Any, right: Any, outlook: Outlook, halvings: int = 0) -> Any:
        """The first value after `left`, and up to `right`, that meets the targets.

        One may lie between two that fail, if they fail different targets.
        """
        missed = self.targets.missed(right[1], outlook)
        if left and self.continuous and not missed & self.targets.missed(left[1], outlook):
            middle = float(f"{(left[0] + right[0]) / 2:.9g}")
            finest = (2e-3 if right[1].trials else 1e-7) * abs(middle)
            if middle > 0.9999 and right[0] <= 1:  # near a certainty, its distance is what counts
                middle, finest = (left[0] + right[0]) / 2, 2e-3 * (1 - middle)
            if right[0] - left[0] > finest and halvings < 40:
                read = self.evaluator.read(middle, [self.rule], lambda _, x: self.hopeless(x))
                if read:
                    between = (middle, read[self.rule])
                    found = self._first(left, between, outlook, halvings + 1)
                    if found is not None:
                        return found
                    return self._first(between, right, outlook, halvings + 1)
        return None if missed else right[0]

    def answer(self) -> Answer:
        return self._report(self._found["likely"], self._found["best"], self._found["worst"])


@dataclass
class Cheapest(Search):
    """The group size with the least loss plus cost, among those that meet any targets."""

    cost: float = 0.0
    _ceiling: float = inf
    """A total that some size surely achieves."""

    def _total(self, reading: Reading, outlook: Outlook) -> float:
        return reading.at("loss", outlook) + self.cost * reading.members

    def hopeless(self, reading: Reading) -> bool:
        return super().hopeless(reading) or self._total(reading, "best") > self._ceiling * (
            1 + _ROUNDING
        )

    def see(self, value: Any, reading: Reading) -> None:
        super().see(value, reading)
        if not self.targets.missed(reading, "worst"):
            self._ceiling = min(self._ceiling, self._total(reading, "worst"))
        # No larger group can win once its members cost more than never erring would save.
        self.over = self.cost * (reading.members + 1) >= self._ceiling

    def answer(self) -> Answer:
        possible = {value: x for value, x in self.seen.items() if not self.hopeless(x)}
        totals = {
            value: self._total(reading, "likely")
            for value, reading in possible.items()
            if not self.targets.missed(reading, "likely")
        }
        value = min(totals, key=totals.__getitem__, default=None)
        high = max(possible) if self.over else None
        answer = self._report(value, min(possible, default=None), high)
        return answer | {
            "total_cost": None if value is None else possible[value].floor + totals[value]
        }


@dataclass
class Least(Cheapest):
    """The value with the least loss, among those that meet any targets.

    A first look at every value shows where to spend the trials, and where to look between them.
    """

    continuous: bool = False

    def hopeless(self, reading: Reading) -> bool:
        return self._first_look or super().hopeless(reading)

    def __post_init__(self) -> None:
        self._first_look = True

    def see(self, value: Any, reading: Reading) -> None:
        super().see(value, reading)
        self.over = False

    def answer(self) -> Answer:
        self._first_look = False
        for value in sorted(self.seen, key=lambda each: self.seen[each].at("loss")):
            self._look_at(value)
        while self.continuous and (value := self._next_between()) is not None:
            if not self._look_at(value):
                break
        self.seen = dict(sorted(self.seen.items()))
        possible = [value for value, each in self.seen.items() if not self.hopeless(each)]
        answer = self._report(
            self._best(), min(possible, default=None), max(possible, default=None)
        )
        losses = [each.at("loss") for each in self.seen.values()]
        return answer | {"flat": len(losses) > 1 and max(losses) <= min(losses) * (1 + _ROUNDING)}

    def _look_at(self, value: Any) -> bool:
        read = self.evaluator.read(value, [self.rule], lambda _, each: self.hopeless(each))
        if read:
            self.see(value, read[self.rule])
        return bool(read)

    def _equal_best(self) -> list[Any]:
        losses = {
            value: reading.at("loss")
            for value, reading in self.seen.items()
            if not (self.hopeless(reading) or self.targets.missed(reading, "likely"))
        }
        least = min(losses.values(), default=0)
        return sorted(x for x in losses if losses[x] <= least + _ROUNDING * abs(least))

    def _best(self) -> Any:
        """Among equals the smallest, or on a continuous scale one well inside their range."""
        equals = self._equal_best()
        return equals[len(equals) // 2 if self.continuous else 0] if equals else None

    def _next_between(self) -> float | None:
        """The middle of the wider gap beside the best value, until those are narrow or flat."""
        values, best = sorted(self.seen), self._best()
        if best is None or len(self._equal_best()) > 4:
            return None
        place = values.index(best)
        further = max(values[max(place - 1, 0) : place + 2], key=lambda each: abs(each - best))
        finest = (2e-2 if self.seen[best].trials else 1e-5) * max(abs(best), 1e-3)
        return float(f"{(best + further) / 2:.7g}") if abs(further - best) > finest else None
