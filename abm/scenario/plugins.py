"""Users' own classes: loading them from files, and finding those that a scenario needs."""

import json
import re
import runpy
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abm.config.errors import InputError
from abm.config.kinds import MemberKind, ModelKind, Named, as_kind, is_built_in
from abm.config.traits import Distribution
from abm.interaction import Interaction
from abm.interaction.networks import Network
from abm.interaction.updates import Update
from abm.io.files import note_input
from abm.io.watching import Reads, noting_reads
from abm.rules import Rule
from abm.sensors import Sensor

MODULE = "abm_plugin"
_FAMILIES: tuple[type[Named], ...] = (
    *(Sensor, Rule, Interaction, MemberKind, ModelKind),
    *(Distribution, Network, Update),
)


@dataclass(frozen=True)
class Plugin:
    """A file as it was when it was run."""

    path: Path
    source: bytes
    classes: list[type]
    """Those that it defined or imported. Python tracks subclasses only weakly."""
    read: Reads
    """All else that it read meanwhile."""


loaded: list[Plugin] = []


def load_plugin(path: str | Path) -> None:
    """Run a Python file, so that scenarios can name the classes that it defines."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such plug-in file")
    note_input(Path(path))
    source, before = Path(path).read_bytes(), own_classes()
    read: Reads = {}
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # as for a script, but last, so that it hides no library
    try:
        with noting_reads(read):
            names = runpy.run_path(str(path), run_name=MODULE)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}: {''.join(lines[-1:])}{type(error).__name__}: {error}") from error
    held = [each for each in names.values() if isinstance(each, type)]
    classes = [each for each in own_classes() if each in held or each not in before]
    loaded.append(Plugin(Path(path).resolve(), source, classes, read))


def own_classes() -> list[type[Named]]:
    """All that users have defined. A job that carries some can name them on another machine."""
    classes = [each for family in _FAMILIES for each in family.kinds().values()]
    return [each for each in classes if not is_built_in(each)]


def classes_named(*tables: Any) -> list[type[Named]]:
    """The users' classes that these tables mention, as a value or as the start of a key."""
    if not (classes := own_classes()):
        return []
    text = as_kind(json.dumps(tables, default=str, ensure_ascii=False))
    return [x for x in classes if re.search(f'"{re.escape(as_kind(x.kind))}[".]', text)]


def files_for(classes: list[type[Named]]) -> tuple[list[Plugin], list[type[Named]]]:
    """The plug-ins that give these classes, in the order loaded, and the classes that none does."""
    latest = {each: plugin for plugin in loaded for each in plugin.classes}
    needed = [latest[each] for each in classes if each in latest]
    plugins = [plugin for plugin in loaded if any(plugin is each for each in needed)]
    return plugins, [each for each in classes if each not in latest]
