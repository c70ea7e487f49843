"""The manual's examples run, and print what it says."""

import doctest
import json
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import astuple
from pathlib import Path
from pkgutil import resolve_name

import jsonschema
import pytest

import abm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RUNNABLE = re.compile(r"^```(console|python)$", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def text_of(page):
    return page.read_text(encoding="utf-8")


def execute(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8"
    )
    return shown(done.returncode, done.stdout, done.stderr)


def shown(status, out, err):
    assert status == 0 or err.startswith("error: "), err
    return out + re.sub(r"(?m)^\w+: \d+%, .* left\n", "", err)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUNNABLE.search(text_of(page))], ids=lambda page: page.name
)
def test_examples(page, tmp_path, cli):
    script = []
    for language, name, body in BLOCK.findall(text_of(page)):
        if name:
            (tmp_path / name).write_text(body, encoding="utf-8")
        elif language == "python":
            script.append(body)
        elif language == "console":
            for example in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, _, promised = example.partition("\n")
                words = shlex.split(command)
                if words[0] == "python":
                    printed = execute(tmp_path, *words[1:])
                elif "--plugin" in words:  # it would stay registered in this process
                    printed = execute(tmp_path, "-m", *words)
                else:
                    printed = shown(*astuple(cli(*words[1:])))
                assert doctest.OutputChecker().check_output(promised, printed, FLAGS), printed
    if script:
        execute(tmp_path, "-c", "\n".join(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_the_reference_and_schema_are_up_to_date(tmp_path):
    execute(tmp_path, ROOT / "docs" / "generate.py", tmp_path)
    for name in ("reference.md", "api.md", "scenario.schema.json"):
        assert text_of(tmp_path / name) == text_of(ROOT / "docs" / name), "run docs/generate.py"


def test_the_schema_accepts_the_bundled_scenarios_and_refuses_a_slip():
    validator = jsonschema.Draft7Validator(json.loads(text_of(ROOT / "docs/scenario.schema.json")))
    for name in abm.scenarios():
        validator.validate(tomllib.loads(text_of(ROOT / "scenarios" / f"{name}.toml")))
        validator.validate(abm.load(name).prepared().to_dict(resolved=True))
    for slip in ({"acuracy": 0.7}, {"accuracy": 70}, {"sensor": "gaussian"}):
        assert not validator.is_valid({"members": {"all": slip}})


def test_every_equation_points_to_code():
    names = re.findall(r"`(abm\.[\w.]+)`", text_of(ROOT / "docs/equations.md"))
    assert len(names) > 15 and all(map(resolve_name, names))


DOCSTRINGS = """
import doctest, inspect, re, sys
import numpy as np
import abm
sys.path.insert(0, sys.argv[1])
from api_page import PUBLIC, docstring

runner = doctest.DocTestRunner()
for name, thing in PUBLIC.items():
    text = docstring(thing)
    assert ">>>" in text, f"{name} has no example"
    if inspect.isfunction(thing):
        listed = re.findall(r"\\w+", " ".join(re.findall(r"(?m)^(\\S.*)\\n    \\S", text)))
        assert set(inspect.signature(thing).parameters) <= set(listed), name
    elif inspect.isclass(thing) and thing is not abm.Result:
        assert "Parameters" in text, name
    runner.run(doctest.DocTestParser().get_doctest(text, {"abm": abm, "np": np}, name, None, 0))
print(runner.failures, "failed of", runner.tries)
"""


def test_every_public_name_has_its_parameters_and_an_example_that_runs(tmp_path):
    printed = execute(tmp_path, "-c", DOCSTRINGS, ROOT / "docs")
    assert re.match(r"0 failed of \d{2,}", printed), printed


def test_the_schema_takes_edges_as_pairs_or_as_a_file():
    schema = abm.schema()
    draft = jsonschema.validators.validator_for(schema)
    draft.check_schema(schema)

    def allows(edges):
        network = {"graph": "edges", "edges": edges}
        scenario = {"members": {"all": {"accuracy": 0.7}}, "deliberation": {"network": network}}
        return draft(schema).is_valid(scenario)

    assert allows("links.csv") and allows([[1, 2], [2, "all.1"]])
    assert not any(map(allows, (3, [[1, 2.5]], [[True, 2]], [[1, 2, 3]])))
