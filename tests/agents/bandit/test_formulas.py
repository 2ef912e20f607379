"""Each policy's formula, on numbers that a person can work out."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import exploregym as eg
from exploregym.agents.bandit import formulas


def fed(name, *records):
    """An agent whose arm i has had records[i] = (wins, losses)."""
    agent = eg.agents.make(name, len(records), seed=0)
    for arm, (wins, losses) in enumerate(records):
        for reward in [1.0] * wins + [0.0] * losses:
            agent.update(None, arm, reward)
    return agent


@pytest.mark.parametrize(
    ("name", "records", "index"),
    [
        ("ucb1", [(0, 1), (99, 0)], 3.0349),
        ("ucb1:horizon=100", [(1, 1), (1, 0)], 0.5 + math.sqrt(math.log(100))),
        ("moss", [(1, 1), (98, 0)], 0.5 + math.sqrt(math.log(25) / 2)),
        ("moss", [(30, 30), (40, 0)], 0.5),
        ("ucb-tuned", [(2, 2), (96, 0)], 0.5 + math.sqrt(math.log(100) / 16)),
        ("ucb-tuned", [(0, 999), (1, 0)], math.sqrt(0.11760 * 0.0069147)),
        ("kl-ucb", [(0, 2), (98, 0)], 0.9),
        ("kl-ucb", [(1, 1), (98, 0)], 0.5 + math.sqrt(0.99) / 2),
        ("imed", [(0, 2), (1, 1)], -3 * math.log(2)),
        ("bayes-ucb", [(0, 1), (98, 0)], 0.9),
        ("bayes-ucb:std=2", [(2, 2), (35, 0)], 0.5 + 1.95996),
        ("gaussian-ucb:c=2,std=1,prior_std=1", [(3, 0), (1, 0)], 0.75 + 1),
        ("interval-estimation", [(5, 5), (1, 0)], 0.76341),
        ("greedy:initial=5,learning_rate=0.5", [(2, 0), (1, 0)], 2.0),
        ("sliding-window-ucb:window=4,c=1", [(5, 1), (2, 0)], 0.5 + math.sqrt(math.log(2))),
        (
            "discounted-ucb:gamma=0.5,c=1",
            [(1, 1), (1, 0)],
            1 / 3 + math.sqrt(math.log(1.75) / 0.75),
        ),
    ],
)
def test_an_index(name, records, index):
    assert fed(name, *records).indices()[0] == pytest.approx(index, abs=1e-4)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("gamma", "alpha", "beta", "index"),
    [
        (0.9, 1, 1, 0.7029),
        (0.9, 2, 2, 0.6346),
        (0.9, 3, 3, 0.6010),
        (0.9, 10, 2, 0.8695),
        (0.99, 1, 1, 0.8699),
    ],
)
def test_gittins_indices_to_four_digits(gamma, alpha, beta, index):
    agent = eg.agents.Gittins(1, gamma=gamma, alpha=alpha, beta=beta)
    assert round(agent.indices()[0], 4) == index


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("epsilon-greedy:epsilon=0.2", 0.9),
        ("epsilon-greedy:epsilon=0.8,decay=0.5", 1 - 0.8 / 16 / 2),
        ("epsilon-greedy:schedule=auer,c=1,d=1", 1 - 2 / 5 / 2),
        ("softmax:temperature=0.5", 1 / (1 + math.exp(-1))),
        ("hedge:horizon=8", 1 / (1 + math.exp(-math.sqrt(math.log(2))))),
        ("explore-then-commit:m=2", 1.0),
    ],
)
def test_the_chance_of_the_better_arm(name, first):
    agent = fed(name, (2, 0), (1, 1))
    assert agent.probabilities() == pytest.approx([first, 1 - first])
    chosen = sum(agent.act() == 0 for _ in range(2000))
    assert stats.binomtest(chosen, 2000, first).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "reward", "first"),
    [
        ("exp3:mix=0.2", 1.0, 0.8 / (1 + math.exp(-0.2)) + 0.1),
        ("exp3:horizon=100", 0.0, 1 / (1 + math.exp(2 * math.sqrt(math.log(2) / 100)))),
        ("exp3", 0.0, 1 / (1 + math.exp(2 * math.sqrt(math.log(2) / 4)))),
        (
            "tsallis-inf",
            0.0,
            optimize.brentq(lambda p: p**-0.5 - (1 - p) ** -0.5 - 2**0.5, 0.01, 0.5),
        ),
    ],
)
def test_one_importance_weighted_update(name, reward, first):
    agent = eg.agents.make(name, 2, seed=0)
    agent.update(None, 0, reward, probability=0.5)
    assert agent.probabilities() == pytest.approx([first, 1 - first])
    action = agent.act()
    assert agent.probability == pytest.approx([first, 1 - first][action])


def test_thompson_plays_a_sample_and_not_the_mean():
    agent = fed("thompson", (1, 0), (0, 1))  # Beta(2, 1) beats Beta(1, 2) five times in six.
    chosen = sum(agent.act() == 0 for _ in range(3000))
    assert stats.binomtest(chosen, 3000, 5 / 6).pvalue > 1e-3


def test_ids_measures_regret_and_information():
    agent = fed("ids", (0, 0), (0, 0))
    agent.act()
    # For two uniform arms the best has mean 2/3 and the other 1/3.
    assert agent.regrets == pytest.approx(1 / 6, abs=1e-4)
    assert agent.gains == pytest.approx(formulas.kl(2 / 3, 1 / 2), abs=1e-4)


def test_the_special_functions_agree_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(400):
        a, b = 10 ** rng.uniform(-0.3, 6, 2)
        tail = 10 ** rng.uniform(-7, math.log10(0.5))
        law = stats.beta(a, b)
        assert formulas.log_gamma(a) == pytest.approx(special.gammaln(a), abs=1e-12, rel=1e-14)
        assert formulas.beta_upper(a, b, tail) == pytest.approx(law.isf(tail), abs=1e-6 * law.std())
        assert formulas.normal_upper(tail) == pytest.approx(stats.norm.isf(tail), abs=1e-12)


def test_the_kl_bound_is_the_root_of_the_divergence():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        near_an_end = 10 ** rng.uniform(-7, 0)
        p, level = rng.choice([near_an_end, 1 - near_an_end]), 10 ** rng.uniform(-6, 1.2)
        low, high = p, 1.0
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if formulas.kl(p, middle) <= level else (low, middle)
        assert formulas.kl_upper(p, level) == pytest.approx(low, abs=1e-10)
