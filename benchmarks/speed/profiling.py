"""What a step consists of, for the agents that are timed beside hand-vectorised code."""

import cProfile
import os
import pstats
from unittest import mock

import gymnasium as gym
from figures import Remark, rounded
from problems import BERNOULLI, CLOSE, FAR_APART

import exploregym as eg

# The functions in which each agent's time goes.
COSTLY = {
    "ucb1": ["replay"],
    "thompson": ["gamma", "draw_above", "beta_tail"],
    "kl-ucb": ["kl_upper", "kl", "rank"],
    "exp3": ["weight", "set_score", "rebase"],
    "epsilon-greedy": ["rank"],
}


def profile(rivals, budget):
    """Calls a step in one run. Interpreted code makes the same calls as compiled code."""
    steps = budget.steps(10_000)
    for name, functions in budget.chosen(list(COSTLY.items())):
        for size, means in (("10 close arms", CLOSE), ("10 far-apart arms", FAR_APART)):
            with mock.patch.dict(os.environ, EXPLOREGYM_JIT="0"):
                agent = eg.agents.make(name, gym.make(BERNOULLI, means=means), seed=0)
                with cProfile.Profile() as profiler:
                    agent.learn(steps)
            calls = {key[2]: row[0] for key, row in pstats.Stats(profiler).stats.items()}
            counts = [f"`{each}` {rounded(calls.get(each, 0) / steps)}" for each in functions]
            yield Remark(f"`{name}`", size, None, text=", ".join(counts))
