"""Policies in a service: no environment, batches, late feedback, and what they believe."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exploregym as eg
from exploregym.agents.bandit import NAMES

QUICK = {"gittins": {"gamma": 0.5}, "ids": {"points": 32}}
UNBOUNDED = {"random", "greedy", "epsilon-greedy", "explore-then-commit", "softmax", "gaussian-ucb"}


def make(name, arms=3, **options):
    return eg.agents.make(name, arms, seed=0, **QUICK.get(name, {}) | options)


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    monkeypatch.setattr("exploregym.agents.bandit.base._DRAWS", 200)


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_teaches_what_its_rows_do(name):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": rng.integers(3, size=60), "reward": rng.integers(2, size=60)})
    batched, single = make(name), make(name)
    batched.update_batch(log.arm, log.reward, np.full(60, 1 / 3))
    for arm, reward in log.itertuples(index=False):
        single.update(None, arm, reward, probability=1 / 3)
    beliefs = batched.beliefs()
    assert [batched.act() for _ in range(20)] == [single.act() for _ in range(20)]
    assert beliefs.probability.sum() == pytest.approx(1)
    assert ((beliefs.low < beliefs.estimate) & (beliefs.estimate < beliefs.high)).all()


@pytest.mark.parametrize("name", NAMES)
def test_ties_fall_on_every_arm(name):
    firsts = [eg.agents.make(name, 3, seed, **QUICK.get(name, {})).act() for seed in range(90)]
    assert stats.chisquare(np.bincount(firsts, minlength=3)).pvalue > 1e-4


@pytest.mark.parametrize("name", sorted(NAMES.keys() - UNBOUNDED))
def test_a_reward_out_of_bounds_is_refused_with_a_policy_that_takes_it(name):
    agent = make(name)
    with pytest.raises(eg.InputError, match=r"reward_bounds.*gaussian-ucb"):
        agent.update(None, 0, 1.5)
    assert agent.t == 0


@pytest.mark.parametrize("name", ["ucb1", "kl-ucb", "thompson", "exp3"])
def test_declared_bounds_make_the_units_of_reward_irrelevant(name):
    def play(low, high):
        agent, rng = make(name, reward_bounds=(low, high)), np.random.default_rng(0)
        for _ in range(200):
            arm = agent.act()
            agent.update(None, arm, high if rng.random() < 0.3 * (arm + 1) else low)
        return agent.beliefs()

    unit, wide = play(0, 1), play(-100, 300)
    assert wide.pulls.tolist() == unit.pulls.tolist()
    assert wide.high.tolist() == pytest.approx((400 * unit.high - 100).tolist())


@pytest.mark.parametrize("name", ["kl-ucb", "exp3", "gittins", "ids"])
def test_gaussian_rewards_are_refused_before_the_first_pull(name):
    with pytest.raises(eg.InputError, match="Use thompson"):
        eg.agents.make(name, gym.make("Bandit-Gaussian-v0"))


@pytest.mark.parametrize(
    ("actions", "rewards", "message"),
    [
        ([0, 3], [1, 1], "action in row 1"),
        ([0, 0.5], [1, 1], "action in row 1"),
        ([0, 1], [1, np.nan], "reward in row 1 must be finite"),
        ([0, 1], [1, 2], "reward in row 1 must be in reward_bounds"),
        ([0, 1], [1], "one reward"),
        (["a", "b"], [1, 1], "must be numbers"),
    ],
)
def test_a_bad_batch_teaches_nothing(actions, rewards, message):
    agent = make("thompson")
    with pytest.raises(eg.InputError, match=message):
        agent.update_batch(actions, rewards)
    assert agent.t == 0


def test_intervals_are_the_textbooks():
    def first_row(name, rewards):
        agent = make(name)
        agent.update_batch([0] * len(rewards), rewards)
        return agent.beliefs().loc[0, ["estimate", "low", "high"]].tolist()

    assert first_row("thompson", [1]) == pytest.approx([2 / 3, 0.025**0.5, 0.975**0.5])
    assert first_row("ucb1", [1, 0] * 5) == pytest.approx([0.5, 0.2366, 0.7634], abs=1e-4)
    assert first_row("greedy", [1, 2, 3]) == pytest.approx([2, -0.4841, 4.4841], abs=1e-4)


def test_late_feedback_needs_its_probability():
    agent = make("exp3")
    choices = [(agent.act(), agent.probability) for _ in range(3)]
    agent.update(None, choices[2][0], 0.0)
    with pytest.raises(eg.InputError, match="probability="):
        agent.update(None, choices[0][0], 0.0)
    with pytest.raises(eg.InputError, match="probabilities="):
        agent.update_batch([0], [1])
    agent.update(None, choices[0][0], 0.0, probability=choices[0][1])
    assert agent.weights.scores.sum() == pytest.approx(-6)


def test_greedy_ranks_by_mean_and_not_by_sum():
    agent = make("greedy")
    agent.update_batch([0] * 10 + [2], [0.5] * 10 + [0.6])
    assert agent.act() == agent.predict(0, deterministic=True)[0] == 2


def test_hedge_needs_full_feedback():
    with pytest.raises(eg.InputError, match="feedback='full'"):
        eg.agents.Hedge(gym.make("Bandit-Bernoulli-v0"))


def test_random_plays_in_any_space():
    env = gym.make("Pendulum-v1")
    one, other = (eg.agents.Random(env, seed=0).learn(5) for _ in range(2))
    actions = [one.act() for _ in range(3)]
    assert all(action in env.action_space for action in actions)
    assert len({float(a[0]) for a in actions}) == 3
    assert actions[0] == other.act()
