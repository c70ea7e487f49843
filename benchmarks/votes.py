"""Unlike `accuracy` members under majority and log-odds, as time per vote on one core.

Ours is a whole `abm.run`: building the model, sampling, intervals and the exact loss. The rivals
only count mistakes. The last rival is not a library or a model but a ceiling: our own generator,
fused by hand into one loop that can do this job and no other.
"""

from functools import partial

import numba
import numpy as np
from numba import uint64

import abm
from abm.numerics.kernels import uniform
from benchmarks.harness import Row, duration, in_turns, race, seconds
from benchmarks.plain_mesa import PlainGroup

VOTES = 10**9
GAUSSIAN = {"count": 11, "sensor": "gaussian"}


def plain_mesa(accuracy, trials):
    model = PlainGroup(accuracy.tolist(), rng=1)
    for _ in range(trials):
        model.step()
    return [count / trials for count in model.mistakes.values()]


def tuned_numpy(accuracy, trials):
    """Raw 32-bit SFC64 draws against integer limits, and a float32 product, in cached blocks."""
    bits, limits = np.random.SFC64(1), (accuracy * 2**32).astype(np.uint32)[:, None]
    weights = np.array([np.ones_like(accuracy), np.log(accuracy / (1 - accuracy))], np.float32)
    half, block = weights.sum(axis=1, keepdims=True) / 2, 2 * (2**15 // accuracy.size)
    right, mistakes = np.empty((accuracy.size, block), np.float32), np.zeros(2)
    for _ in range(trials // block):
        draws = bits.random_raw(right.size // 2).view(np.uint32).reshape(right.shape)
        np.less(draws, limits, out=right, casting="unsafe")
        mistakes += block / 2 - np.sign(weights @ right - half).sum(axis=1) / 2
    return mistakes / (trials // block * block)


@numba.njit(fastmath=True)
def numba_loop(accuracy, trials):
    """Branch-free, with SFC64 inlined; each 64-bit draw gives a vote in two trials."""
    limits, weights = (accuracy * 2**32).astype(np.uint64), np.log(accuracy / (1 - accuracy))
    a, b, c, counter = uint64(0x9E3779B97F4A7C15), uint64(0xBF58476D1CE4E5B9), uint64(7), uint64(1)
    half, by_count, by_weight = weights.sum() / 2, 0.0, 0.0
    for _ in range(trials // 2):
        count, other_count, total, other_total = 0, 0, 0.0, 0.0
        for i in range(limits.size):
            draw = a + b + counter
            counter += uint64(1)
            a, b = b ^ (b >> uint64(11)), c + (c << uint64(3))
            c = ((c << uint64(24)) | (c >> uint64(40))) + draw
            right, other = draw >> uint64(32) < limits[i], draw & uint64(2**32 - 1) < limits[i]
            count, other_count = count + right, other_count + other
            total, other_total = total + right * weights[i], other_total + other * weights[i]
        by_count += (
            1 - (np.sign(2 * count - limits.size) + np.sign(2 * other_count - limits.size)) / 2
        )
        by_weight += (total < half) + (other_total < half)
    return by_count / trials, by_weight / trials


@numba.njit(fastmath=True)
def fused_loop(accuracy, trials):
    weights, block = np.log(accuracy / (1 - accuracy)), 1024
    by_count = by_weight = 0.0
    for first in range(0, trials, block):
        count, total = np.zeros(block), np.zeros(block)
        for i in range(accuracy.size):
            chance, weight, start = accuracy[i], weights[i], first * accuracy.size + i * block
            for trial in range(block):
                vote = 1.0 if uniform(uint64(1), start + trial) < chance else -1.0
                count[trial] += vote
                total[trial] += vote * weight
        for trial in range(block):
            by_count += (count[trial] < 0) + (count[trial] == 0) / 2
            by_weight += total[trial] < 0
    return by_count / trials, by_weight / trials


RIVALS = (
    ("plain Mesa", plain_mesa, VOTES // 500, "350×"),
    ("tuned NumPy", tuned_numpy, VOTES // 5, "2×"),
    ("Numba loop", numba_loop, VOTES // 2, "2×"),
    ("our generator in one fused loop", fused_loop, VOTES, "none"),
)


def scenario_of(accuracy):
    rules = ["majority", "log-odds"]
    return abm.load({"seed": 1, "rules": rules, "members": {"all": {"accuracy": accuracy}}})


def voting(scenario, votes):
    trials = votes // sum(scenario.sizes.values())
    return lambda: abm.run(scenario, trials=trials, workers=1).to_dict(), votes


def compare(members):
    accuracy = np.random.default_rng(members).uniform(0.5, 0.7, members)
    scenario, jobs = scenario_of(accuracy), []
    exact = [each["loss"] for each in abm.run(scenario, exact=True).rules.values()]
    for _, rival, votes, _ in RIVALS:
        trials = votes // members
        np.testing.assert_allclose(rival(accuracy, trials), exact, atol=2.5 / trials**0.5)
        jobs.append((partial(rival, accuracy, trials), votes))
    ours, *others = in_turns(voting(scenario, VOTES), *jobs, rounds=20)
    for (name, *_, target), theirs in zip(RIVALS, others, strict=True):
        yield race(f"a vote, {members} members", name, ours, theirs, target)


class Own(abm.Member):
    """A user's member that changes nothing, and so shows what the ballot cache saves."""

    def weigh(self, rule):
        return super().weigh(rule)


def own_members(members):
    usual = scenario_of(np.linspace(0.5, 0.7, members))
    own = usual.with_changes({"members.all.agent": Own})
    times = in_turns(voting(usual, VOTES), voting(own, VOTES // 5))
    return race(f"a vote, {members} members", "a subclass of `Member`", *times, "none")


def measure(options):
    yield from compare(25)
    yield from compare(100)
    yield own_members(100)
    scenario = scenario_of(np.linspace(0.5, 0.7, 1001))
    exact = seconds(lambda: abm.run(scenario, exact=True))
    sampled = seconds(lambda: abm.run(scenario, trials=10**6, workers=1)) - exact
    yield race("exact loss, 1,001 unlike members", "our million trials", exact, sampled, "1×")
    drawn = {"distribution": "uniform", "low": 0.2, "high": 1}
    for work, correlation, cohort in (
        ("10,001 like members", 0, {"count": 10_001, "accuracy": 0.51}),
        ("101 correlated members", 0.3, {"count": 101, "accuracy": 0.6}),
        ("11 correlated `gaussian` members with drawn d′", 0.3, GAUSSIAN | {"d_prime": drawn}),
    ):
        table = {"rules": ["confidence"], "world": {"correlation": correlation}}
        group = abm.load(table | {"members": {"all": cohort}})
        time = seconds(lambda group=group: abm.run(group, exact=True))
        yield Row(f"exact loss, {work}", "–", duration(time), "–", None, "")
