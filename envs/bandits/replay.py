"""Offline evaluation: a log of past decisions, replayed by rejection."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from exploregym.envs.bandits.arms import Arms, Noise
from exploregym.envs.bandits.base import BanditFace
from exploregym.envs.bandits.dataset import clusters
from exploregym.envs.bandits.feedback import Channel
from exploregym.envs.bandits.tables import Data, box_around
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, Ints, read_only
from exploregym.options import option

Z = 1.959963984540054  # A normal variable lies within this many deviations 95% of the time.


class Estimate(NamedTuple):
    """Reward per decision and its 95% interval, from the `matched` of `events` so far."""

    value: float
    low: float
    high: float
    matched: int
    events: int


class Rejection(Channel):
    """An event counts only if the learner chose what the log did."""

    actions: Ints
    rewards: Floats
    kept: Floats  # The chance that a match counts, which evens out a log that is not uniform.
    lowest: float
    highest: float
    matches: bool  # In the round just played.
    matched: int
    mean: float
    squares: float  # Of deviations from the mean.

    def clear(self) -> None:
        self.matches, self.matched, self.mean, self.squares = False, 0, 0.0, 0.0

    def pay(self, arms: Any, action: Any) -> float:
        event = arms.clock
        self.matches = bool(self.actions[event] == action and arms.rng.random() < self.kept[event])
        if not self.matches:
            return 0.0
        reward = float(self.rewards[event])
        self.matched += 1
        surprise = reward - self.mean
        self.mean += surprise / self.matched
        self.squares += surprise * (reward - self.mean)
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
        if self.matches:
            agent.observe(obs, action, reward, obs, False, False)

    def records(self, arms: Any) -> Iterator[dict[str, Any]]:
        if self.matches:
            event = arms.clock - 1
            outcome = {"action": int(self.actions[event]), "reward": float(self.rewards[event])}
            yield {"step": event, "observation": arms.context_of(event), **outcome}

    def estimate(self) -> tuple[float, float, float]:
        """The mean of the matched rewards, and its interval.

        The interval adds z²/2 imagined rewards at each bound, so it stays honest when there are few
        matches or few clicks. For rewards of 0 and 1 it is Agresti and Coull's (1998).
        """
        if self.matched == 0:
            return math.nan, self.lowest, self.highest
        n, extra = self.matched + Z * Z, Z * Z / 2
        centre = (self.matched * self.mean + extra * (self.lowest + self.highest)) / n
        off, below, above = self.mean - centre, centre - self.lowest, self.highest - centre
        squares = self.squares + self.matched * off * off + extra * (below * below + above * above)
        half = Z * math.sqrt(squares) / n
        return self.mean, max(self.lowest, centre - half), min(self.highest, centre + half)


class LoggedArms(Arms):
    """The true means are unknown, and so is regret."""

    knows_means: ClassVar[bool] = False
    channel: Rejection
    events: int

    def begin_round(self) -> None:
        self.truncated = self.clock == self.events

    def score(self, action: Any) -> None:
        if self.clock == self.events:
            raise InputError(
                "The log has run out. Take at most as many steps as it has events "
                "(env.unwrapped.most_steps), or start again with reset(seed=…)."
            )
        self.last_arm = action
        self.pulls[action] += 1

    def observe(self) -> Any:
        return self.context_of(min(self.clock, self.events - 1))

    def suits_lanes(self) -> bool:
        return False  # Each run matches other events, so lanes would part at every step.

    def context_of(self, event: int) -> Any:
        return 0


class LoggedContextArms(LoggedArms):
    features: Floats2

    def context_of(self, event: int) -> Any:
        return self.features[event]


class ReplayBandit(BanditFace):
    """Your log of (context, action, reward), replayed by rejection (Li et al. 2011).

    Each step shows the next event. If the policy chooses the logged action, the step pays the
    logged reward and `info["feedback"]` lists it. Otherwise it pays 0 and there is nothing to learn
    from. So about one step in K counts, and `estimate()` gives the policy's value from those.

    The log must come from uniformly random choices, or come with `probabilities`; a match then
    counts with chance min(probabilities)/probability. The last event is truncated, with
    `info["exhausted"]`, and a further step is an error. `most_steps` is the length of the log. Data
    is given as for `Bandit-Dataset-v0`, and features may be left out. With no data it is a made-up
    log of 30,000 events.
    """

    world: LoggedArms

    data: Any = option(None, "A DataFrame, or the path of a CSV or Parquet file.")
    features: Any = option(None, "A table, or names of columns; by default all the other columns.")
    actions: Any = option(None, "The action taken at each event, or the name of that column.")
    rewards: Any = option(None, "The reward of each event, or the name of that column.")
    probabilities: Any = option(None, "The chance that each logged action had, or that column.")

    _channel: Rejection

    def build(self) -> Arms:
        if all(value is None for value in self.options.values()):
            self.features, self.actions, self.rewards = _made_up_log(30_000)
        data = Data(self.data)
        actions, self.action_names = data.classes(self.actions, "actions")
        rewards = data.numbers(self.rewards, "rewards")
        if self.probabilities is None:
            _check_uniform(actions, self.action_names)
            kept = np.ones(actions.size)
        else:
            kept = _evened(data.numbers(self.probabilities, "probabilities"))
        features, self.feature_names = data.features(self.features)

        low, high = float(rewards.min()), float(rewards.max())
        binary = bool(np.isin(rewards, (0, 1)).all())
        self.reward_bounds = (0.0, 1.0) if binary else (low, high)
        self.reward_family = "bernoulli" if binary else None
        self.most_steps = actions.size
        channel = Rejection(actions=actions, rewards=rewards, kept=read_only(kept))
        channel.lowest, channel.highest = self.reward_bounds
        means = np.zeros(len(self.action_names))
        fields = {"means": means, "noise": Noise(), "channel": channel, "events": actions.size}
        if not self.feature_names:
            return LoggedArms(**fields)
        self.observation_space = box_around(features)
        return LoggedContextArms(features=features, **fields)

    def connect(self) -> Channel:
        self.feedback, self.longest_delay = "late", 0
        return self.world.channel

    def info(self) -> dict[str, Any]:
        world = self.world
        info = (
            super().info() if self._channel.matches else {"step": world.clock - 1, "feedback": []}
        )
        info["exhausted"] = world.truncated
        return info

    def estimate(self) -> Estimate:
        """The policy's reward per decision since the last seeded reset, with a 95% interval.

        For a policy that learns, it is the average over a run of `matched` decisions.
        """
        channel = self.world.channel
        return Estimate(*channel.estimate(), channel.matched, self.world.clock)

    def text(self) -> str:
        from exploregym.envs.bandits import rendering

        return rendering.replay_text(self)

    def picture(self) -> Any:
        from exploregym.envs.bandits import rendering

        return rendering.replay_picture(self)


def _check_uniform(actions: Ints, names: list[Any]) -> None:
    """Refuse counts that uniform choices give less than once in a million logs."""
    from scipy.special import chdtrc

    counts = np.bincount(actions)
    if chdtrc(counts.size - 1, counts.var() * counts.size / counts.mean()) < 1e-6:
        raise InputError(
            f"The log is not from uniformly random choices: {names[counts.argmax()]!r} was taken "
            f"{counts.max():,} times and {names[counts.argmin()]!r} {counts.min():,}. Replay would "
            "be biased. Give the chance that each logged action had as probabilities."
        )


def _evened(chances: Floats) -> Floats:
    if (bad := np.flatnonzero((chances <= 0) | (chances > 1))).size:
        raise InputError(f"probabilities lie in (0, 1], but row {bad[0]} has {chances[bad[0]]}.")
    evened: Floats = chances.min() / chances
    return evened


def _made_up_log(events: int) -> tuple[Any, Any, Any]:
    """Naming a point's cluster is rewarded 60% of the time, and naming another 20%."""
    points, labels = clusters(events)
    rng = np.random.default_rng(1)
    actions = rng.choice(np.unique(labels), events)
    return points, actions, rng.random(events) < np.where(actions == labels, 0.6, 0.2)
