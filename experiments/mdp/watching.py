"""Watching an agent, in a window or as a GIF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from exploregym import storage
from exploregym.errors import InputError
from exploregym.experiments.mdp.window import Window
from exploregym.options import Option
from exploregym.problem import as_env, make_env
from exploregym.rng import as_seed

_COUNT = Option(None, limits={"ge": 1}, hint=int)
_RATE = Option(None, limits={"gt": 0, "le": 50}, hint=float)


def watch(
    env: Any,
    agent: Any,
    gif: storage.PathLike | None = None,
    *,
    episodes: int = 1,
    steps: int = 500,
    deterministic: bool = True,
    seed: int | None = 0,
    fps: float | None = None,
    overwrite: bool = False,
) -> list[float]:
    """Show an agent's episodes in a window, or write them to `gif`, and return their returns.

    `env` is an id, or an environment made with `render_mode="rgb_array"`. Each episode is shown
    for at most `steps` steps. The agent does not learn.
    """
    episodes, steps = _COUNT.check(episodes, "episodes"), _COUNT.check(steps, "steps")
    env = make_env(env, render_mode="rgb_array") if isinstance(env, str) else as_env(env)
    seed = None if seed is None else as_seed(seed)
    if not hasattr(agent, "predict"):
        raise InputError(f"A {type(agent).__name__} has no predict method. Give an agent.")
    if env.render_mode != "rgb_array":
        raise InputError("To watch an environment, make it with render_mode='rgb_array'.")
    rate = _RATE.check(min(env.metadata.get("render_fps", 4), 50) if fps is None else fps, "fps")
    if gif is not None and Path(gif).expanduser().exists() and not overwrite:
        raise InputError(f"{gif} already exists. Choose another name, or ask to overwrite it.")
    returns: list[float] = []

    def frames() -> Iterator[Any]:
        for episode in range(episodes):
            obs, _ = env.reset(seed=None if episode else seed)
            returns.append(0.0)
            yield env.render()
            memory = None
            for _ in range(steps):
                action, memory = agent.predict(obs, state=memory, deterministic=deterministic)
                obs, reward, terminated, truncated, _ = env.step(_plain(action))
                returns[-1] += float(reward)
                yield env.render()
                if terminated or truncated:
                    break
            yield from [env.render()] * 3  # Rest on the ending.

    if gif is None:
        with Window(str(env.unwrapped)) as window:
            for frame in frames():
                window.show(frame)
                if "q" in window.keys_within(1 / rate):
                    break
    else:
        _write_gif(gif, frames(), rate)
    return returns


def _plain(action: Any) -> Any:
    """`predict` gives a single action as an array, which toy-text tables cannot look up."""
    return np.asarray(action).item() if np.ndim(action) == 0 else action


def _write_gif(path: storage.PathLike, frames: Iterator[Any], fps: float) -> None:
    method = PIL.Image.Quantize.FASTOCTREE
    images = (PIL.Image.fromarray(frame).quantize(method=method) for frame in frames)
    with storage.atomic_write(path) as file:
        options = {"append_images": images, "duration": 1000 / fps, "loop": 0}
        next(images).save(file, "GIF", save_all=True, **options)
