"""All that one tab has made of its scenarios, so that no edit is lost."""

from abm.scenario.definition import Scenario

Versions = tuple[Scenario, ...]
"""A scenario as it is now, then as it was before each edit, back to how it was opened."""


class History:
    """The steps that Undo and Redo walk along."""

    def __init__(self, scenario: Scenario) -> None:
        self._steps: list[Versions] = [(scenario,)]
        self._place = 0
        self._drag: object = None
        self.opened = {scenario.source: self.now}
        """Each scenario as it was left, by its source."""

    @property
    def now(self) -> Versions:
        """The scenario in play."""
        return self._steps[self._place]

    def before(self, drag: object) -> Versions:
        """What an edit starts from. All the moves of one `drag` start from where it began."""
        return self._steps[self._place - self._continues(drag)]

    def add(self, versions: Versions, drag: object = None) -> None:
        """Take a step. One `drag` of a slider makes one step."""
        self._steps[self._place + 1 - self._continues(drag) :] = [versions]
        self._go_to(len(self._steps) - 1)
        self._drag = drag

    def beside(self, steps: int) -> Versions | None:
        """What lies so many steps on, or back if negative."""
        place = self._place + steps
        return self._steps[place] if 0 <= place < len(self._steps) else None

    def move(self, steps: int) -> None:
        """Go to what is `beside`."""
        self._go_to(self._place + steps)
        self._drag = None

    def _continues(self, drag: object) -> bool:
        return drag is not None and drag == self._drag

    def _go_to(self, place: int) -> None:
        self._place = place
        self.opened[self.now[0].source] = self.now
