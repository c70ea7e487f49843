"""Grades, abstentions and silence. The right posterior comes from the simulated members' tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import abm

PRIOR = 0.3
# Each member's chances of each label, on a negative and on a positive case.
GRADES = {
    "bold": [[0.6, 0.2, 0.15, 0.05], [0.05, 0.15, 0.2, 0.6]],
    "steady": [[0.6, 0.2, 0.15, 0.05], [0.05, 0.15, 0.2, 0.6]],
    "backwards": [[0.15, 0.6, 0.05, 0.2], [0.2, 0.05, 0.6, 0.15]],
}
SHY = dict.fromkeys("ABC", ((0.75, 0.1, 0.15), (0.1, 0.5, 0.4)))
RULES = dict.fromkeys("ABCD", ((0.96, 0.04), (0.4, 0.6)))


def panel(chances, labels, cases, seed=0):
    """A wide table, its truth, and each case's true chance of being positive."""
    rng = np.random.default_rng(seed)
    truth, table, odds = 1 * (rng.random(cases) < PRIOR), {}, logit(PRIOR)
    for name, each in chances.items():
        each = np.array(each)
        said = (rng.random((cases, 1)) > each.cumsum(axis=1)[truth]).sum(axis=1)
        table[name] = np.array(labels, dtype=object)[said]
        odds += np.log(each[1] / each[0])[said]
    return pd.DataFrame(table), pd.Series(truth).map({1: "yes", 0: "no"}), expit(odds)


def decide(result, table, **options):
    return abm.decide(result, table, tell=lambda _: None, **options)


@pytest.mark.parametrize(
    ("chances", "labels", "options"),
    [
        (GRADES, [1, 2, 3, 4], {"positive": [3, 4]}),
        (SHY, ["no", "unsure", "yes"], {"abstain": "unsure"}),
        (SHY, ["no", None, "yes"], {}),
        (RULES, [None, "yes"], {}),
    ],
)
def test_every_kind_of_answer_gets_its_true_posterior(chances, labels, options, tmp_path):
    table, truth, _ = panel(chances, labels, 8000)
    result = abm.fit(table, truth=truth, **options)
    new, _, posterior = panel(chances, labels, 500, seed=1)
    found = decide(result, new, rule="recalibrated")
    assert np.abs(found["probability"] - posterior).mean() < 0.015
    saved = decide(result.save(tmp_path / "out"), new, rule="recalibrated")
    pd.testing.assert_frame_equal(saved, found)
    # A case's probability owes nothing to the others in its batch.
    alone = [decide(result, new[x : x + 1])["probability"].item() for x in range(20)]
    assert alone == list(found["probability"][:20])


def test_rules_that_fire_or_keep_quiet_need_no_truth():
    table, truth, posterior = panel(RULES, [None, "yes"], 3000)
    result = abm.fit(table)
    assert result.to_dict()["cases"] == 3000
    assert np.abs(result.members["sensitivity"] - 0.6).max() < 4 * np.sqrt(0.24 / 450)
    assert (decide(result, table)["decision"] == (posterior > 0.5)).mean() > 0.98
    stats = abm.fit(table, truth=truth).to_dict()["recommendation"]
    assert abs(stats["loss"] - np.minimum(posterior, 1 - posterior).mean()) < 3 * stats["loss_se"]


def test_a_long_table_of_such_rules_takes_its_quiet_cases_from_the_truth():
    table, truth, _ = panel(RULES, [None, "yes"], 300)
    long = table.rename_axis(index="case", columns="member").stack().dropna().rename("vote")
    ours, wide = abm.fit(long.reset_index(), truth=truth), abm.fit(table, truth=truth)
    assert ours.to_dict()["rules"] == wide.to_dict()["rules"]
    with pytest.raises(abm.InputError, match="add a row with an empty vote"):
        abm.fit(long.reset_index(), truth=truth[:100].to_dict())


def test_absence_by_rota_says_nothing_even_where_most_members_only_say_no(simulate):
    crowd = simulate(600, cohort={"count": 150, "accuracy": 0.97}, prior=0.02)
    result = abm.fit(crowd.groupby("case").sample(3, random_state=0))
    assert not any("Silence" in note for note in result.to_dict()["notes"])


def test_labels_that_add_nothing_cost_next_to_nothing():
    idle = dict.fromkeys("ABCDE", ((0.4, 0.4, 0.1, 0.1), (0.1, 0.1, 0.4, 0.4)))
    new, _, posterior = panel(idle, [1, 2, 3, 4], 2000, seed=99)
    errors = []
    for seed in range(8):
        table, truth, _ = panel(idle, [1, 2, 3, 4], 150, seed)
        graded = decide(abm.fit(table, truth=truth, positive=[3, 4]), new)
        merged = decide(abm.fit(table > 2, truth=truth), new > 2)
        errors.append([np.mean((x["probability"] - posterior) ** 2) for x in (graded, merged)])
    ours, theirs = np.mean(errors, axis=0)
    assert ours - theirs < 0.05 * np.mean(posterior * (1 - posterior))


def test_explained_ballots_add_up_and_abstentions_have_no_vote():
    table, truth, _ = panel(SHY, ["no", "unsure", "yes"], 2000)
    result = abm.fit(table, truth=truth, abstain="unsure")
    rows = decide(result, table[:100], rule="recalibrated", explain=True)
    assert (rows["vote"].isna() == (rows["answer"] == "unsure")).all()
    cases = (
        rows.groupby("case").agg({"ballot": "sum", "probability": "first"}).sort_values("ballot")
    )
    assert cases["probability"].round(6).is_monotonic_increasing
    majority = decide(result, table[:100], rule="majority", explain=True)
    assert (majority.loc[majority["answer"] == "unsure", "ballot"] == 0).all()
