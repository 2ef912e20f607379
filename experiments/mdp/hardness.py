"""How hard an MDP is to explore, computed from its model."""

import dataclasses
import math
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import chains, stack
from exploregym.average import restarting
from exploregym.bellman import Bellman
from exploregym.kernel import Bools
from exploregym.model import Model, require_model
from exploregym.planning import check_criterion, evaluate, solve
from exploregym.problem import as_env

_DIAMETER_WORK = 10**7  # Outcomes times targets.
_LONGEST_TRUSTED = 1e12


@dataclasses.dataclass(frozen=True)
class Description:
    """What `describe` found. Printing it gives a table."""

    states: int  # Those that can be reached.
    actions: int
    deterministic: bool
    reward_range: tuple[float, float]  # Noise aside.
    horizon: int  # The episode limit, or 1000 without one.
    optimal_return: float  # In an episode of `horizon` steps, as are the next two.
    random_return: float
    random_success: float  # The chance of reaching the goal, or with none the largest reward.
    gamma: float | None
    value: float  # The gain, or with `gamma` the discounted value of the start.
    value_span: float
    smallest_gap: float  # Of the positive gaps; NaN if every action is optimal.
    largest_gap: float
    reciprocal_gaps: float  # Σ 1/gap over the suboptimal pairs.
    diameter: float
    diameter_is_exact: bool  # If not, it is a lower bound.

    def __str__(self) -> str:
        within = f"in {self.horizon:,} steps"
        criterion = "per step" if self.gamma is None else f"at gamma {self.gamma}"
        diameter = "at least " * (not self.diameter_is_exact) + f"{self.diameter:,.6g}"
        rows = {
            "States": f"{self.states:,}",
            "Actions": f"{self.actions:,}",
            "Transitions": "deterministic" if self.deterministic else "stochastic",
            "Rewards": "{:,.6g} to {:,.6g}".format(*self.reward_range),
            f"Optimal return {within}": f"{self.optimal_return:,.8g}",
            f"Random policy's return {within}": f"{self.random_return:,.6g}",
            f"Random policy's chance of success {within}": f"{self.random_success:.4g}",
            f"Optimal reward {criterion}": f"{self.value:,.8g}",
            "Value span": f"{self.value_span:,.6g}",
            "Action gaps": f"{self.smallest_gap:,.4g} to {self.largest_gap:,.4g}",
            "Sum of 1/gap": f"{self.reciprocal_gaps:,.6g}",
            "Diameter": "infinite: a move cannot be undone"
            if self.diameter == math.inf
            else diameter,
        }
        if math.isnan(self.smallest_gap):
            rows["Action gaps"] = "none: every action is optimal"
        width = max(map(len, rows))
        return "\n".join(f"{name:<{width}}  {value}" for name, value in rows.items())


def describe(env: Any, gamma: float | None = None) -> Description:
    """The size, optimal values and hardness of an environment, an id or a `Model`.

    The span and the gaps come from the bias of the unending stream, in which each termination
    starts a new episode, or with `gamma` from the discounted values. The diameter is the stream's.
    """
    gamma, _ = check_criterion(gamma, None)
    env = env if isinstance(env, Model) else as_env(env)
    whole = require_model(env)
    horizon = (stack.episode_limit(env) if isinstance(env, gym.Env) else None) or 1000
    met = chains.reachable(whole)
    stream = restarting(whole)
    playing = chains.reachable(stream)
    stream = _within(stream, playing)
    solution = solve(stream) if gamma is None else solve(whole, gamma)
    q = solution.q if gamma is None else solution.q[playing]
    values = q.max(axis=1)
    gaps = (values[:, None] - q).ravel()
    gaps = gaps[gaps > 1e-7 * max(abs(values).max(), abs(whole.expected_rewards).max())]
    possible = playing[whole.pairs() // whole.n_actions]
    rewards = whole.rewards[possible]
    uniform = np.full(whole.expected_rewards.shape, 1 / whole.n_actions)
    goal = whole.success if whole.success.any() else whole.rewards == rewards.max()
    longest, exact = diameter(stream)
    return Description(
        states=int(met.sum()),
        actions=whole.n_actions,
        deterministic=bool((whole.probabilities[possible] == 1).all()),
        reward_range=(float(rewards.min()), float(rewards.max())),
        horizon=horizon,
        optimal_return=solve(whole, horizon=horizon).value,
        random_return=evaluate(whole, uniform, horizon=horizon).value,
        random_success=_random_chance(whole, goal, horizon),
        gamma=gamma,
        value=solution.value,
        value_span=float(np.ptp(values)),
        smallest_gap=float(gaps.min()) if gaps.size else math.nan,
        largest_gap=float(gaps.max(initial=0)),
        reciprocal_gaps=float((1 / gaps).sum()),
        diameter=longest,
        diameter_is_exact=exact,
    )


def _within(model: Model, kept: Bools) -> Model:
    """The model on a set of states that cannot be left."""
    states, actions = np.divmod(model.pairs(), model.n_actions)
    numbers, inside = np.cumsum(kept) - 1, kept[states]
    columns = (
        numbers[states],
        actions,
        numbers[model.next_states],
        model.probabilities,
        model.rewards,
    )
    outcomes = [column[inside] for column in columns]
    return Model.from_outcomes(int(kept.sum()), model.n_actions, *outcomes, start=model.start[kept])


def _random_chance(model: Model, goal: Bools, horizon: int) -> float:
    """Every step is swept, since the answer may lie far below any tolerance."""
    states, chances = model.pairs() // model.n_actions, model.probabilities / model.n_actions
    walk = states, 0, model.next_states, chances, goal, goal | model.terminal
    bellman = Bellman(Model.from_outcomes(model.n_states, 1, *walk))
    values, after = np.zeros((2, model.n_states))
    for _ in range(horizon):
        _, rise, _ = bellman.back_up(values, after)
        values, after = after, values
        if rise <= 0:
            break
    return min(float(model.start @ values), 1.0)


def diameter(model: Model) -> tuple[float, bool]:
    """The longest expected time that the fastest policy needs from one state to another (Jaksch,
    Ortner and Auer 2010), and whether it is exact. A large model is timed to a sample of targets.
    """
    if not chains.communicates(model):
        return math.inf, True
    depth = chains.distances(chains.graph(model), np.flatnonzero(model.start))
    count = min(max(_DIAMETER_WORK // model.rewards.size, 3), model.n_states)
    deepest_first = np.argsort(-depth, kind="stable")
    targets = deepest_first[np.linspace(0, model.n_states - 1, count).round().astype(int)]
    longest, exact = 0.0, count == model.n_states
    for target in targets.tolist():
        time, trusted = _time_to(model, target, longest)
        longest, exact = max(longest, time), exact and trusted
    return longest, exact


def _time_to(model: Model, target: int, enough: float) -> tuple[float, bool]:
    """The worst state's expected time to the target, by policy iteration from a policy that gets
    there. It stops early once that is known to be under `enough`."""
    policy, steps = chains.towards(model, np.array([target]))
    if model.deterministic:
        return float(steps.max()), True
    states = np.arange(model.n_states)
    for _ in range(chains.patience(model)):
        times = chains.Chain(model, policy).hitting_times(target)
        if not (times.min() >= 0 and times.max() < _LONGEST_TRUSTED):
            break
        later = chains.by_pair(model, times[model.next_states])
        better = (later.min(axis=1) < later[states, policy] * (1 - 1e-11)) & (states != target)
        if times.max() <= enough or not better.any():
            return float(times.max()), True
        policy = np.where(better, later.argmin(axis=1), policy)
    return float(steps.max()), False
