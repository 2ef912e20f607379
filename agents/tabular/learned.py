"""What experience says about an MDP: the range of its rewards, and its empirical model."""

import math

import numpy as np

from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints, Ints2, Kernel

# The columns of an edge. NEXT_OUT links a pair's successors, and NEXT_IN a state's predecessors.
SOURCE, ACTION, TARGET, COUNT, NEXT_OUT, NEXT_IN = range(6)


class Bounds(Kernel):
    """Rmax: as declared, or else max(1, the largest reward seen)."""

    high: float
    scale: float  # The unit of bonuses: Rmax, or where that is not positive, the largest cost.

    def __init__(self, declared: tuple[float, float] | None) -> None:
        low, self.high = declared or (0.0, 1.0)
        self.scale = self.high if self.high > 0 else -low or 1.0

    def raised_by(self, reward: float) -> bool:
        """Take note of a reward, and say whether Rmax grew."""
        if reward <= self.high:
            return False
        self.high, self.scale = reward, max(self.scale, reward)
        return True


def most_return(pay: float, gamma: float) -> float:
    """The most that steps paying at most `pay` can earn. If all cost, the best ends at once."""
    return max(pay, pay / (1 - gamma))


class LearnedModel(Kernel):
    """Counts of all transitions seen. Memory follows the distinct ones, each of which is an edge.

    A transition that terminates has no edge, and is counted in `ends`. Lists of edges end at −1.
    """

    steps: int
    lowest: float  # The lowest reward seen, or 0.
    tries: Ints2
    ends: Ints2
    means: Floats2  # Of rewards.
    squares: Floats2  # The sum of their squared deviations.
    first_out: Ints2
    first_in: Ints
    edges: Ints2
    n_edges: int

    def __init__(self, rows: int, n_actions: int) -> None:
        shape = rows, n_actions
        self.tries, self.ends = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        self.means, self.squares = np.zeros(shape), np.zeros(shape)
        self.first_out, self.first_in = np.full(shape, -1), np.full(rows, -1)
        self.edges = np.zeros((32, 6), np.int64)

    def record(self, state: int, action: int, reward: float, after: int) -> None:
        """Count one transition. `after` is −1 if it terminated."""
        self.steps += 1
        self.lowest = min(self.lowest, reward)
        self.tries[state, action] += 1
        surprise = reward - self.means[state, action]
        if surprise != 0:
            self.means[state, action] += surprise / self.tries[state, action]
            self.squares[state, action] += surprise * (reward - self.means[state, action])
        if after < 0:
            self.ends[state, action] += 1
            return
        edge = self.first_out[state, action]
        while edge >= 0 and self.edges[edge, TARGET] != after:
            edge = self.edges[edge, NEXT_OUT]
        if edge < 0:
            edge = self.link(state, action, after)
        self.edges[edge, COUNT] += 1

    def link(self, state: int, action: int, after: int) -> int:
        edge = self.n_edges
        if edge == self.edges.shape[0]:
            self.edges = grown(self.edges, 2 * edge, 0)
        self.n_edges += 1
        row = self.edges[edge]
        row[SOURCE], row[ACTION], row[TARGET] = state, action, after
        row[NEXT_OUT], row[NEXT_IN] = self.first_out[state, action], self.first_in[after]
        self.first_out[state, action] = self.first_in[after] = edge
        return edge

    def reward_noise(self) -> float:
        """The pooled standard deviation of rewards, over the pairs that have never terminated."""
        squares, freedom = 0.0, 0
        for state in range(self.tries.shape[0]):
            for action in range(self.tries.shape[1]):
                if self.tries[state, action] > 0 and self.ends[state, action] == 0:
                    squares += self.squares[state, action]
                    freedom += self.tries[state, action] - 1
        return math.sqrt(squares / max(freedom, 1))

    def grow(self, rows: int) -> None:
        self.tries, self.ends = grown(self.tries, rows, 0), grown(self.ends, rows, 0)
        self.means, self.squares = grown(self.means, rows, 0.0), grown(self.squares, rows, 0.0)
        self.first_out = grown(self.first_out, rows, -1)
        self.first_in = grown(self.first_in, rows, -1)

    def best_within(
        self, state: int, action: int, values: Floats, top: float, mass: float
    ) -> float:
        """The largest expected next value within an L1 distance 2·`mass` of the estimate.

        It moves `mass` from the worst outcomes to a state worth `top`. The value at which the moved
        mass is used up is found as quickselect finds a quantile. Termination is worth 0.
        """
        if mass >= 1:
            return top
        ends, kept = self.ends[state, action], self.tries[state, action] * (1 - mass)
        low, high = -math.inf, math.inf
        first = self.first_out[state, action]
        cut = values[self.edges[first, TARGET]] if first >= 0 else 0.0
        while True:
            above, at, total = ends * (cut < 0), ends * (cut == 0), 0.0
            lower = higher = 0.0  # The next cut on each side: termination's, unless an edge's.
            edge = first
            while edge >= 0:
                value, count = values[self.edges[edge, TARGET]], self.edges[edge, COUNT]
                if value > cut:
                    above, total = above + count, total + count * value
                    higher = value if value < high else higher
                elif value < cut:
                    lower = value if value > low else lower
                else:
                    at += count
                edge = self.edges[edge, NEXT_OUT]
            if above > kept:
                low, cut = cut, higher
            elif above + at < kept:
                high, cut = cut, lower
            else:
                return float(
                    (total + (kept - above) * cut) / self.tries[state, action] + mass * top
                )
