"""Spectra with both fits and ln B, against a loop over `scipy.optimize.curve_fit`.

The rival is given every help: the true line as its start, analytic Jacobians, no check for finite
input and no bounds, so that it uses MINPACK. It takes Laplace from the covariance that it returns
and has no safeguard. Ours is the whole sensor, which draws the noise too and turns to quadrature
where Laplace is not valid. A weak line nearly always needs that, so its row has no target.
"""

import subprocess
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from scipy.optimize import curve_fit

import abm
from abm.sensors import Spectrum
from abm.task import Loss, Task
from abm.world import World
from benchmarks.harness import Job, Row, duration, in_turns, race, seconds

RATE = 4 * np.log(2)


def gaussian(x, height, centre, width):
    return height * np.exp(-RATE * ((x - centre) / width) ** 2)


def lorentzian(x, height, centre, width):
    return height / (1 + 4 * ((x - centre) / width) ** 2)


def gaussian_slopes(x, height, centre, width):
    u = (x - centre) / width
    f = np.exp(-RATE * u * u)
    by_centre = (2 * RATE * height / width) * u * f
    return np.array([f, by_centre, u * by_centre])


def lorentzian_slopes(x, height, centre, width):
    u = (x - centre) / width
    f = 1 / (1 + 4 * u * u)
    by_centre = (8 * height / width) * u * f * f
    return np.array([f, by_centre, u * by_centre])


def ln_evidence(model, slopes, x, y, snr):
    options = {"absolute_sigma": True, "check_finite": False, "col_deriv": True}
    try:
        _, covariance, found, _, _ = curve_fit(
            model, x, y, (snr, 0, 1), jac=slopes, full_output=True, **options
        )
    except RuntimeError:
        return np.nan
    return (np.linalg.slogdet(covariance)[1] - found["fvec"] @ found["fvec"]) / 2


def curve_fit_loop(sensor: Spectrum, count: int) -> np.ndarray:
    x, snr, rng, ln_b = sensor.x, sensor.snr, np.random.default_rng(1), np.empty(count)
    lines = [model(x, snr, 0, 1) for model in (lorentzian, gaussian)]
    with warnings.catch_warnings(action="ignore"):
        for index in range(count):
            y = lines[index % 2] + rng.standard_normal(x.size)
            ln_b[index] = ln_evidence(lorentzian, lorentzian_slopes, x, y, snr)
            ln_b[index] -= ln_evidence(gaussian, gaussian_slopes, x, y, snr)
    return ln_b


def sensing(sensor: abm.Sensor, count: int) -> Job:
    world = World(Task(0.5, Loss()), np.resize(np.int8([1, -1]), count))
    return lambda: sensor.sense(world, np.random.default_rng(1)), count


def against_the_loop(work: str, ours: Job, sensor: Spectrum, target: str) -> Row:
    times = in_turns(ours, (lambda: curve_fit_loop(sensor, 2000), 2000))
    return race(work, "curve_fit loop", *times, target)


def measure(options: Namespace) -> Iterator[Row]:
    cases = {
        "default": (Spectrum(), 500_000, "150×"),
        "signal-to-noise 30": (Spectrum(snr=30), 500_000, "150×"),
        "200 points": (Spectrum(points=200), 100_000, "–"),
        "signal-to-noise 2": (Spectrum(snr=2), 30_000, "–"),
    }
    for name, (sensor, count, target) in cases.items():
        work = f"a spectrum, both fits: {name}"
        yield against_the_loop(work, sensing(sensor, count), sensor, target)

    whole = lambda: abm.evidence("one-observer", trials=10**6, workers=1), 10**6
    yield against_the_loop("a spectrum through abm.evidence", whole, Spectrum(), "150×")

    priors = {"height": (0, 30), "centre": (-1, 1), "width": (0.25, 4)}
    truth = {"height": 10, "centre": 0, "width": 1}
    pair = abm.ModelPair(
        x=Spectrum().x,
        null=gaussian,
        null_priors=priors,
        null_truth=truth,
        alternative=lorentzian,
        alternative_priors=priors,
        alternative_truth=truth,
    )
    work = "the same models as a ModelPair, integrated in full"
    yield against_the_loop(work, sensing(pair, 4000), Spectrum(), "–")

    command = [sys.executable, "-m", "abm", "evidence", "one-observer", "--trials", "1000"]
    start = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    yield Row(
        "`abm evidence` on 1,000 spectra, once compiled", "–", duration(start), "–", None, "prompt"
    )
