"""A sweep's figures over two axes at a time."""

from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.curves import add_legend, name_sides, panels
from abm.views.grid import COLUMNS, Grid, Results, Scale
from abm.views.style import COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 24


def _ticks(scale: Scale) -> tuple[Any, list[str]]:
    """Cells are of one size however the values are spaced, so round values go between them."""
    from matplotlib.ticker import LogLocator, MaxNLocator

    if scale.numbers is None or len(scale) <= 12:
        places = range(0, len(scale), -(-len(scale) // (12 if scale.numbers is None else 7)))
        labels = [scale.labels[place] for place in places]
        if scale.numbers is not None and scale.numbers.dtype.kind == "f":
            short = [f"{float(f'{x:.3g}'):g}" for x in scale.numbers[places]]
            labels = (
                short
                if len(set(short)) == len(short) and short.count("1") == labels.count("1")
                else labels
            )
        return places, labels
    low, high = scale.numbers[[0, -1]]
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=scale.numbers.dtype.kind == "i")
    ratios = LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=8)
    found = (ratios if scale.log else locator).tick_values(low, high)
    values = [x for x in found if low - 1e-9 * abs(low) <= x <= high + 1e-9 * abs(high)]
    return np.interp(values, scale.numbers, range(len(scale))), [f"{x:g}" for x in values]


def _maps(grid: Grid, images: dict[str, np.ndarray], title: str, columns: int, **look: Any) -> Any:
    """A panel for each image (x, y), and the last one drawn."""
    across, up = (grid.scales[place] for place in grid.longest(2))
    _, every = panels(len(images), title, columns, sharex=True, sharey=True)
    for axes, (heading, image) in zip(every, images.items(), strict=True):
        drawn = axes.imshow(
            image.swapaxes(0, 1), origin="lower", aspect="auto", interpolation="nearest", **look
        )
        axes.set_title(heading, fontsize=9)
        axes.set_facecolor("0.6")  # shows through where there is no figure
        axes.set_xticks(*_ticks(across), rotation=25 if across.numbers is None else 0)
        axes.set_yticks(*_ticks(up))
    name_sides(every, across.name, up.name)
    return drawn


def _by_rule(
    grid: Grid,
    rules: dict[str, np.ndarray],
    title: str,
    unit: str,
    dotted: dict[str, np.ndarray] | None = None,
    **look: Any,
) -> "Figure":
    facets, note = grid.facets(grid.longest(2), max(2, min(12, _MOST_PANELS // len(rules))))
    images = {
        f"{rule}\n{facet}".strip(): values[places]
        for facet, places in facets.items()
        for rule, values in rules.items()
    }
    columns = len(rules) if len(facets) > 1 and 1 < len(rules) < 7 else 3
    drawn = _maps(grid, images, title + note, columns, **look)
    plot = drawn.figure
    shown = [(rule, places) for places in facets.values() for rule in rules]
    for axes, (rule, places) in zip(plot.axes, shown, strict=True):
        if dotted:
            size = min(5, 60 / max(places.shape))
            marks = {
                "markersize": size,
                "color": "0.15",
                "markeredgecolor": "white",
                "mew": size / 8,
            }
            axes.plot(*np.nonzero(dotted[rule][places]), "o", scalex=False, scaley=False, **marks)
    plot.colorbar(drawn, ax=plot.axes, label=unit, format="%g", aspect=6 * plot.get_figheight())
    return plot


def gain(results: Results, grid: Grid) -> "Figure":
    """What each rule saves over the baseline: blue where it is better and red where worse."""
    gains, unit = results.gain()
    reach = np.fmax.reduce(np.abs(gains), axis=None, initial=0) or 1
    if unit.startswith("%") and reach > 100:
        reach, unit = 100, f"{unit}\n(darkest red: -100 or worse)"
    one_baseline = np.all((results["difference"][0] == 0) | np.isnan(gains).all(axis=0))
    rules = dict(list(zip(results.rules, gains, strict=True))[int(one_baseline) : _MOST_PANELS])
    title = f"Gain over {results.rules[0] if one_baseline else 'the first rule of each point'}"
    unsure = dict(zip(results.rules, results.unsure(), strict=True))
    if any(unsure[rule].any() for rule in rules):
        title += "; dotted where it may be noise"
    return _by_rule(grid, rules, title, unit, unsure, cmap="RdBu", vmin=-reach, vmax=reach)


def heat(results: Results, grid: Grid, column: str, title: str, by_rule: bool) -> "Figure":
    """One figure itself."""
    values, names = results[column], results.rules[:_MOST_PANELS] if by_rule else [""]
    rules = {name: x for name, x in zip(names, values, strict=False) if not np.isnan(x).all()}
    low, high = np.nanmin(values), np.nanmax(values)
    return _by_rule(
        grid, rules, title, COLUMNS.get(column, column), vmin=low - (low == high), vmax=high
    )


def winner(results: Results, grid: Grid) -> "Figure":
    """The rules that lose least at each point."""
    from matplotlib.colors import to_rgba_array
    from matplotlib.patches import Patch

    best, clear = results.winners()
    facets, note = grid.facets(grid.longest(2), 12)
    teams, team, sizes = np.unique(best.T, axis=0, return_inverse=True, return_counts=True)
    palette, marks = np.zeros((len(teams), 4)), {}
    ranked = [place for place in np.argsort(-sizes, kind="stable") if teams[place].any()]
    for rank, place in enumerate(ranked):
        names = [rule for rule, won in zip(results.rules, teams[place], strict=True) if won]
        name = "all equal" if teams[place].all() else fill(" = ".join(names), 70)
        name = name if rank < len(COLOURS) - 1 else "others"
        palette[place] = to_rgba_array(COLOURS[min(rank, len(COLOURS) - 1)])
        marks[name] = Patch(color=palette[place])
    colours = palette[team.ravel()]
    colours[~clear, :3] = 0.65 + 0.35 * colours[~clear, :3]
    pale = "" if clear.all() else "; pale where its lead may be noise"
    images = {facet: colours[places] for facet, places in facets.items()}
    plot = _maps(grid, images, f"The rule that loses least{pale}{note}", 3).figure
    add_legend(plot, marks)
    return plot
