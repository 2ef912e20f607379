"""The best long-run reward per step, in any finite MDP (Puterman 1994, chapters 8 and 9)."""

from typing import NamedTuple

import numpy as np

from exploregym import chains
from exploregym.bellman import ROUNDING, WORST_ERROR, Bellman
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2
from exploregym.model import Model, check_size


class Optimum(NamedTuple):
    gains: Floats
    q: Floats2  # r − g + Ph, or −∞ for an action that lowers the gain.
    error: float


def restarting(model: Model) -> Model:
    """The unending stream in which each termination is followed at once by a new episode."""
    if not model.terminal.any():
        return model
    starts = np.flatnonzero(model.start)
    copies = np.where(model.terminal, starts.size, 1)
    check_size(int(copies.sum()))
    outcome = np.repeat(np.arange(copies.size), copies)
    start = starts[np.arange(outcome.size) - (np.cumsum(copies) - copies)[outcome]]
    ends = model.terminal[outcome]
    states, actions = np.divmod(model.pairs()[outcome], model.n_actions)
    after = np.where(ends, start, model.next_states[outcome])
    chances = model.probabilities[outcome] * np.where(ends, model.start[start], 1)
    columns = states, actions, after, chances, model.rewards[outcome]
    return Model.from_outcomes(model.n_states, model.n_actions, *columns, start=model.start)


def optimum(model: Model, tolerance: float) -> Optimum:
    """Value iteration settles a model that mixes fast, and policy iteration most others."""
    model = restarting(model)
    bellman, bias = Bellman(model), np.zeros(model.n_states)
    scale = float(abs(model.expected_rewards).max())
    most_sweeps = min(5 * 10**9 // model.rewards.size, 10**5)
    found = (
        _iterate_values(bellman, bias, tolerance * scale, sweeps=100)
        or _iterate_policies(model, bellman, bias, tolerance, scale)
        or _iterate_values(bellman, bias, tolerance * scale, most_sweeps)
    )
    if found is None:
        raise InputError(
            "The average reward did not converge: parts of this model are so rarely left, or so "
            "far apart, that neither value nor policy iteration settles. Give gamma or horizon."
        )
    return found


def _iterate_values(bellman: Bellman, bias: Floats, allowed: float, sweeps: int) -> Optimum | None:
    """Relative value iteration. Every state's gain lies between the least and greatest change.

    Each sweep goes only part of the way, so that periodic models converge too.
    """
    after = np.empty_like(bias)
    for _ in range(sweeps):
        low, high, _size = bellman.back_up(bias, after)
        gain, error = (low + high) / 2, (high - low) / 2
        if error <= allowed:
            return Optimum(np.full(bias.size, gain), bellman.q(bias) - gain, error)
        bias += 0.8 * (after - bias - gain)
    return None


def _iterate_policies(
    model: Model, bellman: Bellman, guess: Floats, tolerance: float, scale: float
) -> Optimum | None:
    """Howard's multichain policy iteration: improve the gain if possible, or else the bias."""
    states, origins = np.arange(model.n_states), model.pairs() // model.n_actions
    policy = chains.for_the_largest_reward(model, bellman.q(guess).argmax(axis=1))
    for _ in range(chains.patience(model)):
        gains, bias = chains.Chain(model, policy).gain_and_bias()
        if not np.isfinite(bias).all():
            return None
        # A rare move to a better class still changes the gain, so judge each outcome by itself.
        rise, noise = gains[model.next_states] - gains[origins], 1e-11 * scale
        clear = abs(rise) > noise
        drift = chains.by_pair(model, rise * clear)
        drift[abs(drift) <= 4 * noise * chains.by_pair(model, clear)] = 0
        drift[states, policy] = 0
        q = np.where(drift < 0, -np.inf, bellman.q(bias) - gains[:, None])
        slack = max(tolerance * scale, ROUNDING * abs(bias).max())
        merit, least = (drift, 0.0) if (drift > 0).any() else (q, slack)
        better = merit.max(axis=1) > merit[states, policy] + least
        if not better.any():
            error = float(abs(q.max(axis=1) - bias).max())
            trusted = max(error, slack) <= max(2 * tolerance, WORST_ERROR) * scale
            return Optimum(gains, q, error) if trusted else None
        policy = np.where(better, merit.argmax(axis=1), policy)
    return None
