"""Exact optimal values and policies, and the exact value of a given policy."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from exploregym import tables
from exploregym.bellman import ROUNDING, WORST_ERROR, Bellman
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, Ints, Ints2
from exploregym.model import Model, require_model
from exploregym.options import Option

_GAMMA = Option(None, limits={"ge": 0, "le": 1}, hint=float)
_HORIZON = Option(None, limits={"ge": 1}, hint=int)
_TOLERANCE = Option(None, limits={"gt": 0, "lt": 1}, hint=float)


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """What `solve` found. With a horizon, the arrays are for the episode's first step.

    With neither `gamma` nor `horizon`, `value` is the gain, `values` is the bias relative to the
    start, and `q` is −∞ for an action that lowers the gain.
    """

    value: float  # Expected over the start distribution.
    values: Floats = dataclasses.field(repr=False)  # V*[s].
    q: Floats2 = dataclasses.field(repr=False)  # Q*[s, a].
    error: float  # A bound on the error of `value`, rounding aside.
    gamma: float | None
    horizon: int | None
    model: Model = dataclasses.field(repr=False)
    gains: Floats | None = dataclasses.field(default=None, repr=False)  # Each state's gain.

    @functools.cached_property
    def policy(self) -> Ints:
        """An optimal action for each state."""
        return np.asarray(self.q.argmax(axis=1))

    @functools.cached_property
    def policies(self) -> Ints2:
        """With a horizon, an optimal action for each step of the episode and each state."""
        if self.horizon is None:
            raise InputError("Without a horizon one policy serves every step. Use .policy.")
        bellman = Bellman(self.model, 1.0 if self.gamma is None else self.gamma)
        policies = np.empty((self.horizon, self.values.size), np.int64)
        values = np.zeros(self.values.size)
        for step in reversed(range(self.horizon)):
            q = bellman.q(values)
            policies[step], values = q.argmax(axis=1), q.max(axis=1)
        return policies


def solve(
    env: Any, gamma: float | None = None, horizon: int | None = None, tolerance: float = 1e-9
) -> Solution:
    """The optimal values and policy of an environment, an id or a `Model`.

    `gamma` discounts, `horizon` ends the episode after that many steps, and with neither it is the
    long-run reward per step, with a new episode after each termination. The environment's own
    episode limit is not used. The error is at most `tolerance` times the largest value (for the
    gain, the largest reward); a model on which that cannot be shown is refused.
    """
    gamma, horizon = check_criterion(gamma, horizon)
    tolerance = _TOLERANCE.check(tolerance, "tolerance")
    model = require_model(env)
    if gamma is None and horizon is None:
        from exploregym.average import optimum

        gains, q, error = optimum(model, tolerance)
        q -= model.start @ q.max(axis=1)
        gain = float(model.start @ gains)
        return Solution(gain, q.max(axis=1), q, error, None, None, model, gains)
    bellman = Bellman(model, 1.0 if gamma is None else gamma)
    if horizon is None:
        values, error = _discounted(model, bellman, tolerance)
    else:
        values, error = _induct(model, bellman, horizon - 1, tolerance / 1000)
    q = bellman.q(values)
    values = functools.reduce(np.maximum, q.T)  # Several times faster than q.max(axis=1).
    if not math.isfinite(value := float((model.start * values).sum())):
        raise InputError("The values overflow. Scale the rewards down.")
    return Solution(value, values, q, error, gamma, horizon, model)


def check_criterion(gamma: Any, horizon: Any) -> tuple[float | None, int | None]:
    gamma = None if gamma is None else _GAMMA.check(gamma, "gamma")
    horizon = None if horizon is None else _HORIZON.check(horizon, "horizon")
    if gamma == 1 and horizon is None:
        raise InputError(
            "With gamma=1 the return may have no limit. Give a horizon too, or leave gamma out "
            "for the reward per step."
        )
    return gamma, horizon


def evaluate(
    model: Model, policy: Any, gamma: float | None = None, horizon: int | None = None
) -> Solution:
    """`solve` for the model in which `policy` chooses: an action for each state, or π[s, a]."""
    chances = policy_table(model, policy)
    states, actions = np.divmod(model.pairs(), model.n_actions)
    weights = model.probabilities * chances[states, actions]
    columns = states, 0, model.next_states, weights, model.rewards, model.terminal
    return solve(
        Model.from_outcomes(model.n_states, 1, *columns, start=model.start), gamma, horizon
    )


def policy_table(model: Model, policy: Any) -> Floats2:
    """π[s, a], from itself or from an action for each state."""
    table, shape = tables.numbers(policy, "A policy"), (model.n_states, model.n_actions)
    if table.shape == shape[:1]:
        actions = tables.indices(table, model.n_actions, "action")
        return np.asarray(actions[:, None] == np.arange(model.n_actions), float)
    if table.shape != shape:
        raise InputError(
            f"A policy has an action for each state, shape {shape[:1]}, or a probability for each "
            f"state and action, shape {shape}; this one has shape {table.shape}."
        )
    sound = (table >= 0).all(axis=1) & (abs(table.sum(axis=1) - 1) <= tables.SLACK)
    if not sound.all():
        raise InputError(
            f"The policy's row for state {sound.argmin()} is not a distribution. Give chances "
            "that sum to 1."
        )
    return table


def _induct(
    model: Model, bellman: Bellman, steps: float, tolerance: float, impatient: bool = False
) -> tuple[Floats, float]:
    """The values with `steps` steps left, by backward induction, and a bound on their error.

    All later changes lie between the least and greatest of this sweep's, discounted (MacQueen
    1966), so it stops once those agree. If `impatient`, it also stops when they close slowly.
    """
    gamma, ends = bellman.gamma, bool(model.terminal.any())
    values, after = np.zeros(model.n_states), np.empty(model.n_states)
    done, spread_before = 0, math.inf
    while done < steps:
        low, high, size = bellman.back_up(values, after)
        values, after, done = after, values, done + 1
        if ends:  # What follows an ending does not change.
            high = max(high, -low)
            low = -high
        ahead = steps - done if gamma == 1 else gamma * (1 - gamma ** (steps - done)) / (1 - gamma)
        shift, error = ahead * (low + high) / 2, ahead * (high - low) / 2
        if not error > tolerance * max(size - abs(shift), abs(shift) - size) / 2:
            return values + shift, error
        if impatient and done % 8 == 0:
            if high - low > spread_before * min(gamma**24, 0.9):
                return values + shift, error
            spread_before = high - low
    return values, 0.0


def _discounted(model: Model, bellman: Bellman, tolerance: float) -> tuple[Floats, float]:
    """Plain sweeps suit a model that mixes fast, sweeps in place one in which values travel far,
    and policy iteration one with cycles and γ near 1."""
    gamma = bellman.gamma
    if not model.terminal.any():
        values, error = _induct(model, bellman, math.inf, tolerance, impatient=True)
        if not error > tolerance * abs(values).max():
            return values, error
    values, error = _relax(model, gamma, tolerance)
    if not error > tolerance * abs(values).max():
        return values, error
    return _iterate_policies(model, bellman, values, tolerance)


def _relax(model: Model, gamma: float, tolerance: float) -> tuple[Floats, float]:
    """Gauss–Seidel sweeps in alternate directions, up to a budget, and a bound on their error."""
    bellman, n = Bellman(model, gamma), model.n_states
    bellman.skip_self_loops()
    # From below, a good value crosses the model in one sweep; from above, bad ones sink slowly.
    floor = min(0.0, model.expected_rewards.min()) / (1 - gamma)
    bellman.values = bellman.out = values = np.full(n, floor)
    for sweep in range(min(400 + n // 10, 5000)):
        low, high, size = bellman.compiled_sweep(0, n, sweep % 2 == 0)
        if not (error := max(high, -low) * gamma / (1 - gamma)) > tolerance * size:
            break
        # If only a narrow band still moves, spend a whole sweep's work on it alone.
        bellman.negligible = tolerance * size * (1 - gamma)
        margin = max((bellman.last_moved - bellman.first_moved) // 2, 32)
        start, stop = max(bellman.first_moved - margin, 0), min(bellman.last_moved + margin, n)
        if 0 < stop - start < n // 4:
            for again in range(min(n // (stop - start), 100)):
                bellman.compiled_sweep(start, stop, again % 2 == 0)
    return values, error


def _iterate_policies(
    model: Model, bellman: Bellman, values: Floats, tolerance: float
) -> tuple[Floats, float]:
    from exploregym import chains

    gamma, states = bellman.gamma, np.arange(model.n_states)
    greedy = bellman.q(values).argmax(axis=1)
    bold = chains.for_the_largest_reward(model, greedy)
    worth, bold_worth = (chains.Chain(model, p).discounted(gamma) for p in (greedy, bold))
    policy = np.where(worth >= bold_worth, greedy, bold)
    for _ in range(chains.patience(model)):
        values = chains.Chain(model, policy).discounted(gamma)
        q, size = bellman.q(values), float(abs(values).max())
        better = q.max(axis=1) > q[states, policy] + max(tolerance * (1 - gamma), ROUNDING) * size
        if not better.any():
            error = float(abs(q.max(axis=1) - values).max()) / (1 - gamma)
            if max(error, np.spacing(size) / (1 - gamma)) <= max(2 * tolerance, WORST_ERROR) * size:
                return values, error
            break
        policy = np.where(better, q.argmax(axis=1), policy)
    raise InputError(
        f"The values did not converge: gamma={gamma} is too close to 1 for this model. Lower it, "
        "or leave it out for the reward per step."
    )
