"""The one stopwatch, and the loops that we and the peers share. It needs no other package.

Run as `python timing.py MODULE`, it times that module's functions for another interpreter: each
line of input is a request in JSON, and each line of output an answer.
"""

import bisect
import importlib
import json
import math
import os
import random
import sys
import time


def measure(play, most, seconds, least=4):
    """Time `play(steps)` at the size from `least` to `most` that lasts about `seconds` of CPU time.

    Returns the steps, the best time of a few calls, and what the last call returned. The first
    call, which may compile, is not timed.
    """
    play(4)
    steps = min(least, most)
    while True:
        spent, result = timed(play, steps)
        if steps == most or spent >= seconds / 2:
            for _ in range(min(4, int(2.5 * seconds / spent))):
                spent = min(spent, timed(play, steps)[0])
        if steps == most or spent >= seconds / 2.5:
            return steps, spent, result
        steps = min(most, math.ceil(steps * min(seconds / spent, 8)))


def timed(play, steps):
    started = time.process_time()
    result = play(steps)
    return max(time.process_time() - started, 1e-7), result


def bandit_loop(choose, learn, means):
    """Choose, draw and learn, after one reward from every arm."""
    draw = random.Random(0).random
    for arm, mean in enumerate(means):
        learn(arm, 1.0 if draw() < mean else 0.0)

    def play(steps):
        for _ in range(steps):
            arm = choose()
            learn(arm, 1.0 if draw() < means[arm] else 0.0)

    return play


class TableEnv:
    """An MDP from `problems.tables`, in the least Python that it takes, for any library's agent."""

    def __init__(self, mdp):
        self.mdp, self.draw, self.steps = mdp, random.Random(0).random, 0
        self.rows = list(
            zip(*map(mdp.get, ("ceilings", "next", "rewards", "terminal")), strict=True)
        )
        self.n_actions, self.limit = mdp["actions"], mdp["limit"]
        self.reset()

    def reset(self, seed=None, options=None):
        self.state, self.due = self.mdp["start"], self.steps + self.limit
        return self.state, {}

    def step(self, action):
        ceilings, after, rewards, ends = self.rows[self.state * self.n_actions + action]
        outcome = bisect.bisect(ceilings, self.draw(), 0, len(ceilings) - 1)
        self.state = after[outcome]
        self.steps += 1
        return self.state, rewards[outcome], ends[outcome], self.steps == self.due, {}


def answer(module, function, arguments, limits):
    """The module's `function(*arguments)` gives a `play`, or None if it has no such thing."""
    play = getattr(module, function)(*arguments)
    if play is None:
        return None
    steps, spent, scores = measure(play, **limits)
    return steps, spent, scores.tolist() if hasattr(scores, "tolist") else None


def serve(name):
    answers, sys.stdout = sys.stdout, open(os.devnull, "w")  # noqa: SIM115 (peers print freely)
    module = importlib.import_module(name)
    for line in sys.stdin:
        try:
            reply = {"answer": answer(module, *json.loads(line))}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
