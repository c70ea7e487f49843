"""Members who talk on a network before the group decides (Reina, Bose, Srivastava & Marshall)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator

from abm.config.errors import BadKey, InputError, blaming
from abm.config.kinds import as_kind, is_built_in, overridden
from abm.interaction.base import Interaction, Summary
from abm.interaction.learning import Learning
from abm.interaction.networks import Complete, Network
from abm.numerics.arrays import Floats
from abm.pools import Pool
from abm.rules import LogOdds, Majority, Rule
from abm.sensors import Diffusion
from abm.views.style import figure, log_scale, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.agents import Member
    from abm.experiments.run import RunResult
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario

Update = Literal["weighted-bayes", "belief", "majority", "cascade"]
_FORMING_A_VOTE = {"step", "sense", "believe", "report", "weigh", "vote"}


class Consensus(LogOdds):
    """The majority of opinions after deliberation, which starts from y = h ln(a/(1-a)).

    The deliberation supplies its pool, since that needs the network.
    """

    kind = "consensus"
    needs = "deliberation"

    @property
    def hears_confidence(self) -> bool:
        return True


class Deliberation(Interaction):
    """Members talk on a network before the group decides."""

    kind = "deliberation"
    usual_rules = (Majority, LogOdds)

    update: Annotated[Update, BeforeValidator(as_kind)] = Field(
        default="belief", description="How a member takes in what its neighbours think."
    )
    rounds: int = Field(default=100, ge=0, le=1_000_000, description="The most rounds of talk.")
    network: Annotated[Network, PlainValidator(Network.choose)] = Field(
        default_factory=Complete, description="Who hears whom."
    )

    def check(self, scenario: "Scenario") -> None:
        with blaming("network"):
            self.network.check(scenario.sizes)
        if self.update == "cascade" and (reason := _against_a_cascade(scenario)):
            raise BadKey("update", f"cannot be 'cascade': {reason}")

    def idle_keys(self, scenario: "Scenario") -> dict[str, str]:
        if scenario.size == 1 and self.update != "cascade":
            return dict.fromkeys(("update", "rounds", "network"), "there is only one member")
        if self.update == "cascade":
            return {"rounds": "a cascade has no rounds"}
        if self.rounds == 0:
            return dict.fromkeys(("update", "network"), "there are no rounds of talk")
        return {}

    def extra_rules(self, rules: Sequence[Rule]) -> list[Rule]:
        return [] if any(isinstance(rule, Consensus) for rule in rules) else [Consensus()]

    def obstacle(self, rule: Rule) -> str | None:
        if isinstance(rule, Consensus):
            return "it depends on the course of the deliberation"
        return None

    def begin_life(self, model: "GroupModel") -> None:
        if self.update == "cascade":
            _refuse_what_a_cascade_would_ignore(model)
        reuse = 1 if model.observed else self.graph_reuse(model.setup.trials)
        rng = model.stream("graph")
        model.this_life["graphs"] = self.network.graphs(
            model.setup.sizes, rng, model.replicates, reuse
        )
        for label, rule in model.rules.items():
            if isinstance(rule, Consensus):
                model.scorecard.clusters[label] = reuse

    def on_weigh(self, member: "Member", rule: Rule, ballot: Floats) -> Floats:
        """An opening statement is a claim of confidence, and is reported as any other is."""
        return member.report(ballot) if isinstance(rule, Consensus) else ballot

    def pool_for(self, model: "GroupModel", rule: Rule) -> Pool | None:
        if not isinstance(rule, Consensus):
            return None
        from abm.interaction.cascade import Cascade
        from abm.interaction.talk import Talk

        graphs = model.this_life["graphs"]
        if self.update == "cascade":
            traits = [member.traits for member in model.members]
            return Cascade(model.world, graphs, traits, model.stream("cascade"))
        return Talk(model.replicates, graphs, self.update, self.rounds)

    def after_verdicts(self, model: "GroupModel") -> None:
        from abm.interaction.talk import DeliberationPool

        for pool in model.pools.values():
            if isinstance(pool, DeliberationPool):
                # Sizes are alike in both states, so how often each is drawn does not matter.
                model.scorecard.sums.add(("cascades",), pool.cascades)
                for name, values in pool.outcomes(model.world.state).items():
                    model.scorecard.measure(("deliberation", name), values)

    def summary(self, result: "RunResult") -> Summary:
        assert result.tally
        summary: Summary = {"mean_rounds": None}
        for name, moments in result.tally.under("deliberation").items():
            summary |= {name: moments.mean, f"{name}_se": moments.standard_error}
        counts = result.tally.sums.get(("cascades",), 0)
        if total := np.sum(counts):
            sizes = np.flatnonzero(counts)
            summary["mean_cascade_size"] = float(np.sum(sizes * counts[sizes]) / total)
            summary["cascade_sizes"] = {str(size): float(counts[size] / total) for size in sizes}
        return summary

    def columns(self, summary: Summary, rule: str) -> Summary:
        return {name: value for name, value in summary.items() if name != "cascade_sizes"}

    def plots(self, summary: Summary) -> "dict[str, Figure]":
        if "cascade_sizes" not in summary:
            return {}
        return {"cascades": _cascade_sizes(summary["cascade_sizes"])}

    def graph_reuse(self, trials: int) -> int:
        """How many replicate groups use each graph, which takes far longer to draw than to use."""
        return 1 if self.network.fixed else min(max(trials // 250, 1), 32)

    def links(self, scenario: "Scenario") -> float:
        """About how many pairs of members hear each other."""
        return scenario.size * self.network.mean_degree(scenario.size) / 2

    def held(self, scenario: "Scenario") -> int:
        if self.network.fixed:
            return scenario.size
        return max(
            scenario.size, int(4 * self.links(scenario)) // self.graph_reuse(scenario.trials)
        )

    def cost(self, scenario: "Scenario") -> float:
        return self.links(scenario) * (1000 if self.update == "cascade" else 2 * self.rounds + 30)


def _against_a_cascade(scenario: "Scenario") -> str | None:
    for name, cohort in scenario.members.items():
        who = f"the {cohort.sensor.kind} members of '{name}'"
        if not isinstance(cohort.sensor, Diffusion):
            return f"{who} do not gather evidence over time"
        if changed := overridden(type(cohort.sensor)):
            return f"it draws its own paths, and would ignore `{min(changed)}` of {who}"
        if cohort.follows_shared_cue != 0:
            return "following the shared cue takes no time"
    if Learning.of(scenario):
        return "under [learning] members do not know the worth of their evidence"
    return None


def _refuse_what_a_cascade_would_ignore(model: "GroupModel") -> None:
    """Its members decide inside one compiled loop, which calls none of their methods."""
    hooks = {f"on_{method}" for method in _FORMING_A_VOTE}
    for own in {type(each) for each in (*model.members, *model.interactions)}:
        if not is_built_in(own) and (changed := overridden(own) & (_FORMING_A_VOTE | hooks)):
            raise InputError(
                f"{model.setup.source}: deliberation.update: cannot be 'cascade': it draws its own "
                f"paths, and would ignore {own.__name__}.{min(changed)}; choose another update"
            )


@styled
def _cascade_sizes(shares: dict[str, float]) -> "Figure":
    """How many members decide at one instant."""
    plot = figure()
    axes = plot.subplots()
    axes.plot([int(size) for size in shares], list(shares.values()), "o")
    axes.set(xlabel="members deciding at once", ylabel="share of cascades", title="Cascade sizes")
    axes.locator_params(axis="x", integer=True)
    log_scale(axes.yaxis)
    return plot
