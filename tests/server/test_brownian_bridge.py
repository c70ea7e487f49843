import numpy as np
import pytest
from scipy import stats

from abm.server.brownian_bridge import path


@pytest.mark.parametrize("time", [1e-3, 0.3, 4, 25])
@pytest.mark.parametrize("position", [2.0, -2.0, 0.7])
def test_a_path_stays_inside_and_ends_where_the_member_stopped(position, time):
    evidence = path(np.random.default_rng(1), position, time, noise=1.5, bound=2.0)
    assert evidence[0] == 0 and evidence[-1] == position
    assert np.abs(evidence[:-1]).max() < 2


def middles(count, *stop):
    rng = np.random.default_rng(2)
    return np.array([path(rng, *stop, halvings=2)[1:-1] for _ in range(count)]).T


def test_with_no_bound_it_is_a_brownian_bridge():
    for share, values in zip((0.25, 0.5, 0.75), middles(1500, 1.0, 2.0, 3.0, None), strict=True):
        law = stats.norm(share, 3 * np.sqrt(2 * share * (1 - share)))
        assert stats.kstest(values, law.cdf).pvalue > 0.001


@pytest.mark.parametrize("time", [0.5, 3.0])
def test_a_first_passage_follows_the_law_from_the_fourier_series(time):
    x, waves = np.linspace(-1, 1, 2001), np.arange(1, 60)[:, None] * np.pi / 2
    modes = np.sin(waves * (x + 1))
    for share, values in zip((0.25, 0.5, 0.75), middles(1500, 1.0, time, 1.0, 1.0), strict=True):
        arrives = np.sum(np.sin(waves) * modes * np.exp(-(waves**2) * share * time / 2), axis=0)
        flux = -waves * np.cos(2 * waves) * np.exp(-(waves**2) * (1 - share) * time / 2)
        law = np.cumsum(arrives * np.sum(flux * modes, axis=0))
        assert stats.kstest(np.interp(values, x, law / law[-1]), "uniform").pvalue > 0.001


def test_between_closing_bounds_it_follows_the_law_of_paths_that_stay_inside():
    rng, times = np.random.default_rng(3), np.linspace(0, 1, 401)
    free = np.cumsum(np.pad(rng.normal(0, 0.05, (30_000, 400)), ((0, 0), (1, 0))), axis=1)
    bridges = 0.5 + free - times * (free[:, -1:] + 0.7)
    walls = 1.5 * np.exp(-times)
    kept = bridges[np.all(np.abs(bridges) < walls - 0.5826 * 0.05, axis=1)]
    drawn = np.array([path(rng, -0.2, 1, 1, 1.5, 0.5, 1, halvings=5) for _ in range(300)])
    assert np.all(np.abs(drawn) < 1.5 * np.exp(-np.linspace(0, 1, 33))) and drawn[0, 0] == 0.5
    for ours, theirs in ((8, 100), (24, 300)):
        assert stats.ks_2samp(drawn[:, ours], kept[:, theirs]).pvalue > 0.001
