import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

import abm
from abm.io.files import to_json


def decide(*arguments, **options):
    return abm.decide(*arguments, tell=lambda _: None, **options)


def case(**votes):
    return pd.DataFrame({"case": "x", "member": list(votes), "vote": list(votes.values())})


@pytest.fixture(scope="module")
def fitted(graded):
    return abm.fit(graded, changes={"loss.false_negative": 3})


@pytest.fixture
def saved(fitted, tmp_path):
    (path := tmp_path / "panel.json").write_text(to_json(fitted.fitted.to_dict()))
    return path


@pytest.mark.parametrize("prior", [0.3, 0.05])
def test_independent_members_get_the_true_posterior(simulate, rates, prior):
    result, new = abm.fit(simulate(20_000), changes={"world.prior": prior}), simulate(300, seed=2)
    hit, rejection = (np.array(each) for each in rates.values())
    yes = new["vote"].to_numpy().reshape(-1, 6)
    llr = np.log(np.where(yes, hit / (1 - rejection), (1 - hit) / rejection)).sum(axis=1)
    found = decide(result, new)["probability"]
    assert np.abs(found - expit(llr + logit(prior))).mean() < 0.01


@pytest.mark.parametrize("present", [15, 3])
def test_probabilities_hold_up_under_shared_errors_however_many_vote(simulate, present):
    world = {"cohort": {"count": 15, "accuracy": 0.75}, "correlation": 0.4}
    new = simulate(4000, seed=2, **world).groupby("case").head(present)
    chance = decide(abm.fit(simulate(2000, **world)), new)["probability"].to_numpy()
    right = (chance > 0.5) == new.groupby("case")["truth"].first()
    error = np.sqrt(right.var() * (1 / 4000 + 1 / 2000))
    assert np.maximum(chance, 1 - chance).mean() == pytest.approx(right.mean(), abs=3 * error)


def test_the_saved_panel_decides_as_the_fit_does_in_any_row_order(fitted, saved, graded):
    for rule in fitted.rules:
        ours = decide(fitted, graded, rule=rule, explain=True)
        pd.testing.assert_frame_equal(decide(saved, graded[::-1], rule=rule, explain=True), ours)


def test_costs_move_the_threshold(fitted, graded):
    for cost in (3, 20):
        found = decide(fitted, graded, rule="recalibrated", changes={"loss.false_negative": cost})
        assert (found["decision"] == (found["probability"] > 1 / (1 + cost))).all()


def test_strangers_are_typical_members_whatever_their_names(fitted):
    with pytest.warns(UserWarning) as notes:
        first = abm.decide(fitted, case(a=1, b=1, c=0))
    assert "Not in the panel" in str(notes[0].message)
    pd.testing.assert_frame_equal(decide(fitted, case(z=1, a=0, y=1)), first)
    assert first["probability"][0] > fitted.to_dict()["prior"]


def test_a_case_with_no_votes_gets_the_prior(fitted):
    table = pd.DataFrame({"case": ["a", "b"], "m.1": [1, None], "m.2": [0, None]})
    found = decide(fitted, table, rule="majority").set_index("case")
    assert found.loc["b", "probability"] == pytest.approx(fitted.to_dict()["prior"])
    assert found.loc["a", "decision"] == 1  # a tie, which goes to the better member


def test_the_votes_that_carried_a_decision_are_enough_and_all_needed(simulate):
    result = abm.fit(simulate(500, prior=0.5))
    table = decide(result, simulate(60, seed=2), rule="log-odds", explain=True)
    for _, votes in table.groupby("case"):
        towards = votes["ballot"] * (2 * votes["decision"] - 1)
        against, carried = -towards[towards < 0].sum(), towards[votes["carried"] == 1]
        assert carried.sum() > against >= carried.sum() - carried.min() - 1e-9
    best = decide(result, simulate(20, seed=2), rule="best-member", explain=True)
    assert set(best.loc[best["carried"] == 1, "member"]) == {"m.5"}


def test_confidence_on_another_scale_is_refused(fitted, graded):
    with pytest.raises(abm.InputError, match="use one scale"):
        decide(fitted, graded.assign(confidence=(graded["confidence"] * 100).round()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "newer release"),
        ({"format": None}, "not a fitted panel"),
        ({"overlap": 3}, "overlap"),
        ({"recommended": "os.system"}, "recommended"),
        ({"members": {"a": {"sensitivity": 2}}}, "members.a.sensitivity"),
    ],
)
def test_a_damaged_or_newer_panel_is_refused(saved, change, message):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(abm.InputError, match=f"panel.json.*{message}"):
        decide(saved, case(a=1))


def test_the_commands_from_a_spreadsheet_to_decisions(cli, simulate, tmp_path):
    table = simulate(80).replace({"member": {"m.1": "@cmd()", "m.2": "<b>$x$</b>"}})
    table = table.assign(case=table["case"].map("{:03}".format)).replace(
        {"vote": {1: "ill", 0: "well"}}
    )
    table.rename(columns={"member": "who"}).to_excel("votes.xlsx", index=False)
    options = ("votes.xlsx", "--columns", "member=who")
    done = cli(
        "fit", *options, "--positive", "ILL", "--set", "world.prior=0.2", "--json", "--out", "out"
    )
    assert done.status == 0, done.err
    data = json.loads(done.out)
    assert (data["cases"], data["members"], data["votes"], data["prior"]) == (80, 6, 480, 0.2)
    assert "<b>" not in (tmp_path / "out/report.html").read_text()
    assert "\n'@cmd()," in (tmp_path / "out/members.csv").read_text()

    done = cli("decide", "out/panel.json", *options)
    assert done.out.startswith("case,decision,probability\n001,")
    right = pd.read_csv(StringIO(done.out))["decision"].to_numpy() == table["truth"][::6]
    assert right.mean() > 0.85
    explained = json.loads(cli("decide", "out", *options, "--explain", "--json").out)
    assert len(explained["decisions"]) == 480
    refused = cli("fit", *options)
    assert (refused.status, refused.out) == (2, "")
    assert "--positive" in refused.err


_CELLS = st.tuples(st.sampled_from([1, 0, 0, None]), st.sampled_from([0.5, 0.8, 1.0, None]))
_CASES = st.tuples(st.sampled_from([1, 0, None]), st.lists(_CELLS, min_size=1, max_size=4))
_COSTS = st.fixed_dictionaries(
    {},
    optional={
        "loss.false_negative": st.sampled_from([0, 5, 1e15]),
        "loss.false_positive": st.sampled_from([0, 1e-9]),
        "world.prior": st.sampled_from([0, 1e-9, 0.5, 1]),
    },
)
_SLIPS = st.sampled_from([None, None, None, "case", "member", "vote", "truth", "confidence"])


@given(st.lists(_CASES, min_size=1, max_size=12), st.sampled_from([1, 1, 4]), _COSTS, _SLIPS)
def test_any_table_gets_a_right_answer_or_a_clear_refusal(cases, copies, changes, slip):
    rows = [
        (number, member, vote, truth, confidence)
        for number, (truth, cells) in enumerate(cases * copies)
        for member, (vote, confidence) in enumerate(cells)
    ]
    table = pd.DataFrame(
        rows, columns=["case", "member", "vote", "truth", "confidence"], dtype=object
    )
    cast = table.dropna(subset="vote").astype(float)
    if slip:
        table.loc[0, ["vote", "confidence"]] = 1
        table.loc[0, slip] = "" if slip in ("case", "member") else "maybe"
        with pytest.raises(abm.InputError, match=f"row 1: {slip}"):
            abm.fit(table, changes=changes)
        return
    can_infer = cast["member"].nunique() > 2 and cast["case"].duplicated().any()
    if not (cast["truth"].notna().any() or can_infer):
        with pytest.raises(abm.InputError, match=r"no votes|without any truth"):
            abm.fit(table, changes=changes)
        return
    result = abm.fit(table, changes=changes)
    data = json.loads(to_json(result.to_dict()))
    assert (data["votes"], data["cases"]) == (len(cast), len(cases) * copies)
    for each in data["rules"].values():
        low, high = each["loss_interval"]
        slack = 1e-9 * max(data["loss"].values())
        assert -slack <= low <= each["loss"] + slack <= high + 2 * slack
    found = decide(result, table, rule="majority").set_index("case")
    assert found["probability"].between(0, 1).all()
    share = cast.groupby("case")["vote"].mean().loc[lambda x: x != 0.5]
    assert list(found["decision"][[f"{x:.0f}" for x in share.index]]) == list(share > 0.5)
    assert decide(result, table, explain=True)["case"].nunique() == len(cases) * copies
