"""The tables of `abm sweep`, and the choice of plots to suit its axes."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import counted, in_words
from abm.views import curves, maps
from abm.views.grid import Grid, Results, axis_name, column_name, labels
from abm.views.names import key_in_words
from abm.views.page import Heading, Page, Part, Plot, Table, digits_for, interval, number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Data = dict[str, Any]
TALK = ("unanimous_right", "unanimous_right_se", "mean_rounds", "mean_rounds_se")
"""What is plotted unasked if the members deliberate."""
_MOST_ROWS = 30
_FEW_FACETS = 6


def plots(about: Data, table: "pd.DataFrame") -> "dict[str, Figure]":
    """Curves for one axis, maps for two, facets beyond, and clouds for sampled points."""
    results, title, found = Results(about, table), about["title"], {}
    columns = [x for x in dict.fromkeys([*about["plot"], *TALK[::2]]) if results.has(x)]
    if about["samples"]:
        for column, rules in about.get("sensitivity", {}).items():
            rough = "samples_needed" in about
            found[f"{column}-sensitivity"] = curves.sensitivity(rules, about["axes"], column, rough)
        return found | {x: curves.clouds(results, about["axes"], x, title) for x in columns}
    if not columns:
        return found
    grid = Grid(about)
    mapped, compared = len(grid.varied) > 1, len(results.rules) > 1
    lined = not mapped or min(len(grid.scales[x]) for x in grid.longest(2)) <= _FEW_FACETS
    if mapped and compared:
        found |= {"gain": maps.gain(results, grid), "winner": maps.winner(results, grid)}
    for column in columns:
        by_rule = results.differs_by_rule(column)
        if lined:
            found[column] = curves.curves(results, grid, column, title, by_rule)
        elif column != "loss" or not compared:
            found[f"{column}-map"] = maps.heat(results, grid, column, title, by_rule)
    times = [name for name in table if name.startswith("time.") and not name.endswith("_se")]
    if about.get("timed") and results.has("mean_time"):
        times = ["mean_time"]
    moved = [name for name in times if _moves(results[name])]
    if lined and moved:
        found["speed-accuracy"] = curves.speed_and_accuracy(results, grid, moved[0], title)
    return found


def _moves(times: np.ndarray) -> bool:
    return bool(np.any(np.fmax.reduce(times, axis=1) > 1.1 * np.fmin.reduce(times, axis=1)))


def page(about: Data, table: "pd.DataFrame") -> Page:
    """Every point if they are few, and otherwise each rule's range."""
    results, points, failures = Results(about, table), about["points"], about["failures"]
    axes = ", ".join(map(axis_name, about["axes"]))
    design = f" ({about['design']})" if about["samples"] else ""
    parts: list[Part] = [Heading("Results"), f"{counted(points, 'point')} over {axes}{design}"]
    conclusion = ""
    if results.rules:
        best, clear = results.winners()
        parts += [_method(about, results), _losses(about, results, best)]
        conclusion = _conclusion(results, best, clear)
    if results.rules and (missing := [x for x in about["plot"] if not results.has(x)]):
        parts.append(f"Not plotted, as no point has it: {', '.join(missing)}.")
    parts += about.get("notes", ())
    if reused := about.get("reused"):
        parts.append(f"Reused {reused:,} of {counted(points, 'point')} from an earlier run.")
    if failures:
        parts += [f"Point {x['point']} ({x['at']}) failed: {x['error']:.300}" for x in failures[:5]]
        conclusion = f"{len(failures):,} of {points:,} points failed. {conclusion}".strip()
    parts += map(Plot, ["gain", "winner", *about["plot"]])
    for column, rules in about.get("sensitivity", {}).items():
        parts += [Heading("What matters most"), f"Sobol indices of {column_name(column)}"]
        parts += [_indices(rules), Plot(f"{column}-sensitivity")]
    if needed := about.get("samples_needed"):
        conclusion += (
            f" {about['samples']:,} samples are too few to trust the Sobol indices; "
            f"try --samples {needed}."
        )
    return Page(about["title"] or "Sweep", parts, conclusion.strip())


def varied(about: Data, usual: Callable[[str], str]) -> Table:
    """What the sweep changes from one point to the next. `usual` gives a key's own value."""
    rows = []
    for number_of_axis, axis in enumerate(about["axes"], 1):
        for place, key in enumerate(axis["keys"]):
            values = labels([row[place] for row in axis["values"]])
            values = [f"– (that is, {usual(key)})" if x == "–" else x for x in values]
            if len(values) > 12:
                values = [*values[:3], "…", f"{values[-1]} ({len(values):,} values)"]
            if axis.get("span"):
                values = [" to ".join(labels(axis["span"]))]
            rows.append(
                [key_in_words(key), key, str(number_of_axis), "; ".join(values) or "sampled"]
            )
    how = "Each combination of the axes' values is a point. Settings on one axis move together."
    if about["samples"]:
        how = f"The points are a sample of these, by the {about['design']} design."
    return Table(["varied", "key", "axis", "values"], rows, how)


def _method(about: Data, results: Results) -> str:
    if about["exact"]:
        widest = np.nanmax(results["loss_high"] - results["loss"])
        return "Loss, with no sampling" + (f", to within ±{number(widest, 1)}" if widest else "")
    fewest, most = results.table["trials"].min(), results.table["trials"].max()
    trials = f"{fewest:,} to {most:,}" if most > fewest else f"{fewest:,}"
    found, sampling = results.standings, f"{trials} trials a point, seed {about['seed']}"
    sampled = ~found.exact & ~np.isnan(found.loss[0])
    if not sampled.any():
        return f"Exact loss; the saved table also has {sampling}"
    widest = number(np.max((found.loss[2] - found.loss[1])[sampled]), 2)
    said = f"from {sampling}; the widest 95% interval spans {widest}"
    if not found.exact.any():
        return f"Loss {said}"
    names = [rule for rule, row in zip(results.rules, sampled, strict=True) if row.any()]
    return f"Exact loss where known, and for {in_words(names)} {said}"


def _losses(about: Data, results: Results, best: np.ndarray) -> Table:
    losses = results.standings.loss[0]
    shown = partial(number, digits=digits_for([np.nanmin(losses), np.nanmax(losses)]))
    if about["samples"] or about["points"] > _MOST_ROWS:
        rows = [
            [rule, *map(shown, np.nanquantile(loss, [0, 0.5, 1])), f"{wins.sum():,}"]
            for rule, loss, wins in zip(results.rules, losses, best, strict=True)
        ]
        caption = "Each rule's loss per decision, over all the points."
        return Table(["rule", "least", "median", "most", "points won or tied"], rows, caption)
    keys = [key for axis in about["axes"] for key in axis["keys"]]
    named = [zip(*map(labels, zip(*x["values"], strict=True)), strict=True) for x in about["axes"]]
    rows = [
        [value for values in point for value in values]
        + [shown(None if np.isnan(loss) else loss) for loss in losses[:, place]]
        for place, point in enumerate(product(*named))
    ]
    return Table([*keys, *results.rules], rows, "Each rule's loss at each point.", len(keys))


def _conclusion(results: Results, best: np.ndarray, clear: np.ndarray) -> str:
    if len(results.rules) == 1:
        return ""
    wins = best.sum(axis=1)
    leaders = [rule for rule, won in zip(results.rules, wins, strict=True) if won == wins.max()]
    unsure = int(np.sum(best[wins.argmax()] & ~clear))
    noise = f"; at {unsure:,} of those the lead may be noise" if unsure else ""
    where = f"{wins.max():,} of {best.any(axis=0).sum():,} points"
    who = in_words(leaders) if len(leaders) < 4 else f"{leaders[0]} and {len(leaders) - 1} more"
    return f"{who} lost least, or tied, at {where}{noise}."


def _indices(rules: Data) -> Table:
    rows = [
        [f"{rule}: {axis}"]
        + [
            cell
            for order in ("first_order", "total_order")
            for cell in (f"{each[order]:z.3f}", interval(np.round(each[f"{order}_interval"], 3)))
        ]
        for rule, axes in rules.items()
        for axis, each in axes.items()
    ]
    return Table(["rule and axis", "first order", "95% interval", "total", "95% interval"], rows)
