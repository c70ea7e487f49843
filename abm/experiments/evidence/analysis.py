"""`abm evidence`: how often does a Bayes factor mislead, alone and in a group? (Jenkins)"""

import shlex
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import InputError
from abm.engine.parallel import Progress
from abm.engine.sampling import Sampler
from abm.experiments.evidence import closed_forms
from abm.experiments.evidence.bayes_factors import JEFFREYS, BayesFactors
from abm.experiments.evidence.pooled import balanced, doubts, gather, pooling
from abm.experiments.evidence.thresholds import analyse
from abm.experiments.run import as_row
from abm.io import files
from abm.pools import Pool
from abm.scenario.definition import Scenario
from abm.scenario.loading import ScenarioLike, load
from abm.sensors import Sensor
from abm.task import LARGEST_LOSS, Task
from abm.views import evidence as views

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from abm.io.tables import TableLike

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
    progress: Progress | None = None,
    samples: "TableLike | None" = None,
    scale: str | None = None,
    column: str | None = None,
    positive: str | None = None,
) -> "EvidenceResult":
    """The spread of ln B in each state, and what acting at each of `thresholds` brings.

    ln B is the sum over a scenario's group, or that of one `member` (`experts` or `experts.2`),
    or of one observer with a given sensor. A closed form is used if there is one: `exact=True`
    insists on it, and `exact=False` simulates. `prior_odds` and `loss_gain` replace the
    scenario's prior and losses, after any dotted keys in `changes` are set.

    `samples` is a table of true states and Bayes factors to use in place of a scenario. Its
    `scale` (B, ln or log10), `column` and label for `positive` are needed where it does not say.
    """
    thresholds = [_checked("threshold", each, 1e-300, 1e300) for each in thresholds]
    if not 1 <= len(thresholds) <= MOST_THRESHOLDS:
        raise InputError(f"threshold: give from 1 to {MOST_THRESHOLDS:,}, not {len(thresholds):,}")
    if (scenario is None) == (samples is None):
        raise InputError("give either a scenario or a table of Bayes factors (--samples FILE)")
    changes = dict(changes or {}) | _stakes(prior_odds, loss_gain)
    if samples is not None:
        _unused("a scenario", member=member, trials=trials, seed=seed, exact=exact)
        return _from_samples(samples, thresholds, changes, scale, column, positive)
    _unused("--samples", scale=scale, column=column, positive=positive)
    if isinstance(scenario, Sensor):
        scenario = {"trials": _SENSOR_TRIALS, "members": {"observer": {"sensor": scenario}}}
    assert scenario is not None
    scenario = load(scenario, changes).seeded(trials, seed)

    pooled = pooling(scenario, member)
    levels, reason = _levels(thresholds, scenario.task), closed_forms.obstacle(pooled)
    if exact and reason:
        raise InputError(f"{scenario.source}: ln B has no closed form, as {reason}; drop --exact")
    if reason or exact is False:
        sampler = Sampler(balanced(pooled), watch=partial(gather, levels))
        seen = sampler.sample(workers, executor, progress)["ln B"]
        if not seen.cases.all():
            cure = (
                "give more, or a prior further from 0 and 1" if scenario.learning else "give more"
            )
            raise InputError(f"{scenario.source}: trials: only one state came up; {cure}")
    else:
        seen = closed_forms.solve(pooled, levels, Pool(0, pooled.group.size).tolerance)
    caveats = doubts(pooled)
    about = {
        "title": scenario.title,
        "seed": scenario.seed,
        "trials": 0 if seen.exact else scenario.trials,
        "members": pooled.group.size,
        "member": member,
        "learning_steps": scenario.learning and scenario.learning.steps,
        "caveats": caveats,
    }
    stats = analyse(seen, scenario.task, thresholds, calibrated=not caveats)
    options = [f"--threshold={each!r}" for each in thresholds if tuple(thresholds) != JEFFREYS]
    options += [f"--member={member}"] * bool(member) + ["--no-exact"] * (exact is False)
    repeat = shlex.join(["abm", "evidence", "scenario.toml", *options])
    return EvidenceResult(about | stats, seen, scenario, repeat)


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


def _from_samples(
    source: "TableLike", thresholds: list[float], changes: dict[str, Any], *reading: str | None
) -> "EvidenceResult":
    from abm.experiments.evidence.samples import read_samples

    for key in changes:
        if not key.lower().startswith(("world.prior", "loss")):
            raise InputError(f"{key}: with --samples, set only world.prior and the keys of loss")
    nobody = Scenario.from_dict({"members": {"nobody": {"accuracy": 0.5}}}, "--set")
    task = nobody.with_changes(changes).task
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
class EvidenceResult:
    """What `evidence` found."""

    stats: dict[str, Any]
    bayes_factors: BayesFactors
    """The whole distribution, for rates at any other threshold."""
    scenario: Scenario | None = None
    repeat: str = ""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        head = {"format": files.FORMAT, "exact": self.bayes_factors.exact}
        return head | {"conclusion": " ".join(views.conclusions(self.stats))} | self.stats

    def to_frame(self) -> "pd.DataFrame":
        """One row for each threshold."""
        import pandas as pd

        return pd.DataFrame(map(as_row, self.stats["thresholds"]), dtype=float)

    def plot(self) -> "Figure":
        """The histogram of ln B, power against false alarms, and PPP and benefit by threshold."""
        return views.overview(self.to_dict())

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write the table, the JSON, the plot, a report, and any scenario that repeats them."""
        from abm.views.report import write_report, write_results

        folder, data = files.claim_folder(folder, overwrite), self.to_dict()
        scenario = self.scenario.to_toml(resolved=True) if self.scenario else ""
        write_results(folder, data, self.to_frame(), scenario)
        write_report(folder, views.page(data), {"evidence": self.plot()}, scenario, self.repeat)
        return folder

    def __repr__(self) -> str:
        return views.page(self.to_dict()).to_text()
