import gc
import tracemalloc
import weakref

import mesa
import numpy as np
import pytest
from support import agrees, group, sampled, stepped

import abm
from abm.rules import STANDARD_RULES, Majority

MIXED = {
    "a": {"count": 2, "accuracy": {"distribution": "beta", "a": 5, "b": 2}},
    "b": {"sensor": "gaussian", "d_prime": [0.5, 1.5], "confidence_noise": 0.5},
    "c": {"count": 2, "sensor": "diffusion", "drift": 1, "bound": 1, "qualities": [0.2, 2]},
}


def test_it_is_a_mesa_model():
    model = abm.GroupModel("experts-and-novices", replicates=5000, seed=1)
    for _ in range(3):
        model.step()
    assert isinstance(model, mesa.Model)
    assert model.steps == 3
    assert [isinstance(each, mesa.Agent) for each in model.agents] == [True] * 5
    assert model.agents.get("accuracy") == [0.9, 0.9, 0.6, 0.6, 0.6]
    losses = model.datacollector.get_model_vars_dataframe()
    assert losses.shape == (3, 3)
    assert losses["majority"].mean() == pytest.approx(model.tally["loss", "majority"].mean)
    members = model.datacollector.get_agent_vars_dataframe()
    assert members["right"].to_numpy() == pytest.approx(members["accuracy"], abs=4.5 * 0.5 / 70)


def test_verdicts_follow_from_the_members_ballots():
    model = stepped(abm.load({"members": MIXED, "seed": 3}), 500)
    total = sum(member.ballots["log-odds"] for member in model.agents)
    assert np.array_equal(model.verdicts["log-odds"], total > 0)
    ballots = np.array([member.ballots["most-confident"] for member in model.agents])
    surest = np.take_along_axis(ballots, np.abs(ballots).argmax(axis=0)[None], axis=0)[0]
    assert np.array_equal(model.verdicts["most-confident"], surest > 0)


def test_a_subclass_changes_the_run_and_gets_no_exact_loss():
    class Contrarian(abm.Member):
        def sense(self):
            honest = super().sense()
            return abm.Opinion(-honest.vote, -honest.llr)

    class Contrary(abm.GroupModel):
        member_class = Contrarian

    rules = abm.run(group(count=11, accuracy=0.75), model=Contrary).rules
    assert agrees(rules["majority"], 1 - 0.03432750701904297)
    assert agrees(rules["confidence"], 1 - 0.03432750701904297)
    assert rules["majority"]["exact_loss"] is None


def test_figures_depend_on_neither_cohort_order_nor_other_rules():
    everything = sampled(abm.load({"members": MIXED, "seed": 5}), 70_000)["rules"]
    turned = {"members": dict(reversed(MIXED.items())), "seed": 5}
    for rule in ("confidence", "best-member"):
        few = sampled(abm.load(turned | {"rules": ["majority", rule]}), 70_000)["rules"]
        assert few[rule] == everything[rule]
    assert sampled(abm.load(turned | {"seed": 6}), 70_000)["rules"] != everything


def test_a_fresh_seed_is_recorded_and_repeats_the_run():
    scenario = {"members": {"all": {"count": 3, "accuracy": 0.7}}, "trials": 1000}
    first = abm.run(scenario).to_dict()
    assert abm.run(scenario, seed=first["seed"]).to_dict() == first
    assert abm.run(scenario).to_dict()["seed"] != first["seed"]


@pytest.mark.parametrize("accuracy", [0.7, {"distribution": "uniform", "low": 0.5, "high": 1}])
def test_memory_is_flat_in_members_and_trials(accuracy):
    def peak(count, trials):
        tracemalloc.start()
        sampled(group(["majority", "log-odds"], count=count, accuracy=accuracy), trials)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1, 1)
    assert max(peak(5, 2**21), peak(200, 2**17)) < 1.5 * peak(5, 2**17)


def test_a_closed_model_is_freed():
    model = weakref.ref(stepped(abm.load("experts-and-novices"), 10))
    gc.collect()
    assert model() is None


def test_a_rule_that_would_pass_for_its_parent_is_refused():
    class Nameless(Majority):
        def ballot(self, opinion, skill, task):
            return -opinion.vote

    with pytest.raises(ValueError, match="Nameless needs its own name"):
        Nameless()


@pytest.mark.parametrize("learning", [None, {"steps": 6}, {"steps": 6, "drift": 0.2}])
def test_ready_made_ballots_change_nothing(learning):
    class Careful(abm.Member):
        def weigh(self, rule):
            return super().weigh(rule)

    class Slow(abm.GroupModel):
        member_class = Careful

    members = MIXED | {"d": {"sensitivity": [0.9, 0.4], "specificity": 0.7}}
    rules = [rule.kind for rule in STANDARD_RULES]
    table = {"members": members, "rules": rules, "trials": 2000, "seed": 1, "learning": learning}
    plain, quick = (abm.run(table, model=each).to_frame() for each in (Slow, abm.GroupModel))
    sampled = [column for column in plain if not column.startswith("exact")]
    assert plain[sampled].equals(quick[sampled])
