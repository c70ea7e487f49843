import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import abm
from abm.server.tabs.balance import blocks, parties
from abm.server.tabs.senses import trace
from abm.server.tabs.so_far import scores

GAUSSIAN = {"seed": 1, "members": {"a": {"sensor": "gaussian", "d_prime": 1, "count": 4}}}


def sound(view):
    """The view as a tree, having checked that it is well formed and holds no NaN."""
    assert view and not re.search(r"\b(nan|inf)\b", view)
    return ElementTree.fromstring(f"<main>{view}</main>")


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr("abm.server.tabs.sweep.POINTS", 2)
    monkeypatch.setattr("abm.server.tabs.sweep.DECISIONS", 200)
    monkeypatch.setattr("abm.server.tabs.evidence.TRIALS", 200)
    monkeypatch.setattr("abm.server.tabs.evidence._LIVING_DECISIONS", 10_000)


def visit_all(page):
    for name in page.form["views"]:
        tree = sound(page.do("view", name=name).do("step", count=20).view)
        assert not page.message, name
        yield tree


@pytest.mark.parametrize("name", abm.scenarios())
def test_every_view_of_every_bundled_scenario_draws(tab, brief, name):
    assert all(tree.find(".//svg") is not None for tree in visit_all(tab(name)))


@pytest.mark.parametrize(
    "changes",
    [
        {"world.prior": 0},
        {"world.prior": 1, "learning.steps": 1},
        {"members.experts.accuracy": [1, 1], "members.novices.accuracy": 0},
        {"members.experts.accuracy": 0.5, "members.novices.count": 0},
        {"loss": {"false_positive": 0, "false_negative": 0}},
        {"members.experts.count": 1, "members.novices.count": 0, "deliberation.rounds": 0},
        {"learning.steps": 3, "deliberation.network": {"graph": "random", "degree": 0.5}},
    ],
    ids=str,
)
def test_extreme_settings_draw(tab, brief, changes):
    assert len(list(visit_all(tab(changes=changes | {"rules": None})))) >= 4


def test_names_stay_text(tab, brief):
    name = '<i onload="x()">&'
    rules = [{"rule": "majority", "name": name}, {"rule": "bayes", "name": "</b>"}]
    table = {"members": {name: {"count": 3, "accuracy": 0.7}}, "rules": rules, "seed": 1}
    trees = list(visit_all(tab(table | {"learning": {"steps": 2}, "deliberation": {}})))
    assert name in "".join(trees[0].itertext())
    assert not any("onload" in each.attrib for tree in trees for each in tree.iter())


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("predator-detection", {"rules": None}),
        ("worse-than-chance", {"rules": None}),
        ("network-consensus", {}),
        ("how-many-to-ask", {"world.prior": 0.3}),
        ("wait-for-the-slowest", {}),
    ],
)
def test_the_heavier_pan_is_the_verdict(tab, name, changes):
    live = tab(name, changes).live
    for _ in range(30):
        live.step()
        for rule, verdict in live.decision.verdicts.items():
            weight = sum(block.weight for block in blocks(live, rule, parties(live.decision)))
            assert verdict not in (0, 1) or (weight > -1e-9) == verdict


def test_a_large_group_is_summarised(tab):
    page = tab(changes={"members.novices.count": 5000})
    assert len(page.view) < 15_000
    assert sum(party.members.size for party in parties(page.live.decision)) == 5002


@pytest.mark.parametrize("cue", [{}, {"world.shared_cue": 0.6}])
def test_paths_end_in_the_votes_and_times_shown(tab, cue):
    page = tab("diffusion-confidence", {"members.observers.deadline": 1} | cue)
    rows = sound(page.view).findall(".//tr")[1:]
    for member, row in zip(page.live.decision.members, rows, strict=True):
        ((times, evidence),) = trace(page.live, member)
        assert ("yes" if evidence[-1] > 0 else "no") in "".join(row[2].itertext())
        assert f"{times[-1]:.2f}" == row[3].text
        assert abs(evidence[-1]) == 1 or times[-1] == 1


def test_spectra_are_drawn_with_both_fits_even_for_followers_of_a_cue(tab):
    members = {"a": {"sensor": "spectrum", "count": 2, "follows_shared_cue": 0.5}}
    figures = sound(tab({"members": members, "world": {"shared_cue": 0.6}}).view).iter("figure")
    assert [len(figure.findall(".//polyline")) for figure in figures] == [2, 2]


def test_confusion_counts_are_those_of_the_decisions_shown(tab):
    page, counts = tab("unequal-costs"), np.zeros((2, 2), int)
    for _ in range(200):
        decision = page.live.decision
        counts[int(decision.state < 0), int(decision.verdicts["bayes"] == 0)] += 1
        row = scores(page.live).rows[-1]
        page.live.step()
    assert row[-4:] == [str(count) for count in counts.ravel()]


def test_reliability_shows_who_is_overconfident(tab):
    sums = tab("overconfidence", {"world.prior": 0.3}).do("jump").live.observer.calibration.sums
    claims, confidence, right = sums["cohort", "experts"]
    assert np.all(np.abs(confidence - right) < 4 * np.sqrt(claims / 4))
    claims, confidence, right = sums["cohort", "novices"]
    assert confidence[-1] / claims[-1] > 0.98 and right[-1] / claims[-1] < 0.8


@pytest.mark.parametrize(("inflation", "tolerance"), [(1, 1e-9), (2, 4 * 0.5 / 50_000**0.5)])
def test_the_threshold_gives_turings_rates(tab, inflation, tolerance):
    page = tab(GAUSSIAN, {"members.a.inflation": inflation}).do("view", name="Evidence")
    rates = page.do("turn", key="threshold", value=str(1.5 * inflation)).session.tab.rates()
    assert rates["power"] == pytest.approx(stats.norm(2, 2).sf(1.5), abs=tolerance)
    assert rates["false_alarm_rate"] == pytest.approx(stats.norm(-2, 2).sf(1.5), abs=tolerance)
    assert "threshold" in page.do("turn", key="threshold", value="").message


def test_a_sweep_of_jury_size_is_condorcets_curve(tab):
    page = tab("condorcet-jury").do("view", name="Sweep").do("turn", key="to", value="9")
    assert "Left out" not in page.view
    page.do("turn", key="from", value="0")
    sizes, losses, _, _ = page.session.tab.curves(["majority"])["majority"]
    assert list(sizes) == list(range(1, 10)) and "Left out 1" in page.view
    assert losses[::2] == pytest.approx(stats.binom.cdf(sizes[::2] // 2, sizes[::2], 0.75))


def test_a_sweep_samples_where_there_is_no_exact_loss(tab):
    page = tab(GAUSSIAN, {"rules": "confidence"}).do("view", name="Sweep")
    page.do("turn", key="setting", value="members.a.inflation")
    _, losses, lows, highs = page.session.tab.curves(["confidence"])["confidence"]
    assert np.all(np.abs(losses - stats.norm.cdf(-1)) <= highs - lows + 1e-12)


def test_opinions_spread_along_a_line_one_round_at_a_time(tab):
    network = {"graph": "edges", "edges": [[1, 2], [2, 3], [3, 4]]}
    members = {"a": {"accuracy": [1, 0.5, 0.5, 0.5]}}
    page = tab({"members": members, "deliberation": {"network": network}}).do(
        "view", name="Network"
    )
    for rounds in range(4):
        fills = [each.get("fill") for each in sound(page.view).iter("circle")]
        assert f"Round {rounds} of 3" in page.view and fills.count(fills[0]) == rounds + 1
        page.do("step")
    assert page.live.decisions == 2


def test_a_cascade_starts_undecided_and_ends_in_the_final_views(tab):
    page = tab("cascades").do("view", name="Network")
    views = page.session.tab.course(page.live).views
    assert not views[0].any()
    assert list(views[-1]) == list(page.live.model.pools["consensus"].views[0])


def test_the_learning_curve_grows_and_a_jump_finishes_the_life(tab):
    page = tab("learning-weights", {"learning.steps": 60}).do("view", name="Learning")
    early = page.do("step").do("step").live.stats["learning"]["rules"]["log-odds"]["loss"]
    curves = page.do("jump").live.stats["learning"]["rules"]
    assert len(early) == 3 and curves["log-odds"]["loss"][:3] == early
    last = {rule: np.mean(curve["loss"][-10:]) for rule, curve in curves.items()}
    assert last["known-weights"] < last["log-odds"] < last["majority"]
    whole = page.live.stats["rules"]
    assert page.do("step").live.stats["rules"] == whole  # a life in progress would bias them


def test_the_race_is_shown_arrival_by_arrival_up_to_each_verdict(tab):
    page = tab("how-many-to-ask").do("view", name="Race")
    votes, decision = page.live.decision.votes, page.live.decision
    stop = 1 + np.flatnonzero(np.maximum(np.cumsum(votes > 0), np.cumsum(votes < 0)) == 3)[0]
    assert "Has heard 0 of 21, and waits" in page.view
    for _ in range(stop):
        page.do("step")
    assert page.live.decision is decision
    assert f"Has heard {stop} of 21, and stopped at time {stop}." in page.view


def test_turns_are_shown_one_by_one(tab):
    page = tab("herding", {"members.queue.accuracy": [0.7, 0.8, 0.9], "members.queue.count": 3})
    page.do("view", name="Network").do("step")
    seat = page.live.model.pools["consensus"].order[0, 0]
    llr = page.live.decision.votes[seat] * np.log([7 / 3, 4, 9][seat])
    assert f"queue.{seat + 1} sensed" in page.view and f"an llr of {llr:.3g}." in page.view


def test_paths_begin_at_the_start_and_end_on_the_closing_bound_of_this_case(tab):
    traits = {"start": 0.3, "collapse": 0.5, "non_decision_time": 0.2, "confidence_delay": 0.4}
    changes = {f"members.observers.{key}": value for key, value in traits.items()}
    changes["cases.wide"] = {"share": 1, "members": {"observers": {"bound": 2}}}
    page = tab("diffusion-confidence", changes)
    assert "The case is <b>wide</b>" in page.view
    for member in page.live.decision.members:
        (times, evidence), (later, more) = trace(page.live, member)
        bounds = 2 * np.exp(-0.5 * (times - 0.2))
        assert (times[0], evidence[0], abs(evidence[-1])) == pytest.approx((0.2, 0.3, bounds[-1]))
        assert np.all(np.abs(evidence[:-1]) < bounds[:-1])
        assert (later[-1] - times[-1], more[0]) == pytest.approx((0.4, evidence[-1]))


def test_kinds_of_case_and_updates_have_controls(tab):
    page = tab().set("cases", True).set("cases.tricky.members.experts.accuracy", "0.4")
    assert page.scenario.to_dict()["cases"]["tricky"]["members"] == {"experts": {"accuracy": 0.4}}
    page.set("deliberation", True).set("deliberation.network.graph", "cliques")
    page.set("deliberation.order", "together").set("deliberation.update", "herding")
    assert not page.message and page.controls["deliberation.order"]["value"] == "in-turn"
