import gymnasium as gym
import pytest

import exploregym as eg
from exploregym.problem import Problem


@pytest.fixture
def make():
    """An agent with no environment, to be fed transitions by hand."""

    def make(spelling, states=3, actions=2, limit=None, bounds=None, **options):
        spaces = gym.spaces.Discrete(states), gym.spaces.Discrete(actions)
        return eg.agents.make(spelling, Problem(*spaces, limit, bounds), seed=0, **options)

    return make
