"""The widget that joins page.vue to a session.

The browser asks for one thing at a time and waits for the frame that answers it, in play too.
So no thread steps the model while a control changes it, and a closed tab costs nothing.
"""

import json
from pathlib import Path
from typing import Any

from ipyvue import VueTemplate
from traitlets import Instance, Unicode

from abm.scenario.definition import Scenario
from abm.server.session import Session


class Console(VueTemplate):
    """The whole page. State travels as JSON text, since widgets give some strings a meaning."""

    template_file = (__file__, "page.vue")
    css = Unicode(Path(__file__).with_name("page.css").read_text(encoding="utf-8")).tag(sync=True)
    scenario = Instance(Scenario)
    form = Unicode().tag(sync=True)
    """The controls, which seldom change."""
    frame = Unicode().tag(sync=True)
    """The open view."""

    def __init__(self, **traits: Any) -> None:
        self.session = Session(traits["scenario"])
        super().__init__(**traits, **self._state({}))

    def vue_act(self, action: dict[str, Any]) -> None:
        """Do what the browser asks, and answer it."""
        reply = self.session.act(action) | {"ticket": action.get("ticket")}
        with self.hold_sync():
            for name, text in self._state(reply).items():
                setattr(self, name, text)

    def _state(self, reply: dict[str, Any]) -> dict[str, str]:
        frame = self.session.frame() | reply
        return {"form": json.dumps(self.session.form()), "frame": json.dumps(frame)}

    def close(self) -> None:
        if hasattr(self, "session"):
            self.session.close()
            super().close()
