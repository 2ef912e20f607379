"""h-DQN: a controller that chooses goals, over one that reaches them."""

import functools
from typing import Any

import numpy as np

from exploregym.agents.rules import largest
from exploregym.agents.structured.hierarchy import HierarchyOptions, Pursuit, best_unmet, dither
from exploregym.agents.structured.seeking import GoalSeeker
from exploregym.jit import bind
from exploregym.jit.primitives import grown
from exploregym.kernel import Bools, Floats, Floats2, Floats3
from exploregym.problem import Problem
from exploregym.spaces import Keys


class HDQN(GoalSeeker, HierarchyOptions):
    """Hierarchical Q-learning over given goals, with tables or networks (Kulkarni et al. 2016).

    The meta-controller picks a goal g that the state s does not meet, and the controller acts until
    it is met or the episode ends, k steps later at s′. The controller earns 1 for meeting g:
    Q₁(s, g, a) ← 1 if g is met, else γ·max Q₁(s′, g, ·). The meta-controller earns the true
    rewards: Q₂(s, g) ← Σ γᵗ·rₜ + γᵏ·max Q₂(s′, ·). Both are ε-greedy.

    Departures: each step teaches the controller about every goal, not only g; the meta-controller
    discounts by steps; ε is constant; and a goal is given up after `patience` steps. The policy
    remembers its goal, so hand `predict` its state back, as `evaluate_policy` does.
    """

    settings = ("discounted", "episodic")
    rate: float
    reaching: Floats3  # Q₁, by state, goal and action.
    choosing: Floats2  # Q₂, by state and goal.
    pursuit: Pursuit
    origin: int  # The state in which the goal was chosen.
    met_now: Bools

    def __new__(cls, env: Any = None, seed: int | None = None, **options: Any) -> Any:
        if env is not None:
            form = cls.check_options(options)["form"]
            finite = Keys.exist(Problem.of(env).observation_space)
            if form == "neural" or (form == "auto" and not finite):
                from exploregym.agents.structured.h_dqn_neural import NeuralHDQN

                return NeuralHDQN(env, seed, **options)
        return super().__new__(cls)

    def setup(self) -> None:
        goals = self.targets.count
        self.rate = self.learning_rate or 0.1
        self.reaching = np.zeros((self.rows, goals, self.n_actions))
        self.choosing = np.zeros((self.rows, goals))
        self.pursuit, self.met_now = Pursuit(goals), np.zeros(goals, bool)

    def select(self, seen: int) -> int:
        if self.pursuit.goal < 0:
            self.pursuit.start(self.aim(seen, -1, self.epsilon))
        values = self.reaching[self.states.find(seen), self.pursuit.goal]
        return dither(values, self.epsilon, self.rng)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state, reached = self.meet(seen), self.meet(after)
        self.counts[state, action] += 1
        q, met, pursuit = self.reaching, self.met[reached], self.pursuit
        for goal in range(met.size):
            later = 0.0 if terminated else self.gamma * largest(q[reached, goal])
            target = 1.0 if met[goal] else later
            q[state, goal, action] += self.rate * (target - q[state, goal, action])
        goal = pursuit.goal
        if goal < 0:
            self.watch(state, action, reward, reached, terminated)
            return
        if pursuit.steps == 0:
            self.origin = state
        pursuit.gather(reward, self.gamma)
        if met[goal] or terminated or truncated or pursuit.steps == self.patience:
            later = 0.0 if terminated else best_unmet(self.choosing[reached], met)
            error = pursuit.gathered + pursuit.discount * later - self.choosing[self.origin, goal]
            self.choosing[self.origin, goal] += self.rate * error
            pursuit.goal = -1

    def watch(self, state: int, action: int, reward: float, reached: int, terminated: bool) -> None:
        """Another learner chose this step. It teaches Q₂ of each goal under which it is greedy."""
        q, met = self.choosing, self.met[reached]
        afresh = best_unmet(q[reached], met)
        for goal in range(met.size):
            if self.reaching[state, goal, action] == largest(self.reaching[state, goal]):
                later = 0.0 if terminated else afresh if met[goal] else q[reached, goal]
                q[state, goal] += self.rate * (reward + self.gamma * later - q[state, goal])

    def aim(self, seen: int, goal: int, epsilon: float) -> int:
        """`goal` if it is still to be met, and otherwise the meta-controller's choice."""
        self.targets.match_key(seen, self.met_now)
        if goal >= 0 and not self.met_now[goal]:
            return goal
        values = self.choosing[self.states.find(seen)]
        return self.pursuit.choose(values, self.met_now, epsilon, self.rng)

    def estimates(self, state: int, step: int) -> Floats:
        """The controller's values under the best goal."""
        goal = self.pursuit.choose(self.choosing[state], self.met[state], 0.0, self.rng)
        return self.reaching[state, goal]  # type: ignore[no-any-return]

    def grow(self) -> None:
        self.grow_seeker()
        self.reaching = grown(self.reaching, self.rows, 0.0)
        self.choosing = grown(self.choosing, self.rows, 0.0)

    def follow(self, seen: int, goal: int, epsilon: float) -> tuple[int, int]:
        goal = self.aim(seen, goal, epsilon)
        return dither(self.reaching[self.states.find(seen), goal], epsilon, self.rng), goal

    # The rest is plain Python.

    def begin(self) -> None:
        self.pursuit.goal = -1

    def reply(self, obs: Any, memory: int, deterministic: bool) -> tuple[Any, int]:
        seen, stream = self.encode(obs), self.rng.state
        if deterministic:
            self.rng.seed(self.seed, seen)
        action, goal = self._follow(seen, memory - 1, 0.0 if deterministic else self.epsilon)
        if deterministic:
            self.rng.state = stream
        return self.gym_action(action), goal + 1

    @functools.cached_property
    def _follow(self) -> Any:
        return bind(_follow, self, like=(0, 0, 0.0))


def _follow(agent: HDQN, seen: int, goal: int, epsilon: float) -> tuple[int, int]:
    return agent.follow(seen, goal, epsilon)
