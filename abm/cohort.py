"""A named set of members with one sensor: a `[members.NAME]` table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PlainValidator, model_validator

from abm.config.errors import BadKey, InputError, suggest
from abm.config.kinds import MemberKind, is_plain
from abm.config.settings import as_key, checked_field, fields_of, known_keys
from abm.config.traits import (
    Distribution,
    HasTraits,
    Positive,
    Probability,
    Range,
    TraitLike,
    ranges_of,
)
from abm.numerics.arrays import Array, Floats, Values, is_always
from abm.opinion import Opinion, Skill
from abm.sensors import Diffusion, Sensor
from abm.task import Task
from abm.world import Environment, World

MOST_MEMBERS = 1_000_000
_MOST_CELLS = 50_000
NO_CUE = "needs a cue to follow; set world.shared_cue to its accuracy"
REPORTING_KEYS = ("overconfidence", "confidence_noise", "inflation", "signal_levels")


@dataclass(frozen=True)
class Case:
    """A kind of case as one cohort meets it."""

    name: str
    share: float
    misleading: bool = False
    changes: tuple[tuple[str, Any], ...] = ()
    """The traits that differ, with their values."""


ORDINARY = Case("ordinary", 1.0)


class Cohort(HasTraits):
    """Members who share a sensor. Its keys sit in the same table as these."""

    count: int | None = Field(
        default=None,
        ge=0,
        le=MOST_MEMBERS,
        description="How many. Left out: the length of a list, or 1.",
    )
    sensor: Annotated[Sensor, PlainValidator(lambda given: given)]
    agent: Annotated[type[MemberKind] | None, PlainValidator(MemberKind.choose_class)] = Field(
        default=None, description="The `kind` of your own `Member` class, from a plug-in."
    )
    follows_shared_cue: Probability = Field(
        default=0.0, description="The chance of voting with the shared cue in a decision."
    )
    overconfidence: Positive = Field(
        default=1.0, description="Believed log-odds over true log-odds; below 1 is underconfident."
    )
    confidence_noise: Annotated[Values, Range(0, 20)] = Field(
        default=0.0,
        description="The sd of the log of a factor that scatters belief in each decision.",
    )
    inflation: Positive = Field(
        default=1.0, description="Reported log-odds over believed log-odds."
    )
    signal_levels: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="How many degrees of confidence a member can signal.",
    )

    @classmethod
    def unpack(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        given = {as_key(key): value for key, value in table.items()}
        if isinstance(given.get("sensor"), Sensor):
            return table
        try:
            sensor = Sensor.named(given.get("sensor", "accuracy"))
        except ValueError as error:
            raise BadKey("sensor", str(error)) from None
        for key in given.keys() - fields_of(cls) - fields_of(sensor).keys():
            if owners := [kind for kind, each in Sensor.kinds().items() if key in fields_of(each)]:
                cure = f'remove it, or set sensor = "{owners[0]}"'
                raise BadKey(key, f"is not a key of the {sensor.kind} sensor; {cure}")
        own = known_keys(table, fields_of(cls) | fields_of(sensor))
        sensed = {key: own.pop(key) for key in list(own) if key not in fields_of(cls)}
        return own | {"sensor": sensor.model_validate(sensed)}

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        table = super().to_dict(resolved)
        sensed = table.pop("sensor")
        counted = {"count": self.size} if resolved else {}
        return counted | sensed | table

    @model_validator(mode="after")
    def _lists_fit(self) -> Self:
        for key, value in self.all_traits().items():
            if isinstance(value, tuple) and len(value) != self.size:
                raise BadKey(
                    key,
                    f"has {len(value)} values for {self.size} members; "
                    "give one for each member, or a single number for all",
                )
        return self

    def all_traits(self) -> dict[str, Any]:
        """The sensor's traits and the cohort's own."""
        return self.sensor.traits() | self.traits()

    @property
    def size(self) -> int:
        """The number of members."""
        if self.count is not None:
            return self.count
        return next((len(each) for each in self.all_traits().values() if type(each) is tuple), 1)

    def has(self, form: type) -> bool:
        """Whether any trait is a list (`tuple`) or is drawn (`Distribution`)."""
        for value in self.all_traits().values():
            if type(value) is not float and isinstance(value, form):
                return True
        return False

    @property
    def drawn_traits(self) -> list[str]:
        """The keys of the traits that come from a distribution."""
        return [key for key, x in self.all_traits().items() if isinstance(x, Distribution)]

    @property
    def variants(self) -> int:
        """How many descriptions its members have: one each if a trait is listed, or else one."""
        return self.size if self.has(tuple) else 1

    @property
    def misreports(self) -> bool:
        """Whether the confidence that these members signal differs from their llr."""
        fields = fields_of(Cohort)
        given = self.model_fields_set.intersection(REPORTING_KEYS)
        return any(getattr(self, key) != fields[key].default for key in given)

    @property
    def follows_cue(self) -> bool:
        """Whether any of them may follow the shared cue, in any kind of case."""
        return any(np.any(each.follows_shared_cue) for each in self.in_every_case())

    @property
    def is_equally_sure(self) -> bool:
        """Whether they are diffusion members whose llr follows from the vote alone."""
        sensor = self.sensor
        if not (isinstance(sensor, Diffusion) and is_plain(sensor, Diffusion)):
            return False
        return len(self.cases()) == 1 and not self.follows_cue and sensor.is_equally_sure

    def candid(self) -> Self:
        """The same members, with no misreporting."""
        if not self.misreports:
            return self
        return self.model_copy(update={x: fields_of(Cohort)[x].default for x in REPORTING_KEYS})

    def replacing(self, form: type, change: Callable[[Any], Values]) -> Self:
        sensor, own = self.sensor.replacing(form, change), super().replacing(form, change)
        return own if sensor is self.sensor else own.model_copy(update={"sensor": sensor})

    def members(self) -> list[Self]:
        """The traits of each member."""
        sensors = self.sensor.split(self.size)
        if not self.has(tuple) and sensors:
            return [self.model_copy(update={"sensor": sensors[0]})] * self.size
        pairs = zip(self.split(self.size), sensors, strict=True)
        return [
            own if each is self.sensor else own.model_copy(update={"sensor": each})
            for own, each in pairs
        ]

    def stacked(self) -> Self:
        """The traits of all the members at once, with lists as arrays."""
        return self.replacing(tuple, np.array)

    def on_a_grid(self, step: float, reach: float, spare_axes: int = 0) -> tuple[Self, Floats]:
        """With an axis for listed members and one for each drawn trait, and each cell's chance.

        `step` and `reach` are in normal scores. Many traits at once get a coarser grid.
        """
        traits, drawn = self.all_traits(), self.drawn_traits
        if len(drawn) > 3:
            reach = min(reach, 15 / len(drawn) + 1)
            step = max(step, 2 * reach / _MOST_CELLS ** (1 / len(drawn)))
        axes = 1 + len(drawn) + spare_axes

        def along(axis: int, values: ArrayLike) -> Floats:
            return np.reshape(values, [-1 if each == axis else 1 for each in range(axes)])

        found = {key: along(0, x) for key, x in traits.items() if isinstance(x, tuple)}
        weights = along(0, np.ones(self.size if found else 1))
        for axis, key in enumerate(drawn, 1):
            values, chances = traits[key].nodes(step, reach)
            found[key], weights = along(axis, values), weights * along(axis, chances)
        own = {key: found.pop(key) for key in self.traits() if key in found}
        sensor = self.sensor.model_copy(update=found) if found else self.sensor
        return self.model_copy(update=own | {"sensor": sensor}), weights

    def drawn(self, rng: np.random.Generator, size: int) -> Self:
        """One member's traits in each of `size` replicate groups."""
        return self.replacing(Distribution, lambda spread: spread.draw(rng, size))

    def checked(
        self, traits: Mapping[str, TraitLike], world: Environment, size: int
    ) -> dict[str, object]:
        """New traits for one member in `size` replicate groups, as `changed` takes them."""
        owners: dict[str, type[HasTraits]] = {
            key: owner
            for owner in (type(self.sensor), Cohort)
            for key in fields_of(owner)
            if key not in ("count", "sensor", "agent")
        }
        found: dict[str, object] = {}
        for key, given in traits.items():
            try:
                if key not in owners:
                    raise ValueError(f"is not a trait of this member; {suggest(key, owners)}")
                if key == "follows_shared_cue" and world.shared_cue is None:
                    raise ValueError(NO_CUE)
                if limits := ranges_of(owners[key]).get(key):
                    found[key] = limits.read_replicates(given, size)
                else:
                    found[key] = checked_field(owners[key], key, given)
            except ValueError as error:
                raise InputError(f"become: {key}: {error}") from None
        return found

    def changed(self, values: Mapping[str, object]) -> Self:
        own = {key: value for key, value in values.items() if key in fields_of(Cohort)}
        sensed = {key: value for key, value in values.items() if key not in own}
        return super().changed(own | {"sensor": self.sensor.changed(sensed)})

    def cases(self) -> tuple[Case, ...]:
        """The kinds of case that they meet. A `VariedCohort` has several."""
        return (ORDINARY,)

    def in_case(self, number: int) -> "Cohort":
        """These members in one of those."""
        return self

    def in_every_case(self) -> "list[Cohort]":
        """These members in each of those."""
        return [self.in_case(number) for number in range(len(self.cases()))]

    def in_world(self, world: World) -> Iterator[tuple[Array | None, "Cohort", World]]:
        """Their traits and the world that they sense: as a rule, and then where those differ."""
        yield None, self, world

    def met_in(self, world: World) -> "Cohort":
        """With the cohort's own traits, not the sensor's, as each replicate group has them now."""
        return self

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        """What their sensor makes of the world."""
        return self.sensor.sense(world, rng)

    def skill(self, task: Task, world: Environment) -> Skill:
        """How often these members are right, by their own sensor or by following the cue."""
        own, follows = self.sensor.skill(task), self.follows_shared_cue
        if (shared_cue := world.shared_cue) is None or is_always(follows, 0):
            return own
        own_share = 1 - follows
        right, wrong = follows * shared_cue, follows * (1 - shared_cue)
        errors = None
        if own.errors:
            errors = wrong + own_share * own.errors[0], wrong + own_share * own.errors[1]
        rates = right + own_share * own.sensitivity, right + own_share * own.specificity
        return Skill(*rates, errors=errors)
