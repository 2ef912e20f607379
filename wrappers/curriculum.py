"""A curriculum: each episode is of the task on which the learner is changing fastest."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from exploregym import storage
from exploregym.errors import InputError
from exploregym.options import Configurable, option
from exploregym.problem import make_env


class Curriculum(Configurable, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Picks each episode's task by learning progress (Matiisen et al. 2017, the Window teacher).

    `env` is the final task, and `tasks` are the others, in any order. Each is an environment, an
    id, a function that makes one, or a dict of options that replace those of `env`. All need the
    same spaces. A task's progress is the size of the slope through its last `window` returns, so
    one that is mastered or out of reach has none, and one that is being forgotten has some. Tasks
    are drawn in proportion to it, but uniformly with chance `epsilon`, or when none has any.

    `info["task"]` is the position in `tasks`, or `len(tasks)` for the final one.
    """

    window: int = option(10, "The returns of each task that its slope is fitted to.", ge=2)
    epsilon: float = option(0.2, "The chance of a uniformly random task.", ge=0, le=1)

    def __init__(self, env: Any, tasks: Sequence[Any] = (), **options: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, tasks=tasks, _disable_deepcopy=True, **options
        )
        self.configure(options)
        final = _made(env, None)
        if not isinstance(tasks, list | tuple) or not tasks:
            raise InputError(
                "A curriculum needs tasks besides the final one. Give a list of environments, or "
                "of options for this one, as in tasks=[{'start': 5}, {'start': 3}]."
            )
        super().__init__(final)
        self.tasks = [*(_made(task, final) for task in tasks), final]
        for number, task in enumerate(self.tasks):
            for name in ("observation_space", "action_space"):
                if getattr(task, name) != getattr(final, name):
                    raise InputError(
                        f"Task {number} has the {name} {getattr(task, name)}, but the final task "
                        f"has {getattr(final, name)}. One agent learns all, so make them equal."
                    )
        self.returns = [collections.deque[float](maxlen=self.window) for _ in self.tasks]
        self.progress = np.zeros(len(self.tasks))
        self.episodes = np.zeros(len(self.tasks), np.int64)
        self.task, self._earned = len(tasks), 0.0
        self._rng = np.random.default_rng()
        self._seeds: dict[int, int] = {}  # For each task's first reset after a seeded one.

    def probabilities(self) -> NDArray[np.float64]:
        """Each task's chance of being the next."""
        uniform, total = np.full(len(self.tasks), 1 / len(self.tasks)), self.progress.sum()
        by_progress = self.progress / total if total > 0 else uniform
        return np.asarray(self.epsilon * uniform + (1 - self.epsilon) * by_progress)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
            self._seeds = dict(enumerate(self._rng.integers(2**31, size=len(self.tasks)).tolist()))
        self.task = int(self._rng.choice(len(self.tasks), p=self.probabilities()))
        self.env, self._earned = self.tasks[self.task], 0.0
        obs, info = self.env.reset(seed=self._seeds.pop(self.task, None), options=options)
        return obs, info | {"task": self.task}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._earned += float(info.get("extrinsic_reward", reward))
        if terminated or truncated:
            self.episodes[self.task] += 1
            self.returns[self.task].append(self._earned)
            self.progress[self.task] = abs(slope(self.returns[self.task]))
        return obs, reward, terminated, truncated, info | {"task": self.task}

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The spec that remakes the whole curriculum, whichever task is running."""
        running, self.env = self.env, self.tasks[-1]
        try:
            return super().spec
        finally:
            self.env = running

    def close(self) -> None:
        for task in self.tasks:
            task.close()

    def save(self, path: storage.PathLike) -> None:
        """Write what is known of the learner's progress to the one file `path`."""
        state = {"returns": self.returns, "episodes": self.episodes, "rng": self._rng}
        storage.write_tree(path, "curriculum", state)

    def load(self, path: storage.PathLike) -> None:
        """Go on from what `save` wrote, with the same tasks."""
        state = storage.read_tree(path, "curriculum")
        if len(state["returns"]) != len(self.tasks):
            raise InputError(
                f"{path} has {len(state['returns'])} tasks, and this curriculum has "
                f"{len(self.tasks)}. Give it the tasks with which it was saved."
            )
        self.returns = [collections.deque(kept, self.window) for kept in state["returns"]]
        self.progress = np.abs([slope(kept) for kept in self.returns])
        self.episodes, self._rng = state["episodes"], state["rng"]


def slope(values: Sequence[float]) -> float:
    """The least-squares slope against 0, 1, 2, …. It is exactly 0 if the values are all equal."""
    n = len(values)
    if n < 2:
        return 0.0
    moment = sum((i - (n - 1) / 2) * (value - values[0]) for i, value in enumerate(values))
    return 12 * moment / (n * (n * n - 1))


def _made(task: Any, final: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
    if isinstance(task, Mapping) and final is not None:
        if final.spec is None:
            raise InputError(
                "Tasks given as options need a final task from gymnasium.make. Give them as "
                "environments instead."
            )
        options = dict(task)
        limit = options.pop("max_episode_steps", final.spec.max_episode_steps)
        kwargs = final.spec.kwargs | options
        try:
            return gym.make(dataclasses.replace(final.spec, kwargs=kwargs, max_episode_steps=limit))
        except TypeError as error:
            raise InputError(f"Cannot make the task {task!r}: {error}") from error
    made = make_env(task) if isinstance(task, str) else task() if callable(task) else task
    if not isinstance(made, gym.Env):
        raise InputError(
            f"A task is one Gymnasium environment, an id, a function that makes one, or a dict of "
            f"options; got {task!r}."
        )
    return made
