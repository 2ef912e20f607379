import numpy as np
import pytest
from scipy import stats

from exploregym import InputError
from exploregym.jit import fused
from exploregym.rng import AGENT_STREAM, WORLD_STREAM, Random, as_seed, run_seeds


def test_the_bits_are_splitmix64s():
    rng = Random(state=1234567)
    assert [rng.bits(), rng.bits()] == [6457827717110365317, 3203168211198807973]


@fused
def fill(rng, draws):
    for row in draws:
        row[0], row[1], row[2] = rng.random(), rng.normal(), rng.exponential()
        row[3], row[4], row[5] = rng.gamma(0.3), rng.gamma(40.0), rng.beta(2.0, 0.7)
        row[6] = rng.integers(7)


@pytest.mark.compiled
def test_each_distribution_has_its_shape():
    draws = np.zeros((500_000, 7))
    fill(Random(), draws)
    laws = [stats.uniform, stats.norm, stats.expon, stats.gamma(0.3), stats.gamma(40)]
    for column, law in enumerate([*laws, stats.beta(2, 0.7)]):
        assert stats.kstest(draws[:, column], law.cdf).pvalue > 1e-3
    assert stats.chisquare(np.bincount(draws[:, 6].astype(int))).pvalue > 1e-3
    in_tail = int((abs(draws[:, 1]) > 4.25).sum())  # Past the ziggurat's last layer.
    assert stats.binomtest(in_tail, len(draws), 2 * stats.norm.sf(4.25)).pvalue > 1e-3


@fused
def count_normals(rng, counts):
    for _ in range(20_000_000):
        counts[int(min(abs(rng.normal()), 4.75) * 4)] += 1


@pytest.mark.compiled
def test_normal_draws_are_right_near_the_peak_and_far_into_the_tail():
    counts = np.zeros(20)
    count_normals(Random(), counts)
    chances = -2 * np.diff(stats.norm.sf([*np.arange(20) / 4, np.inf]))
    assert stats.chisquare(counts, chances * counts.sum()).pvalue > 1e-3


def test_choice_never_takes_a_zero_weight():
    rng, weights = Random(), np.array([0.0, 1.0, 0.0, 3.0, 0.0])
    counts = np.bincount([rng.choice(weights) for _ in range(2000)], minlength=5)
    assert counts[[0, 2, 4]].tolist() == [0, 0, 0]
    assert stats.binomtest(int(counts[1]), 2000, 0.25).pvalue > 1e-3


def test_an_agent_and_a_world_with_one_seed_draw_apart():
    agent, world = Random(), Random()
    agent.seed(0, AGENT_STREAM)
    world.seed(0, WORLD_STREAM)
    assert not {agent.bits() for _ in range(1000)} & {world.bits() for _ in range(1000)}


def test_a_runs_seeds_depend_only_on_the_root_and_its_number():
    many = run_seeds(5, 100_000)
    assert (run_seeds(5, 3) == many[:3]).all()
    assert np.unique([many, run_seeds(6, 100_000)]).size == 600_000


@pytest.mark.parametrize("seed", [-1, 1.5, "0"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="whole number"):
        as_seed(seed)
