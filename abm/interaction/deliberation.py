"""Members who talk on a network before the group decides (Reina, Bose, Srivastava & Marshall)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator

from abm.config.errors import BadKey, blaming
from abm.config.kinds import as_kind, is_plain
from abm.config.settings import fields_of
from abm.interaction.base import Interaction, Summary
from abm.interaction.networks import Complete, Network
from abm.interaction.updates import Belief, Cascade, Herding, Update
from abm.numerics.arrays import Floats
from abm.pools import Pool
from abm.rules import LogOdds, Majority, Rule
from abm.views.drawing import figure, log_scale
from abm.views.style import GREY, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.agents import Member
    from abm.experiments.run import RunResult
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario


def _as_order(word: object) -> str | None:
    return None if word is None else as_kind(word).replace(" ", "-")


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

    update: Annotated[Update, PlainValidator(Update.choose)] = Field(
        default_factory=Belief,
        description="How a member takes in what its neighbours think. Left out: belief.",
    )
    order: Annotated[Literal["together", "in-turn"] | None, BeforeValidator(_as_order)] = Field(
        default=None,
        description="All at once in rounds, or one after another. Left out: the update's own.",
    )
    rounds: int = Field(default=100, ge=0, le=1_000_000, description="The most rounds of talk.")
    network: Annotated[Network, PlainValidator(Network.choose)] = Field(
        default_factory=Complete, description="Who hears whom. Left out: complete."
    )

    @property
    def in_turn(self) -> bool:
        """Whether members vote one after another."""
        return (self.order or self.update.orders[0]) == "in-turn"

    @property
    def has_rounds(self) -> bool:
        """Whether they all update at once, again and again."""
        return not (self.in_turn or isinstance(self.update, Cascade))

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        table = super().to_dict(resolved)
        if "update" in table and not fields_of(type(self.update)):
            table["update"] = self.update.kind
        return table

    def check(self, scenario: "Scenario") -> None:
        with blaming("network"):
            self.network.check(scenario.sizes)
        if self.order and self.order not in self.update.orders:
            only = f"'{self.update.kind}' has a meaning only {self.update.orders[0]}"
            raise BadKey("order", f"cannot be '{self.order}': {only}; remove the order")
        with blaming("update"):
            self.update.check(scenario)

    def idle_keys(self, scenario: "Scenario") -> dict[str, str]:
        if isinstance(self.update, Cascade):
            return {"rounds": "a cascade has no rounds"}
        if self.in_turn:
            return {"rounds": "in turn each member votes once"}
        if scenario.size == 1:
            return dict.fromkeys(("update", "rounds", "network"), "there is only one member")
        if self.rounds == 0:
            return dict.fromkeys(("update", "network"), "there are no rounds of talk")
        return {}

    def extra_rules(self, rules: Sequence[Rule]) -> list[Rule]:
        return [] if any(isinstance(rule, Consensus) for rule in rules) else [Consensus()]

    def obstacle(self, rule: Rule) -> str | None:
        if isinstance(rule, Consensus) and not is_plain(self.update, Herding):
            return "it depends on the course of the deliberation"
        return None

    def begin_life(self, model: "GroupModel") -> None:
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
        return self.update.pool(model, rule, self)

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
        if self.in_turn:
            return 30 * self.links(scenario) + 100 * scenario.size
        return self.links(scenario) * (2 * self.rounds + 30 if self.has_rounds else 1000)


@styled
def _cascade_sizes(shares: dict[str, float]) -> "Figure":
    """How many members decide at one instant."""
    plot = figure("How many members decide at one instant, each pushed over by the others.")
    axes = plot.subplots()
    axes.plot([int(size) for size in shares], list(shares.values()), "o", color=GREY)
    axes.set(xlabel="members deciding at once", ylabel="share of cascades", title="Cascade sizes")
    axes.locator_params(axis="x", integer=True)
    log_scale(axes.yaxis)
    return plot
