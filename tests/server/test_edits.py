import pytest

import abm

NAMED = {
    "seed": 1,
    "members": {"a": {"accuracy": [0.6, 0.7]}, "b": {"count": 2, "accuracy": 0.8}},
    "cases": {"hard": {"share": 0.3, "members": {"a": {"accuracy": 0.4}, "b": {"accuracy": 0.5}}}},
    "deliberation": {"network": {"graph": "edges", "edges": [[1, 3], ["a.2", "b.2"], [3, 4]]}},
    "sweep": {"members": {"a": {"accuracy": [0.6, 0.9]}}, "world.prior": [0.2, 0.5]},
}
TALKERS = {"rules": [{"rule": "consensus", "name": "talk"}, "majority"]}


def meaning(page):
    return page.scenario.to_dict(resolved=True)


@pytest.mark.parametrize(
    ("scenario", "changes", "key", "values"),
    [
        ("prior-and-costs", {}, "members.panel.count", ["4", "2", "3", "7"]),
        ("prior-and-costs", {}, "members.panel.sensor", ["gaussian", "diffusion", "accuracy"]),
        ("prior-and-costs", {}, "members.panel.accuracy", ["0.7", ""]),
        ("prior-and-costs", {}, "members.panel.sensitivity.form", ["drawn", "one each"]),
        ("prior-and-costs", {}, "rule:cost-weighted", [False, True]),
        ("condorcet-jury", {}, "members.jurors.sensitivity", ["0.9", ""]),
        ("turing", {}, "rule:strong", [False, True]),
        ("how-many-to-ask", {}, "rule:race", [False, True]),
        ("learning-weights", {"learning.forgetting": 0.1}, "learning", [False, True]),
        ("learning-weights", {}, "members.population.accuracy.form", ["same for all", "drawn"]),
        ("learning-weights", {}, "members.population.accuracy.distribution", ["beta", "normal"]),
        ("network-consensus", TALKERS, "deliberation", [False, True]),
        ("network-consensus", {}, "deliberation.network.graph", ["ring", "geometric"]),
        ("subgroups", {}, "world.shared_cue", ["", "0.55"]),
        ("cascades", {}, "deliberation.update", ["belief", "cascade"]),
        (
            "herding",
            {"deliberation": {"network": "ring"}},
            "deliberation.update",
            ["herding", "belief"],
        ),
        (NAMED, {}, "deliberation.network.graph", ["complete", "edges"]),
        (NAMED, {}, "cases", [False, True]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_way_back_restores_all_that_an_edit_hid(tab, scenario, changes, key, values):
    page = tab(scenario, changes)
    states = [meaning(page)]
    for value in values:
        if options := page.controls.get(key, {}).get("options"):
            assert value in options
        states.append(meaning(page.set(key, value)))
        assert not page.message and states[-1] != states[-2]
    assert states[-1] == states[0]
    assert [meaning(page.do("undo")) for _ in values] == states[-2::-1]
    assert [meaning(page.do("redo")) for _ in values] == states[1:]


def test_hidden_members_outlast_other_edits(tab):
    page = tab("worse-than-chance").set("members.sound.count", "1")
    page.set("members.sound.accuracy.1", "0.8").set("rename:sound", "wise")
    page.set("members.wise.sensor", "gaussian").set("members.wise.count", "2")
    page.set("members.wise.sensor", "accuracy").set("members.wise.count", "4")
    assert page.scenario.members["wise"].sensor.accuracy == (0.8, 0.7, 0.6, 0.8)


def test_an_empty_box_drops_no_member(tab):
    page = tab("worse-than-chance").set("members.sound.accuracy.2", "")
    assert "lower the count" in page.message and page.scenario.size == 5


def test_one_drag_is_one_step_of_undo(tab):
    page = tab()
    for drag, prior in ((1, 0.4), (1, 0.3), (2, 0.2), (2, 7), (2, 0.1)):
        page.do("set", key="world.prior", value=prior, drag=drag)
    assert [page.do("undo").scenario.world.prior for _ in range(3)] == [0.3, 0.5, 0.5]
    assert (page.form["undo"], page.form["redo"]) == (False, True)
    assert not page.set("seed", "5").form["redo"]


def test_each_scenario_is_kept_as_it_was_left(tab):
    page = tab().set("world.prior", "0.3").upload(b"[members.mine]\naccuracy = 0.6")
    mine = meaning(page.set("members.mine.count", "9"))
    assert page.do("pick", name="experts-and-novices").scenario.world.prior == 0.3
    assert page.form["edited"] and "mine.toml" in page.form["sources"]
    assert page.do("revert").scenario == abm.load("experts-and-novices")
    assert not page.form["edited"]
    assert page.do("undo").scenario.world.prior == 0.3
    assert meaning(page.do("pick", name="mine.toml")) == mine


def test_renaming_a_cohort_renames_it_everywhere(tab):
    table = tab(NAMED).set("rename:a", " z.1 ").scenario.to_dict()
    assert list(table["members"]) == list(table["cases"]["hard"]["members"]) == ["z.1", "b"]
    edges = [["z.1.1", "b.1"], ["z.1.2", "b.2"], ["b.1", "b.2"]]
    assert table["deliberation"]["network"]["edges"] == edges
    assert list(table["sweep"]) == ["members.z.1.accuracy", "world.prior"]


def test_removing_a_cohort_leaves_the_others_as_they_were(tab):
    page = tab(NAMED).set("remove:a", True)
    table = page.scenario.to_dict()
    assert list(table["members"]) == list(table["cases"]["hard"]["members"]) == ["b"]
    assert table["deliberation"]["network"]["edges"] == [["b.1", "b.2"]]
    assert list(table["sweep"]) == ["world.prior"] and "remove:b" not in page.controls
    assert page.do("undo").scenario == abm.load(NAMED)


@pytest.mark.parametrize("name", ["", " ", "novices"])
def test_a_name_that_is_empty_or_taken_is_refused(tab, name):
    page = tab().set("rename:experts", name)
    assert "no other cohort has" in page.message and page.scenario.size == 5


@pytest.mark.parametrize(
    ("typed", "read"),
    [("0,5", None), ("0,5; 2", None), ("[0.5, 2]", (0.5, 2)), ("0.5 2;3,", (0.5, 2, 3))],
)
def test_a_decimal_comma_in_a_list_is_not_two_values(tab, typed, read):
    page = tab("speed-and-accuracy").set("members.observers.qualities", typed)
    assert ("with a point" in page.message) == (read is None)
    assert page.scenario.members["observers"].sensor.qualities == (read or (0.1, 0.3, 3))


def test_corrected_text_keeps_the_controls_that_moved_meanwhile(tab):
    page = tab("worse-than-chance")
    began = page.controls["text"]["value"]
    text = began.replace("0.75", "0.95").replace('rule = "linear"', 'rule = "bayes"')
    assert "not valid TOML" in page.do("apply", text=text + "[", began=began).message
    page.set("world.prior", "0.3").set("members.sound.accuracy.2", "0.55").set("rule:quorum", True)
    page.do("apply", text=text + "[world]\ncorrelation = 0.2", began=began)
    assert (page.scenario.world.prior, page.scenario.world.correlation) == (0.3, 0.2)
    assert page.scenario.members["sound"].sensor.accuracy == (0.95, 0.55, 0.6)
    rules = ["majority", "log-odds", "bayes", "best-member", "quorum"]
    assert [rule.label for rule in page.scenario.rules] == rules


def test_text_that_clashes_with_a_moved_control_changes_nothing(tab):
    page = tab()
    began = page.controls["text"]["value"]
    before = page.set("members.experts.sensor", "gaussian").scenario
    page.do("apply", text=began.replace("0.9", "0.8"), began=began)
    assert "undo that move" in page.message and page.scenario == before


@pytest.mark.parametrize(
    ("key", "away", "back"),
    [
        ("deliberation", False, True),
        ("cases", False, True),
        ("deliberation.network.graph", "ring", "edges"),
    ],
)
def test_a_new_name_reaches_what_is_hidden(tab, key, away, back):
    page = tab(NAMED).set(key, away).set("rename:a", "z").set(key, back)
    assert not page.message and meaning(page) == meaning(tab(NAMED).set("rename:a", "z"))


def test_a_hidden_table_that_no_longer_fits_is_not_replaced(tab):
    page = tab(NAMED).set("deliberation", False).set("members.b.count", "1")
    assert "no longer fits" in page.set("deliberation", True).message
    page.set("members.b.count", "2").set("deliberation", True)
    assert len(page.scenario.deliberation.network.edges) == 3


def test_numbered_links_keep_their_members_when_a_count_changes(tab):
    edges = tab(NAMED).set("members.a.count", "4").scenario.deliberation.network.edges
    assert [list(each) for each in edges] == [["a.1", "b.1"], ["a.2", "b.2"], ["b.1", "b.2"]]


@pytest.mark.parametrize(
    ("key", "values"), [("count", ["1", "2"]), ("sensor", ["gaussian", "accuracy"])]
)
def test_the_traits_in_a_kind_of_case_follow_a_cohort_there_and_back(tab, key, values):
    page = tab(NAMED, {"cases.hard.members.a.accuracy": [0.4, 0.3], "deliberation": None})
    cases = meaning(page)["cases"]
    for value in values:
        assert not page.set(f"members.a.{key}", value).message
    assert meaning(page)["cases"] == cases


@pytest.mark.parametrize("in_text", [False, True])
def test_a_new_name_and_a_new_value_merge_whichever_was_typed(tab, in_text):
    page = tab()
    began = page.scenario.to_toml()
    if in_text:
        text = began.replace("members.novices", "members.pupils")
        page.set("members.novices.accuracy", "0.77")
    else:
        text = began.replace("0.6", "0.77")
        page.set("rename:novices", "pupils")
    members = page.do("apply", text=text, began=began).scenario.members
    assert list(members) == ["experts", "pupils"] and members["pupils"].sensor.accuracy == 0.77


def test_one_cohorts_name_may_begin_with_anothers(tab):
    members = {"dr": {"accuracy": 0.6}, "dr.who": {"accuracy": 0.7}}
    axes = {"members.dr.who.accuracy": [0.5, 0.6]}
    page = tab({"members": members, "sweep": axes}).set("cases", True)
    page.set("cases.tricky.members.dr.who.accuracy", "0.4").set("remove:dr", None)
    assert page.scenario.sweep == axes
    assert meaning(page)["cases"]["tricky"]["members"] == {"dr.who": {"accuracy": 0.4}}


def test_rules_return_to_their_places_in_any_order(tab):
    rules = ["majority", "bayes", "linear", "quorum"]
    page = tab("condorcet-jury", {"rules": rules})
    for on, order in ((False, rules[1:]), (True, ["bayes", "quorum", "linear"])):
        for rule in order:
            page.set(f"rule:{rule}", on)
    assert [rule.label for rule in page.scenario.rules] == rules
