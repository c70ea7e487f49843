"""The paths besides bare votes, on one core, against tuned NumPy and against the last release.

Ours is a whole `abm.run`, with its intervals and exact loss. The NumPy rivals work in float32 on
blocks that stay in cache, draw only the errors of one state, and only count mistakes.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import abm
from benchmarks.harness import Row, command, duration, in_turns, race, released

MEMBERS, BLOCK = 25, 2048
RHO, D_PRIME, ACCURACY = 0.3, 0.5, np.linspace(0.55, 0.75, MEMBERS)
DRAWN = {"distribution": "normal", "mean": 0.6, "sd": 0.1, "low": 0.5, "high": 0.95}
rng = np.random.Generator(np.random.SFC64(1))


def scenario(rules=None, tables=None, correlation=0.0, **cohort):
    found = {"seed": 1, "world": {"correlation": correlation}, "members": {"all": cohort}}
    return found | ({"rules": rules} if rules else {}) | (tables or {})


def gaussian(trials):
    noise, mistakes = np.empty((MEMBERS, BLOCK), np.float32), np.zeros(2)
    for _ in range(trials // BLOCK):
        rng.standard_normal(out=noise, dtype=np.float32)
        right = (noise > -D_PRIME / 2).sum(axis=0, dtype=np.int8)
        mistakes += (
            np.sum(right <= MEMBERS // 2),
            np.sum(noise.sum(axis=0) < -MEMBERS * D_PRIME / 2),
        )
    return mistakes / trials


def drawn(trials):
    low, high = ndtr(
        (np.array([DRAWN["low"], DRAWN["high"]]) - DRAWN["mean"]) / DRAWN["sd"]
    ).tolist()
    shares, mistakes = np.empty((2, MEMBERS, BLOCK), np.float32), np.zeros(2)
    for _ in range(trials // BLOCK):
        rng.random(out=shares, dtype=np.float32)
        accuracy = DRAWN["mean"] + DRAWN["sd"] * ndtri(low + (high - low) * shares[0])
        votes = 2 * (shares[1] < accuracy).view(np.int8) - 1
        weighed = np.einsum("ij,ij->j", votes, np.log(accuracy / (1 - accuracy)))
        mistakes += np.sum(votes.sum(axis=0, dtype=np.int8) < 0), np.sum(weighed < 0)
    return mistakes / trials


def correlated(trials):
    noise, mistakes = np.empty((MEMBERS + 1, BLOCK), np.float32), np.zeros(2)
    levels = (ndtri(ACCURACY) / np.sqrt(1 - RHO)).astype(np.float32)[:, None]
    weights = np.array([np.ones(MEMBERS), np.log(ACCURACY / (1 - ACCURACY))], np.float32)
    for _ in range(trials // BLOCK):
        rng.standard_normal(out=noise, dtype=np.float32)
        right = noise[1:] + (RHO / (1 - RHO)) ** 0.5 * noise[0] < levels
        mistakes += np.sum(weights @ right < weights.sum(axis=1, keepdims=True) / 2, axis=1)
    return mistakes / trials


AGAINST_NUMPY = {
    "25 `gaussian` members, majority and confidence": (
        scenario(["majority", "confidence"], count=MEMBERS, sensor="gaussian", d_prime=D_PRIME),
        gaussian,
    ),
    "25 drawn accuracies, majority and log-odds": (
        scenario(["majority", "log-odds"], count=MEMBERS, accuracy=DRAWN),
        drawn,
    ),
    "25 correlated accuracies, majority and log-odds": (
        scenario(["majority", "log-odds"], correlation=RHO, accuracy=ACCURACY.tolist()),
        correlated,
    ),
}


def opinions(table, trials):
    """A whole run, counted by each member in each decision."""
    loaded = abm.load(table, {"trials": trials})
    abm.run(loaded, trials=10, workers=1)
    steps = loaded.learning.steps if loaded.learning else 1
    return lambda: abm.run(loaded, workers=1).to_dict(), trials * sum(loaded.sizes.values()) * steps


def per_opinion(table, trials, rounds=5):
    return in_turns(opinions(table, trials), rounds=rounds)[0]


def whole_command(*arguments):
    return min(command("abm", *arguments, "--workers", 1)[0] for _ in range(2))


def in_a_fresh_process(table, trials):
    """The same time, and the peak memory in MB."""
    script = (
        "import resource; from benchmarks.paths import per_opinion; "
        f"print(per_opinion({table!r}, {trials}, 1), resource.getrusage(0).ru_maxrss / 1024)"
    )
    return [float(x) for x in subprocess.check_output([sys.executable, "-c", script]).split()]


def against_numpy() -> Iterator[Row]:
    for work, (table, rival) in AGAINST_NUMPY.items():
        trials = 400 * BLOCK
        exact = [each["loss"] for each in abm.run(table, exact=True).rules.values()]
        np.testing.assert_allclose(rival(trials), exact, atol=2.5 / trials**0.5)
        times = in_turns(opinions(table, 4 * 10**6), (partial(rival, trials), trials * MEMBERS))
        yield race(work, "tuned float32 NumPy", *times, "3×")


def against_the_release() -> Iterator[Row]:
    runs = {
        "default rules, 25 drawn accuracies with correlation": (
            scenario(correlation=RHO, count=MEMBERS, accuracy=DRAWN),
            400_000,
            "5×",
        ),
        "`belief` on geometric graphs": ("network-consensus", 50_000, "2×"),
        "cascades": ("cascades", 20_000, "2×"),
        "bare votes": (
            scenario(["majority", "log-odds"], accuracy=ACCURACY.tolist()),
            2 * 10**7,
            "1×",
        ),
        "spectra": (scenario(["confidence"], sensor="spectrum", count=3), 100_000, "1×"),
    }
    for work, (table, trials, target) in runs.items():
        times = per_opinion(table, trials), released(per_opinion, table, trials)
        yield race(work, "release", *times, target)
    designs = {
        "`design`, drawn accuracies": (
            "spread-accuracies",
            "--vary",
            "members.population.count",
            "--loss",
            0.01,
        ),
        "`design`, out of reach under correlation": (
            "condorcet-jury",
            "--set",
            "world.correlation=0.3",
            "--vary",
            "members.jurors.count",
            "--loss",
            0.01,
        ),
    }
    for work, arguments in designs.items():
        times = whole_command("design", *arguments), released(whole_command, "design", *arguments)
        yield race(work, "release", *times, "6×")


def large_groups() -> Iterator[Row]:
    works = {
        "learning": ({"tables": {"learning": {"steps": 10}}, "accuracy": 0.6}, 2000),
        "drawn accuracies with correlation": ({"correlation": RHO, "accuracy": DRAWN}, 4000),
    }
    for work, (settings, trials) in works.items():
        small, _ = in_a_fresh_process(scenario(count=100, **settings), 30 * trials)
        large, memory = in_a_fresh_process(scenario(count=50_000, **settings), trials)
        work = f"{work}: a member among 50,000, in {memory:,.0f} MB"
        yield Row(work, "one among 100", duration(large), duration(small), small / large, "0.25×")


def measure(options: object) -> Iterator[Row]:
    yield from against_numpy()
    yield from against_the_release()
    yield from large_groups()
