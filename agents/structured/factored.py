"""Agents that learn one small model for each factor of a factored MDP."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.agents.contextual.ridge import Ridge
from exploregym.agents.rules import argmax
from exploregym.agents.structured.factored_planner import Plan, check_size
from exploregym.agents.tabular.learned import Bounds
from exploregym.agents.tabular.timed import Timed
from exploregym.errors import InputError
from exploregym.factored import Contexts, read_structure
from exploregym.kernel import Floats, Floats2, Ints2, read_only
from exploregym.options import option

MOST_REWARD_CONTEXTS = 512


class FactoredAgent(Timed):
    """Counts each variable's next values by context, and plans once an episode or every H steps.

    Only the sum of the reward's factors is seen, so their values θ come from ridge regression on
    φ(s, a), which has a 1 for each factor's context. A subclass writes `imagine`.
    """

    structure: Any = option(
        None,
        "What each variable and each part of the reward depends on; by default the environment's "
        "`structure`. It is a dict of `transitions` and `rewards`, each a list of factors.",
    )
    noise: float = option(0.1, "The rewards' spread about their means, in units of Rmax.", gt=0)

    moves: Contexts
    move_rows: Ints2  # By pair and variable: its context.
    pay_rows: Ints2  # By pair and factor of the reward: its context.
    bounds: Bounds
    middle: float  # The prior mean of a reward.
    seen_next: Floats2  # By context and next value.
    regression: Ridge
    weights: Floats  # θ.
    features: Floats  # φ.
    visited: Ints2  # By key and action.
    plan: Plan
    greedy: Plan
    steps: int
    planned_at: int
    greedy_at: int

    def imagine(self) -> None:
        """Put the model to be followed into `plan`."""
        raise NotImplementedError

    def setup(self) -> None:
        structure, env, sizes = self.structure, self.problem.env, self._keys.sizes
        if structure is None and env is not None:
            structure = stack.declared_of_observations(env, "structure")
        if structure is None:
            raise InputError(
                f"{type(self).__name__} needs a factor structure, and none is declared for these "
                "observations. Use SysAdmin-v0 or FactoredMDP-v0, give the option structure, or "
                "use psrl or ucrl2."
            )
        check_size(sizes, self.n_actions)
        moves, pays = read_structure(structure, sizes, self.n_actions)
        self.options["structure"] = {"transitions": moves.describe(), "rewards": pays.describe()}
        if pays.rows > MOST_REWARD_CONTEXTS:
            raise InputError(
                f"The reward's factors have {pays.rows:,} contexts, and the limit is "
                f"{MOST_REWARD_CONTEXTS}. Give them fewer parents or action classes."
            )
        pairs = math.prod(sizes) * self.n_actions
        numbers = pairs * (2 * self.depth + pays.count) + 3 * moves.rows * max(sizes)
        self.check_memory(8 * numbers, "its plans")
        self.moves, self.move_rows = moves, read_only(moves.every_row())
        self.pay_rows = read_only(pays.every_row())
        self.bounds = Bounds(self.problem.reward_bounds)
        self.middle = sum(self.problem.reward_bounds or (0, 0)) / 2
        self.seen_next = np.zeros((moves.rows, max(sizes)))
        # With this penalty the prior spread of a whole reward is Rmax.
        self.regression = Ridge(1, np.full(pays.rows, self.noise * self.noise * pays.count))
        self.weights, self.features = np.zeros(pays.rows), np.zeros(pays.rows)
        self.visited = np.zeros((math.prod(sizes), self.n_actions), np.int64)
        self.plan, self.greedy = Plan(moves, self.depth), Plan(moves, self.depth)
        self.greedy_at = -1

    def select(self, seen: int) -> int:
        return argmax(self.plan.q[self.steps_left(self.elapsed) - 1, seen], self.rng)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        if terminated:
            raise InputError(
                "The episode terminated, which a factored model cannot express. Make the ending a "
                "state that lasts, and cut episodes with max_episode_steps."
            )
        self.number(seen)
        self.visited[seen, action] += 1
        rows = self.move_rows[seen * self.n_actions + action]
        for variable in range(rows.size):
            self.seen_next[rows[variable], self.moves.value(variable, after)] += 1
        self.regression.learn(0, self.phi(seen, action), reward - self.middle)
        self.bounds.raised_by(reward)
        self.steps += 1
        self.tick(truncated)
        if self.steps == 1 or truncated or self.steps - self.planned_at >= self.depth:
            self.planned_at = 0 if self.steps == 1 and not truncated else self.steps
            self.imagine()
            self.plan.solve(self.discount)

    def exploit(self, seen: int, step: int) -> int:
        if self.greedy_at != self.steps:
            self.greedy_at = self.steps
            self.fill_chances(self.greedy, 0.0, False)
            self.fill_rewards(self.greedy, 0.0)
            self.greedy.solve(self.discount)
        return argmax(self.greedy.q[self.steps_left(step) - 1, seen], self.rng)

    def phi(self, state: int, action: int) -> Floats:
        for row in range(self.features.size):
            self.features[row] = 0.0
        for factor in range(self.pay_rows.shape[1]):
            self.features[self.pay_rows[state * self.n_actions + action, factor]] = 1.0
        return self.features

    def fill_chances(self, plan: Plan, prior: float, draw: bool) -> None:
        """Each context's frequencies, or a draw from its Dirichlet posterior."""
        moves, chances = self.moves, plan.chances
        for variable in range(moves.count):
            size = moves.sizes[variable]
            for row in range(moves.starts[variable], moves.starts[variable + 1]):
                total = 0.0
                for value in range(size):
                    count = self.seen_next[row, value] + prior / size
                    chances[row, value] = self.rng.gamma(count) if draw else count
                    total += chances[row, value]
                for value in range(size):
                    chances[row, value] = chances[row, value] / total if total else 1 / size

    def fill_rewards(self, plan: Plan, spread: float) -> None:
        """The rewards of θ = R⁻¹(R⁻ᵀb + spread·z), which has the covariance spread²·A⁻¹."""
        triangle, weights = self.regression.factors[0], self.weights
        for i in range(weights.size - 1, -1, -1):
            rest = triangle[i, weights.size] + (spread * self.rng.normal() if spread else 0.0)
            for j in range(i + 1, weights.size):
                rest -= triangle[i, j] * weights[j]
            weights[i] = rest / triangle[i, i]
        for state in range(plan.rewards.shape[0]):
            for action in range(self.n_actions):
                reward = self.middle
                for factor in range(self.pay_rows.shape[1]):
                    reward += weights[self.pay_rows[state * self.n_actions + action, factor]]
                plan.rewards[state, action] = reward

    def grow(self) -> None:
        """The tables hold every state from the start."""

    # The rest is plain Python.

    def visits(self, obs: Any) -> NDArray[np.int64]:
        return np.array(self.visited[self.encode(obs)])

    def tries(self, state: int) -> NDArray[np.int64]:
        return np.array(self.visited[self.states.keys[state]])

    def _values(self, key: int, step: int) -> NDArray[np.float64]:
        with self.undisturbed():
            self._exploit(key, step)
        return np.array(self.greedy.q[self.steps_left(step) - 1, key])


class FactoredPSRL(FactoredAgent):
    """Acts optimally in one factored model drawn from the posterior (Osband and Van Roy 2014).

    Each context of each variable has its own Dirichlet posterior, so what is learned in one state
    holds in all that agree on the parents. Planning is exact. Departure: the paper observes each
    factor of the reward, whereas here they have a joint Gaussian posterior, given their sum.
    """

    prior: float = option(1.0, "The prior's total pseudo-count of next values.", gt=0, le=10**4)

    def imagine(self) -> None:
        self.fill_chances(self.plan, self.prior, True)
        self.fill_rewards(self.plan, self.noise * self.bounds.scale)


class FactoredUCRL(FactoredAgent):
    """Acts optimally in the best plausible factored model (Osband and Van Roy 2014).

    With L = ln(4·contexts·t/δ), a variable with m values has chances within c·√(4·m·L/n) of their
    estimate in L1, where n counts the context's visits. Departures: the best chances are chosen
    for one variable at a time, which is exact for a slightly larger set of models; and since only
    the reward's sum is seen, its bound is θ·φ + c·noise·Rmax·√(4·L·φᵀA⁻¹φ), at most Rmax.
    """

    delta: float = option(0.05, "δ, the chance that the true model is left out.", gt=0, lt=1)
    c: float = option(0.1, "A factor on both widths. The paper's 1 is very cautious.", ge=0)

    def imagine(self) -> None:
        moves, plan = self.moves, self.plan
        rarity = math.log(4 * moves.rows * self.steps / self.delta)
        self.fill_chances(plan, 0.0, False)
        for variable in range(moves.count):
            size = moves.sizes[variable]
            for row in range(moves.starts[variable], moves.starts[variable + 1]):
                n = 0.0
                for value in range(size):
                    n += self.seen_next[row, value]
                plan.radii[row] = self.c * math.sqrt(4 * size * rarity / n) if n else 2.0
        width = self.c * self.noise * self.bounds.scale * math.sqrt(4 * rarity)
        for state in range(plan.rewards.shape[0]):
            for action in range(self.n_actions):
                mean, variance = self.regression.predict(0, self.phi(state, action))
                hope = self.middle + mean + width * math.sqrt(variance)
                plan.rewards[state, action] = min(hope, self.bounds.high)
