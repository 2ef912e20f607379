import math

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.rng import Random


def test_q_learning_by_hand(make):
    agent = make("q-learning:gamma=0.5,learning_rate=0.5,initial=2")
    agent.update(1, 0, 4.0, 2, False, False)
    agent.update(0, 1, 1.0, 1, False, False)
    assert agent.values(1).tolist() == [3.5, 2]
    assert agent.values(0).tolist() == [2, 2 + 0.5 * (1 + 0.5 * 3.5 - 2)]


def test_a_rate_of_one_over_n_gives_the_mean(make):
    agent = make("q-learning:learning_rate=1,rate_decay=1")
    for reward in (1.0, 2.0, 6.0):
        agent.update(0, 0, reward, 1, True, False)
    assert agent.values(0)[0] == pytest.approx(3)


@pytest.mark.parametrize("seed", range(3))
def test_q_learning_acts_as_its_plain_form(seed, make):
    agent, q = make("q-learning:learning_rate=1,gamma=0.5,epsilon=0.3", 4, 3), np.zeros((4, 3))
    draws, rng = np.random.default_rng(seed), Random()
    for _ in range(1000):
        state, after, reward = draws.integers([4, 4, 2]).tolist()
        rng.state, ended = agent.rng.state, draws.random() < 0.7
        action = agent.act(state)
        assert action == agent.rule.pick(q[state], q[state], 0, rng)
        agent.update(state, action, float(reward), after, ended, False)
        q[state, action] += reward + (0 if ended else 0.5 * q[after].max()) - q[state, action]


def test_sarsa_follows_the_action_taken(make):
    agent = make("sarsa:gamma=0.5,learning_rate=1")
    agent.update(1, 0, 8.0, 2, True, False)
    agent.update(1, 1, 2.0, 2, True, False)
    agent.update(0, 0, 1.0, 1, False, False)
    agent.update(1, 1, 6.0, 2, True, False)
    assert agent.values(0).tolist() == [1 + 0.5 * 2, 0]


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ("epsilon=0.4", 0.8),
        ("epsilon=1,decay=0.5", 1 - 0.5**5 / 2),
        ("temperature=1", 1 / (1 + math.exp(-1))),
        ("doubt=1.9", 1),
        ("doubt=2.1", 0),
    ],
)
def test_selection_rules(options, share, make):
    agent = make(f"q-learning:learning_rate=1,{options}")
    for action in (0, 1, 1, 1, 1):
        agent.update(0, action, float(action), 1, True, False)
    assert np.mean([agent.act(0) for _ in range(3000)]) == pytest.approx(share, abs=0.025)


def test_two_selection_rules_are_refused(make):
    with pytest.raises(eg.InputError, match="temperature and epsilon"):
        make("q-learning:temperature=1,epsilon=0.2")


def test_optimistic_q_by_hand(make):
    agent, bonus = make("optimistic-q:c=0.1", limit=2), 0.1 * math.sqrt(8)
    agent.update(0, 0, 0.5, 1, False, False)
    agent.update(1, 0, 0.25, 2, False, True)
    agent.update(0, 0, 0.0, 1, False, False)
    first, second = 0.5 + 1 + bonus, 0 + 1 + bonus / math.sqrt(2)
    assert agent.q[agent.row(0, 1), 0] == pytest.approx(first / 4 + second * 3 / 4)
    assert agent.q[agent.row(1, 0), 0] == pytest.approx(0.25 + bonus)
    assert agent.values(1, step=1)[0] == 0.25


def test_delayed_q_waits_for_a_batch_and_then_rests(make):
    agent = make("delayed-q:gamma=0.5,m=2,margin=0.1")

    def feed(*rewards):
        for reward in rewards:
            agent.update(0, 0, reward, 1, True, False)
        return agent.q[0, 0]

    assert feed(1.0) == 2
    assert feed(0.0) == pytest.approx(0.6)
    assert feed(0.5, 0.5) == pytest.approx(0.6)  # Less than two margins lower.
    assert feed(0.0, 0.0, 0.0, 0.0) == pytest.approx(0.6)
    agent.update(0, 1, 3.0, 1, True, False)  # Rmax grows from 1 to 3.
    assert agent.q[0].tolist() == pytest.approx([4.6, 6])


@pytest.mark.parametrize("name", ["optimistic-q", "delayed-q:m=1,gamma=0.9"])
def test_they_find_the_deep_treasure(name):
    env = gym.make("DeepSea-v0", size=8)
    agent = eg.agents.make(name, env, seed=0).learn(8 * 250)
    assert eg.policy_value(env, agent, horizon=8) == pytest.approx(0.99)
