"""What one tab holds, and what it does when asked. Nothing here needs a browser."""

import logging
import time
from base64 import b64decode
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from abm.config.errors import InputError, counted
from abm.io import files
from abm.scenario import loading
from abm.scenario.definition import Scenario
from abm.server.budget import Work
from abm.server.controls import FORMS, Control, Section, sections
from abm.server.downloads import download
from abm.server.edits import edited
from abm.server.edits.typed import read, retyped
from abm.server.history import History, Versions
from abm.server.live import JUMP, Live
from abm.server.sliders import Sliders
from abm.server.tabs import Tab, tabs

LARGEST_UPLOAD = 2 * 2**20
_PATIENCE = 0.15
"""Seconds of long work after which the page is redrawn, and can be told something else."""
_CHANGES = ("pick", "upload", "revert", "undo", "redo", "set", "apply", "turn")
"""When one of these is refused, its message stays until the next of them, or a dismissal."""


class Session:
    """A scenario in play, the view that is open, and any long work under way."""

    live: Live

    def __init__(self, scenario: Scenario) -> None:
        self._model = scenario.model
        """The user's own, which stays when another scenario is opened."""
        self.message = ""
        self._message_stays = False
        self.tabs = tabs()
        self.tab: Tab = next(iter(self.tabs.values()))
        self._questions = loading.scenarios()
        self._errand: Work | None = None
        self._progress = 0.0
        self._knobs: list[Control] = []
        self._history = History(scenario.seeded())
        self._start(self._history.now, afresh=True)

    @property
    def scenario(self) -> Scenario:
        """As it is now."""
        return self._history.now[0]

    def act(self, action: dict[str, Any]) -> dict[str, Any]:
        """Do one thing. If it fails, the page says why and carries on as it was."""
        verbs: dict[str, Callable[..., Any]] = {
            "pick": self._pick,
            "upload": self._upload,
            "revert": lambda: self._open(self._history.now[-1:]),
            "undo": lambda: self._move(-1),
            "redo": lambda: self._move(1),
            "set": self._set,
            "apply": lambda text, began: self._edit(retyped(self.scenario, text, began)),
            "reset": lambda: self._start(self._history.now),
            "step": lambda count=1: self.tab.step(self.live, max(1, int(count))),
            "jump": lambda: self._begin(self.live.jump()),
            "disagree": lambda: self._begin(self.live.find_disagreement()),
            "stop": lambda: self._begin(None),
            "view": lambda name: setattr(self, "tab", self.tabs[name]),
            "turn": self._turn,
            "download": lambda what: {"file": download(what, self.live, self.scenario, self.tab)},
            "dismiss": lambda: None,
            "wait": lambda: None,
        }
        verb = action.get("do", "")
        by_hand = verb != "wait" and not action.get("playing")
        if verb in (*_CHANGES, "dismiss") or (by_hand and not self._message_stays):
            self.message, self._message_stays = "", False
        try:
            reply = verbs[verb](**action.get("with", {}))
            self._work()
        except Exception as error:
            self._message_stays = verb in _CHANGES
            return self._fail(error)
        return reply or {}

    def frame(self) -> dict[str, Any]:
        """The open view as HTML, and whether there is work left."""
        view: str
        try:
            view, self._knobs = self.tab.draw(self.live), self.tab.knobs(self.live)
        except Exception as error:
            view, self._knobs = "", []
            self._fail(error)
        made = counted(self.live.decisions, "decision")
        return {
            "view": view,
            "status": f"{made} · working, {self._progress:.0%}" if self._errand else made,
            "busy": bool(self._errand or self.tab.work),
        }

    def form(self) -> dict[str, Any]:
        """Everything on the page but the open view, as of the last `frame`."""
        source, history = self.scenario.source, self._history
        return {
            "title": self.scenario.title or source,
            "source": source,
            "question": self._questions.get(source, ""),
            "sources": list(dict.fromkeys([*self._questions, *history.opened])),
            "edited": len(history.now) > 1,
            "undo": history.beside(-1) is not None,
            "redo": history.beside(1) is not None,
            "seed": str(self.scenario.seed),
            "views": [name for name, tab in self.tabs.items() if tab.suits(self.scenario)],
            "view": self.tab.name,
            "regions": {"set": self._sections, "turn": [asdict(Section("", self._knobs))]},
            "forms": list(FORMS),
            "message": self.message,
            "working": bool(self._errand),
            "jump": f"{JUMP:,}",
            "largest": LARGEST_UPLOAD,
        }

    def close(self) -> None:
        """Drop the work under way, and let the model be freed."""
        self._begin(None)
        for tab in self.tabs.values():
            tab.work = None
        if hasattr(self, "live"):
            self.live.close()

    def _start(self, versions: Versions, afresh: bool = False) -> None:
        """Nothing changes until the new scenario has made a decision."""
        live = Live(scenario := versions[0])
        self.close()
        self.live = live
        if afresh:
            self._sliders, self.tabs = Sliders(), tabs()
        found = sections(versions)
        self._controls = {each.key: each for section in found for each in section.controls}
        for control in self._controls.values():
            self._sliders.fit(control, scenario)
        forms = [f"{key}.form" for key, control in self._controls.items() if control.form]
        self._controls |= {key: Control(key, "form", "choice") for key in forms}
        self._controls["seed"] = Control("seed", "seed", "whole")
        self._sections = [asdict(section) for section in found]
        for tab in self.tabs.values():
            tab.restart(versions, self._controls)
        self.tab = self.tabs[self.tab.name]
        if not self.tab.suits(scenario):
            self.tab = next(iter(self.tabs.values()))

    def _open(self, versions: Versions) -> None:
        self._start(versions, afresh=True)
        self._history.add(versions)

    def _open_new(self, scenario: Scenario) -> None:
        self._open((scenario.using(self._model).seeded(),))

    def _pick(self, name: str) -> None:
        if name in self._history.opened:
            self._open(self._history.opened[name])
        elif name in self._questions:  # `load` would take any other name as a path
            self._open_new(loading.load(name))
        else:
            raise InputError(f"{name}: is not a bundled scenario")

    def _upload(self, name: str, content: str) -> None:
        if len(data := b64decode(content)) > LARGEST_UPLOAD:
            limit = f"{LARGEST_UPLOAD // 2**20} MB"
            raise InputError(f"{name}: is larger than the page's limit of {limit}; use `abm run`")
        self._open_new(loading.parse(files.decode(data, name), name))

    def _move(self, steps: int) -> None:
        if versions := self._history.beside(steps):
            self._start(versions, afresh=versions[0].source != self.scenario.source)
            self._history.move(steps)

    def _set(self, key: str, value: Any = None, drag: object = None) -> None:
        if control := self._controls.get(key):  # an earlier change may have removed it
            self._edit(edited(self._history.before(drag), key, read(control, value)), drag)

    def _edit(self, scenario: Scenario, drag: object = None) -> None:
        versions = (scenario.seeded(), *self._history.before(drag))
        self._start(versions)
        self._history.add(versions, drag)

    def _turn(self, key: str, value: Any) -> None:
        for knob in self.tab.knobs(self.live):
            if knob.key == key:
                self.tab.turn(key, read(knob, value))

    def _begin(self, errand: Work | None) -> None:
        self._errand, self._progress = errand, 0.0

    def _work(self) -> None:
        until = time.monotonic() + _PATIENCE
        while (work := self._errand or self.tab.work) and time.monotonic() < until:
            if (done := next(work, None)) is not None:
                self._progress = done
            elif self._errand:
                self._errand = None
            else:
                self.tab.work = None

    def _fail(self, error: Exception) -> dict[str, Any]:
        if isinstance(error, InputError):
            self.message = str(error)
        else:  # a plug-in may raise anything
            logging.getLogger(__name__).error("the page met an error", exc_info=error)
            self.message = f"{type(error).__name__}: {error}"
        return {"failed": True}
