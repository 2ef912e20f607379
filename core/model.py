"""The exact model of a finite MDP, stored sparsely."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from exploregym import stack, tables
from exploregym.errors import InputError
from exploregym.kernel import Bools, Floats, Floats2, Ints, SmallInts, read_only
from exploregym.options import whole
from exploregym.problem import as_env

MOST_OUTCOMES = 50_000_000


class Model:
    """A finite MDP: for each state and action, a list of outcomes. It never changes.

    `transitions` is P[s, a, s′] as a dense array, one SciPy sparse matrix with a row for each pair
    s·A + a, or a list of sparse matrices, one an action. `rewards` is R[s], R[s, a] or R[s, a, s′].
    `start` is a state or a distribution. Entering one of the `terminal` states ends the episode.

    The outcomes of the pair s·A + a are the entries `offsets[pair]:offsets[pair + 1]` of
    `next_states`, `probabilities`, `rewards`, `terminal`, `success` and `noise`.
    """

    n_states: int
    n_actions: int
    offsets: Ints
    next_states: SmallInts
    probabilities: Floats
    rewards: Floats
    terminal: Bools  # The outcome ends the episode.
    success: Bools  # It ends the episode at the goal.
    noise: Floats  # The standard deviation of Gaussian noise on its reward.
    start: Floats
    keys: Ints  # The key (see `spaces.Keys`) of what is observed in each state.

    def __init__(self, transitions: Any, rewards: Any, start: Any = 0, terminal: Any = ()) -> None:
        n_states, n_actions, outcomes = tables.outcomes(transitions, rewards, terminal)
        vars(self).update(vars(self.from_outcomes(n_states, n_actions, *outcomes, start=start)))

    @classmethod
    def from_outcomes(
        cls,
        n_states: int,
        n_actions: int,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike = 1.0,
        reward: ArrayLike = 0.0,
        terminal: ArrayLike = False,
        *,
        success: ArrayLike | None = None,
        noise: ArrayLike = 0.0,
        start: Any = 0,
        keys: ArrayLike | None = None,
    ) -> "Model":
        """The model with these outcomes, in any order. The columns broadcast against each other.

        By default a success is an ending that pays, or any ending if none pays, and each state is
        observed as its own number.
        """
        n_states = whole(n_states, "n_states", 1, MOST_OUTCOMES)
        n_actions = whole(n_actions, "n_actions", 1, MOST_OUTCOMES)
        columns = tables.columns(
            state=state,
            action=action,
            next_state=next_state,
            probability=probability,
            reward=reward,
            terminal=terminal,
            success=False if success is None else success,
            noise=noise,
        )
        check_size(max(columns[0].size, n_states * n_actions))
        state, action, after, chance, *others = (column.reshape(-1) for column in columns)
        pairs = tables.indices(state, n_states, "state") * n_actions
        pairs += tables.indices(action, n_actions, "action")
        tables.check_outcomes(pairs, chance, others[0], others[-1], n_states, n_actions)

        order: Any = slice(None)
        if not chance.all() or (pairs[1:] < pairs[:-1]).any():
            order = np.flatnonzero(chance)
            order = order[np.argsort(pairs[order], kind="stable")]
        pairs, chance = pairs[order], chance[order].astype(float)
        totals = np.bincount(pairs, chance)[pairs]
        self = cls.__new__(cls)
        self.n_states, self.n_actions = n_states, n_actions
        self.offsets = np.concatenate([[0], np.cumsum(np.bincount(pairs))])
        self.next_states = tables.indices(after[order], n_states, "next state").astype(np.int32)
        self.probabilities = np.where(abs(totals - 1) > 1e-15, chance / totals, chance)
        self.rewards, self.terminal, self.success, self.noise = (
            column[order].astype(kind)
            for column, kind in zip(others, (float, bool, bool, float), strict=True)
        )
        if success is None:
            paid = self.terminal & (self.rewards > 0)
            self.success = paid if paid.any() else self.terminal.copy()
        self.success &= self.terminal
        self.start = tables.distribution(start, n_states)
        self.keys = np.arange(n_states) if keys is None else np.array(keys, np.int64)
        if self.keys.shape != (n_states,) or self.keys.min() < 0:
            raise InputError(f"Give one key, from 0 up, for each of the {n_states} states.")
        for array in self._arrays():
            read_only(array)
        return self

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """Each (probability, next state, reward, terminated), as in Gymnasium's `P` tables."""
        pair = tables.indices(state, self.n_states, "state") * self.n_actions
        pair += tables.indices(action, self.n_actions, "action")
        span = slice(*self.offsets[pair : pair + 2])
        columns = self.probabilities, self.next_states, self.rewards, self.terminal
        return list(zip(*(column[span].tolist() for column in columns), strict=True))

    def transitions(self) -> Any:
        """P as a SciPy sparse array, with a row for each pair s·A + a."""
        from scipy import sparse

        shape = self.n_states * self.n_actions, self.n_states
        return sparse.csr_array((self.probabilities, (self.pairs(), self.next_states)), shape)

    def pairs(self) -> Ints:
        """The pair s·A + a to which each outcome belongs."""
        return np.repeat(np.arange(self.offsets.size - 1), np.diff(self.offsets))

    @functools.cached_property
    def expected_rewards(self) -> Floats2:
        """R[s, a]."""
        totals = np.add.reduceat(self.probabilities * self.rewards, self.offsets[:-1])
        return read_only(totals.reshape(self.n_states, self.n_actions))

    @functools.cached_property
    def reward_bounds(self) -> tuple[float, float] | None:
        """The lowest and highest reward, or None if noise makes them unbounded."""
        return None if self.noise.any() else (float(self.rewards.min()), float(self.rewards.max()))

    @property
    def deterministic(self) -> bool:
        return self.next_states.size == self.n_states * self.n_actions

    @functools.cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256()
        for array in self._arrays():
            digest.update(array.data)
        return digest.digest()

    def _arrays(self) -> tuple[NDArray[Any], ...]:
        outcomes = self.next_states, self.probabilities, self.rewards, self.terminal, self.success
        return self.offsets, *outcomes, self.noise, self.start, self.keys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, so that equal models are stored and fingerprinted alike."""
        return {name: getattr(self, name) for name in Model.__annotations__}

    def __deepcopy__(self, memo: Any) -> "Model":
        return self

    def __repr__(self) -> str:
        sizes = self.n_states, self.n_actions, self.next_states.size
        return "Model({:,} states, {:,} actions, {:,} outcomes)".format(*sizes)


def check_size(outcomes: int) -> None:
    """Refuse a model before its memory is taken."""
    if outcomes > MOST_OUTCOMES:
        raise InputError(
            f"This model would have {outcomes:,} outcomes, and the limit is {MOST_OUTCOMES:,}. "
            "Make it smaller."
        )


def model_of(env: gym.Env[Any, Any]) -> Model | None:
    """The innermost environment's model: its attribute `model`, or else a toy-text `P` table.

    The attribute is a `Model`, or a tuple of the arguments that make one.
    """
    base: Any = env.unwrapped
    declared = getattr(base, "model", None)
    if isinstance(declared, Model):
        return declared
    if isinstance(declared, tuple):
        return Model(*declared)
    table, start = getattr(base, "P", None), getattr(base, "initial_state_distrib", None)
    # Taxi's fickle passenger changes destination outside the table.
    if not isinstance(table, Mapping) or start is None or getattr(base, "fickle_passenger", False):
        return None
    rows = [
        (state, action, after, chance, reward, ends)
        for state, choices in table.items()
        for action, outcomes in choices.items()
        for chance, after, reward, ends in outcomes
    ]
    return Model.from_outcomes(len(table), len(table[0]), *np.array(rows, float).T, start=start)


def require_model(source: Any) -> Model:
    """The model of an environment or an id, or the error that says why there is none."""
    if isinstance(source, Model):
        return source
    env = as_env(source)
    if (model := model_of(env)) is None:
        raise InputError(
            f"{env.unwrapped} has no tabular model. Give one of the MDPs or "
            "gridworlds, a toy-text environment, or one whose attribute `model` is an eg.Model."
        )
    if not stack.keeps_meaning(env):
        raise InputError(
            "A wrapper may change this environment's rewards or actions, so its model no longer "
            "describes it. Give env.unwrapped to analyse the problem beneath."
        )
    return model
