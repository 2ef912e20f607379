"""Reading and checking the arrays in which users write an MDP."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.errors import InputError
from exploregym.kernel import Floats, Ints

SLACK = 1e-6  # How far from 1 a sum of probabilities may be: float32 rows come this close.


def numbers(given: Any, name: str) -> NDArray[np.float64]:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a rectangular array of numbers.") from None


def columns(**given: Any) -> tuple[NDArray[Any], ...]:
    """Arrays of numbers, broadcast against each other."""
    arrays = {
        name: column if _is_numeric(column) else numbers(column, name)
        for name, column in given.items()
    }
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays.items() if a.ndim)
        raise InputError(
            f"The columns do not broadcast against each other: {shapes}. Give each one value, or "
            "one for each outcome."
        ) from None


def _is_numeric(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind in "biuf"


def indices(given: Any, size: int, name: str) -> Ints:
    """`given` as whole numbers from 0 to `size` − 1."""
    array = np.asarray(given)
    wrong = ~((array >= 0) & (array < size))
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        raise InputError(f"There is no {name} {array[wrong][0]:g}: they run from 0 to {size - 1}.")
    return array.astype(np.int64)


def distribution(start: Any, n_states: int) -> Floats:
    """The chance of starting in each state, given one state or those chances."""
    chances = numbers(start, "start")
    if chances.ndim == 0:
        return np.asarray(np.arange(n_states) == indices(chances, n_states, "start state"), float)
    if chances.shape != (n_states,):
        raise InputError(
            f"start must be one state, or a probability for each of the {n_states} states; "
            f"it has shape {chances.shape}."
        )
    if not (chances >= 0).all() or not abs(chances.sum() - 1) <= SLACK:
        raise InputError(
            f"start must hold probabilities that sum to 1; its sum is {chances.sum():.9g} and its "
            f"least entry {chances.min():g}."
        )
    return np.asarray(chances / chances.sum())


def check_outcomes(
    pairs: Ints, chance: Any, reward: Any, noise: Any, n_states: int, n_actions: int
) -> None:
    def place(pair: Any) -> str:
        return "state {}, action {}".format(*divmod(int(pair), n_actions))

    if (wrong := np.flatnonzero(~(chance >= 0))).size:
        raise InputError(
            f"A probability for {place(pairs[wrong[0]])} is {chance[wrong[0]]}. "
            "Probabilities lie between 0 and 1."
        )
    if (wrong := np.flatnonzero(~np.isfinite(reward))).size:
        raise InputError(
            f"A reward for {place(pairs[wrong[0]])} is {reward[wrong[0]]}. Rewards must be finite."
        )
    if (wrong := np.flatnonzero(~(np.isfinite(noise) & (noise >= 0)))).size:
        raise InputError(
            f"The noise for {place(pairs[wrong[0]])} is {noise[wrong[0]]}. Give a standard "
            "deviation, from 0 up."
        )
    totals = np.bincount(pairs, chance, n_states * n_actions)
    if (wrong := np.flatnonzero(abs(totals - 1) > SLACK)).size:
        raise InputError(
            f"The probabilities for {place(wrong[0])} sum to {totals[wrong[0]]:.9g}, not 1. "
            "Each transitions[s, a] must be a distribution over next states."
        )


def outcomes(transitions: Any, rewards: Any, terminal: Any) -> tuple[int, int, list[Any]]:
    """The numbers of states and actions, and the columns that `Model.from_outcomes` takes."""
    matrix = _by_pair(transitions, "transitions").tocoo()
    n_states = matrix.shape[1]
    n_actions = matrix.shape[0] // n_states
    state, action = np.divmod(matrix.row, n_actions)
    reward = _rewards(rewards, matrix, n_actions)
    ends = _mask(terminal, n_states)
    # A terminal state loops to itself for nothing, whatever its own rows say.
    live = ~ends[state] & (matrix.data != 0)
    entries = state, action, matrix.col, matrix.data, reward, ends[matrix.col]
    loops, choices = np.divmod(np.flatnonzero(np.repeat(ends, n_actions)), n_actions)
    looping = np.broadcast_arrays(loops, choices, loops, 1.0, 0.0, True)
    joined = [np.concatenate([a[live], b]) for a, b in zip(entries, looping, strict=True)]
    return n_states, n_actions, joined


def _is_sparse(given: Any) -> bool:
    listed = isinstance(given, list | tuple) and len(given) > 0
    return hasattr(given[0] if listed else given, "tocoo")


def _by_pair(given: Any, name: str) -> Any:
    """A table over (s, a, s′) as a sparse array with a row for each pair s·A + a."""
    from scipy import sparse

    table: Any = given if _is_sparse(given) else numbers(given, name)
    if isinstance(table, list | tuple):
        size = table[0].shape[0]
        if any(np.shape(matrix) != (size, size) for matrix in table):
            raise InputError(f"Each action's matrix in {name} must have shape ({size}, {size}).")
        table = sparse.hstack(table, "coo").reshape((-1, size))
    shape = table.shape
    if len(shape) == 3 and shape[0] == shape[2] and 0 not in shape:
        table = table.reshape((shape[0] * shape[1], shape[2]))
    elif not (len(shape) == 2 and _is_sparse(table) and min(shape) and shape[0] % shape[1] == 0):
        by_action = len(shape) == 3 and shape[1] == shape[2]
        raise InputError(
            f"{name} must have shape (states, actions, states), or if sparse (states × actions, "
            f"states); it has shape {shape}."
            + (" If actions come first, swap the first two axes." if by_action else "")
        )
    return sparse.csr_array(table, dtype=float)


def _rewards(given: Any, matrix: Any, n_actions: int) -> Any:
    """The reward of each entry of `matrix`."""
    n_states = matrix.shape[1]
    if hasattr(given, "toarray") and given.shape == (n_states, n_actions) != matrix.shape:
        given = given.toarray()
    table = _by_pair(given, "rewards") if _is_sparse(given) else numbers(given, "rewards")
    if _is_sparse(table) and table.shape == matrix.shape:
        return table[matrix.row, matrix.col]
    if not _is_sparse(table):
        if not np.isfinite(table).all():
            place = np.argwhere(~np.isfinite(table))[0].tolist()
            raise InputError(f"rewards{place} is {table[tuple(place)]}. Rewards must be finite.")
        if table.ndim and table.shape == (n_states, n_actions, n_states)[: table.ndim]:
            return table[(*np.divmod(matrix.row, n_actions), matrix.col)[: table.ndim]]
    raise InputError(
        f"rewards must have shape ({n_states}, {n_actions}) or ({n_states}, {n_actions}, "
        f"{n_states}) to match transitions; it has shape {table.shape}."
    )


def _mask(terminal: Any, n_states: int) -> NDArray[np.bool_]:
    listed = list(terminal) if isinstance(terminal, set | frozenset) else terminal
    states = numbers(() if listed is None else listed, "terminal").ravel()
    # As a list of states, a 0 or 1 for each state would repeat itself or leave no state to play in.
    flags = states.size == n_states > 1 and np.isin(states, (0, 1)).all()
    if flags or np.asarray(listed).dtype == bool:
        if states.size != n_states:
            raise InputError(f"terminal must list states, or flag each of the {n_states} states.")
        return states.astype(bool)
    return np.isin(np.arange(n_states), indices(states, n_states, "terminal state"))
