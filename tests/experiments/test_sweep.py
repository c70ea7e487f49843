import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from support import Unsolved

import abm
from abm.engine.sampling import Sampler
from abm.experiments.estimates import as_row
from abm.experiments.sweep import precision

JURY = {
    "seed": 1,
    "trials": 2000,
    "rules": ["majority", "quorum"],
    "members": {"a": {"count": 5, "accuracy": 0.7}},
}
COUNT, ACCURACY = "members.a.count", "members.a.accuracy"


def test_an_exact_sweep_gives_the_binomial_sums():
    frame = abm.sweep(JURY, {COUNT: [1, 5, 11], ACCURACY: [0.6, 0.75]}, exact=True).to_frame()
    assert list(frame.columns[:4]) == [COUNT, ACCURACY, "rule", "loss"]
    assert list(frame["rule"]) == ["majority", "quorum"] * 6
    expected = binom.cdf(frame[COUNT] // 2, frame[COUNT], frame[ACCURACY])
    assert frame["loss"].to_numpy() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "key", "values", "column"),
    [
        ("quorum", "rules.quorum.votes", [2, 6], "votes"),
        ("spread-accuracies", "members.population.accuracy.sd", [0.05, 0.2], "power"),
        ("correlated-noise", "world.correlation", [0, 0.4], "power"),
        ("overconfidence", "world.prior", [0.3, 0.5], "ppp"),
        ("learning-weights", "learning.steps", [2, 4], "last_loss"),
        ("network-consensus", "deliberation.network.degree", [8, 12], "unanimous_right"),
        ("speed-and-accuracy", "members.observers.bound", [0.5, 1], "time.observers"),
        ("evidence-and-noise", "members.spectrometer.points", [10, 20], "power"),
    ],
)
def test_each_point_is_the_run_of_its_scenario(name, key, values, column):
    scenario = abm.load(name, {"sweep": None, "trials": 100})
    frame = abm.sweep(scenario, {key: values}).to_frame()
    assert frame[column].nunique() > 1
    for value in values:
        rows = frame[frame[key] == value].set_index("rule")
        for rule, figures in abm.run(scenario.with_changes({key: value})).rules.items():
            expected = as_row(figures)
            assert rows.loc[rule, list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


def test_shared_draws_make_a_curve_monotone_where_noise_would_not():
    # Neighbours differ by a tenth of a standard error.
    frame = abm.sweep(JURY, {ACCURACY: {"from": 0.7, "to": 0.72, "steps": 40}}).to_frame()
    assert frame[frame["rule"] == "majority"]["loss"].is_monotonic_decreasing


def test_long_points_and_executors_change_no_figure(monkeypatch):
    axes = {"trials": [100, 200_000], COUNT: [1, 3]}
    monkeypatch.setattr("abm.engine.sampling._VOTES_IN_A_JOB", 1)
    alone = abm.sweep(JURY, axes, workers=1).to_frame()
    monkeypatch.setattr("abm.experiments.sweep.points._LONG", 2)
    with ThreadPoolExecutor(2) as threads:
        shared = abm.sweep(JURY, axes, executor=threads).to_frame()
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


def test_a_bad_last_point_stops_the_sweep_before_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr("abm.experiments.sweep.points.run", lambda *_, **__: pytest.fail("it ran"))
    with pytest.raises(abm.InputError, match=r"(?s)accuracy: must be from 0 to 1.*at point 3"):
        abm.sweep(JURY, {ACCURACY: [0.6, 0.7, 80]}, out=tmp_path / "out")
    with pytest.raises(abm.InputError, match=r"(?s)has no exact loss.*at point 2"):
        abm.sweep(
            JURY,
            {"learning.steps": [5], "learning.drift": [0, 0.1], "rules": [["majority"]]},
            exact=True,
        )
    assert not (tmp_path / "out").exists()


def test_precision_is_reached_with_trials_to_suit_each_point():
    frame = abm.sweep(JURY, {ACCURACY: [0.55, 0.8, 0.97]}, precision=0.001).to_frame()
    assert frame["loss_se"].max() <= 0.001
    assert (abs(frame["loss"] - frame["exact_loss"]) < 0.004).all()
    hard, _, easy = frame["trials"].unique()
    assert easy < hard / 5 and hard < 1.5 * 0.25 / 0.001**2


def test_precision_does_not_bias_a_rare_loss():
    # Stopping when the error looks small would mostly stop on no mistakes, and report 0.
    rare = JURY | {"rules": ["majority"], "members": {"a": {"accuracy": 0.999}}}
    frame = abm.sweep(rare, {"seed": range(200)}, precision=0.001).to_frame()
    assert frame["loss_se"].max() <= 0.001
    assert frame["loss"].mean() == pytest.approx(0.001, abs=3.5 * frame["loss"].sem())


def test_the_pilot_shares_no_draws_with_the_run(monkeypatch):
    seeds, sample = [], Sampler.sample
    monkeypatch.setattr(
        Sampler, "sample", lambda self, workers: seeds.append(self.scenario.seed) or sample(self, 1)
    )
    drawn = {"distribution": "beta", "a": 3, "b": 1}
    precision.trials_for(abm.load(JURY, {ACCURACY: drawn}).using(Unsolved).prepared(), 0.001)
    assert len({*seeds, JURY["seed"]}) == len(seeds) + 1 > 2


def test_sobol_indices_match_those_of_a_product():
    # One member loses (1 - a)(1 + c)/2: a product of independent uniforms.
    axes = {
        "design": "sensitivity",
        "samples": 128,
        ACCURACY: {"from": 0.5, "to": 1},
        "loss.false_negative": {"from": 0, "to": 4},
        "loss.true_negative": [0],
    }
    lone = {"seed": 1, "rules": ["majority"], "members": {"a": {"accuracy": 0.7}}}
    found = abm.sweep(lone, axes, exact=True).about["sensitivity"]["loss"]["majority"]
    alone, both = np.array([1 / 3, 4 / 27, 0]), np.array([4 / 81, 4 / 81, 0])
    for order, parts in (("first_order", alone), ("total_order", alone + both)):
        for each, truth in zip(found.values(), parts / (alone.sum() + 4 / 81), strict=True):
            low, high = each[f"{order}_interval"]
            assert low <= truth <= high
            assert each[order] == pytest.approx(truth, abs=0.05)


def test_the_bundled_sweep_shows_where_eq_a8_falls_short():
    axes = {"world.prior": [0.02, 0.5], "loss.false_negative": [1]}
    assert abm.sweep("prior-and-costs", axes, trials=10).to_frame()["trials"].min() == 10
    loss = abm.sweep("prior-and-costs", axes).to_frame().set_index(["rule", "world.prior"])["loss"]
    lopsided, even = loss["cost-weighted"] / loss["bayes"]
    assert 1 <= even < 1.1 and lopsided > 2


def test_the_command_writes_a_folder_that_repeats_and_redraws(cli):
    axis = ("--vary", "world.prior=0.2:0.8:4")
    fixed = ("--set", "members.jurors.accuracy=0.7", "--trials", 100)
    done = cli("sweep", "condorcet-jury", "--out", "a", "--json", *axis, *fixed)
    data, table = json.loads(done.out), Path("a/results.csv").read_text()
    assert (done.status, data["points"], data["failures"]) == (0, 4, [])
    assert [row["loss"] for row in data["results"]] == pytest.approx(
        pd.read_csv("a/results.csv").loss
    )
    assert json.loads(Path("a/sweep.json").read_text())["versions"]["mesa"]

    assert cli("sweep", "a/scenario.toml", "--out", "b").status == 0
    assert Path("b/results.csv").read_text() == table
    for path in ("a/points.sqlite", "a/report.html"):
        Path(path).unlink()
    assert cli("redraw", "a", "--plot", "power", "--also", "svg").status == 0
    assert Path("a/power.svg").exists() and "power plot" in Path("a/report.html").read_text()

    Path("a/sweep.json").write_text('{"format": 99}')
    assert "newer release" in cli("redraw", "a").err
    Path("a/sweep.json").write_text("{")
    assert "was changed" in cli("redraw", "a").err
    assert "no finished sweep" in cli("redraw", "nowhere").err


def test_setting_a_swept_key_pins_it(cli):
    pinned = ("--set", "members.observers.bound=0.5", "--vary", "seed=1,2", "--trials", 10)
    data = json.loads(cli("sweep", "speed-and-accuracy", "--out", "a", "--json", *pinned).out)
    assert data["points"] == 2 and data["scenario"]["members"]["observers"]["bound"] == 0.5
