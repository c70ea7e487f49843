"""Random generators keyed by name, so that one feature leaves the others' draws as they were."""

import secrets
from hashlib import blake2b
from numbers import Integral
from typing import TypeAlias

import numpy as np

from abm.config.errors import InputError

SeedLike: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | Streams | None"


class Streams:
    """The generators of one block of replicate groups."""

    def __init__(self, seed: int, block: int = 0) -> None:
        self.seed = seed
        self.block = block
        self._generators: dict[tuple[str, str], np.random.Generator] = {}

    @classmethod
    def of(cls, seed: SeedLike, rng: SeedLike) -> "Streams":
        """From either of Mesa's two names for a seed. With neither, the seed is a fresh one."""
        if seed is not None and rng is not None:
            raise InputError("seed: is another name for rng; give only one of them")
        given = rng if seed is None else seed
        if given is None:
            return cls(secrets.randbits(32))
        if isinstance(given, Streams):
            return given
        if isinstance(given, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
            return cls(int(np.random.default_rng(given).integers(2**63)))
        if not (isinstance(given, Integral) and 0 <= given < 2**63):
            raise InputError(f"seed: must be a whole number from 0 to 2**63 - 1, not {given!r}")
        return cls(int(given))

    def for_block(self, block: int) -> "Streams":
        """Those of another block."""
        return Streams(self.seed, block)

    def __call__(self, purpose: str, cohort: str = "") -> np.random.Generator:
        """The generator keyed by seed, block, purpose and cohort, and so by nothing else."""
        if (purpose, cohort) not in self._generators:
            key = repr((self.seed, self.block, purpose, cohort)).encode()
            entropy = np.frombuffer(blake2b(key, digest_size=16).digest(), "<u4")
            self._generators[purpose, cohort] = self._generator(np.random.SFC64(entropy))
        return self._generators[purpose, cohort]

    def _generator(self, bits: np.random.BitGenerator) -> np.random.Generator:
        return np.random.Generator(bits)
