"""The exact value of an agent's greedy policy: on demand, and all along a run."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import planning
from exploregym.bellman import Bellman
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.kernel import Floats, Ints, read_only
from exploregym.loop import Meter
from exploregym.model import Model, require_model
from exploregym.policies import ANY, Policy, Surveyor
from exploregym.problem import as_env


def policy_value(
    env: Any, policy: Any, gamma: float | None = None, horizon: int | None = None
) -> float:
    """The exact value from the start of a policy, to set beside `solve`'s with the same arguments.

    `policy` is an action for each state, a table π[s, a], a `Solution`, or an agent, whose policy
    is then what `predict(deterministic=True)` does.
    """
    gamma, horizon = planning.check_criterion(gamma, horizon)
    env = env if isinstance(env, Model) else as_env(env)
    model = require_model(env)
    if isinstance(policy, planning.Solution):
        if horizon is None or policy.horizon is None:
            return planning.evaluate(model, policy.policy, gamma, horizon).value
        if horizon > policy.horizon or policy.q.shape != model.expected_rewards.shape:
            raise InputError("The solution is for a shorter horizon or another problem.")
        rows = policy.policies

        def fill(policy: Policy, step: int) -> None:
            policy.actions = rows[step]

    elif isinstance(policy, np.ndarray | list | tuple):
        return planning.evaluate(model, policy, gamma, horizon).value
    else:
        fill = surveyor(env, policy, model).fill
    table = table_for(model, policy)
    if horizon is None:
        fill(table, 0)
        actions = table.actions[:, None]
        chances = np.where(actions == ANY, 1 / model.n_actions, actions == range(model.n_actions))
        return planning.evaluate(model, chances, gamma).value
    bellman = _bellman(model, 1.0 if gamma is None else gamma)
    for step in reversed(range(horizon)):
        fill(table, step)
        step_back(bellman, table.actions)
    return float(model.start @ bellman.values)


def surveyor(env: Any, agent: Any, model: Model) -> Surveyor:
    if not isinstance(env, gym.Env):
        raise InputError("To read an agent's policy, give its environment and not only the model.")
    return Surveyor(env, agent, model.keys)


def table_for(model: Model, agent: Any) -> Policy:
    """An empty policy whose ties will fall as they do in the agent's `predict`."""
    table = Policy(model.keys)
    if isinstance(seed := getattr(agent, "seed", None), int):
        table.salt, table.salted = seed, True
    return table


def _bellman(model: Model, gamma: float) -> Bellman:
    bellman = Bellman(model, gamma)
    bellman.values, bellman.out = np.zeros((2, model.n_states))
    read_only(bellman.weights), read_only(bellman.rewards)
    return bellman


def _value(bellman: Bellman, state: int, action: int) -> float:
    first, count = (0, bellman.n_actions) if action == ANY else (action, 1)
    total = 0.0
    for taken in range(first, first + count):
        total += bellman.action_value(state * bellman.n_actions + taken)
    return total if count == 1 else total / count


@fused
def step_back(bellman: Bellman, actions: Ints) -> None:
    """Turn the values of following a policy into those with one more step left."""
    for state in range(actions.size):
        bellman.out[state] = _value(bellman, state, actions[state])
    for state in range(actions.size):
        bellman.values[state] = bellman.out[state]


@fused
def settle(bellman: Bellman, actions: Ints, allowed: float) -> float:
    """Sweep a policy's discounted values until their error is `allowed`, and return its bound."""
    error, backwards = math.inf, False
    while error > allowed:
        change, backwards = 0.0, not backwards
        for i in range(actions.size):
            state = actions.size - 1 - i if backwards else i
            value = _value(bellman, state, actions[state])
            change = max(change, abs(value - bellman.values[state]))
            bellman.values[state] = value
        error = change * bellman.gamma / (1 - bellman.gamma)
    return error


class PolicyValue(Meter):
    """The greedy policy's expected return from the start: over `horizon` steps, or discounted."""

    policy: Policy
    bellman: Bellman
    start: Floats
    horizon: int  # 0 if discounted.
    allowed: float

    def __init__(self, model: Model, gamma: float, horizon: int) -> None:
        self.policy, self.bellman = Policy(model.keys), _bellman(model, gamma)
        self.start, self.horizon = model.start, horizon
        self.allowed = 0.0 if horizon else _finest(model, gamma)

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        policy, bellman, start = self.policy, self.bellman, self.start
        policy.stale = True
        for state in range(start.size):
            bellman.values[state] = 0.0
        for step in range(max(self.horizon, 1) - 1, -1, -1):
            world.survey(policy, agent, step)
            if self.horizon:
                step_back(bellman, policy.actions)
            else:
                settle(bellman, policy.actions, self.allowed)
        row[column] = 0.0
        for state in range(start.size):
            row[column] += start[state] * bellman.values[state]
        return column + 1


class Mistakes(Meter):
    """The steps t on which the greedy policy πₜ has V^πₜ(sₜ) < V*(sₜ) − ε (Kakade 2003).

    A policy is evaluated only as finely as it takes to tell which side of that line it is on.
    """

    policy: Policy
    bellman: Bellman
    line: Floats
    error: float
    finest: float
    count: int

    def __init__(self, model: Model, gamma: float, line: Floats) -> None:
        self.policy, self.bellman = Policy(model.keys), _bellman(model, gamma)
        self.line, self.finest = read_only(line), _finest(model, gamma)

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        policy, state = self.policy, world.state
        policy.stale = True
        world.survey(policy, agent, 0)
        if policy.changed:
            policy.changed, self.error = False, math.inf
        while True:
            margin = self.bellman.values[state] - self.line[state]
            needed = max(abs(margin), self.finest)
            if self.error <= needed:
                break
            self.error = settle(self.bellman, policy.actions, needed)
        if margin < 0:
            self.count += 1

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.count
        return column + 1


def _finest(model: Model, gamma: float) -> float:
    """An error that rounding cannot keep the sweeps from reaching."""
    largest = float(abs(model.expected_rewards).max()) / (1 - gamma)
    return largest * max(1e-11, 1e-14 / (1 - gamma))
