"""`abm evidence`: how often does a Bayes factor mislead, alone and in a group? (Jenkins)"""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import validity
from abm.config.errors import InputError, remark
from abm.engine.parallel import Progress
from abm.exact import UNSETTLED
from abm.experiments.estimates import as_row
from abm.experiments.evidence import calculated
from abm.experiments.evidence.bayes_factors import JEFFREYS, BayesFactors
from abm.experiments.evidence.pooled import gathered, pooling, sampler
from abm.experiments.evidence.thresholds import analyse
from abm.experiments.repeat import Repeat, table_name
from abm.experiments.result import Result
from abm.experiments.setting import Setting, costs_in_words, explained
from abm.interaction import Learning
from abm.io import files
from abm.scenario import idle
from abm.scenario.definition import Scenario
from abm.scenario.loading import ScenarioLike, load
from abm.sensors import Sensor
from abm.task import LARGEST_LOSS, Costs, Loss, Task
from abm.views import evidence as views
from abm.views.page import Aside, Heading, Page, Part

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from abm.io.tables import TableLike
    from abm.model import GroupModel

MOST_THRESHOLDS = 1000
_SENSOR_TRIALS = 10_000


def evidence(
    scenario: ScenarioLike | Sensor | None = None,
    *,
    thresholds: Iterable[float] = JEFFREYS,
    prior_odds: float | None = None,
    loss_gain: float | None = None,
    changes: Mapping[str, Any] | None = None,
    member: str | None = None,
    trials: int | None = None,
    seed: int | None = None,
    exact: bool | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    model: "type[GroupModel] | None" = None,
    progress: Progress | None = None,
    samples: "TableLike | None" = None,
    scale: str | None = None,
    column: str | None = None,
    positive: str | None = None,
) -> "EvidenceResult":
    """The spread of ln B in each state, and what acting at each threshold brings (Jenkins).

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes, whose members' ln B are summed; or one observer's sensor.
    thresholds
        The Bayes factors to act at.
    prior_odds, loss_gain
        In place of the scenario's prior and losses.
    changes
        Dotted keys to set first.
    member
        One member alone, such as `experts` or `experts.2`.
    exact
        True insists on a calculation, and False simulates. Left out: a calculation if possible.
    trials, seed, workers, executor, model, progress
        As for `run`.
    samples
        A table of true states and Bayes factors, in place of a scenario.
    scale, column, positive
        That table's scale (B, ln or log10), column of values and label for the positive state,
        where it does not say.

    Examples
    --------
    >>> observer = {"members": {"one": {"sensor": "gaussian", "d_prime": 2}}}
    >>> round(abm.evidence(observer, thresholds=[1]).to_dict()["thresholds"][0]["power"], 4)
    0.8413
    """
    thresholds = [_checked("threshold", each, 1e-300, 1e300) for each in thresholds]
    if not 1 <= len(thresholds) <= MOST_THRESHOLDS:
        raise InputError(f"threshold: give from 1 to {MOST_THRESHOLDS:,}, not {len(thresholds):,}")
    if (scenario is None) == (samples is None):
        raise InputError("give either a scenario or a table of Bayes factors (--samples FILE)")
    changes = dict(changes or {}) | _stakes(prior_odds, loss_gain)
    options: dict[str, Any] = {"thresholds": None if tuple(thresholds) == JEFFREYS else thresholds}
    if samples is not None:
        _unused("a scenario", member=member, trials=trials, seed=seed, exact=exact, model=model)
        reading = {"scale": scale, "column": column, "positive": positive}
        found = _from_samples(samples, thresholds, changes, *reading.values())
        asked = options | reading | {"changes": changes or None}
        return replace(found, options=asked | {"samples": samples})
    _unused("--samples", scale=scale, column=column, positive=positive)
    if isinstance(scenario, Sensor):
        scenario = {"trials": _SENSOR_TRIALS, "members": {"observer": {"sensor": scenario}}}
    assert scenario is not None
    scenario = load(scenario, changes).using(model).seeded(trials, seed)

    pooled = pooling(scenario, member)
    levels, reason = _levels(thresholds, scenario.task), calculated.obstacle(pooled)
    seen = None if reason or exact is False else calculated.solve(pooled, levels)
    if exact and seen is None:
        problem = f"ln B cannot be calculated, as {reason or UNSETTLED}"
        raise InputError(f"{scenario.source}: {problem}; drop --exact")
    if seen is None:
        seen = gathered(sampler(pooled, levels, member).sample(workers, executor, progress))
        if not seen.cases.all():
            cure = (
                "give more"
                if validity.mix_is_free(pooled)
                else "give more, or a prior further from 0 and 1"
            )
            raise InputError(f"{scenario.source}: trials: only one state came up; {cure}")
    elif trials is not None:
        remark("--trials has no effect, as ln B is calculated; --no-exact would simulate.")
    caveats = validity.doubts(pooled)
    about: dict[str, Any] = {
        "title": scenario.title,
        "seed": scenario.seed,
        "trials": 0 if seen.exact else scenario.trials,
        "members": 1 if member else pooled.size,
        "member": member,
        "learning_steps": learning.steps if (learning := Learning.of(scenario)) else None,
        "caveats": caveats,
    }
    if seen.error:
        about["exact_relative_error"] = seen.error
    notes = idle.remarks(pooled)
    if scenario.loss.time:
        notes.append("loss.time has no effect, as every threshold waits for the same opinions.")
    if notes:
        about["notes"] = notes
    stats = analyse(seen, scenario.task, thresholds, calibrated=not caveats)
    options |= {"member": member, "exact": False if exact is False else None}
    return EvidenceResult(about | stats, seen, scenario, options)


def _checked(name: str, value: Any, low: float, high: float) -> float:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name}: must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def _unused(owner: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name}: applies only to {owner}; leave it out")


def _stakes(prior_odds: float | None, loss_gain: float | None) -> dict[str, Any]:
    """Jenkins' two numbers as changes to a scenario."""
    changes: dict[str, Any] = {}
    if prior_odds is not None:
        odds = _checked("prior odds", prior_odds, 0, 1e9)
        changes["world.prior"] = odds / (1 + odds)
    if loss_gain is not None:
        changes["loss"] = {"false_positive": _checked("loss/gain", loss_gain, 0, LARGEST_LOSS)}
    return changes


def _levels(thresholds: list[float], task: Task) -> tuple[float, ...]:
    return (*(np.log(each) for each in thresholds), -task.bias)


def _task_of_samples(changes: Mapping[str, Any] | None) -> Task:
    return Costs(Loss()).with_changes(changes).task(prior=0.5)


def _from_samples(
    source: "TableLike", thresholds: list[float], changes: dict[str, Any], *reading: str | None
) -> "EvidenceResult":
    from abm.experiments.evidence.samples import read_samples

    task = _task_of_samples(changes)
    state, ln_b = read_samples(source, *reading)
    # The halves that test each other must not depend on the order of the rows.
    order = np.random.default_rng(0).permutation(np.lexsort((ln_b, state)))
    seen = BayesFactors.of(state[order], ln_b[order], _levels(thresholds, task))
    about: dict[str, Any] = {
        "title": "",
        "seed": None,
        "trials": state.size,
        "members": None,
        "caveats": [],
    }
    return EvidenceResult(about | analyse(seen, task, thresholds), seen)


@dataclass(frozen=True, repr=False)
class EvidenceResult(Result):
    """What `evidence` found. Its table has a row for each threshold.

    Parameters
    ----------
    stats
        The figures of its JSON.
    bayes_factors
        The whole distribution, for rates at any other threshold.
    scenario, options
        What was asked. There is no scenario if it came from samples.

    Examples
    --------
    >>> result = abm.evidence({"members": {"one": {"sensor": "gaussian", "d_prime": 2}}})
    >>> result.bayes_factors.above(np.log(10)).round(3).tolist()
    [0.44, 0.016]
    """

    stats: dict[str, Any]
    bayes_factors: BayesFactors
    scenario: Scenario | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        head = {"format": files.FORMAT, "exact": self.bayes_factors.exact}
        return head | {"conclusion": " ".join(views.conclusions(self.stats))} | self.stats

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(as_row, self.stats["thresholds"]), dtype=float)

    def page(self) -> Page:
        return views.page(self.to_dict())

    def plots(self) -> "dict[str, Figure]":
        return {"evidence": views.overview(self.to_dict())}

    def _report_page(self) -> Page:
        page = self.page()
        if self.scenario:
            if member := self.options.get("member"):
                page = replace(page, title=f"{page.title}: {member} alone")
            whose = (
                f"This report is on the evidence of {member} alone." if member else views.POOLING
            )
            return explained(page, Setting.of(self.scenario), (), Aside(whose))
        task, given = _task_of_samples(self.options.get("changes")), self.options
        source = table_name(given.get("samples"))
        said = [f"Each row of {source} gives a case's true state and its Bayes factor."]
        read = {"column": "column of values", "scale": "scale", "positive": "positive state"}
        said += [f"Its {name} is {given[key]}." for key, name in read.items() if given.get(key)]
        said += [
            f"The prior, the chance that yes is the right answer, is taken as {task.prior:.6g}, "
            "whatever the table's own share.",
            costs_in_words(task.loss.to_dict()),
        ]
        parts: list[Part] = [Heading("The data and the task"), Aside(" ".join(said)), *page.parts]
        return replace(page, parts=parts)

    def _repeat(self) -> Repeat:
        if self.scenario:
            return Repeat.of("evidence", self.scenario, **self.options)
        options = dict(self.options)
        return Repeat.of_tables("evidence", {"samples": options.pop("samples", None)}, **options)
