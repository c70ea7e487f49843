"""The base of every table in a scenario: frozen, validated, and clear about what is wrong."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from abm.config.errors import BadKey, suggest

TOP_LEVEL_KEYS = ("format", "title", "seed", "trials", "rules")
MOVE_UP = "is a top-level key; move it above the first [table] line"


def as_key(word: object) -> str:
    """Keys are read in any letter case, and with hyphens or underscores."""
    return str(word).lower().replace("-", "_")


def as_kind(word: object) -> str:
    """So are the names of sensors, rules and other choices."""
    return str(word).strip().lower().replace("_", "-")


def known_keys(table: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """The table with its keys spelt as in `keys`; any other key is refused."""
    tidy: dict[str, Any] = {}
    for typed, value in table.items():
        key = typed if typed in keys else as_key(typed)
        if key in tidy:
            raise BadKey(typed, "is given twice; remove one")
        if key in TOP_LEVEL_KEYS and key not in keys:
            raise BadKey(typed, MOVE_UP)
        if key not in keys:
            raise BadKey(typed, f"is not a key here; {_home_of(key) or suggest(key, keys)}")
        tidy[key] = value
    return tidy


def _home_of(key: str) -> str | None:
    """The cure for a key that belongs to one other table."""
    tables = (each for each in Settings.__subclasses__() if each.heading)
    return next((f"move it under {x.heading}" for x in tables if key in fields_of(x)), None)


@cache
def fields_of(settings: type[BaseModel]) -> dict[str, Any]:
    """Pydantic's own lookup is slow enough to show in a sweep."""
    return dict(settings.model_fields)


class Settings(BaseModel):
    """A table of a scenario."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )
    heading: ClassVar[str | None] = None
    """The line that opens this table in a file."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        fields = fields_of(cls)
        table = known_keys(cls.unpack(table), fields)
        for key, value in table.items():
            if isinstance(value, bool) and fields[key].annotation is not bool:
                raise BadKey(key, "cannot be true or false")
        return table

    @classmethod
    def unpack(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """Rearrange a table as typed into this class's fields."""
        return table

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        """The table as a scenario file has it; `resolved` writes out the defaults too."""
        return {
            key: _plain(value, resolved)
            for key in fields_of(type(self))
            if (value := getattr(self, key)) is not None
            and (resolved or key in self.model_fields_set)
        }


def _plain(value: Any, resolved: bool) -> Any:
    if isinstance(value, Settings):
        return value.to_dict(resolved)
    if isinstance(value, dict):
        return {key: _plain(item, resolved) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, resolved) for item in value]
    return value


class Choice(Settings):
    """One of a family (sensors, rules, distributions) that a scenario picks by name.

    Defining a subclass with its own `kind` is all it takes to add one.
    """

    family: ClassVar[str]
    """The key that names the choice in a scenario."""
    kind: ClassVar[str]

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every named subclass. A class defined again, as in a notebook, replaces the first."""
        return {as_kind(each.kind): each for each in cls._descendants() if "kind" in vars(each)}

    @classmethod
    def _descendants(cls) -> Iterator[type[Self]]:
        for subclass in cls.__subclasses__():
            yield subclass
            yield from subclass._descendants()

    @classmethod
    def named(cls, kind: object) -> type[Self]:
        """The subclass that a scenario means by `kind`."""
        kinds = cls.kinds()
        if as_kind(kind) not in kinds:
            cure = suggest(as_kind(kind), kinds)
            raise ValueError(f"'{kind}' is not a known {cls.family}; {cure}")
        return kinds[as_kind(kind)]

    @classmethod
    def choose(cls, given: Any) -> Self:
        """Build the choice from its name, or from a table of its name and settings."""
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping):
            return cls.named(given).model_validate({})
        table = {as_key(key): value for key, value in given.items()}
        if cls.family not in table:
            raise BadKey(cls.family, f"is missing; choose from {', '.join(cls.kinds())}")
        return cls.named(table.pop(cls.family)).model_validate(table)

    @model_validator(mode="after")
    def _has_its_own_name(self) -> Self:
        # Scenarios are copied by name, which would turn this into its parent.
        owner = next((each for each in type(self).__mro__ if "kind" in vars(each)), Choice)
        if owner is not type(self) and issubclass(owner, Choice):
            raise ValueError(f'{type(self).__name__} needs its own name; add kind = "..." to it')
        return self

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        return {self.family: self.kind} | super().to_dict(resolved)


def explain(error: ValidationError) -> list[str]:
    """Pydantic's findings as lines of `dotted.key: what is wrong`."""
    lines = []
    for found in error.errors(include_url=False)[:5]:
        place = [str(part) for part in found["loc"]]
        cause = found.get("ctx", {}).get("error")
        if isinstance(cause, BadKey):
            place.append(cause.key)
        if cause is not None:
            message = str(cause)
        elif found["type"] == "missing":
            message = "is missing; add it"
        elif found["type"] in ("model_type", "dict_type"):
            message = "must be a table of keys"
        else:
            message = found["msg"].replace("Input should", "must").replace("tuple", "list")
            message += f", not {found['input']!r:.60}"
        lines.append(f"{'.'.join(place)}: {message}" if place else message)
    return lines
