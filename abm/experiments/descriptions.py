"""What each class that a scenario names says of itself and of its keys, for a report."""

from collections.abc import Iterable
from typing import TypedDict

from abm.config.kinds import MemberKind, ModelKind, Named, as_kind
from abm.config.settings import Settings, fields_of
from abm.interaction import Interaction
from abm.interaction.networks import Network
from abm.interaction.updates import Update
from abm.rules import Rule
from abm.sensors import Sensor

_FAMILIES: tuple[type[Named], ...] = (
    Sensor,
    Rule,
    Interaction,
    Update,
    Network,
    MemberKind,
    ModelKind,
)


class Description(TypedDict):
    """Plain data, since a saved sweep is drawn again without its plug-ins."""

    summary: str
    meanings: dict[str, str]


def describe(thing: type) -> Description:
    """From the first paragraph of its docstring, and its fields."""
    fields = fields_of(thing) if issubclass(thing, Settings) else {}
    return {
        "summary": _plain((thing.__doc__ or "").strip().partition("\n\n")[0]),
        "meanings": {
            key: _plain(each.description.partition(" Left out")[0])
            for key, each in fields.items()
            if each.description
        },
    }


def _plain(text: str) -> str:
    return " ".join(text.replace("`", "").split())


def of_classes(classes: Iterable[type[Named]]) -> dict[str, Description]:
    """By family and kind, as in `rule.majority`."""
    return {f"{each.family}.{as_kind(each.kind)}": describe(each) for each in classes}


def of_all() -> dict[str, Description]:
    """Every class that is defined now."""
    return of_classes(each for family in _FAMILIES for each in family.kinds().values())
