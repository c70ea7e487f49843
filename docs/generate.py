"""Rewrite reference.md, api.md and the schema from the code: python docs/generate.py [DIR]"""

import json
import sys
from pathlib import Path

from api_page import api_page

import abm
from abm.io.files import to_json

INTRODUCTION = """# Scenario reference

Every key of a scenario file, generated from the schema by `python docs/generate.py`.
[Scenarios](scenarios.md) is the guide. A *trait* is a number, a list with one value for each
member, or a [distribution](#distributions).
"""


def values(key):
    if "anyOf" in key and "$ref" in key["anyOf"][-1]:
        return "trait, " + values(key["anyOf"][0]).removeprefix("number ")
    if {each.get("type") for each in key.get("anyOf", ())} == {"array", "string"}:
        return "list, or a file's name"
    if "enum" in key:
        return ", ".join(f"`{each}`" for each in key["enum"])
    signs = {"exclusiveMinimum": ">", "minimum": "≥", "maximum": "≤", "exclusiveMaximum": "<"}
    limits = [f"{sign} {key[name]:g}" for name, sign in signs.items() if name in key]
    names = {"array": "list", "object": "table", "string": "text", "boolean": "true or false"}
    kind = key.get("type", "name or table")
    return f"{names.get(kind, kind)} {', '.join(limits)}".strip()


def keys(table, skip=()):
    rows = []
    for name, key in table["properties"].items():
        if name not in skip and "const" not in key:
            default = f"`{json.dumps(key['default'])}`" if "default" in key else ""
            default = "required" if name in table["required"] else default
            rows.append(f"| `{name}` | {values(key)} | {default} | {key.get('description', '')} |")
    if not rows:
        return ""
    return "\n".join(["| key | values | default | meaning |", "|---|---|---|---|", *rows])


def family(heading, key, tables, common=()):
    parts = [f"## {heading}", keys(tables[0], tables[0]["properties"].keys() - set(common))]
    for table in tables:
        parts += [f'### `{key} = "{table["title"]}"`', table["description"], keys(table, common)]
    return parts


def reference(schema):
    top = schema["properties"]
    tables = ("world", "loss", "learning", "deliberation")
    parts = [
        INTRODUCTION.strip(),
        "## Top level",
        keys(schema, (*tables, "members", "cases", "sweep")),
    ]
    for name in tables:
        parts += [f"## `[{name}]`", top[name]["description"], keys(top[name])]
    cases = top["cases"]
    parts += ["## `[cases.NAME]`", cases["description"], keys(cases["additionalProperties"])]
    sensors = top["members"]["additionalProperties"]["anyOf"]
    common = set.intersection(*(set(each["properties"]) for each in sensors))
    parts += family("`[members.NAME]`", "sensor", sensors, common)
    parts += family("Rules", "rule", top["rules"]["items"]["anyOf"][1:], ("name", "known"))
    parts += family("Distributions", "distribution", schema["definitions"]["distribution"]["anyOf"])
    networks = top["deliberation"]["properties"]["network"]["anyOf"][1:]
    updates = top["deliberation"]["properties"]["update"]["anyOf"][1:]
    parts += family("Updates", "update", updates)
    parts += [*family("Networks", "graph", networks), "## `[sweep]`", "See [Sweeps](sweeps.md)."]
    return "\n\n".join(filter(None, parts)) + "\n"


folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
(folder / "scenario.schema.json").write_text(to_json(abm.schema()), encoding="utf-8")
(folder / "reference.md").write_text(reference(abm.schema()), encoding="utf-8")
(folder / "api.md").write_text(api_page(), encoding="utf-8")
