"""The page's views, one a file."""

from abm.server.panes.base import Pane
from abm.server.panes.decision import ThisDecision
from abm.server.panes.evidence import Evidence
from abm.server.panes.learning import Learning
from abm.server.panes.network import Network
from abm.server.panes.so_far import SoFar
from abm.server.panes.sweep import Sweep

__all__ = ["Pane", "panes"]


def panes() -> dict[str, Pane]:
    """A fresh set of views by name, in the order of their tabs."""
    return {each.name: each() for each in (ThisDecision, Network, Learning, SoFar, Evidence, Sweep)}
