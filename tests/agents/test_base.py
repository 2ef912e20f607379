"""Users' own agents, and when the fused loop may be taken."""

import collections
import math

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.envs.bandits.stationary import BernoulliBandit
from exploregym.loop import fuses


class Tally(eg.Agent):
    epsilon: float = 0.2

    def setup(self):
        self.wins = collections.defaultdict(float)

    def act(self, obs):
        if self.rng.random() < self.epsilon:
            return int(self.rng.integers(self.action_space.n))
        return max(range(self.action_space.n), key=lambda arm: self.wins[arm])

    def update(self, obs, action, reward, next_obs, terminated, truncated):
        self.wins[action] += reward - 0.5


class MyUCB(eg.agents.IndexPolicy):
    c: float = 2.0

    def index(self, arm, t):
        return self.means[arm] + math.sqrt(self.c * math.log(t) / self.counts[arm])


def bandit(**options):
    return gym.make("Bandit-Bernoulli-v0", means=[0.1, 0.9], **options)


@pytest.mark.parametrize("cls", [Tally, MyUCB])
def test_a_users_agent_learns_saves_and_loads(cls, tmp_path):
    agent = cls(bandit(), seed=0).learn(200)
    assert np.mean(agent.predict(np.zeros(50, int))[0]) > 0.7
    agent.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent")
    assert [loaded.act(0) for _ in range(30)] == [agent.act(0) for _ in range(30)]
    with pytest.raises(eg.InputError, match="no environment"):
        loaded.learn(1)
    with pytest.raises(eg.InputError, match=r"Discrete\(2\).*Discrete\(10\)"):
        eg.agents.load(tmp_path / "agent", gym.make("Bandit-Bernoulli-v0"))


def test_swapped_arguments_and_folders_are_explained(tmp_path):
    with pytest.raises(eg.InputError, match="name first"):
        eg.agents.make(bandit(), "ucb1")
    with pytest.raises(eg.InputError, match="file first"):
        eg.agents.load(bandit(), "agent")
    with pytest.raises(eg.InputError, match="is a folder"):
        eg.agents.load(tmp_path)


def test_learning_in_two_parts_is_learning_once():
    def make():
        return eg.agents.QLearning(gym.make("RiverSwim-v0"), seed=0)

    once, twice = make().learn(130), make().learn(45).learn(85, reset_num_timesteps=False)
    assert np.array_equal(once.q, twice.q)
    assert twice.num_timesteps == 130
    assert [twice.env.step(0)[3] for _ in range(10)] == [False] * 9 + [True]


def test_the_fused_loop_skips_no_wrapper_or_override():
    class Inverted(BernoulliBandit):
        def step(self, action):
            return super().step(1 - action)

    class Stubborn(eg.agents.Thompson):
        def act(self, obs=None):
            return 0

    flipped = gym.wrappers.TransformReward(bandit(), lambda reward: 1 - reward)
    patched = bandit()
    patched.step = lambda action, step=patched.step: step(1 - action)
    plain = eg.agents.Thompson(bandit(), seed=0)
    assert fuses(plain.env, plain)
    assert plain.learn(200).counts.argmax() == 1
    for env in (flipped, patched, Inverted(means=[0.1, 0.9])):
        assert eg.agents.Thompson(env, seed=0).learn(200).counts.argmax() == 0
    assert Stubborn(bandit(), seed=0).learn(200).counts.tolist() == [200, 0]


def test_bounds_are_not_trusted_under_a_wrapper_that_changes_rewards():
    assert eg.agents.Random(bandit()).problem.reward_bounds == (0, 1)
    doubled = gym.wrappers.TransformReward(bandit(), lambda reward: 2 * reward)
    assert eg.agents.Random(doubled).problem.reward_bounds is None


@pytest.mark.compiled
def test_an_action_out_of_range_stops_the_fused_loop():
    class Wild(eg.agents.BanditPolicy):
        def choose(self):
            return self.t

    with pytest.raises(eg.InputError, match="out of range"):
        Wild(bandit()).learn(10)


def test_a_policy_with_a_misspelt_method_is_refused_when_it_is_made():
    class Misspelt(eg.agents.IndexPolicy):
        def indx(self, arm, t):
            return 0.0

    with pytest.raises(eg.InputError, match=r"Misspelt must define index\(self, arm, t\)"):
        Misspelt(2)
