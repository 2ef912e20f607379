"""Playing an environment by keyboard."""

import sys
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import typer

from exploregym.errors import InputError
from exploregym.experiments.mdp.actions import action_names
from exploregym.experiments.mdp.window import KEYS, Window
from exploregym.problem import make_env
from exploregym.rng import as_seed

_CLEAR = "\x1b[2J\x1b[H"  # Typer drops it where the output is not a terminal.
_ARROW_KEYS = {"\x1b[D": "a", "\x1b[C": "d", "\x1b[A": "w", "\x1b[B": "s"}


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
            with Window(game.help) as screen:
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
        names = action_names(base, int(space.n))
        keys = [KEYS.get(name, str(i)) for i, name in enumerate(names)]
        self.actions = {
            k: int(space.start) + i for i, key in enumerate(keys) for k in (key, str(i))
        }
        self.help = ", ".join(f"{key}: {name}" for key, name in zip(keys, names, strict=True))
        self.help += ", r: restart, q: quit"
        self.env, self.returns = env, list[float]()
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.env.reset(seed=None if seed is None else as_seed(seed))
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
