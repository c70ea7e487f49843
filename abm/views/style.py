"""The look that all our plots share."""

from collections.abc import Callable, Iterable
from colorsys import hsv_to_rgb
from functools import wraps
from itertools import count
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from abm.views import fonts

if TYPE_CHECKING:
    pass

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),  # Okabe & Ito
    *("#882255", "#999933", "#332288", "#EE3377"),  # Tol
)
"""Colours that colour-blind readers can tell apart."""
GREY = "0.35"
"""For marks that stand for no rule."""
DPI = 200
_MARKERS = "os^Dv<>PX*h"
_USUAL_RULES = (
    *("majority", "log-odds", "bayes", "confidence", "quorum", "linear", "best-member"),
    *("cost-weighted", "evidence", "most-confident"),
)

_STYLE = {
    "axes.formatter.useoffset": False,  # or a prior of 0.50001 would read 1
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # for a plug-in's figures, as for ours
    "savefig.dpi": DPI,
    "svg.fonttype": "none",  # text stays text, which an editor can change
    "svg.hashsalt": "abm",  # or no two runs are alike
    "text.parse_math": False,  # a user's title may hold dollar signs
}


def styled(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Draw in our style, leaving the caller's Matplotlib settings as they were."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        from matplotlib import rc_context, rcsetup
        from matplotlib.figure import Figure

        colours: Any = {"axes.prop_cycle": rcsetup.cycler(color=COLOURS)}
        with rc_context(_STYLE | colours):
            drawn = draw(*args, **kwargs)
            if isinstance(drawn, Figure):
                fonts.supply(drawn)
            return drawn

    return in_style


def looks(rules: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour of its own for each rule, and a marker. The usual rules always get the same."""
    rules = list(dict.fromkeys(rules))
    taken = {rule: _USUAL_RULES.index(rule) for rule in rules if rule in _USUAL_RULES}
    free = (place for place in count() if place not in taken.values())
    places = {rule: taken[rule] if rule in taken else next(free) for rule in rules}
    return {
        rule: {"color": _colour(place), "marker": _MARKERS[place % len(_MARKERS)]}
        for rule, place in places.items()
    }


def colour_of_no_rule(number: int, rules: int) -> str:
    """One of a series that `looks` gives to none of so many rules, nor to any usual one."""
    return _colour(len(COLOURS) + rules + number)


def _colour(place: int) -> str:
    if place < len(COLOURS):
        return COLOURS[place]
    # Steps of the golden ratio round the colour wheel never meet, and neighbours lie far apart.
    shade = hsv_to_rgb(0.618034 * place % 1, (0.9, 0.55, 0.75)[place % 3], (0.9, 0.6)[place % 2])
    return "#" + bytes(round(255 * part) for part in shade).hex()
