import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import abm


@pytest.fixture
def sweep(tab):
    def opened(scenario, key, changes=None):
        page = tab(scenario, changes)
        page.session.tabs["Sweep"].turn("setting", key)
        return page.do("view", name="Sweep")

    return opened


def saved(page):
    return pd.read_csv(io.StringIO(page.do("download", what="view").reply["file"][1]))


def test_jury_size_gives_condorcets_curve(sweep):
    page = sweep("condorcet-jury", "members.jurors.count").turn("to", 9)
    assert "Left out" not in page.view
    sizes, losses, _, _ = page.turn("from", 0).session.tab.curve("majority")
    assert list(sizes) == list(range(1, 10)) and "Left out 1" in page.view
    assert losses[::2] == pytest.approx(stats.binom.cdf(sizes[::2] // 2, sizes[::2], 0.75))
    table = saved(page).query("rule == 'majority'")
    assert list(table["loss"]) == pytest.approx(losses) and set(table["method"]) == {"exact"}
    assert page.view.count(f"{stats.binom.cdf(4, 9, 0.75):.4g}") == 4  # two rules, shown twice


def test_it_samples_where_there_is_no_exact_loss_and_counts_the_groups(sweep):
    learners = {"members": {"a": {"accuracy": 0.8}}, "rules": ["log-odds"], "seed": 1}
    page = sweep(learners, "world.prior", {"learning": {"steps": 10, "feedback_rate": 0}})
    table = saved(page).query("rule == 'log-odds'")
    assert set(table["groups"]) == {20_000} and set(table["decisions"]) == {200_000}
    assert np.all(np.abs(table["loss"] - 0.2) < table["loss_high"] - table["loss_low"])
    assert "20,000 groups" in page.view


def test_a_rule_that_only_some_values_call_for_is_drawn(sweep):
    pair = {"members": {"a": {"sensor": "gaussian", "d_prime": 1, "count": 2}}, "seed": 1}
    page = sweep(pair, "world.correlation")
    shared, loss, low, high = page.session.tab.curve("decorrelated")
    expected = stats.norm.cdf(-np.sqrt(2 / (1 + shared)) / 2)
    assert shared.size == 20 and np.all(np.abs(loss - expected) <= high - low + 1e-9)
    assert page.view.count("<polyline") == 1 + 11  # the line at now, and each rule


@pytest.mark.parametrize(
    ("name", "key", "ends", "log"),
    [
        ("quorum", "rules.quorum.votes", (0, 101), False),
        ("predator-detection", "rules.quorum.votes", (0, 8), False),
        ("experts-and-novices", "loss.false_negative", (0.01, 100), True),
        ("unequal-costs", "loss.true_negative", (-5, 2), False),
        ("cascades", "deliberation.network.degree", (2, 20), False),
        ("cascades", "members.shoal.count", (5, 60), False),
        ("cascades", "members.shoal.start", (-0.9, 0.9), False),
        ("prior-and-costs", "loss.false_negative", (0.02, 50), True),
        ("size-and-spread", "members.population.accuracy.sd", (0, 0.2), False),
    ],
)
def test_a_range_covers_what_matters(tab, name, key, ends, log):
    view = tab(name).session.tabs["Sweep"]
    view.turn("setting", key)
    assert (view.range.low, view.range.high, view.range.log) == (*ends, log)


@pytest.mark.parametrize(
    "name", ["how-many-to-ask", "unequal-costs", "subgroups", "learning-weights", "turing"]
)
def test_every_value_of_every_range_is_valid(tab, name):
    page = tab(name)
    view = page.session.tabs["Sweep"]
    for key in view.knobs(page.live)[0].options:
        view.turn("setting", key)
        assert len(view.range.values) > 5 and all(map(view._allows, view.range.values)), key


def test_a_scenarios_own_sweep_gives_the_figures_of_the_command(tab):
    table = saved(tab("small-crowds").do("view", name="Sweep"))
    command = abm.sweep("small-crowds", exact=True, workers=1).table
    assert list(table["members.crowd.count"]) == list(range(1, 102, 2))
    assert list(table["loss"]) == pytest.approx(list(command["loss"]))


def test_a_range_that_cannot_be_had_gets_the_reason(sweep):
    page = sweep("speed-and-accuracy", "world.correlation")
    assert "cannot be varied here" in page.view and "has no meaning" in page.view
    assert "above 0" in page.turn("scale", "log").message
