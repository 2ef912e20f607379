"""How a bandit's rewards reach the learner: at once, late, or for every arm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exploregym.kernel import Floats, Floats2, Ints, Kernel


class Channel(Kernel):
    """Ordinary bandit feedback: the chosen arm's reward, at once."""

    def clear(self) -> None:
        """Drop all that is on its way."""

    def pay(self, arms: Any, action: Any) -> float:
        """Play the round, and return the reward that arrives now."""
        reward: float = arms.draw(action)
        return reward

    def teach(
        self,
        arms: Any,
        agent: Any,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any,
        truncated: bool,
    ) -> None:
        agent.observe(obs, action, reward, next_obs, False, truncated)

    def records(self, arms: Any) -> Iterator[dict[str, Any]]:
        """What `info["feedback"]` lists for the step just taken."""
        return iter(())


class Late(Channel):
    """Each reward arrives `shortest` to `longest` steps after the choice that earned it.

    Round t waits in slot t mod (longest + 1). The slots that fall due in one round form a list,
    oldest first, so a step costs the same however long the delay.
    """

    shortest: int
    longest: int
    now: int  # The slot of the round just played.
    arrived: int  # The first slot that fell due in that round, or -1.
    first: Ints  # By the slot of the round in which the list falls due.
    last: Ints
    following: Ints
    rounds: Ints
    actions: Floats
    chances: Floats
    contexts: Floats2
    rewards: Floats2

    def __init__(self, shortest: int, longest: int, features: int, rewards: int) -> None:
        slots = longest + 1
        self.shortest, self.longest = shortest, longest
        self.first, self.last, self.following, self.rounds = np.zeros((4, slots), np.int64)
        self.actions, self.chances = np.zeros(slots), np.ones(slots)
        self.contexts, self.rewards = np.zeros((slots, features)), np.zeros((slots, rewards))
        self.first.fill(-1)
        self.now, self.arrived = longest, -1

    def clear(self) -> None:
        self.now, self.arrived = self.longest, -1
        for slot in range(self.first.size):
            self.first[slot] = -1

    def pay(self, arms: Any, action: Any) -> float:
        slot = self.now = 0 if self.now == self.longest else self.now + 1
        self.rounds[slot], self.actions[slot] = arms.clock, action
        arms.keep_context(self.contexts[slot])
        self.draw(arms, action, self.rewards[slot])
        due = slot + self.shortest
        if self.longest > self.shortest:
            due += arms.rng.integers(self.longest - self.shortest + 1)
        self.post(slot, due if due <= self.longest else due - self.longest - 1)

        slot = self.arrived = self.first[slot]
        self.first[self.now] = -1
        total = 0.0
        while slot >= 0:
            total += self.earned(slot)
            slot = self.following[slot]
        return total

    def post(self, slot: int, due: int) -> None:
        if self.first[due] < 0:
            self.first[due] = slot
        else:
            self.following[self.last[due]] = slot
        self.last[due], self.following[slot] = slot, -1

    def teach(
        self,
        arms: Any,
        agent: Any,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any,
        truncated: bool,
    ) -> None:
        self.chances[self.now] = agent.probability
        slot = self.arrived
        while slot >= 0:
            self.deliver(arms, agent, slot, arms.kept_context(self.contexts[slot]))
            slot = self.following[slot]

    def records(self, arms: Any) -> Iterator[dict[str, Any]]:
        slot = self.arrived
        while slot >= 0:
            seen = arms.kept_context(self.contexts[slot])
            for outcome in self.outcomes(arms, slot):
                yield {"step": int(self.rounds[slot]), "observation": seen, **outcome}
            slot = self.following[slot]

    def draw(self, arms: Any, action: Any, rewards: Floats) -> None:
        rewards[0] = arms.draw(action)

    def earned(self, slot: int) -> float:
        return float(self.rewards[slot, 0])

    def deliver(self, arms: Any, agent: Any, slot: int, seen: Any) -> None:
        action = arms.kept_action(self.actions[slot])
        agent.probability = self.chances[slot]
        agent.observe(seen, action, self.earned(slot), seen, False, False)

    def outcomes(self, arms: Any, slot: int) -> list[dict[str, Any]]:
        return [{"action": arms.kept_action(self.actions[slot]), "reward": self.earned(slot)}]


class Full(Late):
    """Every arm's reward is revealed, at once or late. Only the chosen arm's is earned."""

    def draw(self, arms: Any, action: Any, rewards: Floats) -> None:
        for arm in range(rewards.size):
            rewards[arm] = arms.draw(arm)

    def earned(self, slot: int) -> float:
        return float(self.rewards[slot, int(self.actions[slot])])

    def deliver(self, arms: Any, agent: Any, slot: int, seen: Any) -> None:
        for arm in range(arms.n_actions):
            agent.probability = 1.0
            agent.observe(seen, arm, self.rewards[slot, arm], seen, False, False)

    def outcomes(self, arms: Any, slot: int) -> list[dict[str, Any]]:
        rewards = enumerate(self.rewards[slot].tolist())
        return [{"action": arm, "reward": reward, "probability": 1.0} for arm, reward in rewards]
