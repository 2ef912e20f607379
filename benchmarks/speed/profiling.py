"""Where a step's time goes, for the agents that are timed beside hand-vectorised code."""

import math
from unittest import mock

from agent_sections import compared
from figures import Figure
from problems import BERNOULLI, CLOSE
from timing import timed

from exploregym.experiments import abreast


def profile(rivals, budget):
    """Nanoseconds a step on the close arms, with the parts found by leaving the others out."""
    steps = budget.steps(10_000)

    def cost(name, length, fewest=0):
        def play(length):
            compared(BERNOULLI, {"means": CLOSE}, name, length, 1000)

        with mock.patch.object(abreast, "FEWEST_STEPS", fewest):
            play(4)
            return (
                min(timed(play, length)[0] for _ in range(5 if fewest == 0 else 2))
                / (1000 * steps)
                * 1e9
            )

    short = min(steps, 100)  # The fewest steps that give a curve all its points.
    call = cost("random", short)
    bare = cost("random", steps)
    names = "epsilon-greedy", "ucb1", "exp3", "kl-ucb", "thompson"
    for (name,) in budget.chosen([(name,) for name in names]):
        whole = cost(name, steps)
        parts = {
            "The call and its tables": call,
            "The loop and the bandit": bare - call,
            "The policy": whole - bare,
            "In all": whole,
            "In all, without lanes": cost(name, steps, math.inf),
        }
        for part, nanoseconds in parts.items():
            yield Figure(f"`{name}`", part, nanoseconds, unit="ns")
