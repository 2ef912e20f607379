"""The kernel that all bandits share: arms with means, noise around them, and a score."""

from typing import Any, ClassVar

from exploregym.envs.bandits.feedback import Channel
from exploregym.kernel import Floats, Ints, Kernel
from exploregym.rng import Random
from exploregym.world import World


class Noise(Kernel):
    """How a reward scatters around its mean. This one does not."""

    def draw(self, mean: float, arm: Any, rng: Random) -> float:
        return mean


class BernoulliNoise(Noise):
    def draw(self, mean: float, arm: Any, rng: Random) -> float:
        return 1.0 * (rng.random() < mean)


class GaussianNoise(Noise):
    stds: Floats

    def draw(self, mean: float, arm: Any, rng: Random) -> float:
        std: float = self.stds[arm]
        return mean + std * rng.normal()


class BetaNoise(Noise):
    concentration: float

    def draw(self, mean: float, arm: Any, rng: Random) -> float:
        if mean <= 0 or mean >= 1:
            return mean
        return rng.beta(self.concentration * mean, self.concentration * (1 - mean))


class Arms(World):
    """A stationary bandit. One that changes, or has contexts, writes `begin_round`."""

    knows_means: ClassVar[bool] = True
    noise: Noise
    channel: Channel
    means: Floats  # What each arm is expected to pay in this round.
    best: float  # The mean that this round's choice is compared with.
    regret: float
    clock: int  # Rounds played since the noise was seeded.
    pulls: Ints
    last_arm: int
    last_reward: float

    def restart(self) -> None:
        self.clock, self.regret = 0, 0.0
        for arm in range(self.pulls.size):
            self.pulls[arm] = 0
        self.channel.clear()
        self.rewind()
        self.begin_round()

    def step(self, action: Any) -> float:
        self.score(action)
        reward = self.channel.pay(self, action)
        self.last_reward = reward
        self.clock += 1
        self.begin_round()
        return reward

    def teach(
        self, agent: Any, obs: Any, action: Any, reward: float, next_obs: Any, truncated: bool
    ) -> None:
        self.channel.teach(self, agent, obs, action, reward, next_obs, truncated)

    def suits_lanes(self) -> bool:
        return True

    def rewind(self) -> None:
        """Forget whatever this family carries from round to round."""

    def begin_round(self) -> None:
        """Set `means`, `best` and the observation for round number `clock`."""

    def score(self, action: Any) -> None:
        self.last_arm = action
        self.pulls[action] += 1
        self.regret += self.best - self.means[action]

    def draw(self, action: Any) -> float:
        """What an arm pays in this round."""
        return self.noise.draw(self.means[action], action, self.rng)

    def find_best(self) -> None:
        best = self.means[0]
        for arm in range(1, self.means.size):
            best = max(best, self.means[arm])
        self.best = best

    # A channel keeps observations and actions as floats until their feedback is due.

    def keep_context(self, row: Floats) -> None:
        pass

    def kept_context(self, row: Floats) -> Any:
        return 0

    def kept_action(self, number: float) -> Any:
        return int(number)


class ContextArms(Arms):
    """Arms whose `observe` gives a vector."""

    def keep_context(self, row: Floats) -> None:
        context = self.observe()
        for i in range(row.size):
            row[i] = context[i]

    def kept_context(self, row: Floats) -> Any:
        return row
