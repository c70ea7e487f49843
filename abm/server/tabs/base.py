"""What every view has in common."""

from typing import Any, ClassVar

from markupsafe import Markup

from abm.scenario.definition import Scenario
from abm.server.budget import Work
from abm.server.controls import Control
from abm.server.history import Versions
from abm.server.live import Live


class Tab:
    """One tab of the page. It lasts while a scenario is edited, so its knobs keep their places."""

    name: ClassVar[str]
    work: Work | None = None
    """Long work of its own, which advances only while it is open."""

    def suits(self, scenario: Scenario) -> bool:
        """Whether it has anything to show of this scenario."""
        return True

    def restart(self, versions: Versions, controls: dict[str, Control]) -> None:
        """Drop all that came from the scenario before it changed."""

    def draw(self, live: Live) -> Markup:
        """The view as HTML."""
        raise NotImplementedError

    def step(self, live: Live, decisions: int) -> None:
        """What Step does, and Play does again and again."""
        live.step(decisions)

    def knobs(self, live: Live) -> list[Control]:
        """Controls that change the view and not the scenario."""
        return []

    def turn(self, key: str, value: Any) -> None:
        """Take the new value of a knob."""

    def figures(self) -> list[dict[str, Any]]:
        """The rows that its download knob saves, if it has one."""
        return []
