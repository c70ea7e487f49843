import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import abm
from abm.server.markup import NO, YES
from abm.server.tabs.balance import parties
from abm.server.tabs.learning import paying_steps
from abm.server.tabs.senses import trace
from abm.server.tabs.so_far import scores


def sound(view):
    """The view as a tree, having checked that it is well formed and holds no NaN."""
    assert view and not re.search(r"\b(nan|inf)\b", view)
    return ElementTree.fromstring(f"<main>{view}</main>")


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr("abm.server.tabs.sweep_range.POINTS", 2)
    monkeypatch.setattr("abm.server.tabs.sweep_range._MOST_OWN_POINTS", 3)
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
        ("cascades", {}),
        ("quorum", {}),
        ("condorcet-jury", {"members.jurors.count": 5}),
        ("experts-and-novices", {"members.experts.count": 1}),
        ("diffusion-confidence", {"members.observers.count": 30}),
        ("how-many-to-ask", {"world.prior": 0.3}),
        ("wait-for-the-slowest", {}),
    ],
)
def test_each_column_adds_up_to_its_pans_and_the_heavier_is_the_verdict(tab, name, changes):
    page = tab(name, changes)
    for _ in range(15):
        tree = sound(page.do("step").view)
        *rows, yes_pan, no_pan = tree.findall(".//table")[-1].findall("tr")[1:]
        verdicts = page.live.decision.verdicts.values()
        scales = tree.findall(".//svg[@class='balance']")
        for place, (verdict, drawn) in enumerate(zip(verdicts, scales, strict=True), -len(scales)):
            pans = dict(x.text.split() for x in drawn.findall("text[@class]"))
            meters = [meter for row in rows for meter in row[place]]
            for pan, paint, total in (("yes", YES, yes_pan), ("no", NO, no_pan)):
                sizes = [abs(float(x[1].text)) for x in meters if paint in x[0][0].get("style")]
                assert sum(sizes) == pytest.approx(float(pans[pan]), abs=0.005 * (len(sizes) + 1))
                assert float(total[place][0].text) == float(pans[pan])
            yes, no = float(pans["yes"]), float(pans["no"])
            if verdict in (0, 1):
                assert yes >= no if verdict else no >= yes
            elif yes != no:
                assert verdict == pytest.approx(yes / (yes + no))


def test_equals_who_draw_lots_are_not_called_a_tie(tab):
    page = tab("condorcet-jury", {"members.jurors.count": 5})
    while page.live.decision.votes.sum() != 3:
        page.do("step")
    assert "80% yes" in page.view and ">tie<" not in page.view


def test_an_approximate_loss_says_so(tab):
    page = tab("diffusion-confidence")
    assert page.view.count("≈") == 2  # majority's is a binomial sum
    assert page.do("view", name="So far").view.count("≈") == 3  # and the verdict


def test_the_first_lesson_shows_what_it_promises(tab):
    page = tab().do("view", name="So far").set("members.novices.accuracy", "0.9")
    like = stats.binom.cdf(2, 5, 0.9)
    assert f"majority and log-odds would lose least: {like:.3g} " in page.view
    page.set("members.novices.accuracy", "0.1")
    assert f">log-odds would lose least: {like:.3g} " in page.view
    right = np.convolve(stats.binom.pmf(range(3), 2, 0.9), stats.binom.pmf(range(4), 3, 0.1))
    assert f"<td>{right[:3].sum():.4g}</td>" in page.view


def test_a_large_group_is_summarised(tab):
    page = tab(changes={"members.novices.count": 5000})
    assert len(page.view) < 15_000
    assert sum(party.members.size for party in parties(page.live.decision)) == 5002


@pytest.mark.parametrize("cue", [{}, {"world.shared_cue": 0.6}])
def test_paths_end_in_the_votes_and_times_shown(tab, cue):
    page = tab("diffusion-confidence", {"members.observers.deadline": 1} | cue)
    rows = sound(page.view).findall(".//tr")[1:-2]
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
    assert "The other rules use separate draws" in page.view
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


def test_the_range_of_the_paying_step_holds_the_true_one(tab):
    def loss(seen):
        """By listing every record and every pattern of votes."""
        accuracy = np.array([0.8, 0.6, 0.6])
        records = np.array(list(product(range(seen + 1), repeat=3)))
        votes = np.array(list(product([1, -1], repeat=3)))
        sums = np.log((2 + records) / (1 + seen - records)) @ votes.T
        chances = np.where(votes > 0, accuracy, 1 - accuracy).prod(axis=1)
        wrong = (1 - np.sign(sums.round(9))) / 2
        return stats.binom.pmf(records, seen, accuracy).prod(axis=1) @ wrong @ chances

    true = 1 + np.argmax(np.cumsum([0, *(loss(seen) - loss(0) for seen in range(25))]))
    table = {"members": {"a": {"accuracy": [0.8, 0.6, 0.6]}}, "learning": {"steps": 100}}
    for seed in range(3):
        page = tab(table | {"rules": ["majority", "log-odds"], "seed": seed}).do("jump")
        step, first, last = paying_steps(page.live)["log-odds"]
        assert 1 < first <= true <= last < 40
    assert f"pays: {step} ({first} to {last})" in page.do("view", name="Learning").view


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
