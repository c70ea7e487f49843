import numpy as np
import pandas as pd
import pytest

import abm


def named(result):
    return [set(each["members"]) for each in result.to_dict()["copies"]]


@pytest.mark.parametrize("copies", [1, 4])
def test_exact_copies_change_next_to_nothing(wide, copies):
    table, _ = wide([0.65, 0.85, 0.85, 0.8], copies)
    originals = table.filter(like="m")
    result = abm.fit(table)
    assert named(result) == [set(table) - {"m1", "m2", "m3"}]
    without = abm.decide(abm.fit(originals), originals)["probability"]
    assert (abm.decide(result, table)["probability"] - without).abs().mean() < 0.02
    # One of them alone counts in full.
    pd.testing.assert_frame_equal(abm.decide(result, originals), abm.decide(result, table))


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("flips", [0.02, 0.08])
def test_near_copies_do_not_take_over(wide, flips, known, tmp_path):
    table, truth = wide([0.65, 0.85, 0.85, 0.8], 3, flips, 1000)
    result = abm.fit(table, truth=truth if known else None)
    assert named(result) == [{"m0", "copy0", "copy1", "copy2"}]
    new, truth = wide([0.65, 0.85, 0.85, 0.8], 3, flips, 5000, seed=1)
    best = new[["m1", "m2", "m3"]].sum(axis=1) >= 2
    gap = 1.0 * (abm.decide(result, new)["decision"] != truth) - (best != truth)
    assert gap.mean() < 3 * gap.sem() + 0.005


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(
    "accuracies",
    [[0.97, 0.97, 0.7, 0.7, 0.7], [0.95] * 6, [0.99] * 3, [0.99] * 4, [0.95, 0.95, 0.6]],
)
def test_members_who_agree_because_they_are_right_are_no_copies(wide, accuracies, known):
    for seed in range(8):
        table, truth = wide(accuracies, cases=300, seed=seed)
        assert not named(abm.fit(table, truth=truth if known else None))


def test_a_good_crowd_that_agrees_by_luck_has_no_copies(wide):
    table, _ = wide([0.95] * 200, cases=250)
    assert not named(abm.fit(table.where(np.random.default_rng(0).random(table.shape) < 0.3)))
