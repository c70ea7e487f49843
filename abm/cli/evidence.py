"""`abm evidence` and `abm figures`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import abm
from abm.cli import options as o
from abm.cli.cluster import Scheduler, executor_for


def _ratio(text: str) -> float:
    """Odds as people write them: 0.1, 1/10 or 1:10."""
    above, _, below = text.replace(":", "/").partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        raise BadParameter(f"write one number, such as 0.1 or 1/10, not '{text}'") from None


def _number(flag: str, text: str) -> object:
    return Option(flag, parser=_ratio, metavar="X", help=text)


def evidence(
    scenario: Annotated[
        str | None,
        Argument(metavar="SCENARIO", help="A scenario file, or a name from `abm scenarios`."),
    ] = None,
    thresholds: Annotated[
        list[float] | None,
        _number("--threshold", "A Bayes factor to act at; repeat it.  [default: 1, 3.2, 10, 100]"),
    ] = None,
    prior_odds: Annotated[
        float | None, _number("--prior-odds", "The odds on positive, in place of world.prior.")
    ] = None,
    loss_gain: Annotated[
        float | None,
        _number("--loss-gain", "A wrong yes's loss over a right yes's gain, in place of [loss]."),
    ] = None,
    member: Annotated[
        str | None, Option(metavar="NAME", help="One member alone, such as experts or experts.2.")
    ] = None,
    samples: Annotated[
        Path | None, Option(metavar="FILE", help="A table of true states and Bayes factors.")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="B|ln|log10", help="The samples' scale, if no header says it.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The samples' column of Bayes factors.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The samples' state that a large B favours.")
    ] = None,
    changes: o.Changes = None,
    trials: o.Trials = None,
    seed: o.Seed = None,
    exact: Annotated[
        bool | None,
        Option(help="Insist on calculating, or on simulating.  [default: calculate if possible]"),
    ] = None,
    workers: o.Workers = None,
    scheduler: Scheduler = None,
    plugins: o.Plugins = None,
    as_json: o.Json = False,
    out: o.Out = None,
    also: o.Also = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Show how often a Bayes factor misleads, and where to put its threshold."""
    from abm.experiments.evidence.bayes_factors import JEFFREYS

    source: dict[str, Any]
    if scenario is None:
        source = {"changes": o.read_changes(changes), "trials": trials, "seed": seed}
    else:
        source = {
            "scenario": o.read_scenario(scenario, changes, plugins, seed=seed),
            "trials": trials,
        }
    o.claim(out, overwrite, also)
    with executor_for(scheduler) as executor, o.progress_bar("Sampling") as progress:
        result = abm.evidence(
            **source,
            thresholds=thresholds or JEFFREYS,
            prior_odds=prior_odds,
            loss_gain=loss_gain,
            member=member,
            exact=exact,
            workers=workers,
            executor=executor,
            progress=progress,
            samples=samples,
            scale=scale,
            column=column,
            positive=positive,
        )
    o.show(result, as_json, out, overwrite, also)


def figures(
    out: Annotated[Path, Option(metavar="DIR", help="Save the figures and their numbers here.")],
    trials: o.Trials = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    also: o.Also = None,
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Redraw the figures of both papers, and measure Jenkins' claims."""

    with o.progress_bar("Computing") as progress:
        result = abm.figures(
            out,
            trials=trials,
            seed=seed,
            workers=workers,
            overwrite=overwrite,
            also=also,
            progress=progress,
        )
    o.show(result, as_json)
    o.tell_saved(out)


COMMANDS = (evidence, figures)
