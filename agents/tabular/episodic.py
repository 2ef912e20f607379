"""Agents that plan once an episode, in an optimistic or a randomly drawn model."""

import math

from gymnasium import spaces

from exploregym.agents.rules import argmax
from exploregym.agents.tabular.induction import UNBOUNDED, HorizonGreedy, Induction
from exploregym.agents.tabular.learned import COUNT, NEXT_OUT, TARGET
from exploregym.agents.tabular.model_based import DiscountedGreedy, ModelAgent
from exploregym.agents.tabular.timed import Timed
from exploregym.kernel import Floats
from exploregym.options import option


class Episodic(Timed, ModelAgent):
    """A subclass puts each pair into `plan`, which is solved by backward induction.

    It plans after each episode. Where episodes are longer than the horizon, it plans every H steps,
    and after an episode in which some pair's count doubled.
    """

    clips_values = True
    plan: Induction
    unplanned: int  # Steps since the last plan.
    doubled: bool

    def describe(self, state: int, action: int, n: int) -> None:
        """Add to `plan` a pair tried n times."""
        raise NotImplementedError

    def setup(self) -> None:
        if isinstance(self.observation_space, spaces.Discrete):
            what = f"{self.n_keys:,.0f} states at each of {self.depth:,} steps"
            self.check_memory(8 * self.depth * self.n_keys, what)
        self.plan = Induction(self.n_actions, self.depth, self.discount)
        if self.episodic or self.discount == 1:
            self.greedy = HorizonGreedy(self.n_actions, self.depth, self.discount)
        else:
            self.greedy = DiscountedGreedy(self.model, self.discount)

    def select(self, seen: int) -> int:
        scores = self.plan.row(self.states.find(seen), self.steps_left(self.elapsed))
        return argmax(scores, self.rng)

    def estimates(self, state: int, step: int) -> Floats:
        return self.greedy.row(self.model, state, self.steps_left(step))

    def replan(self, state: int, action: int, raised: bool, ended: bool) -> None:
        self.tick(ended)
        self.unplanned += 1
        n = self.model.tries[state, action]
        self.doubled = self.doubled or n & (n - 1) == 0
        if self.unplanned >= self.depth or (self.elapsed == 0 and (self.episodic or self.doubled)):
            self.unplanned, self.doubled = 0, False
            # One blank state stands for all those not met.
            self.plan.clear(self.states.size + (self.states.size < self.n_keys))
            for s in range(self.plan.n_states):
                for a in range(self.n_actions):
                    self.describe(s, a, self.model.tries[s, a])
            self.plan.solve(-UNBOUNDED, self.bounds.high if self.clips_values else UNBOUNDED)


class UCBVI(Episodic):
    """Backward induction with the bonus c·H·Rmax/√n (Azar, Osband and Munos 2017).

    Qₖ(s, a) = R̂(s, a) + bonus + Σ P̂(s′ | s, a)·Vₖ₋₁(s′) and Vₖ = min(k·Rmax, max Qₖ), for k steps
    left. The paper's c is 7·ln(5SAT/δ), which explores for millions of episodes. Ties at the cap go
    to the larger Q, and a plan is not capped by the one before.
    """

    c: float = option(0.002, "The size of the bonus, in units of H·Rmax.", ge=0)

    def describe(self, state: int, action: int, n: int) -> None:
        bonus = self.c * self.depth * self.bounds.scale / math.sqrt(n) if n else math.inf
        self.plan.add_empirical(self.model, state, action, self.model.means[state, action] + bonus)


class RLSVI(Episodic):
    """Plans with Gaussian noise on each pair's reward (Osband, Van Roy, Russo and Wen 2019).

    Qₖ(s, a) = R̂(s, a) + z + Σ P̂(s′ | s, a)·Vₖ₋₁(s′), with z ~ N(0, (noise·Rmax)²/(n + 1)) drawn
    for each plan. In place of the paper's prior, an untried pair is worth the most that is
    possible, and values are capped at that.
    """

    noise: float = option(0.1, "The noise's standard deviation, in units of Rmax.", ge=0)

    def describe(self, state: int, action: int, n: int) -> None:
        spread = self.noise * self.bounds.scale / math.sqrt(n + 1)
        z = spread * self.rng.normal() if n else math.inf
        self.plan.add_empirical(self.model, state, action, self.model.means[state, action] + z)


class PSRL(Episodic):
    """Acts optimally in one model drawn from the posterior (Osband, Russo and Van Roy 2013).

    Each pair's next state has a Dirichlet prior of prior/S on each of S states. Its reward has a
    normal-gamma prior with mean Rmax, standard deviation noise·Rmax and a pseudo-count of 1.

    The draw is sparse. The prior's share is broken into sticks that land on random states
    (Sethuraman 1994), and the last stick takes all that is left once that is under `tolerance`.
    S counts the states met, and one more that stands for the rest. On an unending stream it draws
    a model every H steps.
    """

    settings = ("episodic", "continuing", "discounted")
    prior: float = option(1.0, "The prior's total pseudo-count of next states.", gt=0, le=10**4)
    noise: float = option(1.0, "The prior's spread of rewards, in units of Rmax.", ge=0)
    tolerance: float = option(0.01, "The chance below which sticks are not split.", gt=0, le=1)
    clips_values = False

    def describe(self, state: int, action: int, n: int) -> None:
        model, total, edge = self.model, 0.0, self.model.first_out[state, action]
        while edge >= 0:
            weight = self.rng.gamma(float(model.edges[edge, COUNT]))
            self.plan.add(model.edges[edge, TARGET], weight)
            total, edge = total + weight, model.edges[edge, NEXT_OUT]
        if model.ends[state, action]:
            total += self.rng.gamma(float(model.ends[state, action]))
        rest = self.rng.gamma(self.prior) if n else 1.0
        total += rest
        while rest > 0:
            split = rest > self.tolerance * total
            left = rest * math.exp(-self.rng.exponential() / self.prior) if split else 0.0
            self.plan.add(self.rng.integers(self.plan.n_states), rest - left)
            rest = left
        self.plan.close(self.draw_reward(state, action, n), total)

    def draw_reward(self, state: int, action: int, n: int) -> float:
        guess, spread = self.bounds.high, self.noise * self.bounds.scale
        gap = self.model.means[state, action] - guess
        squares = self.model.squares[state, action] + gap * gap * n / (n + 1)
        variance = (spread * spread + squares / 2) / self.rng.gamma(1 + n / 2)
        return float(guess + gap * n / (n + 1) + math.sqrt(variance / (n + 1)) * self.rng.normal())
