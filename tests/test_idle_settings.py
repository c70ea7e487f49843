"""Every setting changes some figure, or is remarked on."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import abm
from abm.cohort import Cohort
from abm.config.settings import fields_of
from abm.interaction import Deliberation, Learning
from abm.sensors import Accuracy, Diffusion, Gaussian
from abm.task import TimedLoss
from abm.world import Environment

SENSORS = [
    {"sensitivity": [0.6, 0.7, 0.8, 0.9], "specificity": 0.65},
    {"sensor": "gaussian", "d_prime": [0.4, 0.8, 1.2, 1.6]},
    {"sensor": "diffusion", "count": 4, "drift": 0.5, "bound": 1},
    {"sensor": "diffusion", "count": 4, "drift": 0.5, "bound": 1, "qualities": [0.2, 2]},
]
CHANGES = {
    "world": {"prior": 0.3, "correlation": 0.4, "shared_cue": 0.7, "shared_quality": True},
    "loss": {
        "false_positive": 2,
        "false_negative": 3,
        "true_positive": -1,
        "true_negative": -1,
        "time": 0.1,
    },
    "members.a": {
        **{"count": 6, "follows_shared_cue": 0.5, "overconfidence": 5, "confidence_noise": 1},
        **{"inflation": 5, "signal_levels": 1, "accuracy": 0.6, "sensitivity": 0.5},
        **{"specificity": 0.9, "d_prime": 2, "criterion": 0.7, "drift": 1, "noise": 2, "bound": 2},
        **{"deadline": 0.3, "qualities": [0.1, 3], "quality_weights": [1, 9]},
        **{
            "start": 0.3,
            "collapse": 1,
            "drift_sd": 1,
            "non_decision_time": 1,
            "confidence_delay": 1,
        },
    },
    "learning": {
        **{"steps": 9, "feedback": "verdict", "feedback_rate": 0.3, "forgetting": 0.7},
        **{"drift": 0.5, "prior_right": 30, "prior_wrong": 9},
    },
    "deliberation": {
        "update": "majority",
        "order": "in-turn",
        "rounds": 1,
        "network": {"graph": "random", "degree": 1},
    },
    "rules.2": {"known": True},
}
SETTINGS = [(f"{place}.{key}", x) for place, table in CHANGES.items() for key, x in table.items()]


def test_the_changes_cover_every_key():
    tables = {"world": [Environment], "loss": [TimedLoss], "learning": [Learning]}
    tables |= {"deliberation": [Deliberation], "members.a": [Cohort, Accuracy, Gaussian, Diffusion]}
    for place, classes in tables.items():
        keys = {key for each in classes for key in fields_of(each)}
        assert keys - {"sensor", "agent"} == set(CHANGES[place])


@st.composite
def scenarios(draw):
    sensor = draw(st.sampled_from(SENSORS))
    second = draw(st.sampled_from(["quorum", "log-odds", "bayes", "confidence", "most-confident"]))
    table = {
        "seed": 1,
        "trials": 1500,
        "rules": [draw(st.sampled_from(["majority", "evidence"])), second],
    }
    table["members"] = {"a": sensor, "b": sensor}
    updates = ["belief", "cascade"] if "drift" in sensor else ["belief"]
    if update := draw(st.sampled_from([None, *updates])):
        table["deliberation"] = {"update": update, "network": "ring"}
    if update != "cascade" and (steps := draw(st.sampled_from([None, 1, 2, 6]))):
        table["learning"] = {"steps": steps}
    return abm.load(table)


@pytest.mark.parametrize(("key", "value"), SETTINGS, ids=[key for key, _ in SETTINGS])
@settings(max_examples=12)
@given(scenario=scenarios())
def test_a_setting_changes_a_figure_or_is_remarked_on(key, value, scenario):
    try:
        changed = scenario.with_changes({key: value})
    except abm.InputError as refusal:
        assert str(refusal).startswith("scenario: ")
        return
    assume(changed.to_dict(True) != scenario.to_dict(True))
    # A prior is used here, but cannot change who ranks first after one mark.
    assume(
        not ("prior_" in key and scenario.steps == 2 and scenario.rules[1].kind == "most-confident")
    )
    before, after = (abm.run(each, workers=1).to_dict() for each in (scenario, changed))
    remarked = f".{key.rpartition('.')[2]} has no effect" in " ".join(after.pop("notes", []))
    before.pop("notes", None)
    assert remarked or before != after
    redrawn = key in ("world.shared_quality", "members.a.confidence_delay")  # to the same effect
    if remarked and not redrawn:
        assert [x["loss"] for x in before["rules"].values()] == [
            x["loss"] for x in after["rules"].values()
        ]


@pytest.mark.parametrize("follows", [0, 1])
def test_a_cue_that_is_followed_in_one_kind_of_case_is_not_idle(follows):
    scenario = {
        "world": {"shared_cue": 0.95},
        "members": {"a": {"count": 3, "accuracy": 0.7}},
        "cases": {"murky": {"share": 0.5, "members": {"a": {"follows_shared_cue": follows}}}},
    }
    said = repr(abm.run(scenario | {"rules": ["majority"]}, exact=True))
    assert ("world.shared_cue has no effect" in said) == (follows == 0)


def test_a_sweep_passes_through_an_idle_point_and_says_so():
    result = abm.sweep("shared-cue", {"members.flock.follows_shared_cue": [0, 0.4]}, exact=True)
    assert not result.failures
    assert "At 1 of the points: world.shared_cue has no effect" in repr(result)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run quorum --trials 10 --cases 5", "--cases has no effect without --votes"),
        ("run quorum --trials 10 --overwrite", "--overwrite has no effect"),
        ("run quorum --exact --trials 10", "--trials has no effect"),
        ("sweep quorum --exact --trials 10 --vary world.prior=0.1 --out o", "--trials has no"),
        ("design quorum --exact --trials 10 --vary members.crowd.count=5 --loss 1", "--trials has"),
        ("evidence turing --trials 10", "--trials has no effect"),
    ],
)
def test_an_idle_option_gets_a_note(cli, command, words):
    done = cli(*command.split())
    assert done.status == 0 and f"note: {words}" in done.err


def test_the_bundled_scenarios_have_no_idle_setting():
    from abm.scenario.idle import remarks

    assert [each for name in abm.scenarios() for each in remarks(abm.load(name))] == []
