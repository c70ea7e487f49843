"""Users' own models against integrals that are known or taken on a plain grid."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from support import SIGMAS

import abm
from abm.sensors import Spectrum

X = np.linspace(0, 10, 30)


def against_nothing(model, priors, **keys):
    return abm.ModelPair(
        x=X, null=lambda x: 0, alternative=model, alternative_priors=priors, **keys
    )


def noisy(signal, count=10):
    return signal + np.random.default_rng(1).standard_normal((count, X.size))


def test_a_slope_with_uneven_noise_has_the_textbook_bayes_factor():
    sd = np.linspace(1, 3, X.size)
    pair = against_nothing(lambda x, slope: slope * x, {"slope": (0, 2)}, noise=sd)
    data = noisy(0.05 * X / sd) * sd
    error = np.sum((X / sd) ** 2) ** -0.5
    best = data @ (X / sd**2) * error**2
    inside = norm.cdf(2, best, error) - norm.cdf(0, best, error)
    expected = np.log(inside / 2) - norm.logpdf(0, best, error)
    assert pair.ln_bayes_factor(data) == pytest.approx(expected, abs=0.01)
    assert pair.ln_bayes_factor(data[0]) == pytest.approx(expected[0], abs=0.01)


def test_eight_linear_parameters_far_from_zero():
    basis = np.polynomial.legendre.legvander(X / 5 - 1, 7)
    pair = abm.ModelPair(
        x=X,
        null=lambda x: 1e6,
        alternative=lambda x, **c: (
            1e6 + sum(v * b for v, b in zip(c.values(), basis.T, strict=True))
        ),
        alternative_priors={f"c{i}": (-20, 20) for i in range(8)},
    )
    data, hessian = noisy(0), basis.T @ basis
    gain = np.sum(data @ basis @ np.linalg.inv(hessian) * (data @ basis), axis=1) / 2
    expected = gain - np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2 - 8 * np.log(40)
    assert pair.ln_bayes_factor(data + 1e6) == pytest.approx(expected, abs=0.08)


AWKWARD = {
    "two peaks": (lambda x, a, b: 5 / np.cosh(3 * (x - a)) + 5 / np.cosh(3 * (x - b)), (3, 7)),
    "a curved ridge": (lambda x, a, b: a * b * x / 10, (3, 3)),
    "many faint peaks": (lambda x, a, b: a / 3 * np.sin(b * x / 2), (2, 4)),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_posteriors_that_defeat_laplace(case):
    model, truth = AWKWARD[case]
    steps, data = (np.arange(400) + 0.5) / 40, noisy(model(X, *truth))
    templates = model(X, *(each.reshape(-1, 1) for each in np.meshgrid(steps, steps)))
    fits = data @ templates.T - np.square(templates).sum(axis=1) / 2
    expected = logsumexp(fits, axis=1) - np.log(len(templates))
    found = against_nothing(model, {"a": (0, 10), "b": (0, 10)}).ln_bayes_factor(data)
    assert found == pytest.approx(expected, abs=0.2)


def test_it_agrees_with_the_spectrum_sensor():
    sensor, priors = Spectrum(method="quadrature"), {"h": (0, 30), "c": (-1, 1), "w": (0.25, 4)}
    pair = abm.ModelPair(
        x=sensor.x,
        null=lambda x, h, c, w: h * 2 ** (-4 * ((x - c) / w) ** 2),
        alternative=lambda x, h, c, w: h / (1 + 4 * ((x - c) / w) ** 2),
        null_priors=priors,
        alternative_priors=priors,
    )
    data = 10 / (1 + 4 * sensor.x**2) + np.random.default_rng(1).standard_normal((100, 20))
    expected = sensor.weigh(data, np.full(100, 10.0))[0]
    assert pair.ln_bayes_factor(data) == pytest.approx(expected, abs=0.1)


def test_a_function_that_takes_only_plain_numbers_gives_the_same():
    priors, data = {"rate": (0.1, 2)}, noisy(3 * np.exp(-X))
    plain = against_nothing(lambda x, rate: 3 * math.exp(-rate) ** x, priors)
    arrays = against_nothing(lambda x, rate: 3 * np.exp(-rate * x), priors)
    assert plain.ln_bayes_factor(data) == pytest.approx(arrays.ln_bayes_factor(data))


def test_two_fixed_curves_are_turings_model():
    pair = against_nothing(lambda x: 2 / np.sqrt(X.size), {})
    found = abm.evidence(pair, seed=1, prior_odds=0.1).to_dict()
    assert abs(found["positive"]["mean"] - 2) < SIGMAS * found["positive"]["mean_se"]
    assert found["positive"]["variance"] == pytest.approx(4, rel=0.1)
    assert pair.skill(abm.load("one-observer").task).sensitivity == pytest.approx(0.841, abs=0.04)


def test_a_truth_from_the_prior_gives_a_true_bayes_factor_and_a_fixed_one_is_kept():
    line = (lambda x, slope: slope * x, {"slope": (-0.1, 0.1)})
    drawn = against_nothing(*line)._simulate(np.zeros(5000, bool), np.random.default_rng(1))
    assert np.exp(drawn).mean() == pytest.approx(1, abs=0.15)
    steep = against_nothing(*line, alternative_truth={"slope": 0.1})
    found = [abm.evidence(x, seed=1, trials=2000).stats for x in (against_nothing(*line), steep)]
    assert found[1]["positive"]["mean"] > 2 * found[0]["positive"]["mean"]


def test_it_sits_in_a_group_and_the_result_can_be_saved(tmp_path):
    pair = against_nothing(lambda x: 0.3, {})
    members = {"fitters": {"sensor": pair, "count": 2}, "judge": {"accuracy": 0.7}}
    scenario = abm.load({"seed": 1, "trials": 4000, "members": members}, {"world.prior": 0.4})
    rules = abm.run(scenario).rules
    assert rules["confidence"]["loss"] < rules["majority"]["loss"]
    saved = abm.evidence(scenario).save(tmp_path) / "scenario.toml"
    with pytest.raises(abm.InputError, match="built in Python"):
        abm.load(saved)
    assert "model-pair" not in abm.Sensor.kinds()


@pytest.mark.parametrize(
    ("model", "priors", "keys", "message"),
    [
        (lambda x, a: a, {"a": (1, 0)}, {}, "low below high"),
        (lambda x, a: a, {"b": (0, 1)}, {}, r"must take \(x, b\)"),
        (lambda x, a: a * x[:3], {"a": (0, 1)}, {}, "a value for each x"),
        (lambda x, a: np.where(a > 0.5, np.nan, a), {"a": (0, 1)}, {}, "NaN .* at a = "),
        (lambda x, a: a, {"a": (0, 1)}, {"alternative_truth": {"a": 2}}, "within a range"),
        (lambda x, a: a, {"a": (0, 1)}, {"noise": [1, 2]}, "noise: must be"),
        (lambda x, a: 5 * np.sin(a * x**2), {"a": (0, 1e4)}, {}, "too hard to find"),
    ],
)
def test_bad_models_are_refused(model, priors, keys, message):
    with pytest.raises(abm.InputError, match=message):
        against_nothing(model, priors, **keys).ln_bayes_factor(noisy(0))
