import numpy as np
import pandas as pd
import pytest

import abm


def panel(accuracies, copies=0, flips=0.0, cases=500, seed=0):
    """A wide table and its truth. A copy is the first member with some votes flipped."""
    rng = np.random.default_rng(seed)
    truth = rng.random(cases) < 0.35
    table = {f"m{x}": truth ^ (rng.random(cases) > each) for x, each in enumerate(accuracies)}
    table |= {f"copy{x}": table["m0"] ^ (rng.random(cases) < flips) for x in range(copies)}
    return pd.DataFrame(table), pd.Series(truth)


def named(result):
    return [set(each["members"]) for each in result.to_dict()["copies"]]


@pytest.mark.parametrize("copies", [1, 4])
def test_exact_copies_change_next_to_nothing(copies):
    table, _ = panel([0.65, 0.85, 0.85, 0.8], copies)
    originals = table.filter(like="m")
    result = abm.fit(table)
    assert named(result) == [set(table) - {"m1", "m2", "m3"}]
    without = abm.decide(abm.fit(originals), originals)["probability"]
    assert (abm.decide(result, table)["probability"] - without).abs().mean() < 0.02
    # One of them alone counts in full.
    pd.testing.assert_frame_equal(abm.decide(result, originals), abm.decide(result, table))


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("flips", [0.02, 0.08])
def test_near_copies_do_not_take_over(flips, known, tmp_path):
    table, truth = panel([0.65, 0.85, 0.85, 0.8], 3, flips, 1000)
    result = abm.fit(table, truth=truth if known else None)
    assert named(result) == [{"m0", "copy0", "copy1", "copy2"}]
    new, truth = panel([0.65, 0.85, 0.85, 0.8], 3, flips, 5000, seed=1)
    best = new[["m1", "m2", "m3"]].sum(axis=1) >= 2
    gap = 1.0 * (abm.decide(result, new)["decision"] != truth) - (best != truth)
    assert gap.mean() < 3 * gap.sem() + 0.005


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(
    "accuracies",
    [[0.97, 0.97, 0.7, 0.7, 0.7], [0.95] * 6, [0.99] * 3, [0.99] * 4, [0.95, 0.95, 0.6]],
)
def test_members_who_agree_because_they_are_right_are_no_copies(accuracies, known):
    for seed in range(8):
        table, truth = panel(accuracies, cases=300, seed=seed)
        assert not named(abm.fit(table, truth=truth if known else None))


def test_a_good_crowd_that_agrees_by_luck_has_no_copies():
    table, _ = panel([0.95] * 200, cases=250)
    assert not named(abm.fit(table.where(np.random.default_rng(0).random(table.shape) < 0.3)))
