"""PAC learning from a generative model."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exploregym.agents.rules import largest
from exploregym.agents.tabular.generative import Generative
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.kernel import Floats, Floats2, Ints
from exploregym.options import option
from exploregym.rng import Random

_MOST_WORK = 10**10  # Phases × outcomes.


def binomial(n: float, chance: float, rng: Random) -> float:
    """The successes in n trials, in about ln ln n draws.

    The ith smallest of n uniform numbers is Beta(i, n + 1 − i), and the others are uniform on each
    side of it (Devroye 1986). With i near the mean, few are left in doubt.
    """
    successes = 0.0
    while n > 0 and 0 < chance < 1:
        i = min(n, n * chance - n * chance % 1 + 1)
        ith = rng.beta(i, n - i + 1)
        if ith < chance:
            successes, n, chance = successes + i, n - i, (chance - ith) / (1 - ith)
        else:
            n, chance = i - 1, chance / ith
    return successes + (n if chance >= 1 else 0.0)


class Plan(NamedTuple):
    """What `PhasedQ.solve` found, by the model's states, and the samples that it took."""

    policy: Ints
    q: Floats2
    samples: int


class PhasedQ(Generative):
    """Value iteration on fresh samples, with a PAC promise (Kearns and Singh 1999).

    Each of ℓ phases draws m outcomes of every pair and sets Q(s, a) to the mean of r + γ·V(s′).
    With W the span of possible values, ℓ makes γ^ℓ·W ≤ ε(1 − γ)/4, and Hoeffding's bound gives m =
    8W²·ln(2SAℓ/δ)/(ε²(1 − γ)⁴). The greedy policy is then within ε of optimal in every state, with
    probability 1 − δ. That m is huge, so a pair's m outcomes are drawn as one multinomial. It
    samples once, before its first action; `solve` returns the policy and the sample count.
    """

    gamma: float = option(0.95, "The discount γ.", ge=0, lt=1)
    epsilon: float = option(0.1, "ε, the most that the policy's value may fall short.", ge=1e-12)
    delta: float = option(0.05, "δ, the chance of breaking that promise.", gt=0, lt=1)
    m: int | None = option(None, "Samples of a pair in a phase, in place of the promise's.", ge=1)

    phases: int
    batch: float  # m.
    solved: bool
    floor: float  # Of values.
    ceiling: float
    offsets: Ints
    probabilities: Floats
    q: Floats2
    v: Floats

    def setup(self) -> None:
        model, rest = self.model, 1 - self.gamma
        self.floor = min(0.0, model.rewards.min()) / rest
        self.ceiling = max(0.0, model.rewards.max()) / rest
        span, allowed = self.ceiling - self.floor, self.epsilon * rest / 4
        self.phases = 1
        if span > allowed and self.gamma > 0:
            self.phases = math.ceil(math.log(allowed / span) / math.log(self.gamma))
        if self.phases * model.probabilities.size > _MOST_WORK:
            raise InputError(
                f"PhasedQ would draw {model.probabilities.size:,} outcomes in each of "
                f"{self.phases:,} phases, and the limit is {_MOST_WORK:,} in all. Lower gamma."
            )
        variance = span**2 / 4 + model.noise.max() ** 2
        rarity = math.log(2 * model.n_states * model.n_actions * self.phases / self.delta)
        self.batch = self.m or max(1, math.ceil(2 * variance * rarity / (allowed * rest) ** 2))
        self.offsets, self.probabilities = model.offsets, model.probabilities
        self.q, self.v = np.zeros((model.n_states, model.n_actions)), np.zeros(model.n_states)

    def select(self, seen: int) -> int:
        return self.exploit(seen, 0)

    def values_at(self, seen: int, step: int) -> Floats:
        self.run_phases()
        return self.q[self.state_of(seen)]  # type: ignore[no-any-return]

    def run_phases(self) -> None:
        if self.solved:
            return
        for _ in range(self.phases):
            for state in range(self.v.size):
                for action in range(self.n_actions):
                    self.q[state, action] = self.sample_mean(state * self.n_actions + action)
            for state in range(self.v.size):
                self.v[state] = min(max(largest(self.q[state]), self.floor), self.ceiling)
        self.solved = True

    def sample_mean(self, pair: int) -> float:
        """The mean of r + γ·V(s′) over m outcomes."""
        world, total, left, unspent = self.simulator, 0.0, self.batch, 1.0
        last = self.offsets[pair + 1] - 1
        for outcome in range(self.offsets[pair], last + 1):
            chance = self.probabilities[outcome]
            only = outcome == last or chance >= unspent
            count = binomial(left, 1.0 if only else chance / unspent, self.rng)
            left, unspent = left - count, unspent - chance
            later = 0.0 if world.terminal[outcome] else self.v[world.next_states[outcome]]
            total += count * (world.rewards[outcome] + self.gamma * later)
            if world.noise.size and count > 0:
                total += world.noise[outcome] * math.sqrt(count) * self.rng.normal()
        return float(total / self.batch)

    def solve(self) -> Plan:
        """Sample until the promise holds, unless that is done already."""
        if not self.solved:
            _run_phases(self)
        samples = self.phases * self.q.size * int(self.batch)
        return Plan(self.q.argmax(axis=1), self.q.copy(), samples)

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        if not self.solved:  # From the training stream, just as the first `act` would.
            _run_phases(self)
        with super().undisturbed():
            yield


@fused
def _run_phases(agent: PhasedQ) -> None:
    agent.run_phases()
