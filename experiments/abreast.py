"""Runs of one fused pair side by side, one in each vector lane. They end as they would alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exploregym import stack
from exploregym.experiments.sweeping import NO_SNAPSHOT, Sweep, advance
from exploregym.experiments.tasks import Env, Task
from exploregym.jit.lanes import Each, Lanes, Unsupported, best_width
from exploregym.kernel import Floats3, Ints, Ints2
from exploregym.loop import Meter, Run, paced

# Below these, lanes would stand half empty, or not repay compiling them for this number of arms.
FEWEST_RUNS, FEWEST_STEPS = 12, 500_000


def worthwhile(task: Task, env: Env, runs: int, workers: int) -> bool:
    episode = stack.episode_limit(env) or 1 if task.unit == "episode" else 1
    enough = runs >= FEWEST_RUNS * workers and runs * task.budget * episode >= FEWEST_STEPS
    return enough and bool(stack.exact_world(env).suits_lanes())


class Abreast:
    """Copies of a new world, agent and meter, which play `width` runs at a time."""

    def __init__(self, env: Env, agent: Any, meter: Meter, task: Task) -> None:
        self.width = best_width() if agent.prepare_lanes() else 0
        if not self.width:
            raise Unsupported("Lanes would be no quicker.")
        run = Run(meter=meter, limit=stack.episode_limit(env) or 0)
        sweep = Sweep(
            snapshot=NO_SNAPSHOT, reseeds=True, stop=1, by_episodes=task.unit == "episode"
        )
        self.seeds = np.zeros((1, 3, self.width), np.int64)
        like = Each(self.seeds), np.zeros(0, np.int64), Each(np.zeros((0, 0, 0, 0))), 0
        kernels: Any = stack.exact_world(env), agent, run, sweep
        self.lanes, self.strides = Lanes(advance, kernels, like, self.width), paced()

    def play(self, seeds: Ints2, marks: Ints, values: Floats3) -> Iterator[None]:
        """Fill in the `values` of up to `width` runs, pausing about twenty times a second."""
        self.seeds[0] = seeds[:1].T  # Spare lanes repeat the first run.
        self.seeds[0, :, : len(seeds)] = seeds.T
        curves = np.empty((1, *values.shape[1:], self.width))
        self.lanes.begin(Each(self.seeds), marks, Each(curves))
        while not self.lanes(next(self.strides)):
            yield
        values[:] = curves[0].transpose(2, 0, 1)[: len(seeds)]
