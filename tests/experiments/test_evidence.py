"""`abm evidence` against reference values, enumeration and `abm run`."""

import itertools
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from support import SIGMAS, group, sampled

import abm
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.io.files import to_json

TURING = [
    (1, 0.9069517964, 0.0930482036, 0.4935969833, -4.5704331841),
    (3.2, 0.8112106218, 0.0390291859, 0.6751635012, -2.5732014866),
    (10, 0.6741801950, 0.0141556575, 0.8264678266, -0.9088539071),
    (100, 0.3375187974, 0.0010931805, 0.9686273909, 0.6549012994),
]
KEYS = ("bayes_factor", "power", "false_alarm_rate", "ppp", "benefit")


def found(scenario, **options):
    return abm.evidence(scenario, workers=1, **options).to_dict()


def close(rate, expected, cases):
    return abs(rate - expected) <= SIGMAS * np.sqrt(expected * (1 - expected) / cases) + 1 / cases


def test_turings_model_gives_the_reference_table(cli):
    data = json.loads(cli("evidence", "turing", "--json").out)
    table = [[row[key] for key in KEYS] for row in data["thresholds"]]
    assert np.array(table) == pytest.approx(np.array(TURING), abs=1e-9)
    assert data["positive"]["mean"] == -data["negative"]["mean"] == pytest.approx(np.log(33))
    assert data["positive"]["variance"] == pytest.approx(data["positive"]["turing_variance"])
    assert data["best_threshold"]["bayes_factor"] == pytest.approx(100)
    assert data["decisive"]["positive"]["wrong"] == pytest.approx(1 - TURING[3][3])
    assert "wrong 3.14% of the times it comes, and is missed in 66.2%" in data["conclusion"]


def test_odds_and_loss_over_gain_can_be_given_on_the_command_line(cli):
    plain = ("--set", "world.prior=0.5", "--set", "loss.false_positive=1")
    stakes = ("--prior-odds", "1/10", "--loss-gain", 10, "--threshold", 10)
    (row,) = json.loads(cli("evidence", "turing", *plain, *stakes, "--json").out)["thresholds"]
    assert [row[key] for key in KEYS] == pytest.approx(TURING[2])


def test_a_tiny_false_alarm_rate_keeps_its_digits():
    row = found(group(sensor="gaussian", d_prime=20))["thresholds"][0]
    assert row["false_alarm_rate"] == pytest.approx(norm.sf(10), rel=1e-9, abs=0)


def test_votes_agree_with_enumeration():
    hit, reject = np.array([0.95, 0.9, 0.8, 0.8]), np.array([0.55, 0.75, 0.7, 0.7])
    yes = np.array(list(itertools.product([True, False], repeat=4)))
    chances = [np.where(yes, p, 1 - p).prod(axis=1) for p in (hit, 1 - reject)]
    factor = chances[0] / chances[1]
    data = found(group(sensitivity=hit, specificity=reject), thresholds=[0.2, 1, 7])
    for row in data["thresholds"]:
        expected = [each[factor >= row["bayes_factor"]].sum() for each in chances]
        assert [row["power"], row["false_alarm_rate"]] == pytest.approx(expected)
    assert data["negative"]["mean"] == pytest.approx(chances[1] @ np.log(factor))
    assert data["best_threshold"]["loss"] == pytest.approx(np.minimum(*chances).sum() / 2)


@pytest.mark.parametrize("exact", [True, False])
def test_a_bayes_factor_that_equals_a_threshold_has_reached_it(exact):
    """Two members at odds of 10 give B = 100, 1 or 1/100."""
    data = found(group(count=2, accuracy=10 / 11), exact=exact)
    shares = [each["positive"] for each in data["categories"]]
    assert shares == pytest.approx(np.array([1, 0, 0, 0, 20, 0, 0, 100]) / 121, abs=0.008)
    assert data["thresholds"][3]["power"] == shares[-1]


CLOSED = {
    "correlated": group(sensor="gaussian", d_prime=[1, 1.5, 2.2], world={"correlation": 0.3}),
    "mixed": {
        "seed": 1,
        "world": {"prior": 0.001},
        "members": {"a": {"accuracy": [0.8, 0.3]}, "b": {"sensor": "gaussian", "d_prime": 1}},
    },
    "one-sided certainty": group(count=3, sensitivity=0.6, specificity=1),
}


@pytest.mark.parametrize("case", CLOSED)
def test_closed_forms_agree_with_simulation(case):
    exact, sample = found(CLOSED[case], exact=True), found(CLOSED[case], exact=False)
    assert exact["exact"]
    assert not sample["exact"]
    for state in ("positive", "negative"):
        cases = sample[state]["cases"]
        assert cases > 45_000
        for ours, theirs in zip(sample["categories"], exact["categories"], strict=True):
            assert close(ours[state], theirs[state], cases)
        variances = np.array([sample[state]["variance"], exact[state]["variance"]], dtype=float)
        np.testing.assert_allclose(*variances, rtol=0.03, atol=1e-20, equal_nan=True)


EVIDENCE = [{"rule": "evidence", "threshold": 10}]
OPEN = {
    "correlation": {"count": 5, "accuracy": 0.75, "world": {"correlation": 0.5}},
    "cue": {"count": 9, "accuracy": 0.75, "follows_shared_cue": 0.4, "world": {"shared_cue": 0.6}},
    "overconfidence": {"count": 3, "sensor": "gaussian", "d_prime": 1, "overconfidence": 3},
    "drawn": {"count": 5, "accuracy": {"distribution": "uniform", "low": 0.5, "high": 0.9}},
    "quality": {
        **{"count": 5, "sensor": "diffusion", "drift": 1, "bound": 1, "qualities": [0.1, 3]},
        "world": {"shared_quality": True},
    },
}


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("case", OPEN)
def test_without_a_closed_form_it_agrees_with_the_evidence_rule(case, exact):
    scenario = group(EVIDENCE, prior=0.4, **OPEN[case])
    row = found(scenario, seed=2, exact=exact)["thresholds"][2]
    rule = sampled(scenario)["rules"]["evidence"]
    assert close(row["power"], rule["power"], 30_000)
    assert close(row["false_alarm_rate"], rule["false_alarm_rate"], 30_000)


@pytest.mark.parametrize("world", [{}, {"correlation": 0.3}])
def test_calculated_tails_are_those_of_the_normal_that_they_scale(world):
    plain, doubled = (
        group(sensor="gaussian", count=9, d_prime=1, world=world, inflation=x) for x in (1, 2)
    )
    thresholds = np.array([1, 3, 1e3, 1e7, 1e13][: 4 if world else 5])
    ours, normal = found(doubled, thresholds=thresholds**2), found(plain, thresholds=thresholds)
    assert 0 < ours["exact_relative_error"] < 3e-3
    assert ours["negative"]["variance"] == pytest.approx(4 * normal["negative"]["variance"], 1e-6)
    for row, right in zip(ours["thresholds"], normal["thresholds"], strict=True):
        for rate in ("power", "false_alarm_rate"):
            low, high = row[f"{rate}_interval"]
            assert low <= right[rate] <= high
            assert row[rate] == pytest.approx(right[rate], rel=1e-3, abs=0)


def test_what_cannot_be_calculated_is_refused():
    with pytest.raises(abm.InputError, match="cannot be calculated"):
        found(abm.load("learning-weights"), exact=True)


def test_the_best_threshold_undoes_overconfidence():
    honest = {"prior": 0.2, "sensor": "gaussian", "d_prime": 1.5}
    best = found(group(**honest, overconfidence=3), trials=10**6)["best_threshold"]
    assert best["ln_bayes_factor"] == pytest.approx(3 * np.log(4), abs=0.3)
    low, high = best["loss_interval"]
    assert low < found(group(**honest))["best_threshold"]["loss"] < high < best["nominal_loss"]


def test_noise_alone_does_not_move_the_best_threshold_from_face_value():
    honest = group(prior=0.2, sensor="gaussian", d_prime=1.5, overconfidence=1.0001)
    best = [found(honest, seed=seed, trials=5000)["best_threshold"] for seed in range(20)]
    assert sum(each["bayes_factor"] == pytest.approx(4) for each in best) >= 16


def test_the_best_threshold_allows_for_correlation():
    """Σ llr has mean ±2 and variance 10, so the true ln B is 0.4 of it."""
    scenario = group(prior=0.2, count=4, sensor="gaussian", d_prime=1, world={"correlation": 0.5})
    best = found(scenario)["best_threshold"]
    assert best["ln_bayes_factor"] == pytest.approx(np.log(4) / 0.4, rel=0.005)


def test_a_learning_group_is_judged_by_the_weights_of_its_last_step():
    """One right answer makes one rate 3/4 beside 2/3, so a yes is worth B = 9/4 or 8/3."""
    data = found(group(accuracy=0.8, tables={"learning": {"steps": 2}}), thresholds=[2.1])
    assert data["positive"]["cases"] + data["negative"]["cases"] == data["trials"]
    assert close(data["thresholds"][0]["power"], 0.8 * 0.8, 49_000)
    assert close(data["thresholds"][0]["false_alarm_rate"], 0.8 * 0.2, 49_000)


def test_a_group_that_talks_is_refused_but_one_member_is_not():
    scenario = group(accuracy=[0.6, 0.9, 0.7], tables={"deliberation": {}})
    with pytest.raises(abm.InputError, match="ends with views"):
        found(scenario)
    assert found(scenario, member="all.2")["thresholds"][0]["power"] == pytest.approx(0.9)


def test_intervals_are_clopper_and_pearsons():
    data = found("turing", exact=False, trials=300)
    cases = data["negative"]["cases"]
    for row in data["thresholds"]:
        expected = binomtest(round(row["false_alarm_rate"] * cases), cases).proportion_ci()
        assert row["false_alarm_rate_interval"] == pytest.approx(list(expected))
        assert row["ppp_interval"][0] <= row["ppp"] <= row["ppp_interval"][1]


@given(st.lists(st.tuples(st.booleans(), st.integers(-60, 60)), min_size=1), st.integers(0, 20))
def test_pieces_add_up_to_the_whole(rows, split):
    positive, values = np.array(rows).T
    state, values = 2 * positive - 1, values * np.log(10) / 8
    seen = BayesFactors.of(state[:split], values[:split]) + BayesFactors.of(
        state[split:], values[split:]
    )
    for row, part in enumerate((values[state > 0], values[state < 0])):
        assert seen.cases[row] == part.size
        if part.size:
            assert [seen.mean[row], seen.variance[row]] == pytest.approx([part.mean(), part.var()])
            assert seen.above(np.log(10))[row] == pytest.approx(np.mean(part > 2.3))


def test_memory_is_flat_in_trials():
    def peak(trials):
        tracemalloc.start()
        found("turing", exact=False, trials=trials)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    found("turing", exact=False, trials=100)
    assert peak(10**7) < 2 * peak(200_000)


def test_the_figures_do_not_depend_on_who_does_the_work():
    options = {"exact": False, "trials": 150_000}
    with ThreadPoolExecutor(2) as executor:
        assert found("turing", executor=executor, **options) == found("turing", **options)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    "keys",
    [
        {"accuracy": [1, 0.7, 0]},
        {"accuracy": 0.5},
        {"accuracy": 0.7, "prior": 0},
        {"accuracy": 0.7, "prior": 1},
        {"accuracy": 0.7, "loss": {"false_negative": 0}},
        {"sensor": "gaussian", "d_prime": 1e6},
    ],
    ids=str,
)
def test_the_extremes_give_strict_json_and_a_page(keys, exact):
    result = abm.evidence(group(**keys), exact=exact, trials=200)
    assert json.loads(to_json(result.to_dict()))["thresholds"][0]["power"] > 0.5
    assert "nan" not in repr(result)


def test_a_saved_result_can_be_repeated(cli, tmp_path):
    options = ("--member", "small.2", "--threshold", 5, "--trials", 500, "--json")
    first = cli("evidence", "unlike-instruments", *options, "--out", "saved")
    again = cli("evidence", "saved/scenario.toml", *options[:4], "--json")
    assert json.loads(first.out) == json.loads(again.out)
    assert "--threshold=5.0 --member=small.2" in (tmp_path / "saved/report.html").read_text("utf-8")
    assert cli("evidence", "turing", "--out", "saved").status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "either a scenario or"),
        (("turing", "--samples", "x.csv"), "either a scenario or"),
        (("turing", "--threshold", 0), "threshold: must be"),
        (("turing", "--threshold", "nan"), "threshold: must be"),
        (("turing", "--threshold", "1,3"), "write one number"),
        (("turing", "--prior-odds", -1), "prior odds: must be"),
        (("turing", "--scale", "ln"), "applies only to --samples"),
        (("turing", "--member", "analist"), "did you mean 'analyst'"),
        (("unlike-instruments", "--member", "small"), "small.1 to small.3"),
        (("turing", "--no-exact", "--trials", 1), "only one state"),
    ],
)
def test_bad_options_are_refused(cli, arguments, message):
    done = cli("evidence", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
