import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import exploregym as eg
from exploregym.agents.tabular.phased_q import binomial
from exploregym.planning import evaluate
from exploregym.rng import Random


@pytest.mark.parametrize("rule", ["uct", "puct"])
def test_search_is_right_more_often_with_a_larger_budget(rule):
    env = gym.make("DeepSea-v0", size=4)
    best = eg.solve(env, horizon=4).policy[0]

    def right(budget):
        agent = eg.agents.UCT(env, seed=0, rule=rule, simulations=budget)
        return np.mean([agent.act(0) == best for _ in range(40)])

    assert right(2) < 0.5 < 0.85 < right(100)


@pytest.mark.parametrize(
    ("rule", "terms"),
    [
        ("uct", [math.sqrt(math.log(9)), math.sqrt(math.log(9) / 8)]),
        ("puct", [0.5 * 3 / 2, 0.5 * 3 / 9]),
    ],
)
def test_the_exploration_terms(rule, terms):
    agent = eg.agents.UCT("RiverSwim-v0", rule=rule, c=2)
    agent.pulls[0], agent.totals[0], agent.lowest, agent.highest = [1, 8], [2, 32], 2, 6
    agent.descend(0, 0)
    assert agent.scores == pytest.approx([0 + 2 * terms[0], 0.5 + 2 * terms[1]])


def test_puct_follows_its_policy():
    agent = eg.agents.UCT("RiverSwim-v0", 0, rule="puct", c=100, policy=[[0.1, 0.9]] * 6)
    agent.act(0)
    assert agent.pulls[0] == pytest.approx([20, 180], abs=3)
    with pytest.raises(eg.InputError, match="sum to 1"):
        eg.agents.UCT("RiverSwim-v0", rule="puct", policy=[[1, 1]] * 6)


@pytest.mark.parametrize("name", ["uct:simulations=50", "phased-q:gamma=0.5"])
def test_planning_leaves_the_environment_alone_and_reads_compact_observations(name):
    env = gym.make("GridWorld-v0", map=["T.S.."], obs="compact")
    obs, _ = env.reset(seed=0)
    agent, start = eg.agents.make(name, env, seed=0), env.unwrapped.world.state
    action = agent.act(obs)
    assert env.unwrapped.world.state == start
    assert action == eg.solve(env, gamma=0.5).policy[start]


@pytest.mark.parametrize("name", ["uct", "phased-q"])
def test_a_planner_needs_the_true_state_of_a_model(name):
    river = gym.make("RiverSwim-v0")
    mirrored = gym.wrappers.TransformObservation(river, lambda s: 5 - s, river.observation_space)
    for env, cause in [
        ("KulkarniChain-v0", "true state"),
        (mirrored, "true state"),
        ("Blackjack-v1", "no tabular model"),
        (3, "simulator"),
    ]:
        with pytest.raises(eg.InputError, match=cause):
            eg.agents.make(name, env)


@pytest.mark.parametrize(("n", "chance"), [(1, 0.5), (7, 0.3), (1000, 0.998), (10**13, 0.6)])
def test_binomial_draws(n, chance):
    rng = Random(state=1)
    draws = np.array([binomial(float(n), chance, rng) for _ in range(800)])
    below, upto = stats.binom.cdf([draws - 1, draws], n, chance)
    within = below + (upto - below) * np.random.default_rng(0).random(800)
    assert stats.kstest(within, "uniform").pvalue > 0.001


@pytest.mark.parametrize("seed", range(4))
def test_phased_q_keeps_its_promise(seed):
    env = gym.make("RandomMDP-v0", size=5, instance_seed=seed)
    plan = eg.agents.PhasedQ(env, seed, gamma=0.6, epsilon=0.02).solve()
    best = eg.solve(env, gamma=0.6)
    assert plan.q == pytest.approx(best.q, abs=0.02 * 0.4 / 2)
    assert (best.values - evaluate(env.unwrapped.model, plan.policy, 0.6).values).max() <= 0.02


def test_phased_q_counts_its_samples():
    agent = eg.agents.PhasedQ("RiverSwim-v0", 0, gamma=0.5, epsilon=0.5, delta=0.1)
    m = math.ceil(8 * 2**2 * math.log(2 * 12 * 5 / 0.1) / (0.5**2 * 0.5**4))
    assert agent.solve().samples == 5 * 12 * m
    assert eg.agents.PhasedQ("RiverSwim-v0", 0, gamma=0.5, epsilon=0.5, m=3).solve().samples == 180


def test_phased_q_finds_the_same_plan_if_asked_before_it_acts():
    asked, other = (eg.agents.PhasedQ("RiverSwim-v0", 0, gamma=0.5, m=5) for _ in range(2))
    asked.predict(0)
    other.act(0)
    assert np.array_equal(asked.q, other.q)
