"""Who sits in a model's group. The scenario settles that, once."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, cast

from abm.agents import Member
from abm.config.errors import InputError
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel
    from abm.scaffold.replicates import ReplicatedModel


def replicates(scenario: Scenario, asked: int | None) -> int:
    """How many copies of the group a model holds."""
    if asked is None:
        return min(1000, max(1, 10**6 // scenario.size))
    if not (isinstance(asked, Integral) and asked >= 1):
        raise InputError(f"replicates: must be a whole number from 1 up, not {asked!r}")
    return int(asked)


def create_members(model: "ReplicatedModel") -> tuple[Member, ...]:
    """Each cohort's members, of the class that it names or else of the model's."""
    members: list[Member] = []
    for name, cohort in model.setup.group.cohorts.items():
        member_class = cast(type[Member], cohort.agent or model.member_class)
        for index, description in enumerate(cohort.members()):
            member = member_class(cast("GroupModel", model), name, index, description)
            member.seat = len(members)
            members.append(member)
    return tuple(members)


@contextmanager
def unchanged(model: "ReplicatedModel") -> Iterator[None]:
    """Refuse a vote before or during which a member has joined or left."""
    _check(model)
    yield
    _check(model)


def _check(model: "ReplicatedModel") -> None:
    present = [agent for agent in model.agents if isinstance(agent, Member)]
    if len(present) != model.setup.size or set(present) != set(model.members):
        raise InputError(
            f"{model.setup.source}: members: cannot be added or removed once the model is built, "
            "since quorums, graphs and results are set up for them; change a cohort's count, "
            "replace a member with `become`, or let one sit out by returning zeros from `weigh`"
        )
