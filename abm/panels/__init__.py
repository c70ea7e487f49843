"""Real panels: learn from a table of votes, then decide new cases."""

from abm.panels.deciding import decide
from abm.panels.fitting import fit
from abm.panels.result import FitResult

__all__ = ["FitResult", "decide", "fit"]
