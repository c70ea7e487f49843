from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from support import SIGMAS, agrees, group, mean_is, sampled, stepped

import abm

GRAPHS = ["complete", "ring", "random", "small-world", "scale-free", "geometric"]
SPREAD = {"distribution": "uniform", "low": 0.5, "high": 0.8}


def talkers(update, network, rounds=30, learning=None, **cohort):
    tables = {"deliberation": {"update": update, "network": network, "rounds": rounds}}
    return group(tables=tables | ({"learning": learning} if learning else {}), **cohort)


def graph_of(model, replicate):
    graph = nx.empty_graph(len(model.agents))
    graph.add_edges_from(model.pools["consensus"].graphs.edges(replicate))
    return graph


def by_hand(update, graph, y, rounds):
    """In exact fractions, which neither round nor overflow."""
    y = [Fraction(int(np.sign(each)) if update == "majority" else each) for each in y]
    for done in range(rounds + 1):
        signs = [(each > 0) - (each < 0) for each in y]
        if abs(sum(signs)) == len(y) or done == rounds:
            break
        heard = [sum(y[j] for j in graph[i]) for i in graph]
        if update == "weighted-bayes":
            y = [y[i] + heard[i] for i in graph]
        elif update == "belief":
            y = [y[i] + (heard[i] - len(graph[i]) * y[i]) / (1 + len(graph[i])) for i in graph]
        else:
            y = [(total > 0) - (total < 0) or y[i] for i in graph for total in [y[i] + heard[i]]]
    return signs, done


def check_by_hand(model, update, rounds):
    views, taken = model.pools["consensus"].after(rounds)
    for replicate in range(model.replicates):
        opening = [member.ballots["consensus"][replicate] for member in model.agents]
        signs, done = by_hand(update, graph_of(model, replicate), opening, rounds)
        assert (list(views[replicate]), taken[replicate]) == (signs, done)


@pytest.mark.parametrize("update", ["weighted-bayes", "belief", "majority"])
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("accuracy", [SPREAD, 0.6], ids=["unlike", "with ties"])
def test_updates_match_exact_arithmetic(update, graph, accuracy):
    model = stepped(talkers(update, graph, 12, count=10, accuracy=accuracy), 12)
    check_by_hand(model, update, 12)


def test_nothing_overflows_and_no_piece_of_the_graph_is_lost():
    edges = [[1, 2], [2, 3], [1, 3], [3, 4], [1, 4], [5, 6]]
    network = {"graph": "edges", "edges": edges}
    model = stepped(talkers("weighted-bayes", network, 1500, count=7, accuracy=SPREAD), 6)
    assert model.pools["consensus"].after(1500)[1].max() == 1500
    check_by_hand(model, "weighted-bayes", 1500)


def test_a_long_disagreement_does_not_overflow():
    # Two cliques joined by a path: each outgrows whatever reaches it from the other.
    edges = [[i + 1, j + 1] for i, j in nx.barbell_graph(6, 3).edges]
    network = {"graph": "edges", "edges": edges}
    model = stepped(talkers("weighted-bayes", network, 600, count=15, accuracy=0.55), 8)
    assert model.pools["consensus"].after(600)[1].max() == 600
    check_by_hand(model, "weighted-bayes", 600)


def test_one_round_with_everyone_is_the_log_odds_rule():
    result = sampled(talkers("weighted-bayes", "complete", accuracy=[0.9, 0.9, 0.6, 0.6, 0.6]))
    assert agrees(result["rules"]["consensus"], 0.07336)
    assert result["rules"]["consensus"]["exact_loss"] is None
    assert result["deliberation"]["unresolved"] == 0


def test_misreported_confidence_opens_the_talk():
    scenario = talkers("belief", "complete", accuracy=[0.9, 0.8, 0.6], inflation=[1, 1, 100])
    assert agrees(sampled(scenario)["rules"]["consensus"], 0.4)


def test_learned_weights_open_the_talk():
    scenario = talkers("belief", "complete", learning={"steps": 8}, accuracy=[0.9, 0.6, 0.55])
    rules = sampled(scenario, 2000)["rules"]
    assert rules["consensus"]["loss"] == pytest.approx(rules["log-odds"]["loss"], abs=1e-12)


@pytest.mark.parametrize("graph", GRAPHS[1:])
def test_graphs_are_redrawn_and_have_the_degree_asked_for(graph):
    model = stepped(talkers("belief", {"graph": graph, "degree": 8}, count=80, accuracy=0.7), 20)
    graphs = [graph_of(model, replicate) for replicate in range(20)]
    assert len({frozenset(each.edges) for each in graphs}) == 20
    # Members near the edge of a geometric graph's square have fewer neighbours.
    assert np.mean([len(each.edges) / 40 for each in graphs]) == pytest.approx(8, rel=0.2)
    assert graph != "geometric" or all(map(nx.is_connected, graphs))


def test_a_graph_that_never_connects_is_refused():
    with pytest.raises(abm.InputError, match=r"network\.degree.*raise it"):
        sampled(talkers("belief", {"graph": "geometric", "degree": 2}, count=5000, accuracy=0.7), 5)


def test_standard_errors_allow_for_reused_graphs():
    # Whether so sparse a graph is connected all but settles whether its members can agree.
    scenario = talkers("belief", {"graph": "random", "degree": 1.5}, count=5, accuracy=0.55)
    runs = [
        abm.run(scenario, trials=2500, seed=seed).to_dict()["deliberation"] for seed in range(50)
    ]
    scatter = np.std([run["unresolved"] for run in runs], ddof=1)
    claimed = np.mean([run["unresolved_se"] for run in runs])
    assert scatter / claimed == pytest.approx(1, abs=3.5 / np.sqrt(2 * 50))
    assert claimed > 1.5 * 0.5 / np.sqrt(2500)


@pytest.mark.parametrize(
    "text",
    ["1,2\n2,3\n", "My flock\r\nsource;target\r\n\r\nz.1;z.2\r\n2;a.1\r\n", "# note\n1 2\n3  2"],
)
def test_an_edge_list_counts_members_in_the_order_of_the_file(tmp_path, text):
    (tmp_path / "links.csv").write_text(text, newline="")
    (tmp_path / "flock.toml").write_text(
        '[deliberation]\nnetwork = { graph = "edges", edges = "links.csv" }\n'
        "[members.z]\naccuracy = [0.6, 0.7]\n[members.a]\naccuracy = 0.8\n"
    )
    model = stepped(abm.load(tmp_path / "flock.toml"), 1)
    names = model.agents.get("name")
    found = {(names[i], names[j]) for i, j in model.pools["consensus"].graphs.edges(0)}
    assert found == {("z.1", "z.2"), ("a.1", "z.2")}


def test_cascade_members_without_neighbours_decide_as_they_would_alone():
    traits = {"drift": 0.8, "noise": 1.2, "bound": 1.5, "deadline": 2, "qualities": [0.2, 2]}
    nobody = {"graph": "edges", "edges": []}
    model = stepped(talkers("cascade", nobody, sensor="diffusion", **traits), 100_000)
    (member,), pool = model.agents, model.pools["consensus"]
    assert mean_is(pool.views[:, 0] == model.world.state, member.skill.sensitivity)
    assert stats.ks_2samp(pool.times[:, 0], member.opinion.time).pvalue > 1e-5


def test_a_cascade_of_two_matches_small_time_steps():
    drift, bound, noise = np.array([0.9, 0.4]), np.array([0.6, 1.8]), np.array([1, 1.3])
    rng, size, dt = np.random.default_rng(1), 12_000, 2e-3
    x, times = np.zeros((size, 2)), np.full((size, 2), np.inf)
    # Steps miss some crossings; moving the bound in by 0.5826 σ √dt makes up for it (Siegmund).
    reach, step = bound - 0.5826 * noise * np.sqrt(dt), 0
    push = (2 * drift * bound / noise**2)[::-1] * noise**2 / (2 * drift)
    while (live := np.flatnonzero(np.isinf(times).any(axis=1))).size:
        step += 1
        here, when = x[live], times[live]
        here += np.isinf(when) * (
            drift * dt + noise * np.sqrt(dt) * rng.standard_normal(here.shape)
        )
        for edge in (reach, bound):
            now = np.isinf(when) & (np.abs(here) >= edge)
            when[now] = step * dt
            here += np.isinf(when) * (now * np.sign(here))[:, ::-1] * push
        x[live], times[live] = here, when

    traits = {"drift": drift, "bound": bound, "noise": noise}
    scenario = talkers("cascade", "complete", sensor="diffusion", **traits)
    model = stepped(scenario, 100_000)
    pool = model.pools["consensus"]
    assert mean_is(x[:, 1] > 0, np.mean(pool.views[:, 1] == model.world.state))
    assert mean_is(times[:, 1], pool.times[:, 1].mean())
    assert mean_is(times[:, 0] == times[:, 1], pool.cascades[2] / 100_000)


def test_cascades_trade_accuracy_for_speed():
    result = sampled(abm.load("cascades"), 2000)
    found, consensus = result["deliberation"], result["rules"]["consensus"]
    assert found["mean_time"] < result["decision_times"]["shoal"]["mean"]
    assert consensus["difference"] > SIGMAS * consensus["difference_se"]
    assert sum(found["cascade_sizes"].values()) == pytest.approx(1)


def test_a_cohort_that_misreports_talks_with_one_that_does_not():
    members = {"a": {"accuracy": 0.6, "inflation": 9}, "b": {"count": 2, "accuracy": 0.8}}
    scenario = abm.load({"seed": 1, "members": members, "deliberation": {}})
    assert agrees(sampled(scenario)["rules"]["consensus"], 0.4)
