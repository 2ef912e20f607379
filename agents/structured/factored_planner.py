"""Exact backward induction for a factored MDP, without ever forming its transition matrix."""

import math

import numpy as np

from exploregym.agents.rules import largest
from exploregym.errors import InputError
from exploregym.factored import Contexts
from exploregym.jit.primitives import unsigned
from exploregym.kernel import Floats, Floats2, Floats3, Ints, Ints2, Kernel, read_only

MOST_PAIRS = 2**18
MOST_PARTIAL_SUMS = 2**24


def check_size(sizes: tuple[int, ...], n_actions: int) -> None:
    if (pairs := math.prod(sizes) * n_actions) > MOST_PAIRS:
        raise InputError(
            f"The factored planner is exact, and handles at most {MOST_PAIRS:,} state–action pairs "
            f"(SysAdmin with 14 machines). This problem has {pairs:,}. Use fewer variables, or ppo."
        )


class Expectation(Kernel):
    """E[V(s′) | s, a] for every pair, found by summing out one variable after another.

    Pairs that agree in the contexts of the first k variables share the first k sums. Each such
    partial sum is a *node*: an array over the remaining variables, held in `sums` after V itself.
    """

    nodes: Ints2  # Rows of: the context, the variable's values, width, where to read, to write.
    leaves: Ints  # By pair: where its expectation ends up.
    sums: Floats
    tilted: Floats

    def __init__(self, moves: Contexts) -> None:
        rows = moves.every_row()
        place, used, levels = np.zeros(len(rows), np.int64), int(math.prod(moves.sizes)), []
        for variable, (size, width) in enumerate(zip(moves.sizes, moves.places, strict=True)):
            codes, node = np.unique(place * moves.rows + rows[:, variable], return_inverse=True)
            sources, contexts = np.divmod(codes, moves.rows)
            targets = used + width * np.arange(codes.size)
            levels.append(np.stack(np.broadcast_arrays(contexts, size, width, sources, targets), 1))
            place, used = targets[node], used + int(width) * codes.size
            if used > MOST_PARTIAL_SUMS:
                raise InputError(
                    f"Planning would need over {MOST_PARTIAL_SUMS:,} partial sums. Give the "
                    "factors fewer parents, or number the variables so that parents lie close."
                )
        self.nodes, self.leaves = read_only(np.concatenate(levels)), read_only(place)
        self.sums, self.tilted = np.zeros(used), np.zeros(moves.sizes.max())

    def update(self, chances: Floats2, radii: Floats) -> None:
        """Sum out V. A context with a radius takes the best chances within that L1 distance."""
        sums = self.sums
        for node in self.nodes:
            row, size, width, source, target = node[0], node[1], node[2], node[3], node[4]
            if radii[row] > 0:
                for i in range(width):
                    sums[target + i] = self.hope(chances[row], radii[row], size, source + i, width)
                continue
            for i in range(width):
                sums[unsigned(target + i)] = 0.0
            for value in range(size):
                chance, first = chances[row, value], source + value * width
                for i in range(width):
                    sums[unsigned(target + i)] += chance * sums[unsigned(first + i)]

    def hope(self, chances: Floats, radius: float, size: int, first: int, stride: int) -> float:
        """The expectation once radius/2 of chance has moved from the worst values to the best."""
        sums, left = self.sums, self.tilted
        top, total, spare = -math.inf, 0.0, radius / 2
        for value in range(size):
            left[value] = chances[value]
            top = max(top, sums[first + value * stride])
            total += chances[value] * sums[first + value * stride]
        while spare > 0:
            worst, bottom = -1, top
            for value in range(size):
                if left[value] > 0 and sums[first + value * stride] < bottom:
                    worst, bottom = value, sums[first + value * stride]
            if worst < 0:
                break
            total += min(spare, left[worst]) * (top - bottom)
            spare, left[worst] = spare - left[worst], 0.0
        return total


class Plan(Kernel):
    """A model, and its action values for each number of steps left."""

    expectation: Expectation
    chances: Floats2  # By context and next value.
    radii: Floats  # By context.
    rewards: Floats2  # By state and action.
    q: Floats3  # By steps left less 1, state and action.

    def __init__(self, moves: Contexts, horizon: int) -> None:
        self.expectation = Expectation(moves)
        self.chances, self.radii = np.zeros((moves.rows, moves.sizes.max())), np.zeros(moves.rows)
        self.rewards = np.zeros((math.prod(moves.sizes), moves.classes.shape[1]))
        self.q = np.zeros((horizon, *self.rewards.shape))

    def solve(self, gamma: float) -> None:
        """Backward induction."""
        sums, leaves, q = self.expectation.sums, self.expectation.leaves, self.q
        horizon, n_states, n_actions = q.shape
        for left in range(horizon):
            for state in range(n_states):
                sums[state] = largest(q[left - 1, state]) if left else 0.0
            self.expectation.update(self.chances, self.radii)
            for state in range(n_states):
                for action in range(n_actions):
                    later = sums[leaves[state * n_actions + action]]
                    q[left, state, action] = self.rewards[state, action] + gamma * later
