"""Training one agent into a folder, from which it can be resumed or watched."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from exploregym import agents, storage
from exploregym.errors import InputError
from exploregym.experiments import checkpoints, metrics, runner, store
from exploregym.experiments.cells import Cell
from exploregym.experiments.fingerprints import describe
from exploregym.experiments.plans import Plan
from exploregym.experiments.tasks import MOST_STEPS, Task, make_task
from exploregym.loop import Session
from exploregym.options import whole
from exploregym.registry import canonical
from exploregym.spelling import parse_learner, split_env


def train(
    env: str | None,
    agent: str | None,
    out: storage.PathLike,
    steps: Any = None,
    seed: int | None = None,
    wrappers: tuple[str, ...] = (),
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> str:
    """Train until the agent has `steps` steps in all, and say how it went.

    The folder gets `run.json`, which says what was asked, and the agent, which is saved every
    minute, at the end and on Ctrl-C.
    """
    folder = Path(out).expanduser()
    stored = _read_run(folder) if resume and (folder / "run.json").exists() else None
    run = _asked(env, agent, steps, seed, wrappers, stored, folder)
    task = _task(run)
    cell = Cell(task, run["agent"], run["agent"])
    Plan([task], run["seed"], 1).entry(cell, 1)
    if not hasattr(cell.agent_class(), "save"):
        raise InputError(f"{cell.label} cannot be saved. Make it a subclass of exploregym.Agent.")
    with store.locked(folder):
        saved = [p for end in checkpoints.SUFFIXES if (p := folder / f"agent{end}").exists()]
        if saved and not (stored or overwrite):
            raise InputError(
                f"{folder} already holds a trained agent. Go on with --resume, replace it with "
                "--overwrite, or use another folder."
            )
        source = task.build if cell.takes_factory else task.build()
        if stored and any(path.suffix != ".replay" for path in saved):
            learner = checkpoints.load(folder / "agent", source)
        else:
            learner = cell.build(source, run["seed"])
            for path in saved:
                path.unlink()
        if learner.num_timesteps >= task.budget:
            done = f"{learner.num_timesteps:,} steps"
            return f"The agent in {folder} already has {done}. Give more --steps to go on."
        with storage.atomic_write(folder / "run.json") as file:
            file.write(json.dumps(run, indent=1, default=str).encode())
        outcome = _learn(cell, learner, source, folder / "agent", progress)
    return (
        f"Trained {cell.label} on {task.label} for {learner.num_timesteps:,} steps. {outcome}\n"
        f"The agent is in {folder}."
    )


def trained(folder: Path) -> tuple[Any, Any]:
    """The environment that a folder's agent learned on, made to render, and the agent."""
    if not (folder / "run.json").is_file():
        raise InputError(f"There is no run.json in {folder}. Give a folder that `train` wrote.")
    env = _task(_read_run(folder)).build(render_mode="rgb_array")
    return env, agents.load(folder / "agent", env)


def _task(run: dict[str, Any]) -> Task:
    return make_task(run["env"], run["steps"], None, run["env_kwargs"], run["wrappers"])


def _read_run(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    try:
        run = json.loads(path.read_bytes())
        storage.check_format(run["format"], path)
        return {
            key: run[key] for key in ("env", "env_kwargs", "wrappers", "agent", "seed", "steps")
        }
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Restore it from a copy.") from None


def _asked(
    env: str | None,
    agent: str | None,
    steps: Any,
    seed: int | None,
    wrappers: tuple[str, ...],
    stored: dict[str, Any] | None,
    folder: Path,
) -> dict[str, Any]:
    """What `run.json` is to hold. A resumed run may change nothing but its length."""
    given: dict[str, Any] = {"agent": agent, "seed": seed, "wrappers": list(wrappers) or None}
    if env is not None:
        task = make_task(env)
        name = task.source if isinstance(task.source, str) else split_env(env)[0]
        given |= {"env": name, "env_kwargs": task.options}
    given = {key: value for key, value in given.items() if value is not None}
    if stored is None and not {"env", "agent"} <= given.keys():
        raise InputError(
            f"Name an environment and an agent: there is no run in {folder} to resume."
        )
    for key, value in given.items() if stored else ():
        if stored and _meaning(key, value) != _meaning(key, stored[key]):
            raise InputError(
                f"The run in {folder} has the {key} {stored[key]!r}, not {value!r}. Resume it as "
                "it is, or train into another folder."
            )
    run = {"format": storage.FORMAT, "seed": 0, "wrappers": [], "steps": 100_000} | given
    run |= stored or {}
    run["steps"] = whole(run["steps"] if steps is None else steps, "steps", 1, MOST_STEPS)
    return run | {"versions": runner.versions()}


def _meaning(key: str, value: Any) -> Any:
    if key != "agent":
        return describe(value)
    return [(canonical(name), describe(options)) for name, options in parse_learner(value)]


def _learn(cell: Cell, learner: Any, env: Any, path: Path, progress: bool) -> str:
    bar = tqdm(
        total=cell.task.budget,
        initial=learner.num_timesteps,
        unit="step",
        unit_scale=True,
        disable=not progress,
        **runner.bar_style(),
    )
    timer = checkpoints.Timer()

    def pause() -> None:
        bar.update(min(learner.num_timesteps, cell.task.budget) - bar.n)
        timer(lambda: checkpoints.save(learner, path))

    try:
        with bar:
            if cell.path == "deep":
                outcome = _learn_deep(cell.task, learner, pause)
            else:
                outcome = _learn_stepwise(cell.task, learner, env, pause)
    except KeyboardInterrupt:
        checkpoints.save(learner, path)
        raise
    checkpoints.save(learner, path)
    return outcome


def _learn_stepwise(task: Task, learner: Any, env: Any, pause: Callable[[], None]) -> str:
    earlier = learner.num_timesteps
    meter = metrics.Success(recent=np.zeros(100, bool))
    session = Session(env, learner, (learner.seed + earlier) % 2**63, meter)
    learner.begin()
    run = session.run
    try:
        for _ in session.chunks(task.budget - earlier):
            learner.num_timesteps = earlier + run.steps
            pause()
    finally:
        learner.num_timesteps = earlier + run.steps
    outcome = f"It earned {run.reward:,.6g} in {run.steps:,} steps and {run.episodes:,} episodes."
    return outcome + _successes(meter.recent[: meter.episodes])


def _learn_deep(task: Task, model: Any, pause: Callable[[], None]) -> str:
    from stable_baselines3.common.callbacks import BaseCallback

    class Pausing(BaseCallback):
        def _on_step(self) -> bool:
            return True

        def _on_rollout_start(self) -> None:
            pause()

    done = model.num_timesteps
    model.learn(task.budget - done, callback=Pausing(), reset_num_timesteps=not done)
    pause()
    if not (returns := [episode["r"] for episode in model.ep_info_buffer]):
        return "No episode has ended yet."
    outcome = f"Its last {len(returns)} episodes earned {np.mean(returns):,.4g} on average."
    return outcome + _successes(np.array(model.ep_success_buffer, bool))


def _successes(recent: Any) -> str:
    return f" {recent.sum()} of the last {len(recent)} reached the goal." if recent.any() else ""
