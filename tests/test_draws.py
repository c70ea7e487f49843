"""Quick draws against the distributions that they stand for."""

import networkx as nx
import numpy as np
import pytest
from scipy import integrate, special, stats
from support import SIGMAS, group, mean_is, stepped

import abm
from abm.config.traits import Probability
from abm.engine import workload
from abm.interaction.networks import Geometric, SmallWorld
from abm.numerics import draws, kernels
from abm.sensors import diffusion

KEY = np.uint64(7)
SPREADS = {
    "normal": ({"mean": 0.6, "sd": 0.1, "low": 0.5}, stats.truncnorm(-1, 4, 0.6, 0.1)),
    "beta": ({"a": 0.4, "b": 3}, stats.beta(0.4, 3)),
    "lognormal": ({"mu": -30, "sigma": 2}, stats.lognorm(2, scale=np.exp(-30))),
}


def test_normal_draws_are_box_and_mullers():
    found, shares = np.empty(200_000), kernels.uniforms(KEY, 200_000)
    draws.fill_normal(KEY, 0, found)
    radius, angle = np.sqrt(-2 * np.log(1 - shares[::2])), 2 * np.pi * (shares[1::2] - 0.5)
    assert np.abs(found - np.append(radius * np.sin(angle), radius * np.cos(angle))).max() < 1e-9


def test_noise_is_normal_into_its_tails_and_independent():
    world = abm.World(group(accuracy=1).task, np.ones(4_000_001, np.int8))
    noise = world.noise(np.random.default_rng(0))
    assert stats.kstest(noise, "norm").pvalue > 1e-4
    assert mean_is(np.abs(noise) > 4, 2 * special.ndtr(-4))
    for lag in (1, 256, 512):
        assert mean_is(noise[lag:] ** 2 * noise[:-lag] ** 2, 1) and mean_is(
            noise[lag:] * noise[:-lag], 0
        )


def test_a_table_is_within_its_error_everywhere_and_exact_at_the_ends():
    tails = np.append(np.geomspace(1e-15, 0.5, 100_000), 2.0 ** -np.arange(1, 40))
    shares = np.concatenate([tails, 1 - tails, [0, 1]])
    np.testing.assert_allclose(draws.normal_quantile()(shares), special.ndtri(shares), 1e-9, 1e-9)


@pytest.mark.parametrize("kind", SPREADS)
def test_drawn_traits_are_their_quantiles(kind):
    keys, right = SPREADS[kind]
    spread = Probability.__metadata__[0].read({"distribution": kind} | keys)
    shares = kernels.uniforms(kernels.fresh_key(np.random.default_rng(1)), 300_000)
    found = spread.draw(np.random.default_rng(1), shares.size)
    np.testing.assert_allclose(found, right.ppf(shares), rtol=1e-9, atol=1e-9 * right.std())


@pytest.mark.parametrize("stop", [{}, {"deadline": 0.05}, {"deadline": 0.9}, {"deadline": 60}])
def test_tabled_paths_are_like_those_drawn_one_by_one(stop, monkeypatch):
    scenario = group(
        sensor="diffusion", drift=0.8, noise=1.2, bound=1.1, qualities=[0, 1, 20], **stop
    )
    (tabled,) = stepped(scenario, 2**21).members
    monkeypatch.setattr(diffusion, "_WORTH_A_TABLE", np.inf)
    (direct,) = stepped(scenario, 2**18).members
    opinion, sensor = tabled.opinion, tabled.traits.sensor
    np.testing.assert_allclose(opinion.llr, sensor.llr(opinion.position, opinion.time), 1e-7, 1e-7)
    assert ((opinion.position > 0) == (opinion.vote > 0)).all()
    for name in ("time", "position", "llr"):
        ours, theirs = (np.round(getattr(x.opinion, name), 7) for x in (tabled, direct))
        signs = [x.model.world.state if name != "time" else 1 for x in (tabled, direct)]
        assert stats.ks_2samp((ours * signs[0])[::4], theirs * signs[1]).pvalue > 1e-4


@pytest.mark.parametrize("drift", [0, 1, 30])
def test_tabled_times_are_quantiles_of_the_series(drift):
    from abm.sensors.diffusion.passage import Process
    from abm.sensors.diffusion.tabled_paths import _Ending

    def density(time):
        odd = np.arange(-81, 82, 4) + 2
        images = odd * np.exp(drift - drift**2 * time / 2 - odd**2 / (2 * time))
        return (1 + np.exp(-2 * drift)) * images.sum() / np.sqrt(2 * np.pi * time**3)

    shares = np.array([1e-9, 1e-4, 0.1, 0.37, 0.5])
    for share, time in zip(
        shares, _Ending.at_bound(Process(drift)).inverse(shares, False), strict=True
    ):
        below = integrate.quad(density, 1e-3, time, epsabs=0, epsrel=1e-12)[0]
        assert abs(below - share) / density(time) < 1e-9 * max(time, 1)


def test_quick_graphs_are_like_networkxs():
    def figures(graphs):
        return [
            [x.number_of_edges(), nx.transitivity(x), max(dict(x.degree).values())] for x in graphs
        ]

    radius, rng = np.sqrt(6 / (np.pi * 15)), np.random.default_rng(0)
    tries = (nx.random_geometric_graph(15, radius, seed=x) for x in range(1500))
    rivals = {
        Geometric(degree=6): filter(nx.is_connected, tries),
        SmallWorld(degree=4, rewiring=0.4): (
            nx.watts_strogatz_graph(15, 4, 0.4, x) for x in range(900)
        ),
    }
    for network, theirs in rivals.items():
        ours = figures(nx.Graph(x.tolist()) for x in network.draw({"all": 15}, rng, 900))
        theirs = figures(theirs)
        error = np.hypot(stats.sem(ours), stats.sem(theirs))
        assert (np.abs(np.mean(ours, 0) - np.mean(theirs, 0)) <= SIGMAS * error).all()


def test_traits_that_are_drawn_twice_to_save_memory_are_the_same(monkeypatch):
    drawn = {"distribution": "beta", "a": 4, "b": 2}
    scenario = group(
        ["majority", "decorrelated"], world={"correlation": 0.3}, count=9, accuracy=drawn
    )
    held = abm.run(scenario, trials=5000, workers=1).rules
    monkeypatch.setattr(workload, "holds_all_traits", lambda *_: False)
    assert abm.run(scenario, trials=5000, workers=1).rules == held
