"""The base of every table in a scenario: frozen, validated, and clear about what is wrong."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from abm.config.errors import BadKey, if_percent, suggest
from abm.config.kinds import Named, descendants, is_built_in

TOP_LEVEL_KEYS = ("format", "title", "seed", "trials", "rules", "model")
MOVE_UP = "is a top-level key; move it above the first [table] line"


def as_key(word: object) -> str:
    """Keys are read in any letter case, and with hyphens or underscores."""
    return str(word).lower().replace("-", "_")


def _a_share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"must be from 0 to 1, not {value:g}{if_percent(value)}")
    return value


Share = Annotated[
    float, AfterValidator(_a_share), Field(json_schema_extra={"minimum": 0, "maximum": 1})
]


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
    tables = (each for each in descendants(Settings) if each.heading and is_built_in(each))
    return next((f"move it under {x.heading}" for x in tables if key in fields_of(x)), None)


@cache
def fields_of(settings: type[BaseModel]) -> dict[str, Any]:
    """Pydantic's own lookup is slow enough to show in a sweep."""
    return dict(settings.model_fields)


def checked_field(settings: type[BaseModel], key: str, value: object) -> object:
    """A value as one field would take it, or else a `ValueError` that says why not."""
    try:
        return TypeAdapter(fields_of(settings)[key].rebuild_annotation()).validate_python(value)
    except ValidationError as error:
        raise ValueError(explain(error)[0]) from None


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
    if isinstance(value, type) and issubclass(value, Named):
        return value.kind
    if isinstance(value, dict):
        return {key: _plain(item, resolved) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, resolved) for item in value]
    return value


class Choice(Settings, Named):
    """Settings that a scenario picks by name: a sensor, a rule, a distribution and so on."""

    @classmethod
    def choose(cls, given: Any) -> Self:
        """Build the choice from its name, or from a table of its name and settings."""
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping):
            return cls.named(given).model_validate({})
        table = {cls.family if as_key(x) == cls.family else x: y for x, y in given.items()}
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
    lines: list[str] = []
    for found in error.errors(include_url=False)[:5]:
        if lines and found["type"] == "too_short":  # only because its items were refused
            continue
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
