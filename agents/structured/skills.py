"""Intrinsically motivated learning of skills."""

import functools
import math
from typing import Any

import numpy as np

from exploregym.agents.rules import argmax, largest
from exploregym.agents.structured.seeking import GoalSeeker
from exploregym.errors import InputError, unknown
from exploregym.jit import bind
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Floats3, Kernel
from exploregym.numbering import Numbering
from exploregym.options import option

MOST_CHANCES = 10**8


class SkillModels(Kernel):
    """Where each skill ends, and what it earns on the way.

    An *outcome* is a skill, a state in which it ended, and whether the episode terminated there.
    """

    outcomes: Numbering
    chances: Floats2  # P(x | s), by state and outcome: discounted by γ for each step but the last.
    rewards: Floats2  # R(s), by state and skill.

    def __init__(self, rows: int, n_skills: int) -> None:
        self.outcomes = Numbering()
        self.chances = np.zeros((rows, self.outcomes.keys.size))
        self.rewards = np.zeros((rows, n_skills))

    def number(self, skill: int, state: int, terminated: bool) -> int:
        return self.outcomes.number((state * self.rewards.shape[1] + skill) * 2 + int(terminated))

    def outcome(self, number: int) -> tuple[int, int, bool]:
        key, n_skills = self.outcomes.keys[number], self.rewards.shape[1]
        return key // 2 % n_skills, key // 2 // n_skills, key % 2 == 1

    def fit(self) -> None:
        """Give `chances` a row for each row of `rewards`, and a column for each outcome."""
        old, rows, columns = self.chances, self.rewards.shape[0], self.outcomes.keys.size
        if old.size < rows * columns:
            if rows * columns > MOST_CHANCES:
                raise InputError("The skills end in too many states to model. Narrow the goals.")
            new = np.zeros((rows, columns))
            for row in range(old.shape[0]):
                for column in range(old.shape[1]):
                    new[row, column] = old[row, column]
            self.chances = new


class IntrinsicOptions(GoalSeeker):
    """Skills learned from the surprise of salient events (Singh, Barto and Chentanez 2004).

    A salient event is a step into one of the goals. Each event has a skill (an option), which earns
    1 for bringing it about, and a model (P, R) of that skill. An event pays the intrinsic reward
    scale·(1 − P(s′ | s)), which fades as the model comes to predict it. Every step updates:

    - each skill's and the behaviour's value of the action, by Q-learning;
    - the model of each skill that would have taken the action, by intra-option learning;
    - each skill's and the behaviour's value of the other skills, by planning on their models:
      Q(s, o) ← R(s) + γ·Σ P(x | s)·V(x).

    The behaviour is ε-greedy over actions and skills, and a skill may call others. Departures:
    skills ignore the environment's reward; a skill that was drawn at random runs to its end, but
    otherwise the choice is made anew at each step; untried actions start at `initial`, without
    which a surprise that has all but faded still beats them; and `predict` uses values of the
    environment's reward alone, learned alongside.
    """

    settings = ("discounted", "episodic")
    gamma: float = option(0.9, "The discount γ.", ge=0, lt=1)
    learning_rate: float = option(0.5, "The step size α, for values and models.", gt=0, le=1)
    epsilon: float = option(0.1, "The chance of a random action or skill.", ge=0, le=1)
    scale: float = option(0.03, "τ: the reward for an event that is wholly unexpected.", ge=0)
    initial: float = option(0.03, "The behaviour's value of an untried action.")

    # The *heads* are the skills, then the behaviour, then the environment's reward alone.
    # The *choices* are the actions, then the skills.
    n_skills: int
    q: Floats3  # By state, head and choice. A skill not open to a head has the value −∞.
    best: Floats2  # V, by state and head.
    models: SkillModels
    running: int  # A skill that was drawn at random, or −1.
    backups: Floats2  # Room for a number for each skill and head.

    def setup(self) -> None:
        self.n_skills = skills = self.targets.count
        if skills > 100:
            raise InputError(f"Skills call one another, so give at most 100 goals, not {skills}.")
        self.q = np.zeros((self.rows, skills + 2, self.n_actions + skills))
        self.best = np.zeros((self.rows, skills + 2))
        self.open_rows(0)
        self.models = SkillModels(self.rows, skills)
        self.running, self.backups = -1, np.zeros((skills, skills + 2))

    def select(self, seen: int) -> int:
        state = self.states.find(seen)
        if self.rng.random() < self.epsilon:
            self.running = -1
            while self.running < 0:
                choice = self.rng.integers(self.n_actions + self.n_skills)
                if choice < self.n_actions:
                    return choice
                if self.can_start(state, choice - self.n_actions):
                    self.running = choice - self.n_actions
        return self.greedy(state, self.running if self.running >= 0 else self.n_skills)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state, reached = self.meet(seen), self.meet(after)
        self.counts[state, action] += 1
        surprise = self.notice(state, reached, terminated)
        for head in range(self.n_skills + 2):
            paid = 0.0 if head < self.n_skills else reward
            paid += self.scale * surprise if head == self.n_skills else 0.0
            self.move(state, head, action, paid + self.onward(reached, head, terminated))
        self.learn_models(state, action, reward, reached, terminated)
        self.plan(state)
        for head in range(self.n_skills + 2):
            self.best[state, head] = largest(self.q[state, head])
        if terminated or truncated or not self.can_start(reached, max(self.running, 0)):
            self.running = -1

    def notice(self, state: int, reached: int, terminated: bool) -> float:
        """The summed surprise of the events in this step."""
        surprise, models = 0.0, self.models
        for skill in range(self.n_skills):
            if self.met[reached, skill] and not self.met[state, skill]:
                outcome = models.number(skill, reached, terminated)
                known = outcome < models.chances.shape[1] and state < models.chances.shape[0]
                surprise += 1.0 - (models.chances[state, outcome] if known else 0.0)
        models.fit()
        return surprise

    def onward(self, state: int, head: int, terminated: bool) -> float:
        """What arriving in a state is worth to a head."""
        if head < self.n_skills and self.met[state, head]:
            return 1.0
        return 0.0 if terminated else self.gamma * self.best[state, head]

    def learn_models(
        self, state: int, action: int, reward: float, reached: int, terminated: bool
    ) -> None:
        models, rate = self.models, self.learning_rate
        for skill in range(self.n_skills):
            values = self.q[state, self.doer(state, skill)][: self.n_actions]
            if self.met[state, skill] or values[action] < largest(values):
                continue
            ends = self.met[reached, skill]
            carry = 0.0 if ends or terminated else self.gamma
            earned = reward + carry * models.rewards[reached, skill]
            models.rewards[state, skill] += rate * (earned - models.rewards[state, skill])
            for x in range(models.outcomes.size):
                owner, end, final = models.outcome(x)
                if owner == skill:
                    arrived = ends and end == reached and final == terminated
                    chance = 1.0 if arrived else carry * models.chances[reached, x]
                    models.chances[state, x] += rate * (chance - models.chances[state, x])

    def plan(self, state: int) -> None:
        models, backups, heads = self.models, self.backups, self.n_skills + 2
        for skill in range(self.n_skills):
            for head in range(heads):
                backups[skill, head] = 0.0 if head < self.n_skills else models.rewards[state, skill]
        for x in range(models.outcomes.size):
            if models.chances[state, x] > 0:
                skill, end, final = models.outcome(x)
                for head in range(heads):
                    backups[skill, head] += models.chances[state, x] * self.onward(end, head, final)
        for skill in range(self.n_skills):
            if self.can_start(state, skill):
                for head in range(heads):
                    if head != skill:
                        self.q[state, head, self.n_actions + skill] = backups[skill, head]

    def move(self, state: int, head: int, action: int, target: float) -> None:
        self.q[state, head, action] += self.learning_rate * (target - self.q[state, head, action])

    def can_start(self, state: int, skill: int) -> bool:
        """Whether the skill knows a way to its event from here."""
        return bool(self.best[state, skill] > 0 and not self.met[state, skill])

    def doer(self, state: int, head: int) -> int:
        """The head that picks the action, once each has called any skill that it prefers."""
        for _ in range(self.n_skills):
            values, called = self.q[state, head], head
            top = largest(values[: self.n_actions])
            for skill in range(self.n_skills):
                if values[self.n_actions + skill] > top:
                    top, called = values[self.n_actions + skill], skill
            if called == head:
                break
            head = called
        return head

    def greedy(self, state: int, head: int) -> int:
        return argmax(self.q[state, self.doer(state, head)][: self.n_actions], self.rng)

    def estimates(self, state: int, step: int) -> Floats:
        """The action values of the reward's own head, or of the skill that it calls."""
        return self.q[state, self.doer(state, self.n_skills + 1)][: self.n_actions]  # type: ignore[no-any-return]

    def grow(self) -> None:
        self.grow_seeker()
        first = self.q.shape[0]
        self.q = grown(self.q, self.rows, 0.0)
        self.best = grown(self.best, self.rows, 0.0)
        self.models.rewards = grown(self.models.rewards, self.rows, 0.0)
        self.open_rows(first)

    def open_rows(self, first: int) -> None:
        """Fill in the rows from `first` on, where no skill can start yet."""
        for state in range(first, self.rows):
            self.best[state, self.n_skills] = self.initial
            for action in range(self.n_actions):
                self.q[state, self.n_skills, action] = self.initial
            for head in range(self.n_skills + 2):
                for skill in range(self.n_skills):
                    self.q[state, head, self.n_actions + skill] = -math.inf

    # The rest is plain Python.

    def skill_action(self, name: str, obs: Any) -> Any:
        """The action that the skill for the goal `name` takes. It changes nothing in the run."""
        if name not in self.targets.names:
            raise unknown("goal", name, self.targets.names)
        with self.undisturbed():
            return self.gym_action(self._perform(self.encode(obs), self.targets.names.index(name)))

    def begin(self) -> None:
        self.running = -1

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        running, self.running = self.running, -1
        try:
            return super().answer(obs, step, deterministic)
        finally:
            self.running = running

    @functools.cached_property
    def _perform(self) -> Any:
        return bind(_perform, self, like=(0, 0))


def _perform(agent: IntrinsicOptions, seen: int, skill: int) -> int:
    return agent.greedy(agent.states.find(seen), skill)
