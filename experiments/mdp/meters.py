"""What `compare` can measure on an environment that has a model."""

import functools
import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import InputError
from exploregym.experiments.mdp.regret import regret_meter
from exploregym.experiments.mdp.valuing import Mistakes, PolicyValue
from exploregym.kernel import Bools, Floats, clone
from exploregym.loop import Measure, Meter
from exploregym.model import Model, model_of
from exploregym.options import Option
from exploregym.planning import solve

_GAMMA = Option(None, limits={"ge": 0, "le": 0.9999}, hint=float)
_EPSILON = Option(None, limits={"gt": 0}, hint=float)


class FirstReward(Meter):
    waited: int
    found: bool

    def after(self, world: Any, reward: float, ended: bool) -> None:
        if not self.found:
            self.waited += 1
            self.found = reward > 0

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.waited if self.found else math.nan
        row[column + 1] = self.waited - self.found
        return column + 2


class Coverage(Meter):
    visited: Bools
    count: int
    reachable: int

    def visit(self, state: int) -> None:
        if not self.visited[state]:
            self.visited[state] = True
            self.count += 1

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        self.visit(world.state)

    def after(self, world: Any, reward: float, ended: bool) -> None:
        self.visit(world.state)

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.count / self.reachable
        return column + 1


def _model(env: gym.Env[Any, Any]) -> Model | None:
    """The model, if a meter can tell the state: from a kernel, toy-text's `s`, or what is seen."""
    model, base = model_of(env), env.unwrapped
    if model is None or env.action_space != gym.spaces.Discrete(model.n_actions):
        return None
    altered = any(isinstance(layer, gym.ObservationWrapper) for layer in stack.layers(env))
    plain = not altered and env.observation_space == gym.spaces.Discrete(model.n_states)
    toy_text = type(base).__module__.startswith("gymnasium.envs.toy_text")
    return model if hasattr(base, "world") or hasattr(base, "s") or toy_text or plain else None


def regret(env: gym.Env[Any, Any]) -> Measure:
    """The sum of action gaps, from the exact optimal values."""
    if (model := _model(env)) is None:
        return None
    one_stream = getattr(env.unwrapped, "keeps_state", False)
    try:
        return clone(regret_meter(model, stack.episode_limit(env), one_stream)), ["regret"]
    except InputError:  # The optimum cannot be established, so the regret is unknown.
        return None


def fails_early(env: gym.Env[Any, Any]) -> bool:
    """Whether there is a reward to win, and an episode can end without it before its limit.

    Each such ending adds a whole episode's regret. So in a fixed number of steps, an agent that
    idles has less regret than one that dies often on its way to learning.
    """
    bandit = hasattr(getattr(env.unwrapped, "world", None), "regret")
    if bandit or (model := _model(env)) is None:
        return False
    failures = model.terminal & ~model.success
    if not failures.any() or model.rewards.max() <= 0:
        return False
    from exploregym import chains

    steps = chains.distances(chains.graph(model, ~model.terminal), np.flatnonzero(model.start))
    soonest = 1 + steps[model.pairs()[failures] // model.n_actions].min()
    return bool(soonest < (stack.episode_limit(env) or math.inf))


def policy_value(env: gym.Env[Any, Any], gamma: float | None = None) -> Measure:
    """The exact expected return of the greedy policy in an episode, or discounted by `gamma`."""
    if (model := _model(env)) is None:
        return None
    limit = stack.episode_limit(env)
    if gamma is None and limit is not None:
        return PolicyValue(model, 1.0, limit), ["policy_value"]
    gamma = 0.99 if gamma is None else _GAMMA.check(gamma, "policy_value option 'gamma'")
    return PolicyValue(model, gamma, 0), ["policy_value"]


def pac(env: gym.Env[Any, Any], gamma: float = 0.99, epsilon: float | None = None) -> Measure:
    """The steps on which the greedy policy is more than `epsilon` from optimal, at `gamma`."""
    if (model := _model(env)) is None:
        return None
    gamma = _GAMMA.check(gamma, "pac option 'gamma'")
    best = _optimal_values(model, gamma)
    if epsilon is None:
        margin = 0.05 * abs(float(model.start @ best)) or 0.05 * float(abs(best).max())
    else:
        margin = _EPSILON.check(epsilon, "pac option 'epsilon'")
    return Mistakes(model, gamma, best - margin), ["pac_mistakes"]


def first_reward(env: gym.Env[Any, Any]) -> Measure:
    """The step of the first positive reward (NaN until then), and the steps spent without one."""
    return FirstReward(), ["first_reward", "unrewarded_steps"]


def coverage(env: gym.Env[Any, Any]) -> Measure:
    """The share of the reachable states that have been visited."""
    if (model := _model(env)) is None:
        return None
    visited = np.zeros(model.n_states, bool)
    return Coverage(visited=visited, reachable=_reachable(model)), ["coverage"]


@functools.lru_cache(maxsize=4)
def _optimal_values(model: Model, gamma: float) -> Floats:
    return solve(model, gamma).values


@functools.lru_cache(maxsize=4)
def _reachable(model: Model) -> int:
    from exploregym.chains import reachable

    return int(reachable(model).sum())


METRICS: dict[str, Callable[..., Measure]] = {
    metric.__name__: metric for metric in (regret, policy_value, pac, first_reward, coverage)
}
