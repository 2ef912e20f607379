"""One run of an SB3 model, which steps its own copies of the environment."""

import math
import shutil
import threading
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.callbacks import BaseCallback

from exploregym import stack, storage
from exploregym.errors import InputError
from exploregym.experiments import checkpoints
from exploregym.experiments.cells import Cell
from exploregym.experiments.running import meter_for
from exploregym.experiments.sweeping import record
from exploregym.experiments.tasks import Env
from exploregym.loop import Run
from exploregym.stepping import SteppedWorld

# SB3 draws from the global generators of NumPy and torch, so a process plays one run at a time.
_ALONE = threading.Lock()


class Tally:
    """The one curve of a run, to which all copies of the environment add."""

    def __init__(self, run: Run, marks: Any, curve: Any, by_episodes: bool) -> None:
        self.run, self.marks, self.curve, self.by_episodes = run, marks, curve, by_episodes
        self.point = 0
        self.worlds: list[SteppedWorld] = []
        self.agent: Any = None  # The model, where a meter looks for it.
        self.earlier: dict[str, Any] = {}  # The score of copies left behind at a checkpoint.

    @property
    def full(self) -> bool:
        return self.point == len(self.marks)

    def score(self) -> dict[str, Any]:
        """A bandit keeps its own score, which must be summed over the copies."""
        return {
            name: sum((getattr(w, name) for w in self.worlds), self.earlier.get(name, 0))
            for name in ("regret", "pulls", "clock")
            if hasattr(self.worlds[0].inner, "regret")
        }

    def count(self, world: SteppedWorld, reward: float, ended: bool) -> None:
        run = self.run
        run.steps, run.episodes, run.reward = (
            run.steps + 1,
            run.episodes + ended,
            run.reward + reward,
        )
        run.meter.after(world, reward, ended)
        if self.marks[self.point] == (run.episodes if self.by_episodes else run.steps):
            record(_Pooled(self, world), self, run, self.by_episodes, self.curve[self.point])
            self.point += 1


class _Pooled:
    """The copies as one world."""

    def __init__(self, tally: Tally, latest: SteppedWorld) -> None:
        vars(self).update(tally.score(), latest=latest)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.latest, name)


class Measured(gym.Wrapper[Any, Any, Any, Any]):
    """Reports each step to a `Tally`, and changes nothing."""

    def __init__(self, env: Env, tally: Tally) -> None:
        super().__init__(env)
        self.tally, self.stepped, self.elapsed = tally, SteppedWorld(env), 0
        tally.worlds.append(self.stepped)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.stepped.reset(seed)
        self.elapsed = 0
        return self.stepped.obs, self.stepped.info

    def step(self, action: Any) -> Any:
        world, tally = self.stepped, self.tally
        if tally.full:
            return self.env.step(action)
        tally.run.meter.before(world, tally, action, self.elapsed)
        reward = world.step(action)
        self.elapsed += 1
        tally.count(world, reward, world.terminated or world.truncated)
        return world.obs, world.paid, world.terminated, world.truncated, world.info


class _Watch(BaseCallback):
    """Stops the model when the curve is full, and saves checkpoints between rollouts."""

    def __init__(self, tally: Tally, checkpoint: Path | None, halt: threading.Event) -> None:
        super().__init__()
        self.tally, self.checkpoint, self.halt = tally, checkpoint, halt
        self.timer = checkpoints.Timer()

    def _on_step(self) -> bool:
        return not (self.tally.full or self.halt.is_set())

    def _on_rollout_start(self) -> None:
        if folder := self.checkpoint:
            self.timer(lambda: _save(folder, self.tally))


def run_deep(
    cell: Cell,
    seeds: list[int],
    marks: Any,
    curve: Any,
    checkpoint: Path | None,
    halt: threading.Event,
) -> bool:
    """Fill `curve`, and say whether that was done before `halt` was set."""
    task, (_, agent_seed, instance_seed) = cell.task, seeds
    with task.build(instance_seed) as env:
        run, limit = Run(meter=meter_for(task, env)), stack.episode_limit(env)
    tally = Tally(run, marks, curve, task.unit == "episode")
    steps = task.budget * ((limit or 1000) if tally.by_episodes else 1)
    checkpoint = checkpoint if cell.takes_factory else None

    def make(**options: Any) -> Env:
        return Measured(task.build(instance_seed, **options), tally)

    with _ALONE:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            if checkpoint and (checkpoint / "tally").exists():
                _load(checkpoint, tally, make)
            else:
                tally.agent = cell.build(make if cell.takes_factory else make(), agent_seed % 2**31)
            watch = _Watch(tally, checkpoint, halt)
            while not (tally.full or halt.is_set()):
                before, done = run.steps, tally.agent.num_timesteps
                left = steps - done if done < steps else steps
                tally.agent.learn(left, callback=watch, reset_num_timesteps=not done)
                if run.steps == before:
                    raise InputError("The model must learn on the environment that it is given.")
        finally:
            torch.set_num_threads(threads)
            for world in tally.worlds:
                world.env.close()
    if checkpoint and tally.full:
        shutil.rmtree(checkpoint, ignore_errors=True)
    return tally.full


def _save(folder: Path, tally: Tally) -> None:
    """The tally is written last and names its model, so the two always belong together."""
    model = folder / f"model-{tally.run.steps}"
    checkpoints.save(tally.agent, model)
    state = storage.kernel_state(tally.run), tally.curve[: tally.point], tally.score()
    storage.write_tree(folder / "tally", "checkpoint", state)
    for old in folder.glob("model-*"):
        if old.stem != model.name:
            old.unlink()


def _load(folder: Path, tally: Tally, make: Any) -> None:
    run, points, tally.earlier = storage.read_tree(folder / "tally", "checkpoint")
    storage.load_kernel_state(tally.run, run)
    done = tally.run.episodes if tally.by_episodes else tally.run.steps
    tally.point = int(tally.marks.searchsorted(done, "right"))
    lacking = tally.point - len(points)  # A checkpoint of format 1 has no early points.
    tally.curve[:lacking], tally.curve[lacking : tally.point] = math.nan, points
    tally.agent = checkpoints.load(folder / f"model-{tally.run.steps}", make)
