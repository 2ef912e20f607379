"""The Gymnasium face that all bandits share."""

import math
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.envs.bandits.arms import Arms, BernoulliNoise, GaussianNoise, Noise
from exploregym.envs.bandits.feedback import Channel, Full, Late
from exploregym.envs.base import KernelEnv
from exploregym.errors import InputError, check_room, unknown
from exploregym.kernel import Floats, read_only
from exploregym.options import option

MOST_ARMS = 1_000_000


class BanditFace(KernelEnv):
    """A subclass returns its `Arms` from `build`, where it also declares what they pay."""

    world: Arms
    feedback: str
    longest_delay: int
    action_names: list[Any] | None
    reward_bounds: tuple[float, float] | None
    reward_family: Literal["bernoulli", "gaussian"] | None
    reward_std: float | None

    def build(self) -> Arms:
        """The kernel with its `means` and `noise`. With contexts, set `observation_space` too."""
        raise NotImplementedError

    def connect(self) -> Channel:
        """The way that feedback takes. Set `feedback` and `longest_delay` to match."""
        raise NotImplementedError

    def setup(self) -> None:
        self.action_names = self.reward_bounds = self.reward_family = self.reward_std = None
        self.observation_space = gym.spaces.Discrete(1)
        world = self.world = self.build()
        self.setup_actions()
        world.best = world.means.max()
        world.channel = self._channel = self.connect()

    def setup_actions(self) -> None:
        n_arms = self.world.n_actions = self.world.means.size
        self.world.pulls = np.zeros(n_arms, np.int64)
        self.action_space = gym.spaces.Discrete(n_arms)

    def true_means(self, obs: Any = None) -> Floats | None:
        """Each arm's mean now, given `obs`, or None if that is unknown. It is not for agents."""
        known = self.world.knows_means and not self.observation_space.shape
        return self.world.means.copy() if known else None

    def bernoulli_noise(self) -> Noise:
        self.reward_bounds, self.reward_family = (0.0, 1.0), "bernoulli"
        return BernoulliNoise()

    def gaussian_noise(self, std: Any, n_arms: int) -> Noise:
        stds = numbers([std] * n_arms if np.isscalar(std) else std, "std", low=0)
        if stds.size != n_arms:
            raise InputError(
                f"std has {stds.size} values. Give one, or one for each of {n_arms} arms."
            )
        self.reward_family = "gaussian"
        self.reward_std = float(stds[0]) if stds.min() == stds.max() else None
        return GaussianNoise(stds=stds)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return super().reset(seed=seed, options=options)[0], {}

    def info(self) -> dict[str, Any]:
        if self.feedback == "bandit":
            return {}
        world = self.world
        records = list(self._channel.records(world))
        for record in records:
            record["observation"] = self.observation(record["observation"])
            record["action"] = self.gym_action(record["action"])
        return {"step": world.clock - 1, "feedback": records}

    def world_action(self, action: Any) -> Any:
        if isinstance(action, str) and self.action_names is not None:
            if action not in self.action_names:
                raise unknown("action", action, map(str, self.action_names))
            return self.action_names.index(action)
        return super().world_action(action)

    def gym_action(self, action: Any) -> Any:
        """The inverse of `world_action`."""
        return action

    def text(self) -> str:
        from exploregym.envs.bandits import rendering

        return rendering.arms_text(self)

    def picture(self) -> NDArray[np.uint8]:
        from exploregym.envs.bandits import rendering

        return rendering.arms_picture(self)


class BanditEnv(BanditFace):
    """A bandit whose feedback may be late or full."""

    delay: int | tuple[int, int] = option(
        0, "Steps until a reward arrives, or `[shortest, longest]` for a uniformly random delay."
    )
    feedback: Literal["bandit", "full"] = option(
        "bandit", "`full` reveals every arm's reward after the choice."
    )

    def connect(self) -> Channel:
        shortest, longest = self.delay if isinstance(self.delay, tuple) else (self.delay,) * 2
        if not 0 <= shortest <= longest:
            raise InputError(
                f"delay is a number of steps from 0 up, or [shortest, longest]; got {self.delay}."
            )
        self.longest_delay, full = longest, self.feedback == "full"
        if not longest and not full:
            return Channel()
        features = sum(self.observation_space.shape or ())
        rewards = self.world.n_actions if full else 1
        check_room((longest + 1) * (features + rewards + 6), f"delay={self.delay}", "Shorten it.")
        if full:
            return Full(shortest, longest, features, rewards)
        vars(self)["feedback"] = "late"  # What `Problem` reads; the option keeps its own value.
        return Late(shortest, longest, features, rewards)


class DrawnBandit(BanditEnv):
    """A bandit that draws its own problem unless it is given one."""

    n_arms: int | None = option(None, "How many arms to draw; 10 by default.", ge=1, le=MOST_ARMS)
    instance_seed: int = option(0, "Seeds the problem. `reset(seed=…)` seeds the noise.", ge=0)

    def instance_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.instance_seed)

    def count_arms(self, given: int | None = None, default: int = 10) -> int:
        """Settle `n_arms`, which must agree with the arms that a user has `given`."""
        if given is not None and self.n_arms not in (None, given):
            raise InputError(f"n_arms is {self.n_arms}, but {given} arms are given. Drop n_arms.")
        self.n_arms = given or self.n_arms or default
        return self.n_arms

    def settle_means(self, given: Any, bounded: bool, ndim: tuple[int, ...] = (1,)) -> Floats:
        """The `given` means, or else means from U(0, 1) if `bounded` and from N(0, 1) if not."""
        if given is None:
            rng, n_arms = self.instance_rng(), self.count_arms()
            return read_only(rng.random(n_arms) if bounded else rng.standard_normal(n_arms))
        means = numbers(given, "means", ndim, *((0, 1) if bounded else ()))
        self.count_arms(means.shape[-1])
        return means


def numbers(
    given: Any,
    name: str,
    ndim: tuple[int, ...] = (1,),
    low: float = -math.inf,
    high: float = math.inf,
) -> Floats:
    """An option as a constant array of finite numbers from `low` to `high`."""
    shapes = " or ".join({1: "a list of numbers", 2: "a table of numbers"}[n] for n in ndim)
    try:
        array = np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {shapes}, not {given!r:.80}.") from None
    if array.ndim not in ndim or not array.size:
        raise InputError(f"{name} must be {shapes}, not {given!r:.80}.")
    fits = np.isfinite(array) & (array >= low) & (array <= high)
    if not fits.all():
        place = np.argwhere(~fits)[0].tolist()
        limits = "finite" if low == -math.inf else f"finite and at least {low:g}"
        limits = limits if high == math.inf else f"in [{low:g}, {high:g}]"
        raise InputError(f"{name}{place} is {array[tuple(place)]}, but each must be {limits}.")
    return read_only(array)
