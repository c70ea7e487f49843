"""The JSON Schema of scenario files, built from the same fields that validate them."""

from inspect import getdoc
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from abm.cohort import Cohort
from abm.config.settings import Choice, Settings, fields_of
from abm.config.traits import Distribution, ranges_of
from abm.interaction import Interaction
from abm.interaction.cases import Cases, Kind
from abm.interaction.deliberation import Deliberation
from abm.interaction.networks import Network
from abm.interaction.updates import Update
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.sensors import Sensor
from abm.task import TimedLoss
from abm.world import Environment

Schema = dict[str, Any]
_NAME = {"type": "string"}


class _ForToml(GenerateJsonSchema):
    def nullable_schema(self, schema: Any) -> Schema:
        """TOML has no null: such a key is left out instead."""
        return self.generate_inner(schema["schema"])

    def tuple_schema(self, schema: Any) -> Schema:
        """Taplo promises only the keywords of draft 4, which lists a tuple's types in `items`."""
        found = super().tuple_schema(schema)
        if "prefixItems" in found:
            if "items" in found:
                found["additionalItems"] = found["items"]
            found["items"] = found.pop("prefixItems")
        return found


def schema() -> Schema:
    """The JSON Schema of scenario files, for editors. Classes that you have defined are in it.

    Examples
    --------
    >>> abm.schema()["properties"]["trials"]["default"]
    100000
    """
    shared = _table(Cohort, sensor=None, agent=_NAME)["properties"]
    sensors = _family(Sensor)
    for sensor in sensors:
        sensor["properties"] |= shared
        if sensor["title"] == "accuracy":
            sensor["required"].remove("sensor")
    distributions = _family(Distribution)
    for each in distributions:
        if Distribution.named(each["title"]).truncated:
            each["required"] = [key for key in each["required"] if key not in ("low", "high")]
    whole: Schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_table(
            Scenario,
            rules={"type": "array", "items": _by_name_or_table(Rule)},
            world=_table(Environment),
            loss=_table(TimedLoss),
            members={"type": "object", "additionalProperties": {"anyOf": sensors}},
            model=_NAME,
            tables=None,
        ),
        "definitions": {"distribution": {"anyOf": distributions}},
    }
    for kind, interaction in sorted(Interaction.kinds().items()):
        if issubclass(interaction, Cases):
            whole["properties"][kind] = _cases()
            continue
        nested: dict[str, Schema | None] = {}
        if issubclass(interaction, Deliberation):
            nested = {"network": _by_name_or_table(Network), "update": _by_name_or_table(Update)}
        whole["properties"][kind] = _table(interaction, **nested)
    return whole


def _cases() -> Schema:
    """Its keys are the user's names for the kinds, and below `members` for cohorts."""
    traits = {"type": "object", "additionalProperties": {"type": ["number", "array", "object"]}}
    kind = _table(Kind, members={"type": "object", "additionalProperties": traits})
    return _table(Cases, by_name=None) | {"additionalProperties": kind}


def field_schema(settings: type[Settings], key: str) -> Schema:
    """The type and limits of a key that holds a plain value."""
    field = fields_of(settings)[key]
    adapter: TypeAdapter[Any] = TypeAdapter(field.rebuild_annotation())
    return adapter.json_schema(schema_generator=_ForToml) | (field.json_schema_extra or {})


def _table(settings: type[Settings], **nested: Schema | None) -> Schema:
    """`nested` gives the schema of a key that holds a table, or None to leave the key out."""
    properties = {}
    for key, field in fields_of(settings).items():
        if key in ranges_of(settings):
            limits = ranges_of(settings)[key]
            number = {"type": "number", "minimum": limits.low, "maximum": limits.high}
            listed = {"type": "array", "items": number}
            found: Any = {"anyOf": [number, listed, {"$ref": "#/definitions/distribution"}]}
        elif key in nested:
            found = nested[key]
        else:
            found = field_schema(settings, key)
        if found is not None:
            has_default = not (
                field.is_required() or field.default_factory or field.default is None
            )
            properties[key] = found | ({"default": field.default} if has_default else {})
            properties[key] |= {"description": field.description} if field.description else {}
    return {
        "type": "object",
        "description": " ".join((getdoc(settings) or "").partition("\n\n")[0].split()),
        "properties": properties,
        "required": [key for key in properties if fields_of(settings)[key].is_required()],
        "additionalProperties": False,
    }


def _family(base: type[Choice]) -> list[Schema]:
    tables = []
    for kind, choice in base.kinds().items():
        table: Schema = {"title": kind} | _table(choice)
        table["properties"] = {base.family: {"const": kind}} | table["properties"]
        table["required"].append(base.family)
        tables.append(table)
    return tables


def _by_name_or_table(base: type[Choice]) -> Schema:
    return {"anyOf": [{"enum": list(base.kinds())}, *_family(base)]}
