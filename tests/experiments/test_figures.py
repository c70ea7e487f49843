"""`abm figures`, and one test for each claim of the papers that docs/papers.md quotes."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from support import line

import abm
from abm.experiments.figures import STAND_IN, loss_bound
from abm.opinion import Skill
from abm.rules import CostWeighted, ballots_for_votes
from abm.task import Loss


@pytest.fixture(scope="module")
def result():
    return abm.figures(trials=100_000, workers=1)


def mean(result, name):
    return result.variations[name]["positive"]["mean"]


def errors(result, name):
    return result.variations[name]["thresholds"][0]["loss"]


def test_all_eight_figures_are_saved_for_screen_and_print(result, tmp_path, cli):
    folder = result.save(tmp_path / "figures")
    names = [f"marshall-{n}" for n in (1, 2, 3)] + [f"jenkins-{n}" for n in (1, 2, 3, 4, 5)]
    for name in names:
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    report = (folder / "report.html").read_text("utf-8")
    assert "Figure 8.</strong> After Jenkins&#39; Figure 5" in report
    assert "a loss of 5 for a miss" in report and "Stand-ins for Jenkins" in report
    assert "abm figures --trials=100000 --seed=1" in report
    assert "not empty" in cli("figures", "--out", folder).err
    assert result.example["bayes_factor"] == pytest.approx(335, rel=0.1)


def test_the_figures_draw_the_papers_equations(result):
    plots = {name: plot.axes for name, plot in result.plots().items()}
    margin, bound = line(plots["marshall-1"][0], "exponential").T
    assert bound == pytest.approx(np.exp(-margin))
    assert np.array_equal(line(plots["marshall-1"][0], "zero-one")[:, 1], margin < 0)
    h, if_positive = line(plots["marshall-2"][1], "realised").T
    assert np.array_equal(if_positive, np.where(h < 0, 5, 1))
    assert line(plots["marshall-2"][2], "exponential")[:, 1] == pytest.approx(2 * np.exp(h))
    # A weight is zero where right and wrong votes put as much at stake: 4 a_P + 2 a_N = 3.
    hit, reject = plots["marshall-3"][1].collections[1].get_paths()[0].vertices.T
    assert 4 * hit + 2 * reject == pytest.approx(3, abs=0.01)

    example, spread = result.example, result.spread
    assert line(plots["jenkins-1"][0], "data").T.tolist() == [example["x"], example["data"]]
    assert line(plots["jenkins-1"][0], "Lorentzian")[:, 1].tolist() == example["lorentzian"]
    density, edges, _ = plots["jenkins-2"][0].patches[0].get_data()
    mean_drawn = density @ np.diff(edges**2) / 2
    assert mean_drawn == pytest.approx(spread["positive"]["mean"], abs=0.05)
    rings = [[each["false_alarm_rate"], each["power"]] for each in spread["thresholds"]]
    assert plots["jenkins-3"][0].lines[1].get_xydata().tolist() == rings
    false_alarms, power = rings[2]
    right = power / (power + 10 * false_alarms)
    for name, label, value in (
        ("4", "prior odds 1/10", right),
        ("5", "loss/gain 10", 11 * right - 10),
    ):
        drawn = line(plots[f"jenkins-{name}"][0], label)
        assert np.interp(np.log(10), *drawn.T) == pytest.approx(value, abs=0.03)


@pytest.mark.parametrize("loss", [Loss(), STAND_IN.loss])
@pytest.mark.parametrize("state", [-1, 1])
def test_the_exponential_lies_above_the_loss_and_touches_it_at_zero(loss, state):
    realised, bound = loss_bound(loss, state, np.array([-state * 1e-12, *np.linspace(-3, 3, 50)]))
    assert np.all(bound >= realised)
    assert bound[0] == pytest.approx(loss.false_negative if state > 0 else loss.false_positive)


@pytest.mark.parametrize(("hit", "reject", "sign"), [(0.9, 0.6, 1), (0.4, 0.4, -1), (0.2, 0.9, -1)])
def test_eq_a8_minimises_the_bound_and_can_be_negative_above_chance(hit, reject, sign):
    def bound(weight):
        outcomes = [(1, 1, hit), (1, -1, 1 - hit), (-1, -1, reject), (-1, 1, 1 - reject)]
        return sum(p * loss_bound(STAND_IN.loss, c, weight * h)[1] for c, h, p in outcomes)

    weight = ballots_for_votes(CostWeighted(), Skill(hit, reject), STAND_IN, 1)[0, 0]
    assert weight == pytest.approx(minimize_scalar(bound).x, abs=1e-6)
    assert np.sign(weight) == sign


def test_the_mean_odds_are_near_33_and_the_values_span_every_category(result):
    assert 27 < np.exp(result.spread["positive"]["mean"]) < 35
    assert min(each["positive"] for each in result.spread["categories"][4:]) > 0.09


def test_the_variance_is_twice_the_mean_as_turing_said(result):
    moments = result.spread["positive"]
    assert moments["variance"] / moments["mean"] == pytest.approx(2, abs=0.1)


def test_decisive_evidence_is_usually_missed_yet_any_evidence_is_usually_right(result):
    even, *_, decisive = result.spread["thresholds"]
    assert 0.3 < decisive["power"] < 0.4
    assert decisive["false_alarm_rate"] < 0.002
    assert even["ppp"] > 0.9


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_baseline_cuts_the_odds_about_tenfold(result, order):
    assert 7 < np.exp(mean(result, "default") - mean(result, f"baseline of order {order}")) < 14


def test_evidence_grows_as_the_square_of_signal_to_noise(result):
    growth = mean(result, "signal-to-noise 40") / mean(result, "signal-to-noise 20")
    assert growth == pytest.approx(4, abs=0.15)


def test_bic_suffices_for_the_plain_line_but_not_on_a_baseline(result):
    assert mean(result, "BIC") == pytest.approx(mean(result, "quadrature"), abs=0.15)
    assert errors(result, "BIC") == pytest.approx(errors(result, "quadrature"), abs=0.005)
    assert mean(result, "baseline of order 2") - mean(result, "BIC, baseline of order 2") > 0.5


def test_correlated_noise_makes_decisive_evidence_mislead_more(result):
    decisive = result.variations["noise correlation 0.5"]["thresholds"][3]
    assert decisive["false_alarm_rate"] > 4 * result.spread["thresholds"][3]["false_alarm_rate"]
