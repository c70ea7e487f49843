"""What a scenario file holds, validated and frozen."""

import secrets
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from abm.cohort import MOST_MEMBERS, Cohort
from abm.config.dotted import assign
from abm.config.errors import BadKey, InputError
from abm.config.settings import MOVE_UP, TOP_LEVEL_KEYS, Settings, as_key, explain
from abm.group import Group
from abm.interaction.decorrelation import Decorrelated
from abm.interaction.deliberation import Consensus, Deliberation
from abm.interaction.learning import Learning
from abm.io.files import FORMAT
from abm.rules import STANDARD_RULES, LogOdds, Majority, Rule
from abm.sensors import Diffusion, Sensor
from abm.task import Loss, Task
from abm.world import Environment

MOST_TRIALS = 10**12
MOST_COHORTS = 10_000
MOST_RULES = 200


class Scenario(Settings):
    """A task, a group and the rules to compare. In Python, `abm.load` builds one."""

    format: int = Field(default=FORMAT, ge=1, description="The version of this file format.")
    title: str = Field(default="", max_length=1000, description="A heading for tables and reports.")
    seed: int | None = Field(
        default=None, ge=0, lt=2**63, description="Left out: a fresh one, which the result records."
    )
    trials: int = Field(
        default=100_000, ge=1, le=MOST_TRIALS, description="How many replicate groups to simulate."
    )
    rules: tuple[Annotated[Rule, PlainValidator(Rule.choose)], ...] | None = Field(
        default=None,
        min_length=1,
        max_length=MOST_RULES,
        description="The first is the baseline. Left out: majority, then all that apply.",
    )
    world: Environment = Field(default_factory=Environment)
    loss: Loss = Field(default_factory=Loss)
    members: dict[str, Cohort] = Field(max_length=MOST_COHORTS)
    learning: Learning | None = None
    deliberation: Deliberation | None = None
    sweep: dict[str, Any] | None = Field(default=None, description="The axes for `abm sweep`.")
    _source: str = PrivateAttr("scenario")

    @classmethod
    def from_dict(cls, table: Mapping[str, Any], source: str = "scenario") -> Self:
        """Validate the tables of a scenario file. Sensors and rules may be objects."""
        try:
            scenario = cls.model_validate(table)
        except ValidationError as error:
            raise InputError("\n".join(f"{source}: {line}" for line in explain(error))) from None
        scenario._source = source
        return scenario

    @property
    def source(self) -> str:
        """Where it came from, for messages."""
        return self._source

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        table = super().to_dict(resolved)
        if resolved:
            table["rules"] = [rule.to_dict() for rule in self.all_rules]
        return table

    def to_toml(self, resolved: bool = False) -> str:
        """A scenario file; `resolved` writes out every default."""
        import tomli_w

        return tomli_w.dumps({"format": FORMAT} | self.to_dict(resolved))

    def with_changes(self, changes: Mapping[str, Any]) -> Self:
        """A copy with dotted keys set, as in {"members.novices.count": 5}; None removes a key."""
        table = self.to_dict()
        for key, value in changes.items():
            if as_key(key).startswith("rules.") and "rules" not in table:
                table["rules"] = [rule.to_dict() for rule in self.all_rules]
            if key.count(".") > 100:
                raise InputError(f"{self.source}: {key:.40}...: is nested more than 100 deep")
            try:
                assign(table, key, value)
            except BadKey as error:
                raise InputError(f"{self.source}: {key}: {error}") from None
        return self.from_dict(table, self.source)

    def seeded(self, trials: int | None = None, seed: int | None = None) -> Self:
        """A copy with any overrides applied, and with a fresh seed if it has none."""
        if seed is None and self.seed is None:
            seed = secrets.randbits(32)
        changes = {key: x for key, x in {"trials": trials, "seed": seed}.items() if x is not None}
        if not changes:
            return self
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.from_dict(given | changes, self.source)

    def prepared(self) -> Self:
        """A copy in which each rule has taken what it needs from the group, such as a quorum."""
        group = self.group
        return self.model_copy(update={"rules": tuple(x.prepare(group) for x in self.all_rules)})

    def learns(self, rule: Rule) -> bool:
        """Whether members must learn the skill that this rule asks of them."""
        return self.learning is not None and rule.uses_skill and not rule.known

    @property
    def task(self) -> Task:
        """The prior and the losses."""
        return Task(self.world.prior, self.loss)

    @property
    def group(self) -> Group:
        """The members, for calculation."""
        return Group(self.members, self.world, self.task)

    @property
    def sizes(self) -> dict[str, int]:
        """Each cohort's number of members."""
        return {name: cohort.size for name, cohort in self.members.items()}

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules to score: those listed, and any that learning or deliberation calls for."""
        rules: list[Rule]
        if self.rules is not None:
            rules = list(self.rules)
        elif self.learning or self.deliberation:
            rules = [Majority(), LogOdds()]
        else:
            rules = [rule() for rule in STANDARD_RULES]
            rules += [Decorrelated()] if self.world.correlation else []
        if self.deliberation and not any(isinstance(rule, Consensus) for rule in rules):
            rules.append(Consensus())
        if self.learning and not any(isinstance(rule, Majority) for rule in rules):
            rules.append(Majority())
        if self.learning and not any(rule.known for rule in rules):
            rules.append(LogOdds(name="known-weights", known=True))
        return tuple(rules)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError(f"is {version}, from a newer release; upgrade consensus-abm")
        return version

    @field_validator("rules", mode="before")
    @classmethod
    def _one_or_many(cls, rules: Any) -> Any:
        return [rules] if isinstance(rules, str | Rule) else rules

    @field_validator("members", mode="before")
    @classmethod
    def _cohorts_are_named(cls, members: Any) -> Any:
        for name, table in members.items() if isinstance(members, Mapping) else ():
            if not isinstance(table, Mapping | Cohort):
                raise BadKey(name, "must sit in a named cohort, such as [members.voters]")
        return members

    @field_validator("sweep")
    @classmethod
    def _holds_no_stray_keys(cls, axes: dict[str, Any] | None) -> dict[str, Any] | None:
        for key, values in (axes or {}).items():
            axis = values[0] if key == "rules" and isinstance(values, list) and values else values
            stray = not isinstance(axis, list if key == "rules" else (list, dict))
            if key in TOP_LEVEL_KEYS and stray:
                raise BadKey(key, MOVE_UP)
        return axes

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        size = sum(self.sizes.values())
        if not 1 <= size <= MOST_MEMBERS:
            raise BadKey("members", f"must hold from 1 to {MOST_MEMBERS:,} members, not {size:,}")
        labels: set[str] = set()
        for rule in self.all_rules:
            if rule.label in labels:
                raise BadKey("rules", f"two are called '{rule.label}'; give one another name")
            labels.add(rule.label)
            _below(f"rules.{rule.label}", rule.check, size)
        talkers = sum(isinstance(rule, Consensus) for rule in self.all_rules)
        if talkers != bool(self.deliberation):
            raise BadKey("rules", "'consensus' needs a [deliberation] table, and is listed once")
        if self.deliberation:
            _below("deliberation.network", self.deliberation.network.check, self.sizes)
        for name, cohort in self.members.items():
            self._check_interaction(name, cohort)
        if self.world.shared_quality and not any(
            isinstance(cohort.sensor, Diffusion) for cohort in self.members.values()
        ):
            raise BadKey("world.shared_quality", "applies only to diffusion members; remove it")
        return self

    def _check_interaction(self, name: str, cohort: Cohort) -> None:
        sensor, follows = cohort.sensor, cohort.follows_shared_cue != 0
        who = f"the {sensor.kind} members of '{name}'"
        if self.world.correlation and not sensor.shares_noise:
            raise BadKey(
                "world.correlation",
                f"has no meaning for {who}, whose noise is not one normal draw; "
                "use world.shared_cue, or world.shared_quality for diffusion",
            )
        if follows and self.world.shared_cue is None:
            key = f"members.{name}.follows_shared_cue"
            raise BadKey(key, "needs a cue to follow; set world.shared_cue to its accuracy")
        if self.learning and self.learning.drift and type(sensor).drifted is Sensor.drifted:
            raise BadKey("learning.drift", f"is not defined for {who}; remove it")
        if self.deliberation and self.deliberation.update == "cascade":
            obstacles = {
                f"{who} do not gather evidence over time": not isinstance(sensor, Diffusion),
                "following the shared cue takes no time": follows,
                "under [learning] members do not know the worth of their evidence": self.learning,
            }
            for obstacle in filter(obstacles.get, obstacles):
                raise BadKey("deliberation.update", f"cannot be 'cascade': {obstacle}")


def _below(place: str, check: Any, argument: Any) -> None:
    try:
        check(argument)
    except BadKey as error:
        raise BadKey(f"{place}.{error.key}", str(error)) from None
