"""Finding out whether a user's code makes one random draw serve many replicate groups.

`self.random.random() < 0.2` is ordinary Mesa, but here it settles a whole block at once. Such
groups are not independent, so they are sampled in small blocks, with errors taken across blocks.
"""

import pickle
import random
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from abm import validity
from abm.config.errors import InputError
from abm.config.kinds import is_built_in
from abm.interaction import Deliberation
from abm.numerics.streams import Streams
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel

_PRIMES = (61, 67, 71, 73)
"""Numbers of replicates that no array of another meaning is likely to have as a factor."""


class SharedDraw(InputError):
    """One that the rehearsal missed. A run starts again in small blocks, but the page cannot."""


def runs_own_code(scenario: Scenario) -> bool:
    """Whether any class of the user's is given a generator."""
    sensors = [type(cohort.sensor) for cohort in scenario.members.values()]
    return bool(validity.own_agents(scenario)) or not all(map(is_built_in, sensors))


def has_shared_draws(scenario: Scenario, build: "Callable[[Streams, int], GroupModel]") -> bool:
    """Watch one life of a few groups."""
    talk = Deliberation.of(scenario)  # an update is given no generator, but may use a global one
    if not runs_own_code(scenario) and (not talk or is_built_in(type(talk.update))):
        return False
    size = next(prime for prime in _PRIMES if scenario.size % prime)
    # Another thread may use the global generators too, but hardly three times in a row.
    for _ in range(3):
        streams, before = WatchedStreams(scenario.seed or 0, 0, size), _global_state()
        model = build(streams, size)
        for _ in range(scenario.steps):
            model.step()
        model.close()
        if streams.were_shared(model):
            return True
        if _global_state() == before:
            return False
    return True


def _global_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


class WatchedStreams(Streams):
    """The same draws, from generators that note how they are used."""

    def __init__(self, seed: int, block: int, replicates: int) -> None:
        super().__init__(seed, block)
        self.replicates = replicates
        self.shared = False

    def were_shared(self, model: "GroupModel") -> bool:
        """Whether a draw so far has served more than one group. Any from `model.random` does."""
        import mesa

        untouched = mesa.Model(rng=Streams(self.seed, self.block)("mesa")).random
        return self.shared or model.random.getstate() != untouched.getstate()

    def _generator(self, bits: np.random.BitGenerator) -> np.random.Generator:
        generator = _WatchedGenerator(bits)
        generator.streams = self
        return generator


class _WatchedGenerator(np.random.Generator):
    """Notes any draw, but ours or Mesa's own, that has not a value for each replicate group."""

    streams: WatchedStreams

    def __getattribute__(self, name: str) -> Any:
        method = super().__getattribute__(name)
        if name.startswith("_") or not callable(method):
            return method
        if sys._getframe(1).f_globals.get("__name__", "").startswith(("abm.", "mesa.model")):
            return method

        def draw(*args: Any, **kwargs: Any) -> Any:
            values = method(*args, **kwargs)
            if name == "spawn":
                return [self.streams._generator(child.bit_generator) for child in values]
            self.streams.shared |= np.size(values) % self.streams.replicates != 0
            return values

        return draw
