"""What it takes to get a saved result again: its scenario, its plug-ins and one command."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from abm.io.folder import Folder
from abm.scenario import plugins
from abm.scenario.definition import Scenario

SCENARIO = "scenario.toml"
_FLAGS = {"thresholds": "threshold"}


@dataclass(frozen=True)
class Repeat:
    """To be followed from inside the folder."""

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
        words = ["abm", command, SCENARIO, *(f"--plugin={name}" for name in list(saved)[1:])]
        for name, value in (options | (in_shell or {})).items():
            if value is not None:
                words += _as_flags(_FLAGS.get(name, name).replace("_", "-"), value)
        return cls(saved, shlex.join(words))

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


def _as_flags(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    values = value if isinstance(value, list) else [value]
    return [f"--{flag}={each}" for each in values]
