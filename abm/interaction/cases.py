"""Kinds of case: a share of decisions is hard for the whole group, or misleads it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from abm.cohort import NO_CUE, ORDINARY, Case, Cohort
from abm.config.errors import BadKey, blaming, suggest
from abm.config.settings import Settings, Share, as_key, explain
from abm.config.traits import ranges_of
from abm.interaction import case_scores
from abm.interaction.base import Interaction, Summary
from abm.rules import Rule
from abm.varied import VariedCohort
from abm.views.page import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.experiments.run import RunResult
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario

MOST_KINDS = 100


class Kind(Settings):
    """One kind of case."""

    heading = "[cases.NAME]"

    share: Share = Field(description="The share of decisions that are of this kind.")
    misleading: bool = Field(
        default=False, description="Whether every sensor then meets the opposite state."
    )
    members: dict[str, dict[str, Any]] = Field(
        default_factory=dict,
        description="The traits that differ, as in `members.COHORT.accuracy = 0.4`.",
    )

    @field_validator("members", mode="before")
    @classmethod
    def _cohorts_are_named(cls, members: Any) -> Any:
        if not isinstance(members, Mapping):
            return members
        for key, table in members.items():
            if not isinstance(table, Mapping):
                raise BadKey(key, f"needs a cohort's name; write members.COHORT.{key}")
        return members

    def changes(self, name: str, cohort: Cohort) -> dict[str, Any]:
        """The traits that it gives one cohort, each checked by itself."""
        ranges, found = ranges_of(type(cohort.sensor)) | ranges_of(Cohort), {}
        for typed, value in self.members.get(name, {}).items():
            key = as_key(typed)
            if key not in ranges:
                problem = "is no trait of these members, and a case can change only traits"
                raise BadKey(f"members.{name}.{typed}", f"{problem}; {suggest(key, ranges)}")
            try:
                found[key] = ranges[key].read(value)
            except ValueError as error:
                place, problem = _first_fault(error)
                raise BadKey(f"members.{name}.{typed}{place}", problem) from None
        return {key: found[key] for key in sorted(found) if found[key] is not None}


def _first_fault(error: ValueError) -> tuple[str, str]:
    """The rest of its dotted key, and what is wrong there."""
    if isinstance(error, BadKey):
        return f".{error.key}", str(error)
    if not isinstance(error, ValidationError):
        return "", str(error)
    place, _, problem = explain(error)[0].partition(": ")
    return (f".{place}", problem) if problem else ("", place)


class Cases(Interaction):
    """Some cases are hard, or mislead everyone.

    Each kind has a table, `[cases.NAME]`. What is left of the shares is the ordinary case.
    """

    kind = "cases"
    starter: ClassVar[dict[str, Any]] = {"tricky": {"share": 0.2, "misleading": True}}
    calculates = True

    by_name: dict[str, Kind] = Field(default_factory=dict)

    @classmethod
    def unpack(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        for name, given in table.items():
            if not isinstance(given, Mapping | Kind):
                raise BadKey(name, "must sit in a named kind of case, such as [cases.hard]")
            if as_key(name) == ORDINARY.name:
                raise BadKey(name, "is what the other shares leave; choose another name")
        if len(table) > MOST_KINDS:
            raise ValueError(f"has {len(table):,} kinds; the limit is {MOST_KINDS}")
        named = {}
        for name, given in table.items():
            try:
                named[name] = Kind.model_validate(given)
            except ValidationError as error:
                place, problem = _first_fault(error)
                raise BadKey(f"{name}{place}", problem) from None
        return {"by_name": named}

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        return {name: each.to_dict(resolved) for name, each in self.by_name.items()}

    @model_validator(mode="after")
    def _shares_fit(self) -> "Cases":
        if (total := sum(each.share for each in self.by_name.values())) > 1 + 1e-9:
            problem = f"brings the shares to {total:g}; they may add up to 1 at most"
            raise BadKey(f"{list(self.by_name)[-1]}.share", problem)
        return self

    def check(self, scenario: "Scenario") -> None:
        for name, each in self.by_name.items():
            with blaming(name):
                for cohort in each.members:
                    _check_changes(each, cohort, scenario)

    @property
    def shares(self) -> dict[str, float]:
        """The ordinary case, then the others by name, so that a file's order changes nothing."""
        shares = {name: self.by_name[name].share for name in sorted(self.by_name)}
        left = 1 - sum(shares.values())
        return {ORDINARY.name: round(left, 15) if left > 1e-9 else 0.0} | shares

    def varied(self, name: str, cohort: Cohort) -> Cohort:
        """A cohort as it is over all the kinds."""
        cases = []
        for case, share in self.shares.items():
            if each := self.by_name.get(case):
                changes = tuple(each.changes(name, cohort).items())
                cases.append(Case(case, share, each.misleading, changes))
            else:
                cases.append(Case(case, share))
        return VariedCohort.of(cohort, tuple(cases))

    def for_one(self, cohort: str, index: int) -> "Cases":
        """The same kinds, for one member who is taken out of the group."""

        def narrowed(kind: Kind) -> Kind:
            traits = kind.members.get(cohort, {})
            own = {key: x[index] if np.ndim(x) else x for key, x in traits.items()}
            return kind.model_copy(update={"members": {cohort: own}})

        return self.model_copy(
            update={"by_name": {x: narrowed(y) for x, y in self.by_name.items()}}
        )

    def obstacle(self, rule: Rule) -> None:
        """Given the kind, members are independent again; `Group` averages over it."""

    def before_votes(self, model: "GroupModel") -> None:
        world, shares = model.world, self.shares
        luck, world.case = world.uniform(model.stream("case")), np.zeros(world.size, np.int8)
        for step in np.cumsum(list(shares.values()))[:-1]:
            world.case += luck >= step
        if world.cue_is_right is not None:  # the shared cue is misled too
            sides = [-1 if x in self.by_name and self.by_name[x].misleading else 1 for x in shares]
            world.cue_is_right = world.cue_is_right * np.array(sides, np.int8)[world.case]

    def after_verdicts(self, model: "GroupModel") -> None:
        case_scores.add_step(model, len(self.by_name) + 1)

    def summary(self, result: "RunResult") -> Summary:
        found = case_scores.summary(result, self.shares)
        return {name: found[name] for name in (ORDINARY.name, *self.by_name)}

    def section(self, summary: Summary) -> list[str | Table]:
        return list(case_scores.tables(summary))

    def plots(self, summary: Summary) -> "dict[str, Figure]":
        return {"cases": case_scores.plot(summary)}

    def columns(self, summary: Summary, rule: str) -> Summary:
        cells = {}
        for name, each in summary.items():
            own = each["rules"][rule]
            cells[f"loss.{name}"], cells[f"loss.{name}_se"] = own["loss"], own["loss_se"]
            cells[f"accuracy.{name}"] = own["accuracy"]
        return cells


def _check_changes(kind: Kind, name: str, scenario: "Scenario") -> None:
    """They must make sense beside the cohort's other traits, too."""
    if name not in scenario.members:
        raise BadKey(f"members.{name}", f"is no cohort; {suggest(name, scenario.members)}")
    cohort = scenario.members[name]
    changes = kind.changes(name, cohort)
    if "follows_shared_cue" in changes and scenario.world.shared_cue is None:
        raise BadKey(f"members.{name}.follows_shared_cue", NO_CUE)
    try:
        Cohort.model_validate(cohort.changed(changes).to_dict() | {"count": cohort.size})
    except ValidationError as error:
        place, problem = _first_fault(error)
        raise BadKey(f"members.{name}{place}", problem) from None
