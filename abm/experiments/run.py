"""`abm run`: compare the rules of one scenario by what their mistakes cost."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from abm import exact as exactly
from abm import validity
from abm.config.errors import InputError, in_words, remark
from abm.config.kinds import is_built_in
from abm.engine.parallel import Progress
from abm.engine.sampling import Sampler
from abm.experiments import estimates
from abm.experiments.conclusion import conclusion
from abm.experiments.estimates import as_row
from abm.experiments.repeat import Repeat
from abm.experiments.result import Result
from abm.experiments.setting import Setting, explained
from abm.experiments.weights import weights_by_rule
from abm.io import files
from abm.numerics.tally import Tally
from abm.rules import Quorum
from abm.scenario import idle
from abm.scenario.definition import Scenario
from abm.scenario.loading import ScenarioLike, load
from abm.views import run as views
from abm.views.names import word
from abm.views.page import Heading, Page, Part, Plot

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
    """Score every rule on the same simulated opinions, and exactly where that is known to be valid.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    trials, seed
        In place of the scenario's.
    exact
        Calculate, with no sampling. A listed rule that has no exact loss is refused.
    workers, executor
        How many local processes may help (all cores by default), or a `concurrent.futures`
        executor to do the work. The figures do not depend on either.
    model
        Your subclass of `GroupModel`. It may behave in any way, so it gets no exact loss.
    progress
        Called with the work done and the work in all.

    Examples
    --------
    >>> result = abm.run("experts-and-novices", trials=100_000, seed=1)
    >>> round(result.rules["log-odds"]["loss"], 2), round(result.rules["log-odds"]["exact_loss"], 5)
    (0.07, 0.07336)
    """
    remark_on_sampling(exact, trials, seed)
    scenario = load(scenario).using(model).seeded(trials, seed)
    prepared = (solvable(scenario) if exact else scenario).prepared()
    tally = None if exact else Sampler(prepared).sample(workers, executor, progress)
    solved = exactly.solve(prepared, timed=exact)
    if exact and (missing := [x.label for x in prepared.all_rules if x.label not in solved]):
        if scenario.rules is not None or scenario.tables or not solved:
            raise no_exact_loss(scenario, missing[0], exactly.UNSETTLED, "leave out --exact")
        kept = tuple(rule for rule in prepared.all_rules if rule.label in solved)
        prepared = prepared.model_copy(update={"rules": kept})
    return RunResult(prepared, tally, solved)


def no_exact_loss(scenario: Scenario, rule: str, reason: str, cure: str) -> InputError:
    """The refusal of `--exact`."""
    return InputError(f"{scenario.source}: rules: '{rule}' has no exact loss, as {reason}; {cure}")


def remark_on_sampling(exact: bool, trials: int | None, seed: int | None) -> None:
    """Say so if these options are given where nothing is sampled."""
    for option, value in (("--trials", trials), ("--seed", seed)):
        if exact and value is not None:
            remark(f"{option} has no effect with --exact, which samples nothing.")


def rare_state_notes(scenario: Scenario) -> list[str]:
    """A warning, if one state is too rare to be measured and cannot be drawn more often."""
    rarer = min(scenario.world.prior, 1 - scenario.world.prior)
    expected = rarer * scenario.trials * scenario.steps
    if not 0 < rarer < 0.01 or expected >= 100 or validity.mix_is_free(scenario):
        return []
    return [
        "The rarer state comes up too seldom to be measured, since here it cannot be drawn more "
        "often than the prior says. Go by the intervals, and not by the sampled losses."
    ]


def solvable(scenario: Scenario) -> Scenario:
    """The scenario if every listed rule has an exact loss; with none listed, those that do."""
    obstacles = {rule.label: validity.exact_obstacle(scenario, rule) for rule in scenario.all_rules}
    solved = tuple(rule for rule in scenario.all_rules if not obstacles[rule.label])
    if len(solved) == len(obstacles):
        return scenario
    fewer, cure = scenario.model_copy(update={"rules": solved}), "leave out --exact"
    if solved and len(fewer.all_rules) == len(solved):  # no interaction calls the others back
        if scenario.rules is None and not scenario.tables:
            return fewer
        cure += f", or keep only {', '.join(rule.label for rule in solved)}"
    label, reason = next((label, reason) for label, reason in obstacles.items() if reason)
    raise no_exact_loss(scenario, label, reason, cure)


@dataclass(frozen=True, repr=False)
class RunResult(Result):
    """What `run` found.

    Parameters
    ----------
    scenario
        With its seed and quorum filled in, so that it repeats this result.
    tally
        The sums over all trials, or None if there was no sampling.
    calculated
        The exact figures of each rule that has them, before they are set against the sample.
    midlife
        Whether no life has ended yet, as on the page. Users' summaries wait for one.

    Examples
    --------
    >>> result = abm.run("experts-and-novices", exact=True)
    >>> result.to_frame().set_index("rule")["loss"].round(3).to_dict()
    {'majority': 0.123, 'log-odds': 0.073, 'best-member': 0.1}
    """

    scenario: Scenario
    tally: Tally | None
    calculated: dict[str, exactly.Exact]
    midlife: bool = False

    @cached_property
    def exact(self) -> dict[str, exactly.Exact]:
        """The exact figures, less any that the sample contradicts."""
        task, tally = self.scenario.task, self.tally
        return {
            rule: found
            for rule, found in self.calculated.items()
            if tally is None or not estimates.contradicts(task, tally, rule, found)
        }

    @property
    def rules(self) -> dict[str, estimates.Stats]:
        """Each rule's figures, the baseline first."""
        task, tally = self.scenario.task, self.tally
        rules = (
            estimates.sampled(task, tally, self.exact)
            if tally
            else estimates.unsampled(task, self.exact)
        )
        for rule in self.scenario.all_rules:
            if isinstance(rule, Quorum):
                rules[rule.label]["votes"] = rule.votes
        return rules

    @property
    def trials(self) -> int:
        """How many replicate groups were simulated."""
        return int(self.tally["loss", self.scenario.all_rules[0].label].count) if self.tally else 0

    @property
    def measures(self) -> dict[str, estimates.Mean]:
        """The `mean` and `se` of all that `model.record` was given, by name."""
        return estimates.means(self.tally, "measures") if self.tally else {}

    @cached_property
    def summaries(self) -> dict[str, dict[str, Any]]:
        """What each interaction has to say, by its key."""
        found = {
            key: each.summary(self)
            for key, each in self.scenario.tables.items()
            if (self.tally or each.calculates) and (is_built_in(type(each)) or not self.midlife)
        }
        return {key: files.as_json_data(summary) for key, summary in found.items() if summary}

    @property
    def notes(self) -> list[str]:
        """Settings that have no effect, and why an exact loss is missing or an error wide."""
        by_reason: dict[str, list[str]] = {}
        for rule in self.scenario.all_rules:
            if rule.label in self.calculated.keys() - self.exact.keys():
                reason = (
                    "the sample lies far beyond noise from the calculation, so a class of yours "
                    "does not do what it declares (such as its `skill`, `sides` or `obstacle`)"
                )
                by_reason.setdefault(reason, []).append(rule.label)
            elif rule.label not in self.exact and (
                own := validity.own_obstacle(self.scenario, rule)
            ):
                by_reason.setdefault(own, []).append(rule.label)
        notes = idle.remarks(self.scenario)
        notes += [f"No exact loss for {in_words(x)}: {reason}." for reason, x in by_reason.items()]
        if self.tally and ("clusters",) in self.tally.sums:
            notes.append(
                "Your code shares a random draw among replicate groups, so errors are taken across "
                f"{self.tally['clusters']:,} separate models. One draw for each replicate group "
                "would be faster and more precise."
            )
        return notes + (rare_state_notes(self.scenario) if self.tally else [])

    @property
    def conclusion(self) -> str:
        """Which rule lost least, by how much, and how sure that is."""
        if self.tally is None:
            return conclusion(self.rules, 0)
        level = 1 - 0.05 / max(len(self.scenario.all_rules) - 1, 1)
        rules = estimates.sampled(self.scenario.task, self.tally, self.exact, level)
        return conclusion(rules, self.tally["decisions"])

    def to_dict(self) -> dict[str, Any]:
        scenario, tally, rules = self.scenario, self.tally, self.rules
        optional = {
            "decision_times": tally and estimates.means(tally, "time"),
            "measures": self.measures,
            **self.summaries,
            "notes": self.notes,
        }
        return {
            "format": files.FORMAT,
            "title": scenario.title,
            "seed": scenario.seed,
            "trials": self.trials,
            "members": scenario.size,
            "baseline": next(iter(rules)),
            "conclusion": self.conclusion,
            "rules": rules,
            **{key: value for key, value in optional.items() if value},
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([{"rule": rule} | as_row(each) for rule, each in self.rules.items()])

    def page(self) -> Page:
        sections: list[Part] = []
        for key, summary in self.summaries.items():
            heading = Heading(word(key).capitalize())
            sections += [heading, *self.scenario.tables[key].section(summary), Plot(key)]
        return views.page(self.to_dict(), self.scenario.steps, sections, self.scenario.loss.time)

    def plots(self) -> "dict[str, Figure]":
        plots = {"loss": self.plot(), "weights": self.plot_weights()}
        for key, summary in self.summaries.items():
            for name, plot in self.scenario.tables[key].plots(summary).items():
                plot.set_gid(key)
                plots[f"{key}-{name}" if name in plots else name] = plot
        return plots

    def plot(self) -> "Figure":
        """Loss by rule, with intervals."""
        return views.loss_by_rule(self.to_dict())

    def plot_weights(self) -> "Figure":
        """Members' weights against their accuracy, under each rule."""
        rules = [rule.label for rule in self.scenario.all_rules]
        points = {x: each for x, each in weights_by_rule(self.scenario).items() if x in rules}
        return views.weights_against_accuracy(points, rules)

    def _report_page(self) -> Page:
        return explained(self.page(), Setting.of(self.scenario))

    def _repeat(self) -> Repeat:
        return Repeat.of("run", self.scenario, exact=True if self.tally is None else None)
