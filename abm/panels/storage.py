"""`panel.json`, and scenarios of the panel."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import BaseModel, Field, ValidationError, model_validator

from abm.config.errors import BadKey, InputError, suggest
from abm.config.settings import Settings, Share, explain
from abm.io import files
from abm.numerics.arrays import Values
from abm.opinion import Skill
from abm.panels.confidence import Calibration
from abm.panels.copies import Copies
from abm.panels.grades import Grades
from abm.panels.panel import DIGITS, MODEL_RULES, Panel
from abm.panels.pooling import Pooling
from abm.panels.prevalence import Yardstick
from abm.panels.tables import Habits, Labels
from abm.panels.votes import by_name
from abm.task import Loss, Task

FORMAT = 3
LARGEST_FILE = 2**29
_Rate = Annotated[float, Field(gt=0, lt=1)]
_Number = Annotated[float, Field(ge=-1e15, le=1e15, allow_inf_nan=False)]


class _Seat(BaseModel):
    sensitivity: _Rate
    specificity: _Rate
    weight_yes: _Number
    weight_no: _Number
    usual_confidence: _Number
    labels: dict[str, _Number]
    """What each answer adds to the weight of its vote."""
    silence: Literal[1, 0, -1] | None
    """The vote that no answer stands for, unless it is a mere absence."""


_NUMBERS = ("sensitivity", "specificity", "weight_yes", "weight_no", "usual_confidence")


class _Copies(Settings):
    members: list[str] = Field(min_length=2)
    overlap: Share


class _Confidence(Settings):
    stated: list[_Number] = Field(min_length=1)
    scores: list[_Number]
    coefficients: tuple[_Number, _Number, _Number, _Number]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.scores) != len(self.stated) or sorted(self.stated) != self.stated:
            raise BadKey("stated", "must rise, and have one of `scores` for each value")
        return self


class _File(Settings):
    format: int = Field(ge=1)
    recommended: str
    prior: Share
    prevalence: _Rate
    loss: Loss
    labels: Labels
    table: Habits
    quorum: int = Field(ge=0, le=10**9)
    usual_size: int = Field(ge=1, le=10**9)
    intercept: _Number
    overlap: Share
    doubt: float = Field(ge=0, lt=1)
    copies: list[_Copies]
    confidence_weight: _Number
    confidence: _Confidence | None
    # Format 2 has none of these three.
    dropped: tuple[str, ...] = ()
    referral_cost: _Number | None = Field(default=None, ge=0)
    yardstick: Yardstick | None = None
    newcomer: _Seat
    members: dict[str, _Seat]


def _from_format_1(table: dict[str, Any]) -> dict[str, Any]:
    """It knew only two labels, and nothing of copies, silence or doubt."""
    yes, no = table.get("labels") or (None, None)
    labels = {side: [label] for side, label in {"yes": yes, "no": no}.items() if label is not None}
    seat: dict[str, Any] = {"labels": {}, "silence": None}
    members = {name: each | seat for name, each in table["members"].items()}
    seats = {"newcomer": table["newcomer"] | seat, "members": members}
    return table | seats | {"labels": labels, "table": {}, "doubt": 0, "copies": []}


def _plain(values: Values) -> Any:
    return (np.round(values, DIGITS) + 0.0).tolist()


@dataclass(frozen=True)
class Fitted:
    """What `decide` needs of a fit."""

    panel: Panel
    recommended: str
    labels: Labels
    habits: Habits
    silences: Mapping[int, int]
    """By seat, the vote that no answer stands for."""
    dropped: tuple[str, ...]
    """The members who were not kept, whose answers are not heard."""
    referral_cost: float | None
    yardstick: Yardstick | None

    def to_dict(self) -> dict[str, Any]:
        """The contents of `panel.json`."""
        panel, pooling, scale = self.panel, self.panel.pooling, self.panel.calibration
        skill, usual = panel.skill, scale.usual if scale else np.zeros(len(panel.members) + 1)
        rows = np.transpose([skill.sensitivity, skill.specificity, *pooling.ballots, usual])
        grades = pooling.grades or Grades((), np.empty((0, len(rows))))
        seats = [
            dict(zip(_NUMBERS, row, strict=True))
            | {"labels": dict(zip(grades.labels, worth, strict=True))}
            | {"silence": self.silences.get(seat)}
            for seat, (row, worth) in enumerate(
                zip(_plain(rows), _plain(grades.worth.T), strict=True)
            )
        ]
        return {
            "format": FORMAT,
            "recommended": self.recommended,
            "prior": panel.task.prior,
            "prevalence": panel.prevalence,
            "loss": panel.task.loss.to_dict(resolved=True),
            "labels": self.labels.model_dump(),
            "table": self.habits.model_dump(),
            "quorum": panel.quorum,
            "usual_size": panel.size,
            "intercept": _plain(pooling.intercept),
            "overlap": _plain(pooling.overlap),
            "doubt": _plain(panel.doubt),
            "copies": panel.named_copies,
            "confidence_weight": _plain(pooling.confidence),
            "confidence": scale
            and {x: _plain(getattr(scale, x)) for x in _Confidence.model_fields},
            "dropped": list(self.dropped),
            "referral_cost": self.referral_cost,
            "yardstick": self.yardstick and self.yardstick.model_dump(),
            "newcomer": seats[-1],
            "members": {panel.members[seat]: seats[seat] for seat in by_name(panel.members)},
        }

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """From `panel.json`, or the folder that holds it."""
        path = Path(path) / "panel.json" if Path(path).is_dir() else Path(path)
        text, cure = files.read_text(path, LARGEST_FILE), "give the panel.json that `abm fit` wrote"
        try:
            table = json.loads(text)
            version = (
                int(table["format"]) if "newcomer" in table or table["format"] > FORMAT else None
            )
            table = _from_format_1(table) if version == 1 else table
        except (ValueError, RecursionError, TypeError, KeyError, OverflowError, AttributeError):
            version = None
        if version is None:
            raise InputError(f"{path}: is not a fitted panel; {cure}")
        files.check_format(version, path, FORMAT)
        try:
            return cls.from_dict(table)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)[0]}; {cure}") from None
        except BadKey as error:
            raise InputError(f"{path}: {error.key}: {error}") from None

    @classmethod
    def from_dict(cls, table: dict[str, Any]) -> Self:
        """From the contents of `panel.json`."""
        saved = _File.model_validate(table)
        seats = [*saved.members.values(), saved.newcomer]
        *rates, yes, no, usual = np.array([[getattr(x, name) for x in seats] for name in _NUMBERS])
        labels = tuple(saved.newcomer.labels)
        worth = np.array([[seat.labels.get(label, 0) for seat in seats] for label in labels])
        places = {name: seat for seat, name in enumerate(saved.members)}
        if strays := {name for each in saved.copies for name in each.members} - places.keys():
            raise BadKey("copies", f"'{min(strays)}' is not a member; remove it there too")
        curve = saved.confidence and {x: np.array(y) for x, y in saved.confidence}
        panel = Panel(
            members=np.array(list(saved.members), dtype=object),
            task=Task(saved.prior, saved.loss),
            prevalence=saved.prevalence,
            skill=Skill(*rates),
            pooling=Pooling(
                np.array([yes, no]),
                saved.confidence_weight,
                saved.intercept,
                saved.overlap,
                Grades(labels, worth) if labels else None,
            ),
            calibration=Calibration(usual=usual, **curve) if curve else None,
            quorum=saved.quorum,
            size=saved.usual_size,
            copies=[
                Copies(np.array([places[x] for x in each.members]), each.overlap)
                for each in saved.copies
            ],
            doubt=saved.doubt,
        )
        if saved.recommended not in panel.rules:
            cure = suggest(saved.recommended, panel.rules)
            raise BadKey("recommended", f"is not one of this panel's rules; {cure}")
        silences = {seat: x.silence for seat, x in enumerate(seats[:-1]) if x.silence is not None}
        return cls(
            panel,
            saved.recommended,
            saved.labels,
            saved.table,
            silences,
            saved.dropped,
            saved.referral_cost,
            saved.yardstick,
        )


def scenario(panel: Panel, kept: list[str], correlation: float) -> str:
    """The members who are `kept`, all voting on every case."""
    seats = {name: seat for seat, name in enumerate(panel.members)}
    order = [seats[name] for name in kept]
    rates = {
        x: getattr(panel.skill, x)[order].round(6).tolist() for x in ("sensitivity", "specificity")
    }
    comment = "How would the fitted panel do? Its members are in the order of members.csv."
    sweep = {"world.prior": {"from": 0.1, "to": 0.9, "steps": 5}}
    return _scenario(comment, "The fitted panel", panel.task, correlation, rates, sweep)


def recruits(panel: Panel, prior: np.ndarray, correlation: float) -> str:
    """A group of any size, drawn from the spread of skill that the panel shows."""
    spreads = {
        name: {"distribution": "beta", "a": max(a, 0.001), "b": max(b, 0.001)}
        for name, (a, b) in zip(
            ("sensitivity", "specificity"), prior[..., 0].round(4).tolist(), strict=True
        )
    }
    comment = "How many members like those of the fitted panel would be enough?"
    cohort, sweep = {"count": panel.size} | spreads, {"members.panel.count": [1, 3, 5, 9, 19]}
    return _scenario(comment, "Recruits like the panel", panel.task, correlation, cohort, sweep)


def _scenario(
    comment: str, title: str, task: Task, correlation: float, cohort: dict, sweep: dict
) -> str:
    tables = {
        "format": files.FORMAT,
        "title": title,
        "seed": 1,
        "rules": [kind for kind, rule in MODEL_RULES.items() if rule.votes_only],
        "world": {"prior": round(task.prior, 9), "correlation": round(correlation, 4)},
        "loss": task.loss.to_dict(resolved=True),
        "members": {"panel": cohort},
        "sweep": sweep,
    }
    return f"# {comment}\n{tomli_w.dumps(tables)}"
