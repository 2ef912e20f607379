import math

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg

ADVICE = [[1, 0], [0.5, 0.5]]


@pytest.mark.parametrize(("horizon", "rate"), [(9, math.log(2) / 9), (None, math.log(2) / 4)])
def test_one_update_by_hand(horizon, rate):
    agent = eg.agents.make("exp4", 2, n_experts=2, horizon=horizon)
    assert agent.probabilities(ADVICE) == pytest.approx([0.75, 0.25])
    agent.update(ADVICE, 0, 0.25)  # The estimated loss is 0.75/0.75, and experts get 1 and 1/2.
    first = 1 / (1 + math.exp(math.sqrt(rate) / 2))
    assert agent.trust() == pytest.approx([first, 1 - first])
    assert agent.probabilities(ADVICE)[1] == pytest.approx((1 - first) / 2)


def test_it_trusts_the_best_expert_within_the_bound():
    env = gym.make("Bandit-Experts-v0", n_arms=3, skills=[0.1, 0.9, 0.3, 0])
    agent = eg.agents.make("exp4:horizon=1500", env, 0).learn(1500)
    assert agent.trust()[1] > 0.99
    assert env.unwrapped.world.regret < math.sqrt(2 * 1500 * 3 * math.log(4))


@pytest.mark.parametrize("options", [{}, {"delay": [0, 5]}, {"feedback": "full"}])
def test_both_paths_learn_the_same(options):
    fused, stepped = (
        eg.agents.make("exp4", wrap(gym.make("Bandit-Experts-v0", **options)), 0).learn(60)
        for wrap in (lambda env: env, gym.Wrapper)
    )
    assert np.array_equal(fused.trust(), stepped.trust())


def test_late_feedback_needs_its_probability():
    agent = eg.agents.make("exp4", 2, 0, n_experts=2)
    agent.predict(ADVICE)
    for _ in range(2):
        agent.update(ADVICE, agent.act(ADVICE), 0)
    first, second = agent.act(ADVICE), agent.act(ADVICE)
    chance = agent.probability
    agent.update(ADVICE, first, 0)
    with pytest.raises(eg.InputError, match="probability="):
        agent.update(ADVICE, second, 0)
    agent.update(ADVICE, second, 0, probability=chance)
    assert agent.t == 4


def test_what_is_not_advice_is_refused():
    for env in ("Bandit-Linear-v0", "Bandit-Bernoulli-v0", 3):
        with pytest.raises(eg.InputError, match="needs experts' advice"):
            eg.agents.make("exp4", env)
    agent = eg.agents.make("exp4", 2, n_experts=1)
    for advice in ([0.5, 0.6], [2, -1], [np.nan, 1]):
        with pytest.raises(eg.InputError, match="sum to 1"):
            agent.act(advice)
    with pytest.raises(eg.InputError, match="No expert advised"):
        agent.update([1, 0], 1, 1)
