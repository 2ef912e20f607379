"""A user's own MDP, and random ones."""

import os
from typing import Any

import numpy as np

from exploregym.envs.mdps import diagrams
from exploregym.envs.mdps.base import ModelEnv
from exploregym.envs.mdps.classic import MOST_STATES
from exploregym.errors import InputError
from exploregym.model import Model, check_size
from exploregym.options import option

# A machine that is new, worn or broken. Action 0 runs it and action 1 repairs it.
_MACHINE = (
    [[[0.8, 0.2, 0], [1, 0, 0]], [[0, 0.7, 0.3], [1, 0, 0]], [[0, 0, 1], [0.5, 0, 0.5]]],
    [[1, 0], [0.5, 0], [0, 0]],
)


def _read(table: Any) -> Any:
    """The table itself, or the array in the file that it names."""
    if not isinstance(table, str | os.PathLike):
        return table
    try:
        with open(os.path.expanduser(table), "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, MemoryError) as error:
        raise InputError(
            f"Cannot read the table {table} ({error}). Give an array, or a .npy file that "
            "numpy.save wrote."
        ) from error


class TabularMDP(ModelEnv):
    """Your own MDP, from dense or sparse tables.

    Any table may be the path of a `.npy` file. With no tables it is a three-state example: a
    machine that wears out and can be repaired.
    """

    transitions: Any = option(
        None,
        "P[s, a, s′]: dense, one SciPy sparse matrix with rows s·A + a, or a list of sparse "
        "matrices, one an action. It may also be a whole `Model`.",
    )
    rewards: Any = option(None, "R[s], R[s, a] or R[s, a, s′]; the last may be sparse, like P.")
    start: Any = option(None, "The first state, or its distribution. By default, state 0.")
    terminal: Any = option(None, "The states that end an episode when they are entered.")

    def build(self) -> Model:
        tables = self.transitions, self.rewards
        if isinstance(self.transitions, Model):
            if not (self.rewards is self.start is self.terminal is None):
                raise InputError("A Model has its own rewards, start and terminal. Leave them out.")
            return self.transitions
        if self.transitions is self.rewards is None:
            tables = _MACHINE
        elif self.transitions is None or self.rewards is None:
            raise InputError("TabularMDP needs both transitions=P[s, a, s′] and rewards=R[s, a].")
        start = 0 if self.start is None else self.start
        return Model(*map(_read, (*tables, start, self.terminal)))

    def layout(self) -> diagrams.Layout:
        return diagrams.anywhere(self.model, self.world.state)


class RandomMDP(ModelEnv):
    """A Garnet problem: each action leads to a few states drawn at random.

    After Archibald, McKinnon and Thomas (1995). A pair's `branching` next states are distinct, and
    their probabilities are uniform on the simplex. A rewarded pair pays a fixed amount from
    U(0, 1). Episodes start in state 0.
    """

    size: int = option(20, "The number of states.", ge=1, le=MOST_STATES)
    n_actions: int = option(4, "The number of actions.", ge=1)
    branching: int = option(3, "The number of next states of each pair.", ge=1)
    rewarded: float = option(1.0, "The share of pairs that pay; at least one does.", gt=0, le=1)
    instance_seed: int = option(0, "Seeds the problem.", ge=0)

    def build(self) -> Model:
        size, branching, n_pairs = self.size, self.branching, self.size * self.n_actions
        if branching > size:
            raise InputError(f"branching is {branching}, but can be at most size, which is {size}.")
        check_size(n_pairs * branching)
        rng = np.random.default_rng(self.instance_seed)
        if branching * branching > size:
            after = np.array([rng.choice(size, branching, replace=False) for _ in range(n_pairs)])
        else:  # Repeats are rare, so draw every pair at once, and again those that have one.
            after, again = np.empty((n_pairs, branching), np.int64), np.arange(n_pairs)
            while again.size:
                after[again] = np.sort(rng.integers(size, size=(again.size, branching)))
                again = again[(np.diff(after[again]) == 0).any(axis=1)]
        chances = rng.dirichlet(np.ones(branching), n_pairs)
        paid = rng.permutation(n_pairs) < max(1, round(self.rewarded * n_pairs))
        rewards = (rng.random(n_pairs) * paid)[:, None]
        states, actions = np.divmod(np.arange(n_pairs)[:, None], self.n_actions)
        return Model.from_outcomes(size, self.n_actions, states, actions, after, chances, rewards)

    def layout(self) -> diagrams.Layout:
        return diagrams.anywhere(self.model, self.world.state)
