"""What a scenario file holds, validated and frozen."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from abm.cohort import MOST_MEMBERS, NO_CUE, Cohort
from abm.config.dotted import assign
from abm.config.errors import BadKey, InputError, blaming
from abm.config.kinds import ModelKind, is_built_in
from abm.config.settings import (
    MOVE_UP,
    TOP_LEVEL_KEYS,
    Settings,
    as_key,
    explain,
    fields_of,
    known_keys,
)
from abm.config.traits import Distribution
from abm.group import Group
from abm.interaction import Cases, Component, Interaction
from abm.interaction.decorrelation import Decorrelated
from abm.interaction.reporting import Misreporting
from abm.interaction.shared_cue import SharedCue
from abm.interaction.stopping import Clock, Stopping
from abm.io.files import FORMAT, NEWER
from abm.rules import STANDARD_RULES, Rule
from abm.sensors import Diffusion
from abm.task import Task, TimedLoss
from abm.world import Environment

MOST_TRIALS = 10**12
MOST_COHORTS = 10_000
MOST_RULES = 200
MOST_STEPS = 100_000


@dataclass(frozen=True)
class _Origin:
    source: str = "scenario"
    changes: Mapping[str, Any] = field(default_factory=dict, compare=False)


class Scenario(Settings):
    """A task, a group and the rules to compare. In Python, `abm.load` builds one.

    Each table is an attribute, an interaction's too: `scenario.world`, `scenario.learning`.

    Parameters
    ----------
    **keys
        Those of a scenario file; see the scenario reference.

    Examples
    --------
    >>> scenario = abm.load("experts-and-novices")
    >>> scenario.with_changes({"members.novices.count": 5}).sizes
    {'experts': 2, 'novices': 5}
    """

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
    model: Annotated[type[ModelKind] | None, PlainValidator(ModelKind.choose_class)] = Field(
        default=None, description="The name of your own `GroupModel` class, from a plug-in."
    )
    world: Environment = Field(default_factory=Environment)
    loss: TimedLoss = Field(default_factory=TimedLoss)
    members: dict[str, Cohort] = Field(max_length=MOST_COHORTS)
    tables: dict[str, Annotated[Interaction, PlainValidator(Interaction.choose)]] = Field(
        default_factory=dict, description="The interactions' tables, which a file has at its top."
    )
    sweep: dict[str, Any] | None = Field(default=None, description="The axes for `abm sweep`.")
    _origin: _Origin = PrivateAttr(_Origin())
    _prepared_rules: tuple[Rule, ...] = PrivateAttr(())

    @classmethod
    def top_keys(cls) -> list[str]:
        """What may stand at the top of a file."""
        own = [key for key in fields_of(cls) if key != "tables"]
        return own + [as_key(kind) for kind in Interaction.kinds()]

    @classmethod
    def unpack(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        if table.keys() <= fields_of(cls).keys() - {"tables"}:
            return table
        given, tables = known_keys(table, dict.fromkeys(cls.top_keys())), dict[str, object]()
        for key in given.keys() - fields_of(cls):
            value = given.pop(key)
            if isinstance(value, Mapping):
                tables[key] = {**value, Interaction.family: key}
            elif isinstance(value, Interaction) and as_key(value.kind) == key:
                tables[key] = value
            elif value is not None:
                raise BadKey(key, "must be a table of keys")
        return given | {"tables": tables}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and name in self.top_keys():
                return self.tables.get(name)
            return super().__getattr__(name)

    @classmethod
    def from_dict(cls, table: Mapping[str, Any], source: str = "scenario") -> Self:
        """Validate the tables of a scenario file. Sensors and rules may be objects."""
        try:
            scenario = cls.model_validate(table)
        except ValidationError as error:
            lines = [f"{source}: {line.removeprefix('tables.')}" for line in explain(error)]
            raise InputError("\n".join(lines)) from None
        scenario._origin = _Origin(source)
        return scenario

    @property
    def source(self) -> str:
        """Where it came from, for messages."""
        return self._origin.source

    @property
    def changes(self) -> Mapping[str, Any]:
        """The dotted keys that were set after it was read, for a report."""
        return self._origin.changes

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        table = super().to_dict(resolved)
        table |= table.pop("tables", {})
        if "sweep" in table:
            table["sweep"] = table.pop("sweep")
        if resolved:
            table["rules"] = [rule.to_dict() for rule in self.all_rules]
        return table

    def to_toml(self, resolved: bool = False) -> str:
        """A scenario file; `resolved` writes out every default."""
        import tomli_w

        return tomli_w.dumps({"format": FORMAT} | self.to_dict(resolved))

    def with_changes(self, changes: Mapping[str, Any]) -> Self:
        """A copy with dotted keys set, as in {"members.novices.count": 5}; None removes a key."""
        # What no key touches stays an object, and need not be validated again.
        table = self._given()
        if self._prepared_rules and self.rules:  # what they took from the group may now change
            table["rules"] = [rule.to_dict() for rule in self.rules]
        for key, value in changes.items():
            if as_key(key).startswith("rules.") and "rules" not in table:
                table["rules"] = [rule.to_dict() for rule in self.all_rules]
            if key.count(".") > 100:
                raise InputError(f"{self.source}: {key:.40}...: is nested more than 100 deep")
            try:
                assign(table, key, value)
            except BadKey as error:
                raise InputError(f"{self.source}: {key}: {error}") from None
        return self._rebuilt(table, changes)

    def seeded(self, trials: int | None = None, seed: int | None = None) -> Self:
        """A copy with any overrides applied, and with a fresh seed if it has none."""
        if seed is None and self.seed is None:
            seed = secrets.randbits(32)
        changes = {key: x for key, x in {"trials": trials, "seed": seed}.items() if x is not None}
        if not changes:
            return self
        return self._revised(changes)

    def using(self, model: type | None) -> Self:
        """A copy to be run with this subclass of `GroupModel`, if one is given."""
        return self if model is None else self._revised({"model": model})

    def without(self, *kinds: str) -> Self:
        """A copy without these interactions, or the rules that need them."""
        tables = {key: each for key, each in self.tables.items() if key not in kinds}
        rules = tuple(rule for rule in self.rules or () if rule.needs not in kinds)
        return self.model_copy(update={"tables": tables, "rules": rules or None})

    def prepared(self) -> Self:
        """A copy in which each rule has taken what it needs from the group, such as a quorum."""
        if self.rules is self._prepared_rules:
            return self
        group = self.group
        rules = tuple(rule.prepare(group) for rule in self.all_rules)
        prepared = self.model_copy(update={"rules": rules})
        prepared._prepared_rules = rules
        return prepared

    def for_model(self, model: type, seed: int) -> Self:
        """As a model of this class holds it: prepared, and with the model's seed."""
        if self.model and not issubclass(model, self.model):
            cure = f"build a {self.model.__name__}, or remove the key"
            raise InputError(f"{self.source}: model: is not {model.__name__}; {cure}")
        return (self if seed == self.seed else self.model_copy(update={"seed": seed})).prepared()

    def _revised(self, changes: dict[str, Any]) -> Self:
        return self._rebuilt(self._given() | changes, changes)

    def _rebuilt(self, table: Mapping[str, Any], changes: Mapping[str, Any]) -> Self:
        origin = self._origin
        scenario = self.from_dict(table, origin.source)
        scenario._origin = _Origin(origin.source, {**origin.changes, **changes})
        return scenario

    def _given(self) -> dict[str, Any]:
        """The keys that were set, as `from_dict` takes them."""
        given = {key: getattr(self, key) for key in self.model_fields_set - {"tables"}}
        return {key: value for key, value in given.items() if value is not None} | self.tables

    @property
    def interactions(self) -> list[Component]:
        """All that the model consults, in order: what other keys imply, the tables, the clock."""
        found: list[Component] = []
        if self.world.shared_cue is not None:
            found.append(SharedCue(self.world.shared_cue))
        found.append(Misreporting())
        return [*found, *self.tables.values(), Clock()]

    @property
    def steps(self) -> int:
        """How many decisions each replicate group makes in its life."""
        return max((getattr(each, "steps", 1) for each in self.tables.values()), default=1)

    @property
    def size(self) -> int:
        """The number of members."""
        return sum(self.sizes.values())

    @property
    def task(self) -> Task:
        """The prior and the losses."""
        return Task(self.world.prior, self.loss)

    @property
    def group(self) -> Group:
        """The members, for calculation."""
        return Group(self.cohorts, self.world, self.task)

    @property
    def cohorts(self) -> dict[str, Cohort]:
        """The `members`, with what each kind of case makes of them."""
        if cases := Cases.of(self):
            return {name: cases.varied(name, each) for name, each in self.members.items()}
        return self.members

    @property
    def sizes(self) -> dict[str, int]:
        """Each cohort's number of members."""
        return {name: cohort.size for name, cohort in self.members.items()}

    @property
    def is_timed(self) -> bool:
        """Whether time is of interest: it has a price, members take it, or a rule stops early."""
        gathers = any(isinstance(each.sensor, Diffusion) for each in self.members.values())
        stops = any(isinstance(rule, Stopping) for rule in self.rules or ())
        return bool(self.loss.time) or gathers or stops

    @property
    def draws_traits(self) -> bool:
        """Whether any cohort has a trait that comes from a distribution."""
        return any(cohort.has(Distribution) for cohort in self.cohorts.values())

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules to score: those listed, and any that an interaction calls for."""
        usual = next((x.usual_rules for x in self.tables.values() if x.usual_rules), None)
        if self.rules is not None:
            rules = list(self.rules)
        elif usual:
            rules = [rule() for rule in usual]
        else:
            rules = [rule() for rule in STANDARD_RULES]
            if self.world.correlation:
                rules.append(Decorrelated())
        for each in self.tables.values():
            rules += each.extra_rules(rules)
        return tuple(rules)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError(f"is {version}, {NEWER}")
        return version

    @field_validator("rules", mode="before")
    @classmethod
    def _one_or_many(cls, rules: Any) -> Any:
        return [rules] if isinstance(rules, str | Rule) else rules

    @field_validator("members", mode="before")
    @classmethod
    def _cohorts_are_named(cls, members: Any) -> Any:
        if not isinstance(members, Mapping):
            return members
        for name, table in members.items():
            if not isinstance(table, Mapping | Cohort):
                raise BadKey(name, "must sit in a named cohort, such as [members.voters]")
        return members

    @field_validator("tables")
    @classmethod
    def _in_order(cls, tables: dict[str, Interaction]) -> dict[str, Interaction]:
        """Ours and then the user's, by name, so that their order in a file changes nothing."""
        order = sorted(tables, key=lambda key: (not is_built_in(type(tables[key])), key))
        return {key: tables[key] for key in order}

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
        if not 1 <= (size := self.size) <= MOST_MEMBERS:
            raise BadKey("members", f"must hold from 1 to {MOST_MEMBERS:,} members, not {size:,}")
        self._check_rules(size)
        self._check_world()
        for key, each in self.tables.items():
            with blaming(key):
                self._check_life(getattr(each, "steps", 1))
                each.check(self)
        return self

    def _check_rules(self, size: int) -> None:
        labels: set[str] = set()
        needed: set[str] = set()
        for rule in self.all_rules:
            if rule.label in labels:
                raise BadKey("rules", f"two are called '{rule.label}'; give one another name")
            labels.add(rule.label)
            with blaming(f"rules.{rule.label}"):
                rule.check(size)
            if rule.needs and (rule.kind in needed or as_key(rule.needs) not in self.tables):
                problem = f"'{rule.kind}' needs a [{rule.needs}] table, and is listed once"
                raise BadKey("rules", problem)
            needed.add(rule.kind)

    def _check_world(self) -> None:
        for name, cohort in self.members.items():
            if self.world.correlation and not cohort.sensor.shares_noise:
                raise BadKey(
                    "world.correlation",
                    f"has no meaning for the {cohort.sensor.kind} members of '{name}', whose noise "
                    "is not one normal draw; use world.shared_cue, or world.shared_quality for "
                    "diffusion",
                )
            if cohort.follows_shared_cue != 0 and self.world.shared_cue is None:
                raise BadKey(f"members.{name}.follows_shared_cue", NO_CUE)
        if self.world.shared_quality and not any(
            isinstance(cohort.sensor, Diffusion) for cohort in self.members.values()
        ):
            raise BadKey("world.shared_quality", "applies only to diffusion members; remove it")

    def _check_life(self, steps: object) -> None:
        if not (isinstance(steps, int) and 1 <= steps <= MOST_STEPS):
            raise BadKey("steps", f"must be a whole number from 1 to {MOST_STEPS:,}, not {steps}")
        if steps not in (1, self.steps):
            cure = "a group has one life, so make them equal"
            raise BadKey("steps", f"is {steps}, but another table asks for {self.steps}; {cure}")
