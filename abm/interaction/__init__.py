"""Ways in which members depend on each other or on their past. Each is a component of the model.

Importing an interaction makes it known to scenarios.
"""

from abm.interaction.base import Component, Interaction
from abm.interaction.cases import Cases
from abm.interaction.deliberation import Deliberation
from abm.interaction.learning import Learning

__all__ = ["Cases", "Component", "Deliberation", "Interaction", "Learning"]
