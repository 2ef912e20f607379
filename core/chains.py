"""A model as a graph, and the Markov chain that a policy makes of it. SciPy does the algebra."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from exploregym.kernel import Bools, Floats, Ints
from exploregym.model import Model


def graph(model: Model, kept: Any = slice(None)) -> Any:
    """The states that can follow each state, by the `kept` outcomes of any action."""
    edges = model.pairs()[kept] // model.n_actions, model.next_states[kept]
    return sparse.csr_array((np.ones(edges[0].size), edges), (model.n_states,) * 2)


def distances(edges: Any, sources: Ints) -> Floats:
    """The fewest edges from any of the sources to each state."""
    steps: Floats = csgraph.dijkstra(edges, indices=sources, unweighted=True, min_only=True)
    return steps


def reachable(model: Model) -> Bools:
    """The states that some policy can be in, or can end an episode in."""
    going = np.isfinite(distances(graph(model, ~model.terminal), np.flatnonzero(model.start)))
    going[model.next_states[going[model.pairs() // model.n_actions]]] = True
    return going


def communicates(model: Model) -> bool:
    """Whether no episode ends, and every reachable state can be reached from every other."""
    met = reachable(model)
    _, labels = csgraph.connected_components(graph(model), connection="strong")
    ends = model.terminal & met[model.pairs() // model.n_actions]
    return not ends.any() and bool((labels[met] == labels[met][0]).all())


def towards(model: Model, targets: Ints) -> tuple[Ints, Floats]:
    """The actions most likely to step nearer to a target, and each state's distance from one."""
    steps = distances(graph(model).T, targets)
    nearer = steps[model.next_states] < steps[model.pairs() // model.n_actions]
    return by_pair(model, nearer).argmax(axis=1), steps


def for_the_largest_reward(model: Model, otherwise: Ints) -> Ints:
    """A policy that heads for the largest reward wherever it can. Policy iteration begins with it,
    since news of a reward would otherwise spread by only one state an iteration."""
    best = model.expected_rewards.max(axis=1)
    heading, steps = towards(model, np.flatnonzero(best == best.max()))
    heading = np.where(steps == 0, model.expected_rewards.argmax(axis=1), heading)
    return np.where(np.isfinite(steps), heading, otherwise)


def patience(model: Model) -> int:
    """How many policies to try before giving up."""
    return min(40 + 2 * 10**7 // model.rewards.size, 200 + 2 * model.n_states)


def by_pair(model: Model, by_outcome: Any) -> Any:
    """For each state and action, the expectation of a number given for each outcome."""
    totals = np.add.reduceat(model.probabilities * by_outcome, model.offsets[:-1])
    return totals.reshape(model.n_states, model.n_actions)


class Chain:
    """The Markov chain of a deterministic policy."""

    def __init__(self, model: Model, policy: Ints) -> None:
        self.size = model.n_states
        self.rewards = model.expected_rewards[np.arange(self.size), policy]
        states, actions = np.divmod(model.pairs(), model.n_actions)
        taken = actions == policy[states]
        moving = taken & ~model.terminal & (model.next_states != states)
        self.moves = sparse.csr_array(
            (model.probabilities[moving], (states[moving], model.next_states[moving])),
            (self.size, self.size),
        )
        # I − P, with the diagonal as a sum: 1 − P(s | s) would round a tiny chance of leaving.
        leaving = moving | (taken & model.terminal)
        exits = np.bincount(states[leaving], model.probabilities[leaving], self.size)
        self.generator = (sparse.diags_array(exits, dtype=float) - self.moves).tocsr()

    def discounted(self, gamma: float) -> Floats:
        """V = r + γPV."""
        matrix = gamma * self.generator + (1 - gamma) * sparse.eye_array(self.size)
        return self._solve(matrix, self.rewards)

    def hitting_times(self, target: int) -> Floats:
        """The expected steps to `target`, which the policy must reach from every state."""
        times, others = np.zeros(self.size), np.arange(self.size) != target
        times[others] = self._solve(self.generator[others][:, others], np.ones(self.size - 1))
        return times

    def gain_and_bias(self) -> tuple[Floats, Floats]:
        """g = Pg and g + h = r + Ph, with h = 0 in the first state of each recurrent class."""
        _, labels = csgraph.connected_components(self.moves, connection="strong")
        edges = self.moves.tocoo()
        transient = np.isin(labels, labels[edges.row[labels[edges.row] != labels[edges.col]]])
        closed = np.flatnonzero(~transient)
        _, firsts, classes = np.unique(labels[closed], return_index=True, return_inverse=True)
        # The unknown in a first state's place is its class's gain.
        own = np.arange(closed.size)
        is_bias = own != firsts[classes]
        matrix = self.generator[closed][:, closed].multiply(is_bias)
        matrix += sparse.csr_array((np.ones(own.size), (own, firsts[classes])), matrix.shape)
        solved = self._solve(matrix, self.rewards[closed])
        gain, bias = np.zeros(self.size), np.zeros(self.size)
        gain[closed], bias[closed] = solved[firsts[classes]], solved * is_bias
        if transient.any():
            matrix, onward = self.generator[transient][:, transient], self.moves[transient]
            alike = np.ptp(gain[closed]) == 0
            gain[transient] = gain[closed[0]] if alike else self._solve(matrix, onward @ gain)
            bias[transient] = self._solve(matrix, (self.rewards - gain)[transient] + onward @ bias)
        return gain, bias

    def _tangled(self) -> bool:
        """Whether the chain branches, and many of its moves go far in the numbering of states."""
        edges = self.moves.tocoo()
        far = abs(edges.row - edges.col) > 4 * np.sqrt(self.size)
        return bool(edges.nnz > self.size and far.sum() > self.size // 100)

    def _solve(self, matrix: Any, known: Floats) -> Floats:
        """NaN if singular. Iteration suits the tangled graphs that would fill in an LU factor."""
        solved: Floats
        if known.size > 1000 and self._tangled():
            with np.errstate(all="ignore"):
                solved, _ = linalg.bicgstab(matrix, known, rtol=1e-15, maxiter=200)
                if abs(matrix @ solved - known).max() <= 1e-14 * abs(solved).max():
                    return solved
        try:
            solved = linalg.splu(sparse.csc_array(matrix)).solve(known)
        except RuntimeError:
            solved = np.full(known.size, np.nan)
        return solved
