"""Real panels: learn from a table of votes, then decide new cases."""

from abm.panels.deciding import decide
from abm.panels.fitting import FitResult, fit

__all__ = ["FitResult", "decide", "fit"]
