"""Each plot draws the right numbers in the right places. Those of sweeps are in test_sweep.py."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, foldnorm, norm
from support import SIGMAS, Unsolved, group, line

import abm

COUNT = "members.all.count"


def dots(axes, gid):
    (found,) = [each for each in axes.collections if each.get_gid() == gid]
    return np.asarray(found.get_offsets())


def by_row(axes, points):
    """Each x, by the name that stands beside it."""
    names = dict(zip(axes.get_yticks(), axes.get_yticklabels(), strict=True))
    return {names[y].get_text().partition(" (")[0]: x for x, y in points}


def test_each_loss_stands_beside_its_rule():
    result = abm.run("experts-and-novices", trials=2000)
    (axes,) = result.plot().axes
    rules = result.rules
    assert by_row(axes, dots(axes, "loss")) == {rule: x["loss"] for rule, x in rules.items()}
    exact = {"majority": 0.12304, "log-odds": 0.07336, "best-member": 0.1}
    assert by_row(axes, line(axes, "exact")) == pytest.approx(exact)
    bars = [list(each[:, 0]) for each in axes.collections[0].get_segments()]
    assert bars == [each["loss_interval"] for each in rules.values()]


def test_weights_are_plotted_against_accuracy():
    scenario = group(["majority", "log-odds", "linear"], accuracy=[0.9, 0.4])
    panels = {x.get_title(): x for x in abm.run(scenario, exact=True).plots()["weights"].axes}
    for rule, weights in {
        "majority": [1, 1],
        "log-odds": np.log([9, 2 / 3]),
        "linear": [0.4, -0.1],
    }.items():
        assert line(panels[rule], rule) == pytest.approx(np.transpose([[0.9, 0.4], weights]))


def test_the_weight_of_a_drawn_graded_member_is_a_mean():
    d_prime = {"distribution": "uniform", "low": 0.999, "high": 1.001}
    scenario = group(["confidence"], count=3, sensor="gaussian", d_prime=d_prime)
    weights = line(abm.run(scenario, exact=True).plots()["weights"].axes[0], "confidence")[:, 1]
    size = foldnorm(0.5)  # of an llr that is normal, with mean ½ and sd 1
    assert weights == pytest.approx(size.mean(), abs=SIGMAS * size.std() / np.sqrt(200))


def test_learning_curves_follow_each_rule_step_by_step():
    result = abm.run(abm.load("learning-weights", {"learning.steps": 4}), trials=300)
    (axes,) = result.plots()["learning"].axes
    for rule, curve in result.to_dict()["learning"]["rules"].items():
        assert line(axes, rule).tolist() == [[x, y] for x, y in enumerate(curve["loss"], 1)]


def test_each_kind_of_case_has_its_own_bar():
    cases = {"hard": {"share": 0.25, "members": {"all": {"accuracy": 0.3}}}}
    result = abm.run(group(["majority"], accuracy=0.8, tables={"cases": cases}), exact=True)
    (axes,) = result.plots()["cases"].axes
    bars = [(x.get_width(), round(x.get_center()[1])) for x in axes.patches]
    assert by_row(axes, bars) == pytest.approx({"ordinary": 0.8, "hard": 0.3})


def test_cascade_sizes_are_plotted_with_their_shares():
    result = abm.run("cascades", trials=200)
    shares = result.to_dict()["deliberation"]["cascade_sizes"]
    drawn = result.plots()["cascades"].axes[0].lines[0].get_xydata()
    assert {f"{size:.0f}": share for size, share in drawn} == shares


def test_the_evidence_plots_of_a_gaussian_observer():
    result = abm.evidence(group(sensor="gaussian", d_prime=2), prior_odds=0.25, loss_gain=3)
    spread, roc, ppp, benefit = result.plot().axes
    for mean, outline in zip((2, -2), spread.patches[1::2], strict=True):
        heights, edges, _ = outline.get_data()
        assert heights == pytest.approx(
            np.diff(norm.cdf(edges, mean, 2)) / np.diff(edges), abs=1e-3
        )
    for curve in roc.lines:
        false_alarms, power = curve.get_xydata().T
        assert power == pytest.approx(norm.cdf(norm.ppf(false_alarms) + 2), abs=1e-3)
    levels, right = ppp.lines[0].get_xydata().T
    hits, alarms = 0.2 * norm.sf(levels, 2, 2), 0.8 * norm.sf(levels, -2, 2)
    assert right == pytest.approx(hits / (hits + alarms), abs=1e-3)
    assert benefit.lines[0].get_ydata() == pytest.approx(right - 3 * (1 - right))


def test_a_strict_target_lies_on_a_log_axis_with_the_answer_just_below_it():
    result = abm.design(group(["majority"], accuracy=0.75), COUNT, loss=1e-4, power=0.9999)
    for axes in result.plot().axes:
        sizes, losses = line(axes, "majority")[::2].T
        assert losses == pytest.approx(binom.cdf(sizes // 2, sizes, 0.75))
        (answer,) = [each.get_xydata()[0] for each in axes.lines if each.get_gid()]
        assert answer == pytest.approx([49, binom.cdf(24, 49, 0.75)])
        assert axes.get_yscale() == "log" and axes.get_ylim()[0] < answer[1]


@pytest.mark.parametrize(
    ("key", "values", "loss"),
    [(COUNT, [1, 3, 5], 0.01), ("members.all.accuracy", {"from": 0.6, "to": 0.9}, 0.2)],
)
def test_a_sampled_design_plots_the_figure_that_it_states(key, values, loss):
    scenario = group(["majority"], accuracy=0.7)
    result = abm.design(scenario, key, values, loss=loss, trials=4000, model=Unsolved, workers=1)
    answer = result.rules["majority"].get("nearest", result.rules["majority"])
    assert answer["trials"] == 4000
    assert [answer["value"], answer["loss"]] in line(result.plot().axes[0], "majority").tolist()


@pytest.fixture(scope="module")
def fitted():
    """Three members whose two rates differ, so that no plot is the same when transposed."""
    rng = np.random.default_rng(1)
    truth = rng.random(400) < 0.5
    rates = {"keen": (0.95, 0.6), "wary": (0.55, 0.9), "fair": (0.75, 0.7)}
    rows = [
        (case, name, int(state == (rng.random() < rate[0 if state else 1])), int(state), sure)
        for case, state in enumerate(truth)
        for (name, rate), sure in zip(rates.items(), rng.choice([0.6, 0.9], 3), strict=True)
    ]
    votes = pd.DataFrame(rows, columns=["case", "member", "vote", "truth", "confidence"])
    result = abm.fit(votes, keep=2, referral_cost=0.2)
    return votes, result.to_dict(), {x: plot.axes for x, plot in result.plots().items()}


def test_members_stand_at_their_false_alarm_rate_and_sensitivity(fitted):
    votes, data, plots = fitted
    (axes,) = plots["members"]
    observed = votes.pivot_table(index="member", columns="truth", values="vote")
    assert line(axes, "members") == pytest.approx(observed.to_numpy(), abs=0.02)
    for name in axes.texts:
        assert name.xy == pytest.approx(list(observed.loc[name.get_text()]), abs=0.02)
    assert line(axes, "kept") == pytest.approx(observed.loc[data["kept"]].to_numpy(), abs=0.02)
    rates = data["rules"]["majority"]
    assert line(axes, "group: majority").tolist() == [[rates["false_alarm_rate"], rates["power"]]]


def test_the_other_plots_of_a_fit_draw_its_figures(fitted):
    votes, data, plots = fitted
    left, right = plots["ranking"]
    for axes, key in ((left, "loss"), (right, "difference")):
        assert by_row(left, dots(axes, key)) == {x: y[key] for x, y in data["rules"].items()}
    bins = data["reliability"]["recalibrated"]["bins"]
    lines = [
        ("reliability", "recalibrated", bins, "forecast", "observed"),
        ("confidence", "as calibrated", data["confidence"]["bins"], "stated", "calibrated"),
        ("group-size", "observed", data["group_sizes"], "members", "observed_loss"),
        ("group-size", "if independent", data["group_sizes"], "members", "independent_loss"),
        ("group-size", "at correlation", data["group_sizes"], "members", "correlated_loss"),
        ("keeping", "loss", data["keeping"]["curve"], "size", "loss"),
        ("referral", "mistakes and referrals", data["referral"]["curve"], "share", "loss"),
    ]
    for plot, label, rows, x, y in lines:
        assert line(plots[plot][0], label).tolist() == [[row[x], row[y]] for row in rows]
    assert line(plots["referral"][0], "mistakes")[-1] == pytest.approx([1, 0])
    right = (votes["vote"] == votes["truth"]).groupby(votes["confidence"]).mean()
    assert line(plots["confidence"][0], "against") == pytest.approx(right.reset_index().to_numpy())
