"""`abm sweep`, `abm redraw` and `abm design`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import abm
from abm.cli import options as o
from abm.cli.cluster import Scheduler, executor_for
from abm.config.errors import InputError

Plot = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A figure to plot, such as power.  [default: loss]"),
]
_RANGE = ("from", "to", "steps", "scale")


def _read_axis(text: str) -> tuple[str, Any]:
    """KEY=1,3,5 or KEY=FROM:TO[:STEPS][:log]; with nothing after the key, its values are None."""
    key, _, values = (part.strip() for part in text.partition("="))
    parts = [o.read_value(part.strip()) for part in values.split(":")]
    if len(parts) > 1 and isinstance(parts[0], int | float):
        if len(parts) > len(_RANGE):
            raise InputError(f"--vary {text}: write a range as FROM:TO:STEPS, such as 0.1:0.9:9")
        names = ("from", "to", "scale") if parts[2:] == ["log"] else _RANGE
        return key, dict(zip(names, parts, strict=False))
    return key, o.read_value(values) if values else None


def sweep(
    scenario: o.ScenarioName,
    out: Annotated[Path, Option(metavar="DIR", help="Keep the work and the results here.")],
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUES", help="An axis: KEY=1,3,5 or KEY=FROM:TO:STEPS[:log]."),
    ] = None,
    design: Annotated[
        str | None,
        Option(metavar="NAME", help="grid, together, latin-hypercube, sobol or sensitivity."),
    ] = None,
    samples: Annotated[int | None, Option(help="How many points a sampled design draws.")] = None,
    changes: o.Changes = None,
    trials: o.Trials = None,
    precision: Annotated[
        float | None, Option(metavar="SE", help="Sample until each loss has this standard error.")
    ] = None,
    exact: o.Exact = False,
    seed: o.Seed = None,
    plot: Plot = None,
    also: o.Also = None,
    workers: o.Workers = None,
    scheduler: Scheduler = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Run a scenario at many points. Repeat the command to resume it."""
    setup = o.read_scenario(scenario, changes, plugins, trials, seed)
    # A key that is fixed here is no longer one of the file's axes.
    axes: dict[str, Any] = dict.fromkeys(o.read_changes(changes))
    for text in vary or ():
        if "=" not in text:
            raise InputError(f"--vary {text}: give its values too, such as {text}=1,3,5")
        axes.update([_read_axis(text)])
    axes |= {key: x for key, x in (("design", design), ("samples", samples)) if x is not None}
    how: dict[str, Any] = {"trials": trials and setup.trials, "seed": seed, "exact": exact}
    how |= {
        "precision": precision,
        "out": out,
        "overwrite": overwrite,
        "plot": plot,
        "also": also,
        "workers": workers,
    }
    try:
        with executor_for(scheduler) as executor, o.progress_bar("Sweeping") as progress:
            warnings.filterwarnings("ignore", ".* points failed")  # the page says so
            result = abm.sweep(setup, axes, executor=executor, progress=progress, **how)
    except KeyboardInterrupt:
        o.tell("Stopped. Repeat the command to go on from the points that were finished.")
        raise
    o.show(result, as_json)
    o.tell_saved(out)
    if result.failures:
        o.tell(f"error: some points failed; see {out / 'failures.csv'}. A repeat tries them again.")
        raise Exit(1)


def redraw(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of a sweep.")],
    plot: Plot = None,
    also: o.Also = None,
    as_json: o.Json = False,
) -> None:
    """Draw a saved sweep's plots and report again."""
    o.show(abm.redraw(folder, plot, also), as_json)
    o.tell_saved(folder)


def design(
    scenario: o.ScenarioName,
    vary: Annotated[
        str, Option(metavar="KEY[=FROM:TO]", help="The key to choose, and where to look.")
    ],
    loss: Annotated[float | None, Option(help="The most loss per decision.")] = None,
    power: Annotated[float | None, Option(help="The least share of positives to catch.")] = None,
    false_alarm_rate: Annotated[
        float | None, Option(help="The largest share of negatives to call positive.")
    ] = None,
    member_cost: Annotated[
        float | None, Option(help="A member's cost per decision; finds the cheapest size.")
    ] = None,
    least_loss: Annotated[
        bool, Option("--least-loss", help="Find the value that loses least.")
    ] = False,
    changes: o.Changes = None,
    trials: o.Trials = None,
    seed: o.Seed = None,
    exact: o.Exact = False,
    workers: o.Workers = None,
    scheduler: Scheduler = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
    out: o.Out = None,
    also: o.Also = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Find how large a group, or any other key, must be to meet a target or to lose least."""

    setup = o.read_scenario(scenario, changes, plugins, trials, seed)
    o.claim(out, overwrite, also)
    key, values = _read_axis(vary)
    aims: dict[str, Any] = {"loss": loss, "power": power, "false_alarm_rate": false_alarm_rate}
    how: dict[str, Any] = {"member_cost": member_cost, "exact": exact, "workers": workers}
    how |= {"least_loss": least_loss, "trials": trials and setup.trials, "seed": seed}
    with executor_for(scheduler) as executor, o.progress_bar("Searching") as progress:
        result = abm.design(setup, key, values, **aims, **how, executor=executor, progress=progress)
    o.show(result, as_json, out, overwrite, also)


COMMANDS = (sweep, redraw, design)
