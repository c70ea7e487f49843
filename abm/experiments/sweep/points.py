"""One point of a sweep: its scenario, and its rows of the table."""

from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from abm.config.errors import InputError
from abm.config.kinds import Named
from abm.engine.sampling import Sampler
from abm.experiments import estimates
from abm.experiments.estimates import as_row
from abm.experiments.run import RunResult, rare_state_notes, run, solvable
from abm.experiments.sweep import precision
from abm.experiments.sweep.plan import Point, cell
from abm.experiments.sweep.store import Row
from abm.io.watching import Reads, noting_reads
from abm.scenario import idle
from abm.scenario.definition import Scenario
from abm.scenario.plugins import own_classes
from abm.views.grid import COLUMNS

_LONG = 200
"""A point of more jobs than this, some 20 seconds, is shared among the workers."""
_TAKEN = ("trials", "point", *COLUMNS)


@dataclass(frozen=True)
class Outcome:
    """A point's rows; or why it failed; or else the size of a point too long for one worker."""

    number: int
    point: Point
    rows: list[Row] | None = None
    failure: str | None = None
    trials: int = 0
    jobs: int = 0
    read: Reads = field(default_factory=dict)
    """What the user's code read meanwhile."""


@dataclass(frozen=True)
class PointRunner:
    """The work of one job: given a numbered point, it returns the outcome."""

    base: Scenario
    """Seeded. Every point has its seed, so that they share their draws."""
    exact: bool
    precision: float | None
    classes: list[type[Named]]
    """Users' classes, which travel with the job so that workers know their names."""
    has_own_code: bool

    def check(self, number: int, point: Point) -> list[str]:
        """Refuse a point that could not run, and remark on settings that have no effect there."""
        try:
            scenario = self.base.with_changes(point)
            if self.exact:
                solvable(scenario)
            if self.precision:
                precision.check_reach(scenario, self.precision)
        except InputError as error:
            raise InputError(f"{error}\n(at point {number + 1}: {describe(point)})") from None
        return idle.remarks(scenario) + ([] if self.exact else rare_state_notes(scenario))

    def __call__(self, job: tuple[int, Point]) -> Outcome:
        read: Reads = {}
        with self.noting_reads(read):
            outcome = self._run(*job)
        return replace(outcome, read=read) if read else outcome

    def noting_reads(self, read: Reads) -> AbstractContextManager[None]:
        """Ours reads no file, so only a user's code is watched."""
        return noting_reads(read) if self.has_own_code else nullcontext()

    def _run(self, number: int, point: Point) -> Outcome:
        try:
            if self.classes and not set(self.classes) <= set(own_classes()):
                raise RuntimeError("this worker has another plug-in of the same name; restart it")
            scenario = self.base.with_changes(point)
            scenario = scenario if self.exact else scenario.prepared()
            if self.precision:
                trials = precision.trials_for(scenario, self.precision)
                scenario = scenario.model_copy(update={"trials": trials})
            if not self.exact and (jobs := Sampler(scenario).jobs()[1]) > _LONG:
                return Outcome(number, point, trials=scenario.trials, jobs=jobs)
            return _tabulated(number, point, run(scenario, exact=self.exact, workers=1))
        except Exception as error:
            return _failed(number, point, error)

    def share_out(self, long: Outcome, **how: Any) -> Outcome:
        """The outcome of a long point, with every worker doing a part. `how` goes to `run`."""
        try:
            scenario = self.base.with_changes(long.point)
            result = run(scenario, trials=long.trials, **how)
            return _tabulated(long.number, long.point, result)
        except (BrokenExecutor, CancelledError):
            raise
        except Exception as error:
            return _failed(long.number, long.point, error)


def _failed(number: int, point: Point, error: Exception) -> Outcome:
    return Outcome(number, point, failure=f"{type(error).__name__}: {error}")


def _tabulated(number: int, point: Point, result: RunResult) -> Outcome:
    times = estimates.means(result.tally, "time") if result.tally else {}
    swept, rows = {key: cell(value) for key, value in point.items()}, []
    for rule, stats in result.rules.items():
        row = swept | {"rule": rule} | as_row(stats)
        for cohort, time in times.items():
            row |= {f"time.{cohort}": time["mean"], f"time.{cohort}_se": time["se"]}
        for key, summary in result.summaries.items():
            own = result.scenario.tables[key].columns(summary, rule)
            row |= {f"{key}.{name}" if name in row else name: x for name, x in own.items()}
        for name, measure in result.measures.items():
            column = f"measures.{name}" if {name, f"{name}_se"} & {*row, *_TAKEN} else name
            row |= {column: measure["mean"], f"{column}_se": measure["se"]}
        rows.append(row | {"trials": result.trials, "point": number + 1})
    return Outcome(number, point, rows)


def describe(point: Point) -> str:
    """Such as `world.prior = 0.2, trials = 1000`."""
    return ", ".join(f"{key} = {cell(value)!s:.80}" for key, value in point.items())
