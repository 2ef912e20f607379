import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits

import exploregym as eg
from exploregym.agents.contextual.ridge import Ridge

NAMES = ["linucb", "lin-thompson"]


def regret(name, env, steps, seed=0):
    eg.agents.make(name, env, seed).learn(steps)
    return env.unwrapped.world.regret


@pytest.mark.parametrize("size", [1, 2, 7])
def test_rotations_give_the_textbook_regression(size):
    rng = np.random.default_rng(size)
    x, r, penalties = rng.normal(size=(30, size)), rng.normal(size=30), rng.uniform(0.1, 2, size)
    model = Ridge(2, penalties)
    for row, reward in zip(x, r, strict=True):
        model.learn(1, row, reward)
    inverse, query = np.linalg.inv(np.diag(penalties) + x.T @ x), rng.normal(size=size)
    expected = query @ inverse @ x.T @ r, query @ inverse @ query
    assert model.predict(1, query) == pytest.approx(expected)
    assert model.predict(0, query) == pytest.approx((0, (query**2 / penalties).sum()))


def taught(spelling):
    """At x = 1, arm 0 has A = 4 and b = 3, and arm 1 has A = 2 and b = 1."""
    agent = eg.agents.make(spelling, 2, 0, n_features=1, ridge=1, intercept=False, reward_range=1)
    agent.update_batch([[1]] * 4, [0, 0, 0, 1], [1, 1, 1, 1])
    return agent


def test_linucbs_index_by_hand():
    agent = taught("linucb:alpha=2")
    assert agent.act([1]) == 1
    assert agent.scores == pytest.approx([3 / 4 + 2 * 0.5, 1 / 2 + 2 * 0.5**0.5])
    assert agent.predict([1], deterministic=True)[0] == 0
    beliefs = agent.beliefs([1])
    assert beliefs.loc[0].tolist() == pytest.approx([3, 0.75, 0.26, 1.24, 0], abs=1e-4)


def test_lin_thompson_chooses_by_one_sample():
    agent = taught("lin-thompson:scale=0.5")
    chance = stats.norm.cdf(-0.25 / (0.5 * 0.75**0.5))
    assert np.mean([agent.act([1]) for _ in range(3000)]) == pytest.approx(chance, abs=0.03)
    assert agent.beliefs([1]).probability[1] == pytest.approx(chance, abs=0.015)


@pytest.mark.parametrize("name", NAMES)
def test_the_units_of_features_and_rewards_do_not_matter(name):
    def actions(factor, shift):
        env = gym.make("Bandit-Linear-v0", n_arms=3, n_features=2)
        space = gym.spaces.Box(shift - factor, shift + factor, (2,), np.float64)
        env = gym.wrappers.TransformObservation(env, lambda obs: factor * obs + shift, space)
        env = gym.wrappers.TransformReward(env, lambda reward: factor * reward + shift)
        return eg.agents.make(name, env, 0).learn(150).counts.tolist()

    assert actions(1, 0) == actions(1000, 2e4) == actions(1e-3, -0.01)


@pytest.mark.parametrize("name", NAMES)
def test_it_learns_a_linear_bandit_whose_feedback_is_late(name):
    env = gym.make("Bandit-Linear-v0", n_arms=4, n_features=3, delay=[0, 10])
    assert regret(name, env, 600) < regret("random", env, 600) / 6


def test_discrete_observations_become_indicators():
    problem = gym.make("Bandit-Bernoulli-v0", n_arms=2)
    problem.observation_space = gym.spaces.MultiDiscrete([2, 3])
    agent = eg.agents.make("linucb", problem, 0)
    agent.act([1, 0])
    assert agent.x.tolist() == [0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize("name", NAMES)
def test_online_it_resumes_from_a_file_and_a_batch_equals_its_rows(name, tmp_path):
    rng = np.random.default_rng(0)
    contexts, arms, rewards = rng.normal(size=(40, 2)), rng.integers(3, size=40), rng.random(40)
    batched, single = (eg.agents.make(name, 3, 0, n_features=2) for _ in range(2))
    batched.update_batch(contexts, arms, rewards)
    for row in zip(contexts, arms, rewards, strict=True):
        single.update(*row)
    single.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent")
    assert [loaded.act(x) for x in contexts] == [batched.act(x) for x in contexts]
    assert loaded.predict(contexts)[0].shape == (40,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.act([1, 2, 3]), "of 2 numbers"),
        (lambda agent: agent.act(), "of 2 numbers"),
        (lambda agent: agent.act([1, np.nan]), "NaN"),
        (lambda agent: agent.update([1, np.inf], 0, 1), "infinity"),
        (lambda agent: agent.update([1, 2], 3, 1), "out of range"),
        (lambda agent: agent.update_batch([[1, 2], [1, 2]], [0, 1], [1, np.nan]), "Row 1"),
        (lambda agent: agent.update_batch([[1, 2], [1, 2]], [0], [1]), "for each observation"),
        (lambda agent: eg.agents.make("linucb", 3).act([1, 2]), "n_features=2"),
        (lambda agent: eg.agents.make("linucb", 3, n_features=10**5), "fewer features"),
        (lambda agent: eg.agents.make("linucb:n_features=2", "Bandit-Linear-v0"), "Leave it out"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_learned(call, message):
    agent = eg.agents.make("linucb", 3, n_features=2)
    before = agent.model.factors.copy()
    with pytest.raises(eg.InputError, match=message):
        call(agent)
    assert np.array_equal(agent.model.factors, before)


@pytest.mark.compiled
@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_read_digits(name):
    features, labels = load_digits(return_X_y=True)
    env = gym.make("Bandit-Dataset-v0", features=features, labels=labels)
    agent = eg.agents.make(name, env, 0).learn(8000)
    mistakes = env.unwrapped.world.regret
    agent.learn(2000)
    assert env.unwrapped.world.regret - mistakes < 200
    assert (agent.predict(features, deterministic=True)[0] == labels).mean() > 0.9
