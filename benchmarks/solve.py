"""`eg.solve` beside value iteration written as a SciPy sparse loop, in CPU time.

python benchmarks/solve.py [STATES ...]
"""

import functools
import math
import sys
import time

import gymnasium as gym
import numpy as np
from scipy import sparse

import exploregym as eg

GAMMA, TOLERANCE = 0.95, 1e-6


def problems(states):
    side = math.isqrt(states)
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "T"]
    yield "open grid", gym.make("GridWorld-v0", map=rows)
    yield "open grid, slip 0.2", gym.make("GridWorld-v0", map=rows, slip=0.2)
    yield "RandomMDP", gym.make("RandomMDP-v0", size=states)
    yield "RiverSwim", gym.make("RiverSwim-v0", size=states)


def scipy_tables(model):
    """Rows ordered by action, so that the maximum runs over contiguous memory."""
    states, actions = np.divmod(model.pairs(), model.n_actions)
    places = (actions * model.n_states + states).astype(np.int32), model.next_states
    shape = model.n_states * model.n_actions, model.n_states
    matrix = sparse.csr_array((GAMMA * model.probabilities * ~model.terminal, places), shape)
    return matrix, model.expected_rewards.T.ravel()


def scipy_loop(matrix, rewards):
    """It stops at the same guarantee as `eg.solve`."""
    values = np.zeros(matrix.shape[1])
    while True:
        q = matrix @ values
        q += rewards
        values, before = q.reshape(-1, values.size).max(axis=0), values
        if abs(values - before).max() * GAMMA / (1 - GAMMA) <= TOLERANCE * values.max():
            return values


def timed(call, repeats):
    best = math.inf
    for _ in range(repeats):
        started = time.process_time()
        result = call()
        best = min(best, time.process_time() - started)
    return best, result


def timings(states):
    """Each problem's name, our seconds and SciPy's."""
    eg.solve("Chain-v0", gamma=GAMMA)  # Compile.
    repeats = 5 if states <= 100_000 else 1
    for name, env in problems(states):
        tables = scipy_tables(env.unwrapped.model)
        solve = functools.partial(eg.solve, env, gamma=GAMMA, tolerance=TOLERANCE)
        ours, solution = timed(solve, repeats)
        theirs, values = timed(functools.partial(scipy_loop, *tables), repeats)
        assert abs(solution.values - values).max() <= 2 * TOLERANCE * values.max()
        yield name, ours, theirs


def main(sizes):
    print("| Problem | States | eg.solve (s) | SciPy loop (s) | Ratio |\n|---|---|---|---|---|")
    for states in sizes:
        for name, ours, theirs in timings(states):
            print(f"| {name} | {states:,} | {ours:.4f} | {theirs:.4f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 1_000_000])
