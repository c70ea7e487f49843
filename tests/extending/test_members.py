"""Whatever a user writes in a member or a model has its effect, and its share of the error."""

import copy
import pickle
import random

import mesa
import numpy as np
import pytest
from scipy import stats
from support import SIGMAS, agrees, group, mean_is, sampled

import abm

DRAWN = {"distribution": "uniform", "low": 0.6, "high": 0.8}


def wrong_way(opinion, where):
    side = np.where(where, -1, 1)
    return abm.Opinion(side * opinion.vote, side * opinion.llr)


@pytest.mark.parametrize("method", ["report", "believe"])
@pytest.mark.parametrize("sensor", [{"accuracy": 0.8}, {"sensor": "gaussian", "d_prime": 2}])
def test_report_and_believe_need_no_key_to_take_effect(method, sensor):
    liar = type("Liar", (abm.Member,), {method: lambda self, llr: -llr})
    right = sensor.get("accuracy", stats.norm.cdf(1))
    tables = {"deliberation": {}}
    rules = sampled(group(["majority", "confidence"], tables=tables, agent=liar, **sensor))["rules"]
    assert agrees(rules["majority"], 1 - right)
    assert agrees(rules["confidence"], right) and agrees(rules["consensus"], right)


@pytest.mark.parametrize("source", ["rng", "stream"])
@pytest.mark.parametrize("when", ["at birth", "when sensing"])
def test_draws_for_each_replicate_are_fresh_in_every_block(source, when):
    class Careless(abm.Member):
        def __init__(self, *args):
            super().__init__(*args)
            self.slips = self.draw()

        def draw(self):
            rng = self.rng if source == "rng" else self.stream("slips")
            return rng.random(self.model.replicates) < 0.3

        def sense(self):
            return wrong_way(super().sense(), self.slips if when == "at birth" else self.draw())

    scenario = group(["majority"], accuracy=1, agent=Careless)
    few, many = (sampled(scenario, 2**power) for power in (17, 20))
    assert few["rules"]["majority"]["loss"] != many["rules"]["majority"]["loss"]
    assert agrees(many["rules"]["majority"], 0.3)
    assert many["rules"]["majority"]["loss_se"] == pytest.approx((0.21 / 2**20) ** 0.5, rel=0.01)


SINGLE_DRAWS = {
    "mesa's random": lambda member: member.random.random(),
    "mesa's rng": lambda member: member.rng.random(),
    "a stream": lambda member: member.stream("mood").random(),
    "the global one": lambda member: random.random(),
}


@pytest.mark.parametrize("draw", SINGLE_DRAWS.values(), ids=SINGLE_DRAWS)
@pytest.mark.parametrize("at_birth", [True, False])
def test_one_draw_for_a_whole_block_is_counted_in_the_error(draw, at_birth):
    class Moody(abm.Member):
        def __init__(self, *args):
            super().__init__(*args)
            self.mood = draw(self) if at_birth else None

        def sense(self):
            return wrong_way(super().sense(), (self.mood if at_birth else draw(self)) < 0.3)

    random.seed(1)
    result = sampled(group(["majority"], accuracy=1, agent=Moody), 10_000)
    assert agrees(result["rules"]["majority"], 0.3)
    assert result["rules"]["majority"]["loss_se"] == pytest.approx((0.21 / 500) ** 0.5, rel=0.15)
    assert "500 separate models" in result["notes"][-1]


def test_a_shared_draw_in_a_sensor_widens_the_intervals_of_evidence():
    class Blinking(abm.Sensor):
        kind = "blinking"

        def skill(self, task):
            return abm.Skill(0.7, 0.7)

        def sense(self, world, rng):
            vote = world.state * (1 if rng.random() < 0.7 else -1)
            return abm.Opinion(vote, vote * 1.0)

    found = abm.evidence(group(sensor="blinking"), thresholds=[1], trials=10_000).to_dict()
    low, high = found["thresholds"][0]["power_interval"]
    assert high - low == pytest.approx(2 * 1.96 * (0.21 / 500) ** 0.5, rel=0.15)
    assert abs((low + high) / 2 - 0.7) < SIGMAS * (0.21 / 500) ** 0.5


def test_become_lasts_while_other_traits_are_drawn_anew():
    members = {"a": {"sensitivity": DRAWN, "specificity": DRAWN}, "b": {"accuracy": 0.6}}
    model = abm.GroupModel({"members": members}, replicates=5000, seed=1)
    drawn, fixed = model.members
    model.step()
    drawn.become(sensitivity=0.99)
    fixed.become(specificity=np.linspace(0, 1, 5000), overconfidence=2)
    before = drawn.skill.specificity
    for _ in range(2):
        model.step()
    assert drawn.skill.sensitivity == 0.99 and not np.array_equal(drawn.skill.specificity, before)
    assert mean_is(drawn.opinion.vote[model.world.state > 0] > 0, 0.99)
    assert (fixed.skill.sensitivity, fixed.accuracy) == (0.6, pytest.approx(0.55))
    assert fixed.ballots["confidence"] == pytest.approx(2 * fixed.opinion.llr)


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        ({"acuracy": 0.9}, "did you mean 'accuracy'"),
        ({"accuracy": 90}, "for 90% write 0.9"),
        ({"accuracy": np.array([0.5, 0.6])}, "one for each of 3"),
        ({"accuracy": np.array([0.5, np.nan, 0.6])}, "from 0 to 1"),
        ({"signal_levels": 0}, "greater than or equal to 1"),
        ({"follows_shared_cue": 0.5}, "needs a cue"),
    ],
)
def test_become_refuses_what_a_scenario_would(traits, words):
    with pytest.raises(abm.InputError, match=words):
        abm.GroupModel(group(accuracy=0.7), replicates=3).members[0].become(**traits)


@pytest.mark.parametrize("change", ["add", "remove", "swap"])
def test_a_change_of_members_is_refused(change):
    model = abm.GroupModel("experts-and-novices")
    first = model.members[0]
    if change != "remove":
        abm.Member(model, "experts", 2, first.description)
    if change != "add":
        first.remove()
    with pytest.raises(abm.InputError, match="cannot be added or removed"):
        model.step()


def test_a_member_may_read_an_earlier_one_or_abstain():
    class Parrot(abm.Member):
        def sense(self):
            return self.model.members[0].opinion

    class Silent(abm.Member):
        def weigh(self, rule):
            return np.zeros(self.model.replicates)

    for agent in (Parrot, Silent):
        members = {"a": {"accuracy": DRAWN}, "b": {"count": 4, "accuracy": 1, "agent": agent}}
        assert agrees(sampled({"seed": 1, "members": members})["rules"]["majority"], 0.3)


def test_members_keep_their_places_on_a_graph_in_whatever_order_they_vote():
    class Backwards(abm.GroupModel):
        def take_votes(self):
            for member in reversed(self.members):
                member.step()

    network = {"graph": "edges", "edges": [[1, 2], [1, 3]]}
    talk = {"deliberation": {"network": network, "rounds": 1}}
    scenario = group(["consensus"], tables=talk, accuracy=[1, 0.5, 0.5])
    assert abm.run(scenario, model=Backwards).to_dict()["deliberation"]["unanimous_right"] == 1


def test_a_model_with_no_seed_draws_one_whatever_the_scenario_says():
    def state(**seed):
        (model := abm.GroupModel("condorcet-jury", **seed)).step()
        return model.world.state.tobytes(), model.random.random(), model.rng.random()

    assert state() != state() and state(seed=1) == state(rng=1) != state(rng=2)
    assert state(rng=np.random.default_rng(3)) == state(rng=np.random.default_rng(3))
    with pytest.raises(abm.InputError, match="only one"):
        state(seed=1, rng=1)


@pytest.mark.filterwarnings("ignore:The `iterations`")
def test_batch_run_iterations_differ():
    given = {"scenario": "experts-and-novices", "replicates": 20_000}
    rows = mesa.batch_run(abm.GroupModel, given, iterations=4, max_steps=1, display_progress=False)
    assert len({(row["majority"], row["log-odds"]) for row in rows}) == 4


@pytest.mark.parametrize("name", ["quorum", "learning-weights", "cascades", "network-consensus"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_stepped_model_copies_and_goes_on_alike(name, clone):
    model = abm.GroupModel(name, replicates=50, seed=1)
    model.step()
    model.record("twos", np.full(50, 2))
    twin = clone(model)
    for each in (twin, twin, model, model):
        each.step()
    assert twin.steps == model.steps == 3
    tables = (each.datacollector.get_model_vars_dataframe() for each in (twin, model))
    assert next(tables).equals(next(tables))


def test_other_agents_step_and_do_not_vote():
    class Clock(mesa.Agent):
        ticks = 0

        def step(self):
            self.ticks += 1

    class Timed(abm.GroupModel):
        def __init__(self, scenario, **kwargs):
            super().__init__(scenario, **kwargs)
            self.clock = Clock(self)

    model = Timed("network-consensus", replicates=10)
    model.step()
    assert model.clock.ticks == 1 and len(model.datacollector.get_agent_vars_dataframe()) == 51
    assert agrees(abm.run("experts-and-novices", model=Timed).rules["majority"], 0.12304)


def test_measures_have_errors_across_groups_and_skip_nan():
    class Recording(abm.GroupModel):
        def step(self):
            super().step()  # even after the verdicts
            (member,) = self.members
            self.record("skill", member.skill.sensitivity)
            self.record("power", np.where(self.world.state > 0, member.opinion.vote > 0, np.nan))

    scenario = group(accuracy=DRAWN, tables={"learning": {"steps": 10}})
    measures = abm.run(scenario, trials=20_000, model=Recording).to_dict()["measures"]
    assert measures["skill"]["se"] == pytest.approx(0.2 / (12 * 20_000) ** 0.5, rel=0.02)
    assert all(abs(each["mean"] - 0.7) < SIGMAS * each["se"] for each in measures.values())
    model = Recording(scenario, seed=1)
    for _ in range(2):
        model.step()
    assert list(model.datacollector.model_vars["skill"]) == pytest.approx([0.7, 0.7], abs=0.01)
    for values in (0.5, np.full(1000, np.inf), np.full(1000, "a")):
        with pytest.raises(abm.InputError, match="record: 'x'"):
            model.record("x", values)


def test_a_model_that_the_engine_cannot_drive_is_refused():
    class Deaf(abm.GroupModel):
        def __init__(self, scenario, **kwargs):
            super().__init__(scenario)

    class Narrow(abm.GroupModel):
        def __init__(self, scenario):
            super().__init__(scenario)

    class Twice(abm.GroupModel):
        def step(self):
            super().step()
            super().step()

    for model, words in ((Deaf, "kwargs"), (Narrow, "kwargs"), (Twice, "once"), (int, "model")):
        with pytest.raises(abm.InputError, match=words):
            abm.run("quorum", model=model)


def test_solaraviz_steps_and_resets():
    solara = pytest.importorskip("solara")
    import ipyvuetify
    from mesa.visualization import SolaraViz

    model = solara.reactive(first := abm.GroupModel("quorum"))
    page = SolaraViz(model, components=[], model_params={"scenario": "quorum"})
    _, context = solara.render(solara.AppLayout(children=[page]), handle_error=False)
    context.find(ipyvuetify.Btn, children=["Step"]).widget.click()
    context.find(ipyvuetify.Btn, children=["Reset"]).widget.click()
    context.close()
    assert first.steps == 1 and (model.value.steps, model.value.setup.source) == (0, "quorum")


def test_a_shared_draw_too_rare_for_the_rehearsal_is_caught_in_the_run():
    class Startled(abm.Member):
        def sense(self):
            if self.model.replicates > 100:  # as a rare condition on any one group would be
                self.random.random()
            return super().sense()

    assert "separate models" in sampled(group(accuracy=0.7, agent=Startled), 5000)["notes"][-1]


def test_votes_can_be_summed_and_ballots_changed_in_place():
    class Chair(abm.Member):
        def sense(self):
            total = sum(member.opinion.vote for member in self.model.members[: self.seat])
            self.model.record(
                "total",
                total * self.model.world.state + self.rng.spawn(1)[0].normal(1e9, 1, total.size),
            )
            return super().sense()

        def weigh(self, rule):
            ballot = super().weigh(rule)
            ballot *= -1000 if rule.label != "log-odds" else 1000
            return ballot

    members = {"a": {"count": 300, "accuracy": 1}, "b": {"accuracy": 1, "agent": Chair}}
    members["a"]["accuracy"] = members["b"]["accuracy"] = 1 - 1e-12
    rules = ["majority", "confidence", "log-odds"]
    data = sampled({"seed": 1, "members": members, "rules": rules}, 2500)
    assert [each["loss"] for each in data["rules"].values()] == [1, 1, 0]
    assert data["measures"]["total"]["mean"] == pytest.approx(1e9 + 300, abs=0.1)
    assert data["measures"]["total"]["se"] == pytest.approx(1 / 50, rel=0.1)


def test_a_change_made_within_a_life_ends_with_it():
    class Tiring(abm.Interaction):
        kind = "tiring"
        steps = 2

        def after_verdicts(self, model):
            model.members[0].become(accuracy=0)

    model = abm.GroupModel(group(["majority"], tables={"tiring": {}}, accuracy=0.5))
    model.members[0].become(accuracy=1)
    for _ in range(4):
        model.step()
    assert model.datacollector.model_vars["majority"] == [0, 1, 0, 1]
