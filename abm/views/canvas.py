"""Our kind of Matplotlib figure. Import it only to draw, since Matplotlib is slow to load."""

from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure


class JournalFigure(Figure):
    """However it is saved, it has TrueType fonts, as journals ask, and none of Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)
