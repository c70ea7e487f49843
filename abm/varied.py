"""Members as they are over several kinds of case: what they sense, and their track record."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from abm.cohort import REPORTING_KEYS, Case, Cohort
from abm.config.settings import fields_of
from abm.numerics.arrays import Array
from abm.opinion import BareVote, Opinion, Skill
from abm.task import Task
from abm.world import Environment, World


class VariedCohort(Cohort):
    """A cohort with the traits that each kind of case changes. Its own are the ordinary ones.

    The changes count as traits too, called `NUMBER:KEY`, and so may be listed and drawn.
    """

    by_case: tuple[Case, ...]

    @classmethod
    def of(cls, cohort: Cohort, cases: tuple[Case, ...]) -> Self:
        """The ordinary case comes first."""
        given = dict(cohort) | {"count": cohort.size, "by_case": cases}
        return cls.model_construct(cohort.model_fields_set | {"count", "by_case"}, **given)

    def cases(self) -> tuple[Case, ...]:
        return self.by_case

    def traits(self) -> dict[str, Any]:
        cases = enumerate(self.by_case)
        return super().traits() | {f"{n}:{key}": x for n, case in cases for key, x in case.changes}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        own = {key: value for key, value in (update or {}).items() if ":" not in key}
        if update and len(own) < len(update):
            own["by_case"] = tuple(
                replace(
                    case, changes=tuple((x, update.get(f"{n}:{x}", y)) for x, y in case.changes)
                )
                for n, case in enumerate(self.by_case)
            )
        return super().model_copy(update=own, deep=deep)

    def in_case(self, number: int) -> Cohort:
        own = {key: getattr(self, key) for key in fields_of(Cohort)}
        plain = Cohort.model_construct(self.model_fields_set - {"by_case"}, **own)
        changes = self.by_case[number].changes
        return plain.changed(dict(changes)) if changes else plain

    def _is_changed(self, keys: tuple[str, ...]) -> bool:
        return any(key in keys for case in self.by_case for key, _ in case.changes)

    @property
    def misreports(self) -> bool:
        return super().misreports or self._is_changed(REPORTING_KEYS)

    def candid(self) -> Self:
        if not self.misreports:
            return self
        cases = tuple(
            replace(case, changes=tuple(x for x in case.changes if x[0] not in REPORTING_KEYS))
            for case in self.by_case
        )
        return super().candid().model_copy(update={"by_case": cases})

    def skill(self, task: Task, world: Environment) -> Skill:
        """Averaged over the kinds of case, as a track record is."""
        rates: list[Any] = [0.0] * 4
        for number, case in enumerate(self.by_case):
            own = self.in_case(number).skill(task, world)
            own = own.misled() if case.misleading else own
            terms = own.sensitivity, own.specificity, own.miss_rate, own.false_alarm_rate
            rates = [total + case.share * term for total, term in zip(rates, terms, strict=True)]
        sensitivity, specificity, misses, alarms = (np.minimum(each, 1) for each in rates)
        return Skill(sensitivity, specificity, errors=(misses, alarms))

    def in_world(self, world: World) -> Iterator[tuple[Array | None, Cohort, World]]:
        yield None, self.in_case(0), world
        for number, case in enumerate(self.by_case):
            if world.case is not None and (case.changes or case.misleading):
                met = world.reversed() if case.misleading else world
                yield world.case == number, self.in_case(number), met

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        sensed = ((x, traits.sense(met, rng)) for x, traits, met in self.in_world(world))
        _, opinion = next(sensed)
        for where, other in sensed:
            opinion = _mixed(opinion, other, where)
        if isinstance(opinion, BareVote):
            return BareVote(opinion.vote, self.skill(world.task, _NO_CUE))
        return opinion

    def met_in(self, world: World) -> Cohort:
        keys = tuple(x for x in Cohort.traits(self) if self._is_changed((x,)))
        if not keys:
            return self
        values = {key: getattr(self, key) for key in keys}
        for where, traits, _ in self.in_world(world):
            if where is not None:
                values = {x: np.where(where, getattr(traits, x), y) for x, y in values.items()}
        return self.model_copy(update=values)


_NO_CUE = Environment.model_construct()
"""The shared cue has its say later, and then the skill is taken afresh."""


def _mixed(opinion: Opinion, other: Opinion, where: Any) -> Opinion:
    """The first, but the other where so marked."""
    from abm.numerics.kernels import choose

    if isinstance(opinion, BareVote):
        return BareVote(choose(where, other.vote, opinion.vote), opinion.skill)
    mixed = copy(opinion)
    for name in {each.name for each in fields(opinion)} | {"delay"}:
        ours, theirs = getattr(opinion, name), getattr(other, name)
        if np.shape(ours) == where.shape == np.shape(theirs) and ours.dtype.kind in "if":
            setattr(mixed, name, choose(where, theirs, ours))
        elif np.shape(ours)[:1] == where.shape and np.shape(ours) == np.shape(theirs):
            setattr(mixed, name, np.where(where, theirs.T, ours.T).T)
        elif name in ("llr", "time", "delay") and ours is not None and ours is not theirs:
            setattr(mixed, name, np.where(where, theirs, ours))
    return mixed
