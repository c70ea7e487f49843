"""A sweep's figures over two axes at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.drawing import add_legend, log_ticks, name_columns, name_sides, panels, room
from abm.views.grid import Grid, Results, Scale, column_name, labels
from abm.views.names import inches, wrapped
from abm.views.style import colour_of_no_rule, looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 24
_MOST_TIES = 6
"""Sets of rules that get a colour of their own; the rest share one."""


def _ticks(scale: Scale, space: float) -> tuple[Any, list[str]]:
    """Cells are of one size however the values are spaced, so round values go between them."""
    from matplotlib.ticker import MaxNLocator

    if scale.numbers is None:
        places = scale.named(space)
        return places, [scale.labels[place] for place in places]
    if len(scale) <= 12:
        places = list(range(0, len(scale), -(-len(scale) // 7)))
        numbers = scale.numbers[places].tolist()
        # So that 0.9999 is not shown as 1.
        return places, labels([*numbers, 1.0] if max(numbers) < 1 else numbers, 3)[: len(places)]
    low, high = scale.numbers[[0, -1]]
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=scale.numbers.dtype.kind == "i")
    found = (log_ticks(low, high) if scale.log else locator).tick_values(low, high)
    values = [x for x in found if low - 1e-9 * abs(low) <= x <= high + 1e-9 * abs(high)]
    return np.interp(values, scale.numbers, range(len(scale))), labels(values)


def _maps(
    grid: Grid, images: dict[str, np.ndarray], title: str, caption: str, columns: int, **look: Any
) -> Any:
    """A panel for each image (x, y), and the last one drawn."""
    across, up = (grid.scales[place] for place in grid.longest(2))
    caption += f" Each cell is one {across.name} (across) and one {up.name} (up)."
    plot, every = panels(caption, title, list(images), columns, sharex=True, sharey=True)
    rows, names = _ticks(up, 2.2)
    names = [wrapped(name, 2.2) for name in names]
    plot.set_figwidth(plot.get_figwidth() + max(map(inches, names), default=0))
    for axes, image in zip(every, images.values(), strict=True):
        drawn = axes.imshow(
            image.swapaxes(0, 1), origin="lower", aspect="auto", interpolation="nearest", **look
        )
        axes.set_facecolor("0.6")  # shows through where there is no figure
        axes.set_yticks(rows, names)
    name_columns(every, *_ticks(across, room(every[0])))
    name_sides(every, across.name, up.name)
    return drawn


def _dot(axes: Any, cells: np.ndarray) -> None:
    size = min(5, 60 / max(cells.shape))
    look = {"markersize": size, "color": "0.15", "markeredgecolor": "white", "mew": size / 8}
    axes.plot(*np.nonzero(cells), "o", scalex=False, scaley=False, **look)


def _by_rule(
    grid: Grid,
    rules: dict[str, np.ndarray],
    title: str,
    caption: str,
    unit: str,
    dotted: dict[str, np.ndarray] | None = None,
    **look: Any,
) -> "Figure":
    if len(rules) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} rules are shown."
        rules = dict(list(rules.items())[:_MOST_PANELS])
    facets, note = grid.facets(grid.longest(2), max(2, min(12, _MOST_PANELS // len(rules))))
    images = {
        f"{rule}\n{facet}".strip(): values[places]
        for facet, places in facets.items()
        for rule, values in rules.items()
    }
    if any(np.isnan(image).any() for image in images.values()):
        caption += " Grey cells have no figure."
    columns = 4 if len(images) > 12 else 3
    if len(facets) > 1 and len(rules) in (2, 3, 4):  # so that a column shows one rule
        columns = 4 if len(images) > 6 and len(rules) == 2 else len(rules)
    drawn = _maps(grid, images, title + note, caption, columns, **look)
    plot = drawn.figure
    shown = [(rule, places) for places in facets.values() for rule in rules]
    for axes, (rule, places) in zip(plot.axes, shown, strict=True):
        if dotted:
            _dot(axes, dotted[rule][places])
    unit = wrapped(unit, 2.8)
    plot.colorbar(drawn, ax=plot.axes, label=unit, format="%g", aspect=6 * plot.get_figheight())
    return plot


@styled
def gain(results: Results, grid: Grid) -> "Figure":
    """What each rule saves over the baseline: blue where it is better and red where worse."""
    gains, unit = results.gain()
    reach = np.fmax.reduce(np.abs(gains), axis=None, initial=0) or 1
    if unit.startswith("%") and reach > 100:
        reach, unit = 100, f"{unit}\n(darkest red: -100 or worse)"
    one_baseline = np.all((results["difference"][0] == 0) | np.isnan(gains).all(axis=0))
    rules = dict(list(zip(results.rules, gains, strict=True))[int(one_baseline) :])
    baseline = results.rules[0] if one_baseline else "the first rule of each point"
    title = f"Gain over {baseline}"
    caption = f"Where each rule loses less than {baseline} (blue), and where more (red)."
    unsure = dict(zip(results.rules, results.unsure(), strict=True))
    if any(unsure[rule].any() for rule in rules):
        title += "; dotted where it may be noise"
        caption += " A dot marks a difference whose 95% interval includes zero."
    colours = {"cmap": "RdBu", "vmin": -reach, "vmax": reach}
    return _by_rule(grid, rules, title, caption, unit, unsure, **colours)


@styled
def heat(results: Results, grid: Grid, column: str, title: str, by_rule: bool) -> "Figure":
    """One figure itself."""
    values, names = results[column], results.rules if by_rule else [""]
    rules = {name: x for name, x in zip(names, values, strict=False) if not np.isnan(x).all()}
    low, high, unit = np.nanmin(values), np.nanmax(values), column_name(column)
    caption = f"The {unit}, by colour."
    return _by_rule(grid, rules, title, caption, unit, vmin=low - (low == high), vmax=high)


@styled
def winner(results: Results, grid: Grid) -> "Figure":
    """The rules that lose least at each point."""
    from matplotlib.patches import Patch

    best, clear = results.winners()
    facets, note = grid.facets(grid.longest(2), 12)
    teams, team, sizes = np.unique(best.T, axis=0, return_inverse=True, return_counts=True)
    names = {}
    for place in np.argsort(-sizes, kind="stable"):
        won = [rule for rule, wins in zip(results.rules, teams[place], strict=True) if wins]
        if won:
            names[place] = "all equal" if teams[place].all() else " = ".join(won)
    ties = [place for place in names if teams[place].sum() > 1]
    names |= dict.fromkeys(ties[_MOST_TIES:], "other ties")
    colours = {rule: look["color"] for rule, look in looks(results.rules).items()}
    for number, place in enumerate(ties):
        colours.setdefault(names[place], colour_of_no_rule(number, len(results.rules)))
    marks = {name: Patch(color=colours[name]) for name in names.values()}
    palette = np.zeros((len(teams), 4))
    for place, name in names.items():
        palette[place] = marks[name].get_facecolor()
    images = {facet: palette[team.ravel()][places] for facet, places in facets.items()}
    title, caption = (
        "The rule that loses least",
        "The rule that loses least; = joins rules that tie.",
    )
    if not clear.all():
        title += "; dotted where its lead may be noise"
        caption += " A dot marks a lead that may be sampling noise."
    plot = _maps(grid, images, title + note, caption, 3).figure
    for axes, places in zip(plot.axes, facets.values(), strict=True):
        _dot(axes, ~clear[places])
    add_legend(plot, marks)
    return plot
