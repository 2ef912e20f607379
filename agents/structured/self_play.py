"""Asymmetric self-play: one learner sets tasks for another."""

import numpy as np

from exploregym.agents.rules import largest
from exploregym.agents.structured.hierarchy import dither
from exploregym.agents.tabular.base import TabularAgent
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints, Ints2, Kernel
from exploregym.numbering import Numbering
from exploregym.options import option

TASK, ALICE, BOB = range(3)


class Trail(Kernel):
    """Steps in the order taken, to be learned from backwards."""

    size: int
    steps: Ints2  # Rows of: state, action, next state, whether the episode terminated.
    rewards: Floats

    def __init__(self) -> None:
        self.steps, self.rewards = np.zeros((64, 4), np.int64), np.zeros(64)

    def add(self, state: int, action: int, reward: float, reached: int, terminated: bool) -> None:
        if self.size == self.rewards.size:
            self.steps = grown(self.steps, 2 * self.size, 0)
            self.rewards = grown(self.rewards, 2 * self.size, 0.0)
        row = self.steps[self.size]
        row[0], row[1], row[2], row[3] = state, action, reached, int(terminated)
        self.rewards[self.size] = reward
        self.size += 1


class SelfPlay(TabularAgent):
    """Alice sets tasks, and Bob learns by repeating them (Sukhbaatar et al. 2018).

    Alice acts for t_A steps from an episode's start, and stops. In the next episode Bob tries to
    reach the state where she stopped, and takes t_B steps, or the episode limit T if he fails.
    Alice earns max(0, t_B − t_A)/T, so she seeks the simplest task that Bob cannot yet do. She
    expects him to fail at one that she has never set.

    Departures: this is the paper's *repeat* mode with tables and ε-greedy Q-learning, replayed
    backwards, in place of policy gradients. Bob earns 1, discounted, for arriving. A table does
    not generalise between tasks, so after his attempt Bob also learns from Alice's steps. An agent
    cannot reset its environment, so what is left of an episode after a turn goes to the real task,
    whose values learn from every step. With `share=0` only that learner remains.
    """

    settings = ("episodic",)
    gamma: float = option(0.99, "The discount γ.", ge=0, lt=1)
    learning_rate: float = option(0.5, "The step size α, for every table.", gt=0, le=1)
    epsilon: float = option(0.1, "The chance of a random action.", ge=0, le=1)
    share: float = option(0.5, "The share of episodes that begin with self-play.", ge=0, le=1)

    limit: int
    q: Floats2  # The real task's values.
    counts: Floats2
    alice: Floats2  # Her values of going on.
    payoffs: Floats  # Her values of stopping.
    bob: Floats2  # By the number that `tasks` gives to a goal and a state.
    tasks: Numbering
    turn: int
    goal: int  # Where Alice stopped, or −1.
    episode: Trail
    game: Trail  # Alice's steps, and then Bob's.
    alice_steps: int

    def setup(self) -> None:
        if self.problem.episode_limit is None:
            raise InputError(
                "self-play needs episodes, since Bob starts again where Alice did. Make the "
                "environment with max_episode_steps."
            )
        self.limit, self.tasks, self.goal = self.problem.episode_limit, Numbering(), -1
        self.q, self.counts, self.alice = (np.zeros((self.rows, self.n_actions)) for _ in range(3))
        self.payoffs = np.ones(self.rows)
        self.bob = np.zeros((self.tasks.keys.size + 1, self.n_actions))
        self.episode, self.game = Trail(), Trail()

    def select(self, seen: int) -> int:
        state = self.states.find(seen)
        values = self.q[state]
        if self.turn == ALICE:
            values = self.alice[state]
        elif self.turn == BOB:
            values = self.bob[self.tasks.find(self.task(state))]
        return dither(values, self.epsilon, self.rng)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state, reached, ended = self.number(seen), self.number(after), terminated or truncated
        self.counts[state, action] += 1
        self.episode.add(state, action, reward, reached, terminated)
        self.teach_alice(self.episode.steps[self.episode.size - 1])
        if self.turn != TASK:
            self.game.add(state, action, reward, reached, terminated)
        if self.turn == ALICE:
            if ended or self.payoffs[reached] >= largest(self.alice[reached]):
                self.turn, self.goal, self.alice_steps = TASK, reached, self.game.size
        elif self.turn == BOB and (ended or reached == self.goal):
            bob_steps = self.game.size - self.alice_steps if reached == self.goal else self.limit
            self.move(self.payoffs, self.goal, max(0, bob_steps - self.alice_steps) / self.limit)
            self.teach_bob()
            self.turn, self.goal, self.game.size = TASK, -1, 0
        if ended:
            self.replay_episode()
            # A game takes two episodes, so this chance of starting one gives them their share.
            plays = self.rng.random() < self.share / (2 - self.share)
            self.turn = BOB if self.goal >= 0 else ALICE if plays else TASK

    def teach_alice(self, step: Ints) -> None:
        going_on = 0.0 if step[3] else largest(self.alice[step[2]])
        self.move(self.alice[step[0]], step[1], self.gamma * max(self.payoffs[step[2]], going_on))

    def teach_bob(self) -> None:
        for t in range(self.game.size - 1, -1, -1):
            step = self.game.steps[t]
            row = self.tasks.number(self.task(step[0]))
            if self.bob.shape[0] <= self.tasks.keys.size:
                self.bob = grown(self.bob, self.tasks.keys.size + 1, 0.0)
            later = 0.0 if step[3] else largest(self.bob[self.tasks.find(self.task(step[2]))])
            self.move(self.bob[row], step[1], 1.0 if step[2] == self.goal else self.gamma * later)

    def replay_episode(self) -> None:
        for t in range(self.episode.size - 1, -1, -1):
            step = self.episode.steps[t]
            later = 0.0 if step[3] else largest(self.q[step[2]])
            self.move(self.q[step[0]], step[1], self.episode.rewards[t] + self.gamma * later)
            self.teach_alice(step)
        self.episode.size = 0

    def task(self, state: int) -> int:
        """One key for the goal in hand and a state, which may be −1."""
        return (self.goal << 32) + state + 1

    def move(self, values: Floats, i: int, target: float) -> None:
        values[i] += self.learning_rate * (target - values[i])

    def grow(self) -> None:
        self.q = grown(self.q, self.rows, 0.0)
        self.counts = grown(self.counts, self.rows, 0.0)
        self.alice = grown(self.alice, self.rows, 0.0)
        self.payoffs = grown(self.payoffs, self.rows, 1.0)

    def estimates(self, state: int, step: int) -> Floats:
        return self.q[state]  # type: ignore[no-any-return]

    def tries(self, state: int) -> Floats:
        return self.counts[state]  # type: ignore[no-any-return]

    def begin(self) -> None:
        """A game that the new episode cuts short is dropped."""
        if self.episode.size:
            self.turn, self.goal, self.game.size = TASK, -1, 0
            self.replay_episode()
