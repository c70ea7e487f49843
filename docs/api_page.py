"""The API reference, from the docstrings of the public names. generate.py writes it."""

import ast
import inspect
import re
from functools import cached_property
from itertools import pairwise
from textwrap import dedent

import abm
import abm.server
from abm.interaction import Component
from abm.pools import Strongest, Sum
from abm.scaffold.replicates import ReplicatedModel
from abm.scaffold.seat import SeatedAgent

INTRODUCTION = """# API reference

Every public name, generated from its docstring by `python docs/generate.py`. The examples assume
`import abm` and `import numpy as np`. [Python](python.md) and [Extending](extending.md) are the
guides."""
PUBLIC = {f"abm.{name}": getattr(abm, name) for name in sorted(abm.__all__, key=str.lower)}
PUBLIC = {name: thing for name, thing in PUBLIC.items() if not inspect.ismodule(thing)}
PUBLIC |= {"abm.pools.Sum": Sum, "abm.pools.Strongest": Strongest}
PUBLIC |= {"abm.server.page": abm.server.page}
SCENARIO_MEMBERS = [
    "with_changes",
    "to_dict",
    "to_toml",
    "task",
    "size",
    "sizes",
    "steps",
    "all_rules",
]


def docstring(thing):
    return inspect.cleandoc(thing.__doc__)


def signature(function):
    """Without its annotations, which are long and differ between releases of Python."""
    found = inspect.signature(function)
    kept = [x.replace(annotation=x.empty) for x in found.parameters.values() if x.name != "self"]
    return str(found.replace(parameters=kept, return_annotation=found.empty))


def as_markdown(text):
    about, *sections = re.split(r"\n\n(Parameters|Examples)\n-+\n", text)
    parts = [about]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            words, _, code = body.partition(">>>")
            parts += [words.strip(), f"```pycon\n>>>{code}\n```"]
        else:
            entries = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", body, re.MULTILINE)
            parts.append(table("parameter", entries))
    return "\n\n".join(part for part in parts if part)


def table(heading, entries):
    rows = [f"| `{name}` | {' '.join(about.split())} |" for name, about in entries]
    return "\n".join([f"| {heading} | meaning |", "|---|---|", *rows]) if rows else ""


def attributes(cls):
    """Those that have a string on the line below, which only the source keeps."""
    found = {}
    for node in ast.walk(ast.parse(dedent(inspect.getsource(cls)))):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            for line, below in pairwise(node.body):
                described = isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
                if described and isinstance(line, ast.Assign | ast.AnnAssign):
                    target = line.targets[0] if isinstance(line, ast.Assign) else line.target
                    found[ast.unparse(target).removeprefix("self.")] = below.value.value
    return found


def members(cls):
    found = {}
    bases = [base for base in (Component, ReplicatedModel, SeatedAgent) if issubclass(cls, base)]
    for owner in (cls, *bases):
        found |= attributes(owner)
        for name, member in vars(owner).items():
            member = getattr(owner, name) if isinstance(member, classmethod) else member
            if cls is abm.Scenario and name not in SCENARIO_MEMBERS:
                continue
            if name.endswith("_request"):  # scikit-learn adds these to an estimator
                continue
            if isinstance(member, property | cached_property) and member.__doc__:
                found[name] = member.__doc__
            elif inspect.isroutine(member) and member.__doc__ and not name.startswith("model_"):
                found[name + signature(member)] = member.__doc__
    return [(name, about) for name, about in found.items() if not name.startswith("_")]


def api_page():
    parts = [INTRODUCTION]
    for name, thing in PUBLIC.items():
        parts.append(f"## `{name}`")
        if inspect.isfunction(thing):
            parts.append(f"`{name}{signature(thing)}`")
        parts.append(as_markdown(docstring(thing)))
        if inspect.isclass(thing):
            parts.append(table("member", members(thing)))
    return "\n\n".join(part for part in parts if part) + "\n"
