"""`abm run`: compare the rules of one scenario by what their mistakes cost."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import exact as exactly
from abm.config.errors import InputError
from abm.engine.parallel import Progress
from abm.engine.sampling import Sampler
from abm.experiments import estimates
from abm.io import files
from abm.numerics.tally import Tally
from abm.rules import LogOdds, Quorum
from abm.scenario.definition import Scenario
from abm.scenario.loading import ScenarioLike, load

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from abm.model import GroupModel


def run(
    scenario: ScenarioLike,
    *,
    trials: int | None = None,
    seed: int | None = None,
    exact: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    model: "type[GroupModel] | None" = None,
    progress: Progress | None = None,
) -> "RunResult":
    """Score every rule on the same simulated opinions or, with `exact`, without sampling.

    `model` is a subclass of `GroupModel` to step instead. It may behave in any way, so it gets
    no exact loss. The figures do not depend on `workers` or `executor`.
    """
    scenario = load(scenario).seeded(trials, seed)
    if exact and model:
        raise InputError("exact: a model of your own has no exact loss; sample it instead")
    prepared = (solvable(scenario) if exact else scenario).prepared()
    tally = None if exact else Sampler(prepared, model).sample(workers, executor, progress)
    return RunResult(prepared, tally, {} if model else exactly.solve(prepared))


def solvable(scenario: Scenario) -> Scenario:
    """The scenario if every listed rule has an exact loss; with none listed, those that do."""
    obstacles = {rule.label: exactly.obstacle(scenario, rule) for rule in scenario.all_rules}
    solved = [rule for rule in scenario.all_rules if not obstacles[rule.label]]
    if len(solved) == len(obstacles):
        return scenario
    if scenario.rules is None and solved and not (scenario.learning or scenario.deliberation):
        return scenario.model_copy(update={"rules": tuple(solved)})
    label, reason = next((label, reason) for label, reason in obstacles.items() if reason)
    cure = "leave out --exact"
    if solved and not (scenario.learning or scenario.deliberation):
        cure += f", or keep only {', '.join(rule.label for rule in solved)}"
    raise InputError(f"{scenario.source}: rules: '{label}' has no exact loss, as {reason}; {cure}")


@dataclass(frozen=True, repr=False)
class RunResult:
    """What `run` found."""

    scenario: Scenario
    """With its seed and quorum filled in, so that it repeats this result."""
    tally: Tally | None
    exact: dict[str, exactly.Exact]

    @property
    def rules(self) -> dict[str, estimates.Stats]:
        """Each rule's figures, the baseline first."""
        if self.tally is None:
            return estimates.unsampled(self.scenario.task, self.exact)
        return estimates.sampled(self.scenario.task, self.tally, self.exact)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        scenario, tally, rules = self.scenario, self.tally, self.rules
        for rule in scenario.all_rules:
            if isinstance(rule, Quorum):
                rules[rule.label]["votes"] = rule.votes
        return {
            "format": files.FORMAT,
            "title": scenario.title,
            "seed": scenario.seed,
            "trials": tally["loss", next(iter(rules))].count if tally else 0,
            "members": sum(scenario.sizes.values()),
            "baseline": next(iter(rules)),
            "conclusion": estimates.conclusion(scenario.task, rules, tally),
            "rules": rules,
            **(estimates.extras(scenario, tally) if tally else {}),
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each rule."""
        import pandas as pd

        return pd.DataFrame([{"rule": rule} | as_row(each) for rule, each in self.rules.items()])

    def plot(self) -> "Figure":
        """Loss by rule, with intervals."""
        from abm.views.run import loss_by_rule

        return loss_by_rule(self.to_dict())

    def plot_weights(self) -> "Figure":
        """Members' weights against their accuracy, under each rule."""
        from abm.model import GroupModel
        from abm.views.run import weights_against_accuracy

        members = sum(self.scenario.sizes.values())
        model = GroupModel(_in_isolation(self.scenario), replicates=max(1, 20_000 // members))
        model.step()
        model.close()
        shown = list(model.agents)[:: -(-members // 2000)]
        accuracy = [member.skill.accuracy(model.task.prior) for member in shown]
        weights = {
            label: [member.ballots[label] * member.opinion.vote for member in shown]
            for label, rule in model.rules.items()
            if not isinstance(rule, Quorum) and hasattr(model.pools[label], "total")
        }
        each = {label: _points(accuracy, weight) for label, weight in weights.items()}
        return weights_against_accuracy(each)

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write the table, the JSON, the plots, a report, and the scenario that repeats them."""
        from abm.views import run as views
        from abm.views.report import write_report, write_results

        folder, data = files.claim_folder(folder, overwrite), self.to_dict()
        scenario = self.scenario.to_toml(resolved=True)
        write_results(folder, data, self.to_frame(), scenario)
        plots = {"loss": self.plot(), "weights": self.plot_weights(), **views.extra_plots(data)}
        repeat = "abm run scenario.toml" + (" --exact" if self.tally is None else "")
        write_report(folder, views.page(data), plots, scenario=scenario, repeat=repeat)
        return folder

    def __repr__(self) -> str:
        from abm.views.run import page

        return page(self.to_dict()).to_text()


def as_row(stats: estimates.Stats) -> estimates.Stats:
    """A rule's figures as the cells of a table, with each interval as two columns."""
    row = {}
    for name, value in stats.items():
        if name.endswith("_interval"):
            stem = name.removesuffix("interval")
            row[f"{stem}low"], row[f"{stem}high"] = value
        else:
            row[name] = np.nan if value is None else value
    return row


def _in_isolation(scenario: Scenario) -> Scenario:
    """The same members neither learning nor talking, under the rules that need neither."""
    rules = [rule for rule in scenario.all_rules if not (rule.deliberates or scenario.learns(rule))]
    alone = {"learning": None, "deliberation": None, "rules": tuple(rules) or (LogOdds(),)}
    return scenario.model_copy(update=alone)


def _points(accuracies: list[Any], weights: list[np.ndarray]) -> np.ndarray:
    """(accuracy, weight) pairs: the mean for a fixed member, and a sample for a drawn one."""
    kept, points = max(1, 600 // len(weights)), []
    for accuracy, weight in zip(accuracies, weights, strict=True):
        drawn = np.ndim(accuracy) > 0
        points += (
            list(zip(accuracy[:kept], weight, strict=False))
            if drawn
            else [(accuracy, weight.mean())]
        )
    return np.array(points)
