"""The page's views, one a file."""

from abm.server.tabs.base import Tab
from abm.server.tabs.decision import ThisDecision
from abm.server.tabs.evidence import EvidenceTab
from abm.server.tabs.learning import LearningTab
from abm.server.tabs.network import NetworkTab
from abm.server.tabs.race import RaceTab
from abm.server.tabs.so_far import SoFar
from abm.server.tabs.sweep import SweepTab

__all__ = ["Tab", "tabs"]


def tabs() -> dict[str, Tab]:
    """A fresh set of views by name, in the order of their tabs."""
    return {
        each.name: each()
        for each in (ThisDecision, RaceTab, NetworkTab, LearningTab, SoFar, EvidenceTab, SweepTab)
    }
