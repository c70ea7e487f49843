import numpy as np
import pytest
from scipy import integrate, stats
from support import SIGMAS, group, mean_is, sampled, stepped

from abm.sensors import Diffusion


def opinion_of(replicates=400_000, **traits):
    scenario = group(["majority"], prior=1, sensor="diffusion", **traits)
    (member,) = stepped(scenario, replicates).agents
    return member.opinion


def density(t, drift, bound):
    """Of hitting the upper bound at time t, by Feller's Fourier series."""
    k = np.arange(1, 400, 2)
    waves = k * np.sin(k * np.pi / 2) * np.exp(-((k * np.pi / bound) ** 2) * t / 8)
    return np.pi / (2 * bound) ** 2 * np.exp(drift * bound - drift**2 * t / 2) * waves.sum()


@pytest.mark.parametrize(
    ("qualities", "accuracy", "time"),
    [([1], 0.8807970780, 0.7615941560), ([0.1, 0.3, 3], 0.7310058935, 0.7664689686)],
)
def test_accuracy_and_mean_time_have_no_step_bias(qualities, accuracy, time):
    scenario = group(["majority"], sensor="diffusion", drift=1, bound=1, qualities=qualities)
    result = sampled(scenario, 4_000_000)
    assert 1 - result["rules"]["majority"]["exact_loss"] == pytest.approx(accuracy, abs=1e-10)
    found = result["decision_times"]["all"]
    assert abs(found["mean"] - time) <= SIGMAS * found["se"] < 0.002


def test_the_density_at_the_upper_bound():
    assert np.log(density(1, 1, 0.5)) == pytest.approx(-3.790072, abs=1e-6)
    opinion = opinion_of(2_000_000, drift=1, bound=0.5)
    near = (opinion.vote > 0) & (np.abs(opinion.time - 1) < 0.05)
    assert mean_is(near, integrate.quad(density, 0.95, 1.05, (1, 0.5))[0])


@pytest.mark.parametrize("drift", [0, 0.3, 2, 9])
def test_the_whole_distribution_of_times(drift):
    time = opinion_of(drift=drift, bound=1).time
    for limit in np.quantile(opinion_of(1000, drift=drift, bound=1).time, [0.01, 0.3, 0.7, 0.998]):
        either = integrate.quad(lambda t: density(t, drift, 1) + density(t, -drift, 1), 0.02, limit)
        assert mean_is(time <= limit, either[0])


def test_equation_9():
    sensor = Diffusion(drift=1, bound=1, qualities=[0.1, 0.3, 3])
    llr = sensor.llr(np.ones(4), np.array([0.1, 0.5, 1, 3]))
    assert llr == pytest.approx([2.20995082, 1.02285379, 0.48492115, 0.38806613], abs=1e-8)


def test_a_deadline_stops_paths_between_the_bounds():
    opinion = opinion_of(drift=0.7, bound=1, deadline=0.6)
    late = opinion.time == 0.6
    assert opinion.time.max() == 0.6
    assert np.all((np.abs(opinion.position) < 1) == late)
    for edge in (-0.5, 0, 0.4, 1):
        # The free path's density, less its mirror images in the bounds.
        mirrors = 2 * np.arange(-6, 7)
        weights = (-1.0) ** (mirrors // 2) * np.exp(0.7 * mirrors)
        free = stats.norm(mirrors + 0.7 * 0.6, np.sqrt(0.6))
        assert mean_is(late & (opinion.position < edge), weights @ (free.cdf(edge) - free.cdf(-1)))


@pytest.mark.parametrize("drift", [0, 1e-6, 1e6])
@pytest.mark.parametrize("noise", [1e-6, 1e6])
@pytest.mark.parametrize("stop", [{"bound": 1e6}, {"bound": 1e-6, "deadline": 1e-6}])
def test_extreme_settings_stay_finite(drift, noise, stop):
    opinion = opinion_of(500, drift=drift, noise=noise, qualities=[0, 1, 1e6], **stop)
    assert np.isfinite([opinion.llr, opinion.time]).all()
