"""What one tab holds, and what it does when asked. Nothing here needs a browser."""

import logging
import time
from base64 import b64decode
from collections.abc import Callable
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from abm.config.errors import InputError, counted
from abm.io import files
from abm.scenario import loading
from abm.scenario.definition import Scenario
from abm.server import edits
from abm.server.budget import Work
from abm.server.controls import FORMS, Control, Section, Sliders, sections
from abm.server.live import JUMP, Live
from abm.server.tabs import Tab, tabs

LARGEST_UPLOAD = 2 * 2**20
_PATIENCE = 0.15
"""Seconds of long work after which the page is redrawn, and can be told something else."""


class Session:
    """A scenario in play, the view that is open, and any long work under way."""

    live: Live

    def __init__(self, scenario: Scenario) -> None:
        self._model = scenario.model
        """The user's own, which stays when another scenario is opened."""
        self.message = ""
        self.tabs = tabs()
        self.tab: Tab = next(iter(self.tabs.values()))
        self._questions = loading.scenarios()
        self._errand: Work | None = None
        self._progress = 0.0
        self._knobs: list[Control] = []
        self._open(scenario)

    def act(self, action: dict[str, Any]) -> dict[str, Any]:
        """Do one thing. If it fails, the page says why and carries on as it was."""
        verbs: dict[str, Callable[..., Any]] = {
            "bundled": self._bundled,
            "upload": self._upload,
            "set": self._set,
            "reshape": self._reshape,
            "reset": lambda: self._start(self.scenario),
            "step": lambda count=1: self.tab.step(self.live, max(1, int(count))),
            "jump": lambda: self._begin(self.live.jump()),
            "disagree": lambda: self._begin(self.live.find_disagreement()),
            "stop": lambda: self._begin(None),
            "view": lambda name: setattr(self, "tab", self.tabs[name]),
            "turn": self._turn,
            "download": self._download,
            "dismiss": lambda: None,
            "wait": lambda: None,
        }
        try:
            if action["do"] != "wait" and not action.get("playing"):
                self.message = ""
            reply = verbs[action["do"]](**action.get("with", {}))
            self._work()
        except Exception as error:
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
        source = self.scenario.source
        return {
            "title": self.scenario.title or source,
            "source": source,
            "question": self._questions.get(source, ""),
            "bundled": list(self._questions),
            "seed": str(self.scenario.seed),
            "views": [name for name, tab in self.tabs.items() if tab.suits(self.scenario)],
            "view": self.tab.name,
            "regions": {"set": self._sections, "turn": [asdict(Section("", self._knobs))]},
            "forms": FORMS,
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

    def _open(self, scenario: Scenario) -> None:
        self._start(scenario, Sliders())
        self.tabs = tabs()
        self.tab = self.tabs[self.tab.name]
        self._restart_tabs()

    def _start(self, scenario: Scenario, sliders: Sliders | None = None) -> None:
        """Nothing changes until the new scenario has made a decision."""
        live = Live(scenario := scenario.seeded())
        self.close()
        self.scenario, self.live = scenario, live
        self._sliders: Sliders = sliders or self._sliders
        found = sections(scenario)
        self._controls = {each.key: each for section in found for each in section.controls}
        for control in self._controls.values():
            self._sliders.fit(control)
        self._controls["seed"] = Control("seed", "seed", "whole")
        self._sections = [asdict(section) for section in found]
        self._restart_tabs()

    def _restart_tabs(self) -> None:
        for tab in self.tabs.values():
            tab.restart(self.scenario, self._controls)
        if not self.tab.suits(self.scenario):
            self.tab = next(iter(self.tabs.values()))

    def _bundled(self, name: str) -> None:
        if name not in self._questions:  # `load` would take any other name as a path
            raise InputError(f"{name}: is not a bundled scenario")
        self._open(loading.load(name).using(self._model))

    def _upload(self, name: str, content: str) -> None:
        if len(data := b64decode(content)) > LARGEST_UPLOAD:
            limit = f"{LARGEST_UPLOAD // 2**20} MB"
            raise InputError(f"{name}: is larger than the page's limit of {limit}; use `abm run`")
        self._open(loading.parse(files.decode(data, name), name).using(self._model))

    def _set(self, key: str, value: Any = None) -> None:
        if control := self._controls.get(key):  # an earlier change may have removed it
            self._start(edits.edited(self.scenario, key, edits.read(control, value)))

    def _reshape(self, key: str, value: str) -> None:
        self._start(edits.reshaped(self.scenario, key, value))

    def _turn(self, key: str, value: Any) -> None:
        for knob in self.tab.knobs(self.live):
            if knob.key == key:
                self.tab.turn(key, edits.read(knob, value))

    def _download(self, what: str) -> dict[str, Any]:
        stem = PurePath(self.scenario.source).stem
        if what == "toml":
            return {"file": [f"{stem}.toml", self.scenario.to_toml()]}
        if what == "csv":
            return {"file": [f"{stem}-results.csv", files.to_csv(self.live.result.to_frame())]}
        results = self.live.stats | {"versions": files.versions()}
        return {"file": [f"{stem}-results.json", files.to_json(results)]}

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
