"""`panel.json`, and scenarios of the panel."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import tomli_w
from pydantic import BaseModel, Field, ValidationError, model_validator

from abm.config.errors import BadKey, InputError, suggest
from abm.config.settings import Settings, Share, explain
from abm.io import files
from abm.numerics.arrays import Values
from abm.opinion import Skill
from abm.panels.confidence import Calibration
from abm.panels.panel import DIGITS, MODEL_RULES, Panel
from abm.panels.pooling import Pooling
from abm.panels.reading import Labels
from abm.panels.votes import by_name
from abm.task import Loss, Task

LARGEST_FILE = 2**29
_Rate = Annotated[float, Field(gt=0, lt=1)]
_Number = Annotated[float, Field(ge=-1e15, le=1e15, allow_inf_nan=False)]


class _Seat(BaseModel):
    sensitivity: _Rate
    specificity: _Rate
    weight_yes: _Number
    weight_no: _Number
    usual_confidence: _Number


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
    labels: tuple[str, str | None] | None
    quorum: int = Field(ge=0, le=10**9)
    usual_size: int = Field(ge=1, le=10**9)
    intercept: _Number
    overlap: Share
    confidence_weight: _Number
    confidence: _Confidence | None
    newcomer: _Seat
    members: dict[str, _Seat]


def _plain(values: Values) -> Any:
    return (np.round(values, DIGITS) + 0.0).tolist()


@dataclass(frozen=True)
class Fitted:
    """What `decide` needs of a fit."""

    panel: Panel
    recommended: str
    labels: Labels

    def to_dict(self) -> dict[str, Any]:
        """The contents of `panel.json`."""
        panel, pooling, scale = self.panel, self.panel.pooling, self.panel.calibration
        skill, usual = panel.skill, scale.usual if scale else np.zeros(len(panel.members) + 1)
        rows = np.transpose([skill.sensitivity, skill.specificity, *pooling.ballots, usual])
        seats = [dict(zip(_Seat.model_fields, row, strict=True)) for row in _plain(rows)]
        return {
            "format": files.FORMAT,
            "recommended": self.recommended,
            "prior": panel.task.prior,
            "prevalence": panel.prevalence,
            "loss": panel.task.loss.to_dict(resolved=True),
            "labels": self.labels,
            "quorum": panel.quorum,
            "usual_size": panel.size,
            "intercept": _plain(pooling.intercept),
            "overlap": _plain(pooling.overlap),
            "confidence_weight": _plain(pooling.confidence),
            "confidence": scale
            and {x: _plain(getattr(scale, x)) for x in _Confidence.model_fields},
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
            version = int(table["format"]) if "newcomer" in table or table["format"] > 1 else None
        except (ValueError, RecursionError, TypeError, KeyError, OverflowError):
            version = None
        if version is None:
            raise InputError(f"{path}: is not a fitted panel; {cure}")
        files.check_format(version, path)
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
        *rates, yes, no, usual = np.transpose([list(vars(seat).values()) for seat in seats])
        curve = saved.confidence and {x: np.array(y) for x, y in saved.confidence}
        panel = Panel(
            members=np.array(list(saved.members), dtype=object),
            task=Task(saved.prior, saved.loss),
            prevalence=saved.prevalence,
            skill=Skill(*rates),
            pooling=Pooling(
                np.array([yes, no]), saved.confidence_weight, saved.intercept, saved.overlap
            ),
            calibration=Calibration(usual=usual, **curve) if curve else None,
            quorum=saved.quorum,
            size=saved.usual_size,
        )
        if saved.recommended not in panel.rules:
            cure = suggest(saved.recommended, panel.rules)
            raise BadKey("recommended", f"is not one of this panel's rules; {cure}")
        return cls(panel, saved.recommended, saved.labels)


def scenario(panel: Panel, correlation: float) -> str:
    """The panel's own members, all voting on every case."""
    order = by_name(panel.members)
    rates = {
        x: getattr(panel.skill, x)[order].round(6).tolist() for x in ("sensitivity", "specificity")
    }
    comment = "How would the whole fitted panel do? Its members are in the order of members.csv."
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
