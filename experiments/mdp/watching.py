"""Watching an agent, in a window or as a GIF, and playing an environment by keyboard."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import PIL.Image
import typer

from exploregym import storage
from exploregym.errors import InputError
from exploregym.options import Option
from exploregym.problem import make_env

_COUNT = Option(None, limits={"ge": 1}, hint=int)
_RATE = Option(None, limits={"gt": 0, "le": 50}, hint=float)
_CLEAR = "\x1b[2J\x1b[H"  # Typer drops it where the output is not a terminal.
_KEYS = {"left": "a", "right": "d", "up": "w", "down": "s", "jump left": "z", "jump right": "x"}
_ARROW_KEYS = {"\x1b[D": "a", "\x1b[C": "d", "\x1b[A": "w", "\x1b[B": "s"}
_TOY_TEXT = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("down", "up", "right", "left", "pick up", "drop off"),
}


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
    env = make_env(env, render_mode="rgb_array") if isinstance(env, str) else env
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
        with _Window(str(env.unwrapped)) as window:
            for frame in frames():
                window.show(frame)
                if "q" in window.keys_within(1 / rate):
                    break
    else:
        _write_gif(gif, frames(), rate)
    return returns


def play(
    env: str,
    env_kwargs: Mapping[str, Any] | None = None,
    window: bool = False,
    seed: int | None = None,
) -> list[float]:
    """Play by keyboard, in the terminal or a window, and return the finished episodes' returns.

    A digit takes that action, and so do the arrows or w, a, s and d where actions are moves; z and
    x jump. r starts again and q quits.
    """
    mode = "rgb_array" if window else "ansi"
    with make_env(env, **dict(env_kwargs or {}) | {"render_mode": mode}) as made:
        game = _Game(made, seed)
        if window:
            with _Window(game.help) as screen:
                screen.show(made.render(), game.status)
                while all(map(game.press, screen.keys_within(0.03))):
                    screen.show(made.render(), game.status)
        else:
            while True:
                typer.echo(f"{_CLEAR}{made.render()}\n{game.status}\n{game.help}")
                if not game.press(_read_key()):
                    break
    return game.returns


class _Game:
    def __init__(self, env: Any, seed: int | None) -> None:
        space, base = env.action_space, env.unwrapped
        if not isinstance(space, gym.spaces.Discrete) or space.n > 10:
            raise InputError(f"The keyboard can play up to 10 discrete actions, not {space}.")
        if env.render_mode not in env.metadata.get("render_modes", ()):
            remedy = "Play it in a window." if env.render_mode == "ansi" else "Play it as text."
            raise InputError(f"{base} has no {env.render_mode} rendering. {remedy}")
        names = getattr(base, "action_names", None) or _TOY_TEXT.get(type(base).__name__)
        names = [str(name) for name in names or [f"action {i}" for i in range(space.n)]]
        keys = [_KEYS.get(name, str(i)) for i, name in enumerate(names)]
        self.actions = {
            k: int(space.start) + i for i, key in enumerate(keys) for k in (key, str(i))
        }
        self.help = ", ".join(f"{key}: {name}" for key, name in zip(keys, names, strict=True))
        self.help += ", r: restart, q: quit"
        self.env, self.returns = env, list[float]()
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.env.reset(seed=seed)
        self.steps, self.total, self.over = 0, 0.0, False
        self.status = "step 0, return 0"

    def press(self, key: str) -> bool:
        """Obey a key, and say whether to go on."""
        if key == "r" or (self.over and key in self.actions):
            self.restart()
        elif key in self.actions:
            _, reward, terminated, truncated, info = self.env.step(self.actions[key])
            self.steps, self.total = self.steps + 1, self.total + float(reward)
            self.status = f"step {self.steps}, reward {reward:g}, return {self.total:g}"
            if terminated or truncated:
                ending = "The episode has ended" if terminated else "Out of time"
                self.status += f". {'Success' if info.get('is_success') else ending}."
                self.over = True
                self.returns.append(self.total)
        return key != "q"


def _read_key() -> str:
    """One key, or one character where the input is piped. Its end quits."""
    try:
        key = typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
    except EOFError:
        return "q"
    return "q" if key in ("", "\x1b") else _ARROW_KEYS.get(key, key.lower())


class _Window:
    def __init__(self, title: str) -> None:
        try:
            import pygame
        except ImportError:
            raise InputError(
                "A window needs pygame: pip install pygame-ce. Without it, watch can "
                "write a GIF, and play works in the terminal."
            ) from None
        self.pygame, self.title = pygame, title

    def __enter__(self) -> "_Window":
        try:
            self.pygame.display.init()
        except self.pygame.error as error:
            raise InputError(f"Cannot open a window ({error}). Write a GIF instead.") from None
        if self.pygame.display.get_driver() == "offscreen":
            self.pygame.display.quit()
            raise InputError("There is no screen for a window. Write a GIF, or play as text.")
        return self

    def __exit__(self, *error: object) -> None:
        self.pygame.display.quit()

    def show(self, frame: Any, status: str = "") -> None:
        display, size = self.pygame.display, frame.shape[1::-1]
        screen = display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = display.set_mode(size)
        self.pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
        display.set_caption(f"{status}   {self.title}".strip())
        display.flip()

    def keys_within(self, seconds: float) -> list[str]:
        """The keys pressed while it waits. Closing the window, like Escape, counts as q."""
        pygame = self.pygame
        pygame.time.wait(round(1000 * seconds))
        events = [e for e in pygame.event.get() if e.type in (pygame.QUIT, pygame.KEYDOWN)]
        names = ["q" if e.type == pygame.QUIT else pygame.key.name(e.key) for e in events]
        return [(_KEYS | {"escape": "q"}).get(name, name) for name in names]


def _plain(action: Any) -> Any:
    """`predict` gives a single action as an array, which toy-text tables cannot look up."""
    return np.asarray(action).item() if np.ndim(action) == 0 else action


def _write_gif(path: storage.PathLike, frames: Iterator[Any], fps: float) -> None:
    method = PIL.Image.Quantize.FASTOCTREE
    images = (PIL.Image.fromarray(frame).quantize(method=method) for frame in frames)
    with storage.atomic_write(path) as file:
        options = {"append_images": images, "duration": 1000 / fps, "loop": 0}
        next(images).save(file, "GIF", save_all=True, **options)
