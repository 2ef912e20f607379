from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import exploregym as eg


class Corridor(gym.Env):
    """Each step moves on and pays 1. Action 1 ends the episode, as does the third step."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += 1
        return self.place, 1.0, bool(action == 1), self.place == 3 and not action, {}


class Noise(gym.Env):
    """Random observations from any space, no reward, and episodes of five steps."""

    def __init__(self, observation_space, action_space=None):
        self.observation_space = observation_space
        self.action_space = action_space or spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 0.0, False, self.steps == 5, {}


class Spy(eg.wrappers.Bonus):
    """It scores 100 plus the transitions that it has learned from, and lists those."""

    def setup(self):
        self.log = []

    def score(self, batch):
        return np.full(len(batch), 100.0 + len(self.log))

    def update(self, batch):
        columns = batch.copy, batch.obs, batch.action, batch.next_obs
        rows = zip(*columns, batch.terminated, batch.truncated, strict=True)
        self.log += [tuple(np.asarray(x).tolist() for x in row) for row in rows]


def batch_of(next_obs, obs=None, action=None):
    after = np.asarray(next_obs)
    zeros = np.zeros(len(after), np.int64)
    before = after if obs is None else np.asarray(obs)
    action = zeros if action is None else np.asarray(action)
    return eg.wrappers.Transitions(before, action, 0.0 * zeros, after, zeros > 0, zeros > 0, zeros)


@pytest.fixture
def toys():
    return SimpleNamespace(Corridor=Corridor, Noise=Noise, Spy=Spy, batch=batch_of)
