"""Q-learning and SARSA: one-step temporal differences under any selection rule."""

import math

import numpy as np
from numpy.typing import NDArray

from exploregym.agents.rules import (
    ALL_TIE,
    SOME_TIE,
    Dithering,
    DoubtRule,
    EpsilonRule,
    Rule,
    SoftmaxRule,
    highest,
)
from exploregym.agents.tabular.base import TabularAgent
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints, natural
from exploregym.options import option


class QLearning(TabularAgent, Dithering):
    """Q-learning with ε-greedy, softmax or doubt-term selection (Watkins and Dayan 1992).

    Q(s, a) ← Q(s, a) + α·(r + γ·max Q(s′, ·) − Q(s, a)). The max is 0 after termination, and is
    kept after truncation. Selection is ε-greedy unless `temperature` or `doubt` is given. A doubt
    term acts only at selection; the same term as a reward, `q-learning+count`, is propagated.
    """

    settings = ("discounted", "episodic")
    gamma: float = option(0.99, "The discount γ.", ge=0, le=1)
    learning_rate: float = option(0.1, "The step size α.", gt=0, le=1)
    rate_decay: float = option(0.0, "ω: a pair's nth update has the step size α/nʷ.", ge=0, le=1)
    initial: float = option(0.0, "Every Q value at the start. A high one is optimism.")
    temperature: float | None = option(None, "Select in proportion to exp(Q/temperature).", gt=0)
    doubt: float | None = option(None, "Select the largest Q + doubt/√n.", ge=0)

    rule: Rule
    q: Floats2
    counts: Floats2
    tops: Floats  # Each state's largest Q value,
    leaders: Ints  # and its action. Kept, they spare a step two scans of a row.
    steps: int

    def setup(self) -> None:
        self.rule = self.make_rule()
        self.q = np.full((self.rows, self.n_actions), self.initial)
        self.counts = np.zeros((self.rows, self.n_actions))
        self.tops, self.leaders = np.full(self.rows, self.initial), np.full(self.rows, ALL_TIE)

    def make_rule(self) -> Rule:
        usual = type(self).declared_options
        changed = [name for name in usual if self.options[name] != usual[name].default]
        dithers = [name for name in changed if name in Dithering.declared_options]
        rules = [name for name in changed if name in ("temperature", "doubt")] + dithers[:1]
        if len(rules) > 1:
            raise InputError(
                f"{' and '.join(rules)} belong to different selection rules. Keep one."
            )
        if self.temperature is not None:
            return SoftmaxRule(temperature=self.temperature, chances=np.zeros(self.n_actions))
        if self.doubt is not None:
            return DoubtRule(doubt=self.doubt, scores=np.zeros(self.n_actions))
        return EpsilonRule(schedule=self.make_schedule(self.n_actions))

    def select(self, seen: int) -> int:
        return self.pick(self.states.find(natural(seen)))

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state = self.visit(seen, action)
        later = 0.0 if terminated else self.tops[self.states.find(natural(after))]
        self.move(state, action, reward + self.gamma * later)

    def pick(self, state: int) -> int:
        leader = self.leaders[natural(state)] if state >= 0 else ALL_TIE
        values = self.q[state]
        return int(self.rule.pick_led(leader, values, self.counts[state], self.steps, self.rng))

    def visit(self, seen: int, action: int) -> int:
        state = natural(self.number(natural(seen)))
        self.counts[state, natural(action)] += 1
        self.steps += 1
        return state

    def move(self, state: int, action: int, target: float) -> None:
        rate = self.learning_rate
        if self.rate_decay > 0:
            rate *= math.exp(-self.rate_decay * math.log(self.counts[state, action]))
        old = self.q[state, natural(action)]
        new = old + rate * (target - old)
        if new != old:
            self.q[state, natural(action)] = new
            self.rank(state)

    def rank(self, state: int) -> None:
        best, top, ties = highest(self.q[state])
        leader = best if ties == 1 else ALL_TIE if ties == self.n_actions else SOME_TIE
        self.tops[state] = top
        if leader != self.leaders[state]:  # Seldom, so the next step need not wait for this one.
            self.leaders[state] = leader

    def grow(self) -> None:
        self.q = grown(self.q, self.rows, self.initial)
        self.counts = grown(self.counts, self.rows, 0.0)
        self.tops = grown(self.tops, self.rows, self.initial)
        self.leaders = grown(self.leaders, self.rows, ALL_TIE)

    def estimates(self, state: int, step: int) -> Floats:
        return self.q[state]  # type: ignore[no-any-return]

    def tries(self, state: int) -> NDArray[np.float64]:
        return self.counts[state]  # type: ignore[no-any-return]


class Sarsa(QLearning):
    """On-policy temporal differences (Rummery and Niranjan 1994), with Q-learning's options.

    Q(s, a) ← Q(s, a) + α·(r + γ·Q(s′, a′) − Q(s, a)). A transition waits for the next `update`,
    which brings the action a′ that was really taken. Where an episode is cut short, a′ is drawn
    anew.
    """

    waiting: bool
    last_state: int
    last_action: int
    last_reward: float
    last_after: int

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        if self.waiting:
            self.finish(action if seen == self.last_after else -1)
        self.last_state, self.last_action = self.visit(seen, action), action
        self.last_reward, self.last_after, self.waiting = reward, after, not terminated
        if terminated:
            self.move(self.last_state, action, reward)
        elif truncated:
            self.finish(-1)

    def finish(self, next_action: int) -> None:
        """Learn from the waiting transition. With −1, the next action is drawn from the rule."""
        state = self.states.find(self.last_after)
        later = self.q[state, self.pick(state) if next_action < 0 else next_action]
        self.move(self.last_state, self.last_action, self.last_reward + self.gamma * later)
        self.waiting = False
