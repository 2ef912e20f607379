"""The one loop in which agents meet environments: compiled on kernels, or through Gymnasium."""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from exploregym import stack
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.kernel import Floats, Kernel
from exploregym.stepping import SteppedAgent, SteppedWorld

FOREVER = 2**62
_LONGEST_STRIDE = 2**18  # Steps can grow a thousand times dearer, as when planning begins.


class Meter(Kernel):
    """Measures a run from outside: it may read the true state. This one measures nothing.

    Through Gymnasium it runs interpreted, on stand-ins with the same attributes as the kernels.
    """

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        """The agent has chosen `action`, `elapsed` steps into the episode."""

    def after(self, world: Any, reward: float, ended: bool) -> None:
        """The step is taken, and the world not yet reset."""

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        """Write the figures so far into `row` from `column` on, and return the next free column."""
        return column


# A meter and the names of its columns, or None if it does not apply to an environment.
Measure = tuple[Meter, list[str]] | None


class Run(Kernel):
    """How far a run has come."""

    meter: Meter = Meter()
    limit: int  # Steps in an episode, or 0 where the world truncates by itself or never.
    steps: int
    episodes: int
    elapsed: int
    reward: float  # The environment's own, without any bonus.


@fused
def play(world: Any, agent: Any, run: Run, steps: int, episodes: int) -> None:
    """Play on until the run has `steps` steps or `episodes` finished episodes in all."""
    meter = run.meter
    while run.steps < steps and run.episodes < episodes:
        obs = world.observe()
        action = agent.select(obs)
        if not world.accepts(action):
            raise InputError("The agent chose an action that is out of range.")
        meter.before(world, agent, action, run.elapsed)
        reward = world.step(action)
        run.steps += 1
        run.elapsed += 1
        run.reward += reward
        truncated = world.truncated or run.elapsed == run.limit
        world.teach(agent, obs, action, reward, world.observe(), truncated)
        ended = world.terminated or truncated
        meter.after(world, reward, ended)
        if ended:
            run.episodes += 1
            run.elapsed = 0
            world.reset()


def fuses(env: gym.Env[Any, Any], agent: Any) -> bool:
    """Whether the fused loop means the same as stepping this pair through Gymnasium."""
    fits = getattr(agent, "fuses_with", None)
    return stack.exact_world(env) is not None and fits is not None and bool(fits(env))


def paced(seconds: float = 0.05) -> Iterator[int]:
    """Numbers of steps that each take about `seconds`: Ctrl-C waits for a compiled call to end."""
    steps = 16
    while True:
        started = time.perf_counter()
        yield steps
        spent = max(time.perf_counter() - started, 1e-9)
        steps = max(1, min(int(steps * min(seconds / spent, 4)), _LONGEST_STRIDE))


class Session:
    """One agent on one environment, by the fastest path that keeps the meaning."""

    def __init__(
        self, env: gym.Env[Any, Any], agent: Any, seed: int | None, meter: Meter | None = None
    ) -> None:
        self.env = env
        self.fused = fuses(env, agent)
        self.run = Run() if meter is None else Run(meter=meter)
        self.world: Any = stack.exact_world(env) if self.fused else SteppedWorld(env)
        self.agent: Any = agent if self.fused else SteppedAgent(agent)
        if self.fused:
            self.run.limit = stack.episode_limit(env) or 0
            env.reset(seed=seed)
        else:
            self.world.reset(seed)

    def play(self, steps: int = FOREVER, episodes: int = FOREVER) -> None:
        """Play on until the run has `steps` steps or `episodes` finished episodes in all."""
        for _ in self.chunks(steps, episodes):
            pass

    def chunks(self, steps: int = FOREVER, episodes: int = FOREVER) -> Iterator[None]:
        """The same as `play`, pausing about twenty times a second."""
        run, loop = self.run, play if self.fused else vars(play)["__wrapped__"]
        for stride in paced():
            if run.steps >= steps or run.episodes >= episodes:
                return
            loop(self.world, self.agent, run, min(steps, run.steps + stride), episodes)
            if self.fused:
                for time_limit in stack.time_limits(self.env):
                    time_limit._elapsed_steps = run.elapsed
            yield
