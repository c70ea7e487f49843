"""How should a group turn yes/no judgements into one decision, and what will its mistakes cost?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that `abm --help` and scenario errors do not wait for Mesa.
_HOMES = {
    "InputError": "errors",
    "Scenario": "scenario",
    "load": "loading",
    "scenarios": "loading",
    "schema": "json_schema",
    "GroupModel": "model",
    "Member": "agents",
    "Sensor": "sensors",
    "Rule": "rules",
    "Opinion": "opinion",
    "Skill": "opinion",
    "Task": "task",
    "World": "world",
    "Probability": "traits",
    "Positive": "traits",
    "NonNegative": "traits",
    "Real": "traits",
    "run": "experiments.run",
    "RunResult": "experiments.run",
    "evidence": "experiments.evidence",
    "figures": "experiments.figures",
    "ModelPair": "sensors.model_pair",
    "sweep": "experiments.sweep",
    "design": "experiments.design",
    "serve": "server",
    "fit": "panels",
    "decide": "panels",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from abm.agents import Member as Member
    from abm.errors import InputError as InputError
    from abm.experiments.run import RunResult as RunResult
    from abm.experiments.run import run as run
    from abm.loading import load as load
    from abm.loading import scenarios as scenarios
    from abm.model import GroupModel as GroupModel
    from abm.opinion import Opinion as Opinion
    from abm.opinion import Skill as Skill
    from abm.rules import Rule as Rule
    from abm.scenario import Scenario as Scenario
    from abm.sensors import Sensor as Sensor
    from abm.task import Task as Task
    from abm.traits import NonNegative as NonNegative
    from abm.traits import Positive as Positive
    from abm.traits import Probability as Probability
    from abm.traits import Real as Real
    from abm.world import World as World


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'abm' has no attribute {name!r}")
    return getattr(import_module(f"abm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
