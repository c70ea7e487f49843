"""The look that all our plots share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),  # Okabe & Ito
    *("#882255", "#999933", "#332288", "#888888"),  # Tol
)
"""Colours that colour-blind readers can tell apart."""
DPI = 200
MARKERS = "os^Dv<>PX*h"

_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # the TrueType fonts that journals ask for
    "savefig.dpi": DPI,
    "text.parse_math": False,  # a user's title may hold dollar signs
}


def styled(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Draw in our style, leaving the caller's Matplotlib settings as they were."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        from matplotlib import rc_context, rcsetup

        colours: Any = {"axes.prop_cycle": rcsetup.cycler(color=COLOURS)}
        with rc_context(_STYLE | colours):
            return draw(*args, **kwargs)

    return in_style


def figure(width: float = 7, height: float = 4) -> "Figure":
    """A figure that pyplot does not track, so that it needs no screen and no closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def log_scale(axis: Any) -> None:
    """Make an x or y axis logarithmic, with plain numbers, since mathtext is off."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
