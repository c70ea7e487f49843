"""Finding and reading scenario files and plug-ins."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from abm.config.errors import InputError, suggest
from abm.io.files import note_input, read_text
from abm.scenario.definition import Scenario

LARGEST_FILE = 64 * 2**20
DEEPEST = 10

ScenarioLike = Scenario | Mapping[str, Any] | str | Path
"""A scenario, its tables, a path, or the name of a bundled scenario."""


def _bundled() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    installed, checkout = package / "bundled", package.parent / "scenarios"
    folder = installed if installed.is_dir() else checkout
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def scenarios() -> dict[str, str]:
    """The name of each bundled scenario, and the question that it asks.

    Examples
    --------
    >>> abm.scenarios()["shared-cue"]
    'Can a larger group do worse when its members sometimes follow the same weak cue?'
    """
    return {
        name: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for name, path in _bundled().items()
    }


def bundled_text(name: str) -> str:
    """The file of a bundled scenario, to start one's own from."""
    if name not in (bundled := _bundled()):
        raise InputError(f"{name}: is not a bundled scenario; {suggest(name, bundled)}")
    return bundled[name].read_text(encoding="utf-8")


def load(scenario: ScenarioLike, changes: Mapping[str, Any] | None = None) -> Scenario:
    """Read and validate a scenario.

    Parameters
    ----------
    scenario
        The path of a TOML file, a bundled name, a dict of the tables, or a `Scenario`.
    changes
        Dotted keys to set. None removes a key.

    Examples
    --------
    >>> abm.load("experts-and-novices", {"world.prior": 0.2}).world.prior
    0.2
    """
    if isinstance(scenario, Mapping):
        scenario = Scenario.from_dict(scenario)
    elif not isinstance(scenario, Scenario):
        path, bundled = Path(scenario), _bundled()
        if (path.is_dir() or not path.exists()) and str(scenario) in bundled:
            path = bundled[str(scenario)]
        elif not path.exists():
            cure = suggest(path.stem, bundled)
            raise InputError(f"{scenario}: is neither a file nor a bundled scenario; {cure}")
        note_input(path)
        scenario = parse(read_text(path, LARGEST_FILE), str(scenario), path.parent)
    return scenario.with_changes(changes) if changes else scenario


def parse(text: str, source: str, folder: Path | None = None) -> Scenario:
    """A scenario from TOML. It may name other files only if it came from a `folder`."""
    try:
        table = tomllib.loads(text)
        _check_depth(table)
    except RecursionError:
        raise InputError(f"{source}: is nested more than {DEEPEST} deep") from None
    except ValueError as error:
        raise InputError(f"{source}: is not valid TOML: {error}{_hint(text, error)}") from None
    network = table.get("deliberation")
    network = network.get("network") if isinstance(network, dict) else None
    if isinstance(network, dict) and isinstance(name := network.get("edges"), str):
        if folder is None:
            raise InputError(f"{source}: deliberation.network.edges: list the edges, not a file")
        network["edges"] = _read_edges(folder / name)
    return Scenario.from_dict(table, source)


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise RecursionError
    items = value.values() if isinstance(value, dict) else value
    for item in items:
        if isinstance(item, dict | list):
            _check_depth(item, depth + 1)


def _hint(text: str, error: ValueError) -> str:
    """The line at fault, with the cure for the slips that people usually make."""
    if not (found := re.search(r"line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(found[1]) - 1].strip()[:200]
    cures = {
        r"\xa0": "replace the no-break space with a plain one",
        r"\r.": "save it with ordinary line ends",
        r"^```": "remove the ``` lines",
        r"[“”‘’]": 'use straight quotes (")',
        r"=\s*[\d.]+\s*%": "write a share, such as 0.7 for 70%",
        r"=\s*-?\d+,\d": "write decimals with a point, and thousands with _ or nothing",
        r"[=\[,]\s*-?\.\d": "write a digit before the point, as in 0.7",
        r"=\s*(True|False|TRUE|FALSE)": "write true and false in lower case",
        r"=\s*\[?\s*[A-Za-z]": "put text in quotes",
        r"^[\w.]+\s*:": "write key = value",
        r"^[^=\[#]+$": "start a comment with #",
    }
    cure = next((f"  ({cure})" for slip, cure in cures.items() if re.search(slip, line)), "")
    return f"\n    {line}{cure}"


def _read_edges(path: Path) -> list[list[int | str]]:
    """Two members a line, under an optional header."""
    from abm.io.tables import read_rows

    edges: list[list[int | str]] = []
    for number, ends in enumerate(read_rows(path, LARGEST_FILE), 1):
        # A member's name or number ends in a digit, which a title or a header seldom does.
        heading = not edges and not any(re.fullmatch(r"(.*[.+])?\d+", end) for end in ends)
        if not ends or heading:
            continue
        if len(ends) != 2:
            line = ",".join(ends)
            raise InputError(f"{path}: line {number}: give two members a line, not '{line:.60}'")
        edges.append([_member(end) for end in ends])
    if not edges:
        raise InputError(f"{path}: has no edges; give two members a line, as in 1,2")
    return edges


def _member(cell: str) -> int | str:
    """A member's name, or its number however a spreadsheet wrote it."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?([eE]\+?0?\d)?", cell) and float(cell).is_integer():
        return int(float(cell))
    return cell
