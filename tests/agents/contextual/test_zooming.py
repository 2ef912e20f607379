import math

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg


def test_the_index_by_hand():
    agent = eg.agents.make("zooming:c=2,horizon=100", gym.spaces.Box(0, 1))
    for reward in (1, 0, 0.5):
        agent.update(None, agent.act(), reward)
    assert agent.beliefs().loc[0.5, "high"] == pytest.approx(0.5 + 2 * math.sqrt(math.log(100) / 2))


@pytest.mark.parametrize("lipschitz", [1, 6])
def test_every_point_stays_covered(lipschitz):
    agent = eg.agents.make("zooming", "Bandit-Lipschitz-v0", 0, lipschitz=lipschitz)
    x = np.linspace(0, 1, 501)[:, None]
    for _ in range(100):
        agent.learn(5)
        assert (abs(x - agent.points) <= agent.radii / lipschitz + 1e-5).any(axis=1).all()
        assert (np.diff(agent.points) > 0).all()


def test_it_zooms_in_on_the_higher_of_two_peaks():
    env = gym.make("Bandit-Lipschitz-v0", means=[0.2, 0.6, 0.2, 0.1, 0.9, 0.3])
    agent = eg.agents.make("zooming:lipschitz=4", env, 0).learn(3000)
    assert agent.predict(0, deterministic=True)[0] == pytest.approx([0.8], abs=0.04)
    near, far = (np.sum(abs(agent.points - x) < 0.1) for x in (0.8, 0.5))
    assert near > far
    assert env.unwrapped.world.regret < 0.15 * 3000  # Uniform play loses 0.49 a step.


def test_both_paths_learn_the_same_from_late_feedback():
    fused, stepped = (
        eg.agents.make("zooming", wrap(gym.make("Bandit-Lipschitz-v0", delay=[1, 7])), 0).learn(300)
        for wrap in (lambda env: env, gym.Wrapper)
    )
    assert fused.beliefs().equals(stepped.beliefs())


def test_online_it_finds_a_price_and_resumes_from_a_file(tmp_path):
    prices = gym.spaces.Box(5.1, 20.3)
    agent = eg.agents.make("zooming", prices, 0, reward_bounds=[0, 10])
    for step in range(2000):
        price = agent.act()
        assert price in prices
        agent.update(None, price, 10 - abs(price[0] - 9) / 2)
        if step == 300:
            agent.save(tmp_path / "agent")
            agent = eg.agents.load(tmp_path / "agent")
    assert agent.best_action() == pytest.approx([9], abs=1)
    with pytest.raises(eg.InputError, match="out of range"):
        agent.update(None, 30, 1)


@pytest.mark.parametrize("actions", [3, gym.spaces.Box(0, 1, (2,)), gym.spaces.Box(0, np.inf)])
def test_other_actions_are_refused(actions):
    with pytest.raises(eg.InputError, match="one continuous action"):
        eg.agents.make("zooming", actions)
