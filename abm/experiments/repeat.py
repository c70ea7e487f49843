"""What it takes to get a saved result again: its scenario, its plug-ins and one command."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from abm.config.errors import in_words
from abm.io.folder import Folder
from abm.scenario import plugins
from abm.scenario.definition import Scenario

SCENARIO = "scenario.toml"
_FLAGS = {"thresholds": "threshold", "changes": "set"}


@dataclass(frozen=True)
class Repeat:
    """If it has files, it is to be followed from inside their folder."""

    files: dict[str, bytes] = field(default_factory=dict)
    """By name, the scenario and a copy of each plug-in."""
    command: str = ""
    """For a shell, or for Python if a shell cannot do it. Empty if neither can."""
    remark: str = ""

    @classmethod
    def of(
        cls,
        command: str,
        scenario: Scenario,
        resolved: bool = True,
        in_shell: dict[str, Any] | None = None,
        **options: Any,
    ) -> "Repeat":
        """For `abm COMMAND` on this scenario, with options as its Python function takes them.

        `in_shell` replaces those that the command takes in another form.
        """
        options = {name: value for name, value in options.items() if value is not None}
        classes = plugins.classes_named(scenario.to_dict())
        files, loose = plugins.files_for(classes)
        try:
            scenario.to_toml()
        except TypeError:
            remark = "This scenario holds a Python object, so only its script can repeat it."
            return cls({SCENARIO: scenario.to_toml(True).encode()} if resolved else {}, "", remark)
        saved = {SCENARIO: scenario.to_toml(resolved).encode()}
        for number, plugin in enumerate(files, 1):
            name = re.sub(r"^plugin\d+-", "", plugin.path.name)  # it may be such a copy itself
            saved[f"plugin{number}-{name}"] = plugin.source
        if loose:
            names = ", ".join(each.__name__ for each in classes)
            arguments = [repr(SCENARIO), *(f"{name}={x!r}" for name, x in options.items())]
            remark = f"In Python, once your own classes are defined as they were: {names}."
            return cls(saved, f"abm.{command}({', '.join(arguments)})", remark)
        words = [command, SCENARIO, *(f"--plugin={name}" for name in list(saved)[1:])]
        return cls(saved, in_a_shell(*words, **(options | (in_shell or {}))))

    @classmethod
    def of_tables(cls, command: str, tables: Mapping[str, Any], **options: Any) -> "Repeat":
        """For a command that reads a user's tables, which are not copied into the folder.

        `tables` has them by the name of their argument. That of `votes` takes no flag.
        """
        options = {name: value for name, value in options.items() if value is not None}
        paths = {name: _paths(table) for name, table in tables.items() if table is not None}
        if all(paths.values()):
            remark = "This folder has no copy of the tables, so run it from where it first ran."
            return cls({}, in_a_shell(command, *paths.pop("votes", ()), **paths, **options), remark)
        arguments = [f"{name}={name}" for name in paths]
        arguments += [f"{name}={value!r}" for name, value in options.items()]
        remark = "The tables were given in Python, and this folder has no copy of them."
        return cls({}, f"abm.{command}({', '.join(arguments)})", remark)

    def placed_in(self, folder: Folder) -> "Repeat":
        """With other names for its files where the folder's are taken."""
        files, command = {}, self.command
        for name, content in self.files.items():
            files[free := folder.name_for(name, content)] = content
            command = command.replace(name, free)
        return Repeat(files, command, self.remark)

    @property
    def scenario(self) -> str:
        """The text of the scenario, if there is one."""
        return next(iter(self.files.values()), b"").decode()


def in_a_shell(*words: str, **options: Any) -> str:
    """An `abm` command, from options as its Python function takes them."""
    flags = [
        flag
        for name, value in options.items()
        if value is not None
        for flag in _as_flags(_FLAGS.get(name, name).replace("_", "-"), value)
    ]
    return shlex.join(["abm", *words, *flags])


def _as_flags(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    return [f"--{flag}={each}" for each in _as_typed(value)]


def _as_typed(value: Any) -> list[str]:
    """A word for each time that its flag must be given."""
    if isinstance(value, Mapping):
        return [
            f"{key}{'.' if isinstance(each, Mapping) else '='}{typed}"
            for key, each in value.items()
            for typed in _as_typed(each)
        ]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(each) for each in value]
    return ["" if value is None else str(value)]


def table_name(table: Any) -> str:
    """What a report calls a table that was read."""
    return in_words(_paths(table) or ["a table given in Python"])


def _paths(table: Any) -> list[str]:
    """None, unless it is wholly in files."""
    each = table if isinstance(table, list | tuple) else [table]
    return list(map(str, each)) if all(isinstance(x, str | Path) for x in each) else []
