"""Members who start ignorant of their accuracy and learn it (Berend & Kontorovich)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from abm.config.errors import BadKey
from abm.config.kinds import as_kind, is_built_in
from abm.config.settings import Share
from abm.interaction import learning_curves
from abm.interaction.base import Interaction, Summary
from abm.interaction.records import Record
from abm.interaction.stopping import Sequential
from abm.opinion import Skill
from abm.rules import (
    BestMember,
    Confidence,
    CostWeighted,
    Evidence,
    LogOdds,
    Majority,
    MostConfident,
    Rule,
)
from abm.sensors import Accuracy, Sensor
from abm.views.page import Table
from abm.world import normals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.agents import Member
    from abm.experiments.run import RunResult
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario


class Learning(Interaction):
    """Members learn their weights.

    Each replicate group stays together for `steps` decisions and keeps score.
    """

    kind = "learning"
    usual_rules = (Majority, LogOdds)
    starter: ClassVar[dict[str, Any]] = {"steps": 50}

    steps: int = Field(ge=1, le=100_000, description="Decisions in the life of one group.")  # type: ignore[misc]
    feedback: Annotated[Literal["truth", "verdict"], BeforeValidator(as_kind)] = Field(
        default="truth", description="What a vote is scored against."
    )
    feedback_rate: Share = Field(
        default=1.0, description="The share of decisions that give feedback."
    )
    forgetting: Share = Field(
        default=0.0, description="The share of a record that fades at each step."
    )
    drift: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="The sd of each step of a random walk in members' ability.",
    )
    prior_right: float = Field(
        default=2.0,
        ge=1e-6,
        le=1e6,
        description="Right votes that each record starts with: α of a beta prior.",
    )
    prior_wrong: float = Field(
        default=1.0,
        ge=1e-6,
        le=1e6,
        description="Wrong votes that each record starts with: β of a beta prior.",
    )

    @property
    def counts_whole_marks(self) -> bool:
        """Whether, after m steps, a record can only be one of 0 … m right of m."""
        return self.feedback == "truth" and self.feedback_rate == 1 and not self.forgetting

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.feedback == "verdict" and self.prior_right == self.prior_wrong:
            raise BadKey(
                "prior_right",
                "equals prior_wrong, so every weight starts at 0 and there is never a verdict "
                "to learn from; make it larger",
            )
        return self

    def check(self, scenario: "Scenario") -> None:
        for name, cohort in scenario.members.items():
            if self.drift and type(cohort.sensor).drifted is Sensor.drifted:
                who = f"the {cohort.sensor.kind} members of '{name}'"
                raise BadKey("drift", f"is not defined for {who}; remove it")

    def idle_keys(self, scenario: "Scenario") -> dict[str, str]:
        scoring, idle = ("feedback", "feedback_rate", "forgetting"), dict[str, str]()
        if self.feedback_rate == 0:
            idle |= dict.fromkeys(("feedback", "forgetting"), "there is never any feedback")
        if self.steps == 2:
            idle["forgetting"] = "a record has no time to fade in two steps"
        if self.steps == 1:
            idle |= dict.fromkeys((*scoring, "drift"), "a life has only one step")
        learners = [x for x in scenario.all_rules if self.would_teach(x, scenario) and not x.known]
        if (self.steps == 1 or self.feedback_rate == 0) and self._only_signs_count(
            learners, scenario
        ):
            reason = "with nothing learned, it scales every weight alike"
            idle |= dict.fromkeys(("prior_right", "prior_wrong"), reason)
        if not learners:
            keys = (*scoring, "prior_right", "prior_wrong")
            idle |= dict.fromkeys(keys, "none of these rules uses a learned track record")
        return idle

    def _only_signs_count(self, rules: list[Rule], scenario: "Scenario") -> bool:
        """Whether these rules give the same verdicts when all members' weights grow alike."""
        cohorts = scenario.members.values()
        if self.prior_right <= self.prior_wrong or any(each.signal_levels for each in cohorts):
            return False
        bare = all(type(each.sensor) is Accuracy for each in cohorts)

        def scale_free(rule: Rule) -> bool:
            if isinstance(rule, Sequential) or (rule.needs and scenario.task.bias != 0):
                return False
            if isinstance(rule, Evidence):
                return bare and rule.threshold == 1
            at_zero = scenario.task.bias == 0 or isinstance(rule, BestMember | CostWeighted)
            return rule.uses_one_rate or (at_zero and (bare or rule.votes_only))

        return all(is_built_in(type(rule)) and scale_free(rule) for rule in rules)

    def would_teach(self, rule: Rule, scenario: "Scenario") -> bool:
        """Whether a record matters to this rule. Confidence that is felt is not learned."""
        if type(rule) not in (Confidence, Evidence, MostConfident):
            return rule.uses_skill
        return any(isinstance(x.sensor, Accuracy) for x in scenario.group.cohorts.values())

    def extra_rules(self, rules: Sequence[Rule]) -> list[Rule]:
        extra: list[Rule] = []
        if not any(type(rule) is Majority for rule in rules):
            extra.append(Majority())
        if not any(rule.label == "known-weights" for rule in rules):
            extra.append(LogOdds(name="known-weights", known=True))
        return extra

    def obstacle(self, rule: Rule) -> str | None:
        if self.drift or self.applies_to(rule):
            return "weights are learned or accuracies drift"
        return None

    def applies_to(self, rule: Rule) -> bool:
        """Whether members must learn the skill that this rule asks of them."""
        return rule.uses_skill and not rule.known

    def history(self, rule: Rule) -> str | None:
        """Rules share one record of the truth, but each has its own where verdicts feed back."""
        return rule.label if self.feedback == "verdict" else None

    def begin_life(self, model: "GroupModel") -> None:
        learners = [rule for rule in model.rules.values() if self.applies_to(rule)]
        by_state = {self.history(rule) for rule in learners if not rule.uses_one_rate}
        for member in model.members:
            member.this_life["records"] = {
                history: Record.blank(self, model.replicates, history in by_state)
                for history in map(self.history, learners)
            }

    def on_known_skill(self, member: "Member", rule: Rule, skill: Skill) -> Skill:
        if not self.applies_to(rule):
            return skill
        record: Record = member.this_life["records"][self.history(rule)]
        return record.one_rate() if rule.uses_one_rate else record.two_rates()

    def after_verdicts(self, model: "GroupModel") -> None:
        learning_curves.add_step(model)
        if model.age == self.steps:
            return
        world, rate = model.world, self.feedback_rate
        shown = 1.0 if rate == 1 else world.flip(model.stream("feedback"), rate, rate) > 0
        answers = {
            history: world.state if history is None else 2 * model.verdicts[history] - 1
            for history in model.members[0].this_life["records"]
        }
        for member in model.members:
            for history, record in member.this_life["records"].items():
                record.score(member.opinion.vote, answers[history], shown)
            if self.drift:
                change = self.drift * normals(member.stream("drift"), model.replicates)
                sensor = member.traits.sensor.drifted(change)
                member.live_with(member.traits.model_copy(update={"sensor": sensor}))

    def summary(self, result: "RunResult") -> Summary:
        assert result.tally
        return learning_curves.summary(result.scenario.task, result.tally)

    def section(self, summary: Summary) -> list[str | Table]:
        return [learning_curves.table(summary)]

    def plots(self, summary: Summary) -> "dict[str, Figure]":
        return {"learning": learning_curves.plot(summary)}

    def columns(self, summary: Summary, rule: str) -> Summary:
        curve = summary["rules"][rule]
        return {
            "last_loss": curve["loss"][-1],
            "last_loss_se": curve["loss_se"][-1],
            "pays_from_step": curve["pays_from_step"],
        }
