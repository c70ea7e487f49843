from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

import abm

GAUSSIAN = {"seed": 1, "members": {"a": {"sensor": "gaussian", "d_prime": 1, "count": 4}}}


@pytest.fixture
def evidence(tab):
    return lambda *scenario: tab(*scenario).do("view", name="Evidence")


@pytest.mark.parametrize(
    ("size", "level"), [(101, 56), (101, -56.03), (101, 110), (11, 1.0986), (11, 1.0987)]
)
def test_a_jurys_rates_are_binomial_tails_at_any_threshold(evidence, size, level):
    page = evidence("condorcet-jury", {"members.jurors.count": size}).turn("threshold", level)
    needed = np.ceil((level / np.log(3) + size) / 2)
    power, alarms = stats.binom.sf(needed - 1, size, [0.75, 0.25])
    rates = page.session.tab.rates()
    assert (rates["power"], rates["false_alarm_rate"]) == pytest.approx((power, alarms), 1e-9, 0)
    assert "Exact." in page.view


def test_a_threshold_at_a_value_that_occurs_counts_it(evidence):
    page = evidence("condorcet-jury").turn("threshold", np.log(3))
    assert f"<big>{stats.binom.sf(5, 11, 0.75):.4f}<" in page.view


@pytest.mark.parametrize("name", ["diffusion-confidence", "shared-cue", "predator-detection"])
def test_a_calculation_gives_the_figures_of_the_command(evidence, name):
    page = evidence(name).turn("threshold", np.log(7.7))
    (command,) = abm.evidence(name, thresholds=[7.7]).to_dict()["thresholds"]
    assert {"bayes_factor": 7.7} | page.session.tab.rates() == command
    assert ("≈" in page.view) == (name != "predator-detection")


def test_a_normal_ln_b_gives_turings_rates(evidence):
    page = evidence(GAUSSIAN).turn("threshold", 1.2345)
    rates = page.session.tab.rates()
    assert rates["power"] == pytest.approx(stats.norm(2, 2).sf(1.2345))
    assert rates["false_alarm_rate"] == pytest.approx(stats.norm(-2, 2).sf(1.2345))
    assert "threshold" in page.turn("threshold", "").message


def test_a_sample_is_counted_at_the_very_threshold(evidence, monkeypatch):
    monkeypatch.setattr("abm.server.budget.lists_quickly", lambda scenario: False)
    page = evidence("condorcet-jury", {"members.jurors.inflation": 100})
    for level, needed in ((109.86, 6), (109.87, 7), (100, 6)):  # a lead of one is worth 109.861
        power = page.turn("threshold", level).session.tab.rates()["power"]
        assert power == pytest.approx(stats.binom.sf(needed - 1, 11, 0.75), abs=0.006)
    assert "From 100,000 groups, with 95% intervals" in page.view


@pytest.mark.parametrize("name", ["experts-and-novices", "turing", "quorum", "two-heads"])
def test_the_slider_passes_through_zero_itself(evidence, name):
    (slider,) = evidence(name).form["regions"]["turn"][0]["controls"]
    assert Decimal(repr(slider["low"])) % Decimal(repr(slider["step"])) == 0
