import numpy as np
import pytest
from support import Unsolved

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
    assert axes.lines[1].get_xydata() == pytest.approx(rows[[A, "loss"]].to_numpy())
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
