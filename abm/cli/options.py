"""The options and output that the commands share."""

import sys
import time
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from abm.config.errors import InputError, remark

if TYPE_CHECKING:
    from abm.experiments.result import Result
    from abm.scenario.definition import Scenario

ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario file, or a name from `abm scenarios`.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a dotted key, such as world.prior=0.2."),
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run a file that defines your own classes."),
]
Trials = Annotated[float | None, Option(metavar="N", help="How many replicate groups to simulate.")]
Seed = Annotated[int | None, Option(help="The random seed.")]
Workers = Annotated[
    int | None, Option(min=1, help="Processes for long work.  [default: all cores]")
]
Exact = Annotated[bool, Option("--exact", help="Calculate, with no sampling.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of tables.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Save tables, plots and a report here.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Allow --out to replace earlier results.")]
Also = Annotated[
    list[str] | None,
    Option(metavar="FORMAT", help="Save each plot as pdf or svg too. Repeatable."),
]


def read_value(text: str) -> Any:
    """A TOML value; else a list of what stands between commas; else the bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if "," in text or text.startswith("["):
            return [read_value(item.strip(" []")) for item in text.split(",")]
    try:
        return float(text) if any(map(str.isdigit, text)) else text
    except ValueError:
        return text


def read_changes(assignments: list[str] | None) -> dict[str, Any]:
    """Each KEY=VALUE of `--set`. An empty value removes the key."""
    changes = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as world.prior=0.2")
        changes[key] = read_value(text) if text else None
    return changes


def read_scenario(
    name: str,
    changes: list[str] | None = None,
    plugins: list[Path] | None = None,
    trials: float | None = None,
    seed: int | None = None,
) -> "Scenario":
    """The scenario with its plug-ins loaded and the command line's changes made."""
    from abm.scenario.loading import load
    from abm.scenario.plugins import load_plugin

    for plugin in plugins or ():
        load_plugin(plugin)
    given = {key: value for key, value in (("trials", trials), ("seed", seed)) if value is not None}
    return load(name, read_changes(changes) | given)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Progress and time left, on standard error, once the work has taken a second.

    A terminal gets a bar, and a log a line every ten seconds.
    """
    due = time.monotonic() + 1
    bar: Any = None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal bar, due
            if bar is None and (done == total or time.monotonic() < due):
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    speed_estimate_period=3600,
                )
                bar.add_task(description, completed=done, total=total)
                if bar.console.is_terminal:
                    stack.enter_context(bar)
                due += 9
            task = bar.tasks[0]
            bar.update(task.id, completed=done, total=total)
            if not bar.console.is_terminal and task.time_remaining and time.monotonic() >= due:
                left = timedelta(seconds=task.time_remaining)
                tell(f"{description}: {task.percentage:.0f}%, {left} left")
                due = time.monotonic() + 10

        yield advance


def claim(
    out: Path | None, overwrite: bool, also: list[str] | None, needs: Collection[str] = ()
) -> None:
    """Refuse a folder or a format before the work, and not after it."""
    from abm.experiments.result import formats
    from abm.io.folder import OF_A_RESULT, Folder

    if formats(also) and not out:
        raise InputError("--also: needs a folder to save the plots in; add --out DIR")
    if out:
        Folder(out, overwrite, [*OF_A_RESULT, *needs])
    elif overwrite:
        remark("--overwrite has no effect without --out.")


def show(
    result: "Result",
    as_json: bool,
    out: Path | None = None,
    overwrite: bool = False,
    also: list[str] | None = None,
) -> None:
    """Print a result, and save it if there is a folder for it."""
    from abm.io.files import to_json

    if as_json:
        sys.stdout.write(to_json(result.to_dict()))
    else:
        result.page().print()
    if out:
        tell_saved(result.save(out, overwrite, also))


def tell_saved(folder: Path) -> None:
    """Point to the report."""
    tell(f"Saved {folder / 'report.html'}")


def tell(message: str) -> None:
    """Messages go to standard error, so that standard output holds only results."""
    print(message, file=sys.stderr)
