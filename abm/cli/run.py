"""`abm run` and `abm scenarios`."""

import tomllib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import abm
from abm.cli import options as o
from abm.cli.cluster import Scheduler, executor_for
from abm.config.errors import remark


def run(
    scenario: o.ScenarioName,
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
    votes: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also save a table of simulated votes.")
    ] = None,
    cases: Annotated[
        int | None, Option(min=1, help="How many cases that table holds.  [default: 1000]")
    ] = None,
) -> None:
    """Compare a scenario's rules by what their mistakes cost."""
    from abm.io.files import is_input, to_csv, write_file
    from abm.io.folder import OF_A_RESULT

    setup = o.read_scenario(scenario, changes, plugins, trials, seed).seeded()
    if cases and not votes:
        remark("--cases has no effect without --votes.")
    if votes and is_input(votes):
        raise abm.InputError(f"{votes}: is an input, and would be lost; choose another name")
    if votes and out and votes.resolve().parent == out.resolve() and votes.name in OF_A_RESULT:
        raise abm.InputError(f"{votes}: is one of the results in --out; choose another name")
    if votes and votes.exists() and not overwrite:
        raise abm.InputError(f"{votes}: already exists; choose another name, or pass --overwrite")
    table = abm.simulate_votes(setup, cases or 1000) if votes else None
    o.claim(out, overwrite and (bool(out) or not votes), also)  # --overwrite may be for the votes
    with executor_for(scheduler) as executor, o.progress_bar("Sampling") as progress:
        result = abm.run(
            setup,
            trials=setup.trials if trials else None,
            seed=None if votes else seed,
            exact=exact,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    o.show(result, as_json, out, overwrite, also)
    if votes and table is not None:
        votes.parent.mkdir(parents=True, exist_ok=True)
        write_file(votes, to_csv(table))
        o.tell(f"Saved {votes}")


def scenarios(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Print this one's file, to start from.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """List the bundled scenarios, or print one."""
    from abm.io.files import to_json
    from abm.scenario.loading import bundled_text

    if name is not None:
        text = bundled_text(name)
        print(to_json(tomllib.loads(text)) if as_json else text, end="")
        return
    questions = abm.scenarios()
    width = max(map(len, questions))
    lines = "".join(f"{name:{width}}  {question}\n" for name, question in questions.items())
    print(to_json(questions) if as_json else lines, end="")


def schema(plugins: o.Plugins = None) -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from abm.io.files import to_json
    from abm.scenario.plugins import load_plugin

    for plugin in plugins or ():
        load_plugin(plugin)
    print(to_json(abm.schema()), end="")


COMMANDS = (run, scenarios, schema)
