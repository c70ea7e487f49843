import numpy as np
import pytest
from support import Unsolved, line

import abm
from abm.views.grid import Results

PANEL = {
    "seed": 1,
    "trials": 200,
    "rules": ["majority", "log-odds"],
    "members": {"a": {"accuracy": 0.9}, "b": {"count": 2, "accuracy": 0.6}},
}
A, B, PRIOR = "members.a.accuracy", "members.b.accuracy", "world.prior"
SEVEN = {"from": 0.6, "to": 0.9, "steps": 7}


@pytest.mark.parametrize(
    ("axes", "panels"),
    [
        ({A: [0.7]}, {"loss": 1}),
        ({A: SEVEN, "plot": ["power", "votes"]}, {"power": 1}),
        ({A: SEVEN, B: SEVEN}, {"gain": 2, "winner": 1}),
        ({A: SEVEN, B: SEVEN, "rules": [["bayes"]]}, {"loss-map": 2}),
        ({A: SEVEN, B: [0.6, 0.7], PRIOR: [0.2, 0.5]}, {"gain": 3, "winner": 2, "loss": 4}),
        ({"rules": [["bayes"], ["majority", "linear"]]}, {"loss": 1}),
        ({A: SEVEN, B: [[0.6, 0.7], 0.6], "design": "sobol", "samples": 4}, {"loss": 2}),
    ],
)
def test_plots_suit_the_axes(axes, panels):
    plots = abm.sweep(PANEL, axes).plots()
    assert {name: len(plot.axes) for name, plot in plots.items()} == panels


def test_a_curve_runs_through_the_table_in_rising_order():
    result = abm.sweep(PANEL, {A: [0.9, 0.6, 0.7]})
    rows = result.to_frame().query("rule == 'log-odds'").sort_values(A)
    (axes,) = result.plot().axes
    assert line(axes, "log-odds") == pytest.approx(rows[[A, "loss"]].to_numpy())
    assert axes.collections[1].get_paths()[0].vertices[:, 1].max() == rows["loss_high"].max()


def test_maps_put_each_point_in_its_place():
    plots = abm.sweep(PANEL, {A: [0.9, 0.6, 0.7], B: [0.55, 0.8]}, exact=True).plots()
    a, b = np.meshgrid([0.6, 0.7, 0.9], [0.55, 0.8])
    majority = 1 - (b**2 + 2 * a * b * (1 - b))
    expected = 100 * np.maximum(0, 1 - (1 - a) / majority)
    assert np.array(plots["gain"].axes[0].images[0].get_array()) == pytest.approx(expected)
    colours = plots["winner"].axes[0].images[0].get_array()
    assert np.array_equal((colours == colours[0, 2]).all(axis=2), expected > 0)


def test_a_lead_within_noise_is_not_called_clear():
    drawn = {"distribution": "uniform", "low": 0.59, "high": 0.61}
    result = abm.sweep(abm.load(PANEL, {B: drawn}), {A: [0.7, 0.99]}, model=Unsolved)
    assert list(Results(result.about, result.table).winners()[1]) == [False, True]


def test_users_text_stays_text(tmp_path):
    rules = ["majority", {"rule": "linear", "name": "=<b>$x$"}, {"rule": "bayes", "name": "NA"}]
    result = abm.sweep(PANEL | {"rules": rules}, {A: [0.7, 0.8]}, out=tmp_path)
    assert "<b>" not in (tmp_path / "report.html").read_text()
    assert list(result.to_frame()["rule"][:3]) == ["majority", "'=<b>$x$", "NA"]


def test_a_map_of_one_rule_shows_its_loss_at_each_point():
    scenario = {"rules": ["majority"], "members": {"a": {"accuracy": 0.9}}}
    plots = abm.sweep(
        scenario, {A: SEVEN, "loss.false_negative": [*range(1, 8)]}, exact=True
    ).plots()
    accuracy, cost = np.meshgrid(np.linspace(0.6, 0.9, 7), range(1, 8))
    image = np.array(plots["loss-map"].axes[0].images[0].get_array())
    assert image == pytest.approx((1 - accuracy) * (1 + cost) / 2)


def test_speed_and_accuracy_are_those_of_a_diffusion():
    scenario = {
        "rules": ["majority"],
        "members": {"a": {"sensor": "diffusion", "drift": 1, "bound": 1}},
    }
    bounds = np.array([0.5, 1, 2])
    plots = abm.sweep(scenario, {"members.a.bound": list(bounds)}, exact=True).plots()
    expected = np.transpose([bounds * np.tanh(bounds), 1 / (1 + np.exp(-2 * bounds))])
    assert line(plots["speed-accuracy"].axes[0], "majority") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("samples", "enough"), [(8, False), (512, True)])
def test_sobol_indices_are_drawn_and_say_when_samples_are_too_few(samples, enough):
    # One voter loses 1 - accuracy whatever the prior, so accuracy explains all of the variance.
    scenario = {"seed": 1, "rules": ["majority"], "members": {"a": {"accuracy": 0.9}}}
    axes = {A: {"from": 0.6, "to": 0.9}, PRIOR: {"from": 0.2, "to": 0.8}}
    axes |= {"design": "sensitivity", "samples": samples}
    result = abm.sweep(scenario, axes, exact=True, workers=1)
    plots, found = result.plots(), result.about["sensitivity"]["loss"]["majority"]
    bars = [each.get_width() for each in plots["loss-sensitivity"].axes[0].patches]
    assert bars == [found[x][order] for order in ("first_order", "total_order") for x in (A, PRIOR)]
    accuracy, loss = line(plots["loss"].axes[0], "majority").T
    assert loss == pytest.approx(1 - accuracy)
    assert ("too few" in str(result)) == ("samples_needed" in result.to_dict()) == (not enough)
    assert not enough or bars == pytest.approx([1, 0, 1, 0], abs=0.02)
