"""The spectrum sensor against SciPy's fits, a plain grid and nested sampling."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import expit, logsumexp, ndtr
from support import SIGMAS, group, mean_is, sampled, stepped

import abm
from abm.sensors import Spectrum
from abm.task import Loss, Task
from abm.world import World


def gaussian(x, height, centre, width):
    return height * 2 ** (-4 * ((x - centre) / width) ** 2)


def lorentzian(x, height, centre, width):
    return height / (1 + 4 * ((x - centre) / width) ** 2)


def spectra(sensor, count):
    """Lorentzian and Gaussian in turn."""
    lines = [shape(sensor.x, sensor.snr, 0, 1) for shape in (lorentzian, gaussian)]
    noise = np.random.default_rng(1).standard_normal((count, sensor.points))
    return np.resize(lines, noise.shape) + noise


def ln_b(sensor, data):
    return sensor.weigh(data, np.full(len(data), sensor.snr))[0]


def sensed(sensor, count):
    world = World(Task(0.5, Loss()), np.resize(np.int8([1, -1]), count))
    return sensor.sense(world, np.random.default_rng(1))


def on_a_grid(sensor, data, nodes=200):
    """ln B by the midpoint rule over centre and ln width, with the height integrated exactly."""
    x, steps = sensor.x, (np.arange(nodes) + 0.5) / nodes
    centre, width = (each.reshape(-1, 1) for each in np.meshgrid(2 * steps - 1, 16**steps / 4))
    powers = np.vander(x, 0 if sensor.baseline is None else sensor.baseline + 1)
    found = []
    for shape in (gaussian, lorentzian):
        f = shape(x, 1, centre, width)
        f -= f @ powers @ np.linalg.pinv(powers)
        norm = np.linalg.norm(f, axis=1, keepdims=True) + 1e-9
        z = f @ data.T / norm
        mass = ndtr(3 * sensor.snr * norm - z) - ndtr(-z)
        found.append(logsumexp(z**2 / 2, b=mass * width / norm, axis=0))
    return found[1] - found[0]


SET_UPS = [
    {},
    {"snr": 0.1},
    {"snr": 2},
    {"snr": 5},
    {"snr": 25},
    {"baseline": 0},
    {"baseline": 3, "snr": 20},
    {"points": 100, "snr": 2},
    {"points": 5},
    {"points": 4, "snr": 40},
]


@pytest.mark.parametrize("keys", SET_UPS, ids=str)
def test_quadrature_and_the_default_agree_with_a_plain_grid(keys):
    data = spectra(Spectrum(**keys), 12)
    expected = on_a_grid(Spectrum(**keys), data)
    assert ln_b(Spectrum(method="quadrature", **keys), data) == pytest.approx(expected, abs=0.03)
    assert ln_b(Spectrum(**keys), data) == pytest.approx(expected, abs=0.12)


@pytest.mark.parametrize("snr", [6, 10])
def test_laplace_is_used_only_where_it_is_close_to_quadrature(snr):
    data = spectra(Spectrum(snr=snr), 10_000)
    error = ln_b(Spectrum(snr=snr), data) - ln_b(Spectrum(snr=snr, method="quadrature"), data)
    assert np.mean(error != 0) > 0.5
    assert abs(error.mean()) < 0.005
    assert error.std() < 0.03
    assert np.abs(error).max() < 0.5


def test_it_agrees_with_nested_sampling():
    dynesty = pytest.importorskip("dynesty")
    sensor = Spectrum()
    (y,), found = spectra(sensor, 1), []
    for shape in (gaussian, lorentzian):
        sampler = dynesty.NestedSampler(
            lambda at, shape=shape: -np.sum((y - shape(sensor.x, *at)) ** 2) / 2,
            lambda cube: np.array([0, -1, 0.25]) + cube * np.array([30, 2, 3.75]),
            3,
            nlive=400,
            bound="single",
            bootstrap=0,
            rstate=np.random.default_rng(1),
        )
        sampler.run_nested(print_progress=False)
        found.append((sampler.results.logz[-1], sampler.results.logzerr[-1]))
    (null, null_error), (rival, rival_error) = found
    tolerance = 3 * np.hypot(null_error, rival_error)
    assert ln_b(sensor, y[None])[0] == pytest.approx(rival - null, abs=tolerance)


@pytest.mark.parametrize("baseline", [None, 2])
def test_bic_and_the_drawn_curves_come_from_the_best_fits(baseline):
    sensor = Spectrum(method="bic", baseline=baseline)
    extra = 0 if baseline is None else baseline + 1
    bounds = ([0, -1, 0.25] + [-np.inf] * extra, [30, 1, 4] + [np.inf] * extra)
    for y in spectra(sensor, 6):
        misfit, curves = {}, sensor.fitted(y, 10.0, sensor.x)
        for shape in (gaussian, lorentzian):

            def residual(at, shape=shape, y=y):
                return shape(sensor.x, *at[:3]) + np.polyval(at[3:], sensor.x) - y

            fit = least_squares(residual, [10, 0, 1] + [0] * extra, bounds=bounds)
            misfit[shape] = fit.cost
            assert curves[shape.__name__] == pytest.approx(y + fit.fun, abs=0.03)
        expected = misfit[gaussian] - misfit[lorentzian]
        assert ln_b(sensor, y[None])[0] == pytest.approx(expected, abs=1e-3)


def test_our_fits_give_the_reference_figures_with_the_gauss_newton_hessian():
    """That Hessian runs 0.2 above quadrature, which is why the sensor uses the full one."""
    sensor = Spectrum()
    data = spectra(sensor, 60_000)
    ours, fits = sensor.weigh(data, np.full(len(data), 10.0))
    evidence = []
    for shape, fit in zip((gaussian, lorentzian), fits.transpose(1, 2, 0)[..., None], strict=True):
        best = shape(sensor.x, *fit)
        moved = [shape(sensor.x, *(fit + step[:, None, None])) for step in 1e-6 * np.eye(3)]
        slopes = (np.stack(moved, axis=1) - best[:, None]) / 1e-6
        occam = np.linalg.slogdet(slopes @ slopes.transpose(0, 2, 1))[1]
        evidence.append(-(np.square(data - best).sum(axis=1) + occam) / 2)
    positive, negative = (evidence[1] - evidence[0]).reshape(-1, 2).T
    assert mean_is(positive, 3.56)
    assert mean_is((positive - positive.mean()) ** 2, 7.2)
    assert mean_is(positive >= np.log(100), 0.347)
    power, alarms = np.mean(positive >= 0), np.mean(negative >= 0)
    assert power / (power + alarms) == pytest.approx(0.907, abs=0.007)
    assert np.mean(positive - ours[::2]) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("snr", "count", "most"), [(10, 1_000_000, 25), (2, 100_000, 8)])
def test_no_fit_fails_or_runs_away(snr, count, most):
    llr = sensed(Spectrum(snr=snr), count).llr
    assert llr.size == count
    assert np.abs(llr).max() < most


@pytest.mark.parametrize("method", ["laplace", "bic", "quadrature"])
@pytest.mark.parametrize("snr", [1e-6, 1e6])
@pytest.mark.parametrize("keys", [{}, {"points": 3}, {"points": 10, "baseline": 6}], ids=str)
def test_the_extremes_stay_finite(method, snr, keys):
    llr = sensed(Spectrum(snr=snr, method=method, **keys), 20).llr
    assert np.abs(llr).max() < 10 * snr * (1 + snr) + 1e-3


@pytest.mark.parametrize("snr", [2, 10])
def test_ln_b_is_calibrated_for_lines_drawn_from_the_prior(snr):
    sensor, rng, count = Spectrum(snr=snr), np.random.default_rng(1), 30_000
    lines = rng.uniform([0, -1, 0.25], [3 * snr, 1, 4], (count, 3)).T[..., None]
    positive = rng.random(count) < 0.5
    data = np.where(positive[:, None], lorentzian(sensor.x, *lines), gaussian(sensor.x, *lines))
    claimed = expit(ln_b(sensor, data + rng.standard_normal(data.shape)))
    for band in np.array_split(np.argsort(claimed), 10):
        error = np.sqrt(np.sum(claimed[band] * (1 - claimed[band])))
        assert abs(positive[band].sum() - claimed[band].sum()) <= SIGMAS * error + 1


@pytest.mark.parametrize(("keys", "low", "high"), [({}, 0, 0.05), ({"baseline": 2}, 0.15, 0.3)])
def test_for_the_fixed_line_it_is_nearly_calibrated_unless_there_is_a_baseline(keys, low, high):
    claimed = expit(sensed(Spectrum(**keys), 40_000).llr)
    bands = np.array_split(np.argsort(claimed), 10)
    assert low < max(abs(np.mean(band % 2 == 0) - claimed[band].mean()) for band in bands) < high


@pytest.mark.parametrize(
    "keys",
    [
        {"snr": [7, 10, 13.3]},
        {"snr": {"distribution": "uniform", "low": 7, "high": 16}},
        {"noise_correlation": 0.6, "method": "bic"},
    ],
    ids=str,
)
def test_it_is_about_as_often_right_as_it_says(keys):
    model = stepped(group(["majority"], prior=0.35, sensor="spectrum", **keys), 100_000)
    positive = model.world.state > 0
    for member in model.agents:
        yes = member.opinion.vote > 0
        assert np.array_equal(yes, member.opinion.llr + np.log(0.35 / 0.65) > 0)
        assert np.mean((yes - member.skill.sensitivity)[positive]) == pytest.approx(0, abs=0.015)
        assert np.mean((~yes - member.skill.specificity)[~positive]) == pytest.approx(0, abs=0.015)


def test_a_member_who_made_no_mistake_in_the_sample_is_not_infallible():
    miss_rate = 1 - Spectrum(snr=40).skill(Task(0.5, Loss())).sensitivity
    assert 0.1 < miss_rate / ndtr(-59.3 / np.sqrt(2 * 59.3)) < 10


@pytest.mark.parametrize("prior", [0, 1])
def test_a_certain_prior_settles_every_vote(prior):
    rules = sampled(group(prior=prior, sensor="spectrum", snr=[8, 10]), 500)["rules"]
    assert rules["majority"]["loss"] == rules["confidence"]["loss"] == 0


def test_the_curves_are_those_behind_the_opinion():
    sensor = Spectrum(noise_correlation=0.5)
    opinion = sensed(sensor, 8000)
    for replicate in (0, 3275, 3276, 7999):
        data = sensor.curves(opinion, replicate)["data"]
        assert ln_b(sensor, data[None])[0] == opinion.llr[replicate]


def test_neighbouring_noise_has_the_correlation_asked_for():
    sensor = Spectrum(noise_correlation=0.5, points=10_000, snr=1e-6, method="bic")
    noise = sensor.curves(sensed(sensor, 1), 0)["data"]
    assert noise.var() == pytest.approx(1, abs=0.08)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.5, abs=0.04)


def test_it_votes_under_every_rule_beside_other_sensors():
    members = {
        "astronomers": {"sensor": "spectrum", "snr": [8, 10]},
        "judge": {"accuracy": 0.7},
        "analyst": {"sensor": "gaussian", "d_prime": 1},
    }
    rules = sampled({"seed": 1, "members": members}, 20_000)["rules"]
    assert rules["confidence"]["loss"] < rules["bayes"]["loss"] < rules["majority"]["loss"]
    assert all(each["exact_loss"] is None for each in rules.values())


def test_a_baseline_needs_enough_points():
    with pytest.raises(abm.InputError, match=r"points: is 5.* 6 parameters"):
        group(sensor="spectrum", points=5, baseline=2)
