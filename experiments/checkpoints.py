"""Saving an agent in mid-run, with all that it needs to go on."""

import time
from pathlib import Path
from typing import Any

from exploregym import agents, storage

SECONDS_BETWEEN = 60.0
# All that `save` may write, after the name that it is given.
SUFFIXES = ("", ".zip", ".replay")


class Timer:
    """Says when to save: each minute, or less often if that would take a twentieth of the time."""

    def __init__(self) -> None:
        self.due = time.monotonic() + SECONDS_BETWEEN

    def __call__(self, save: Any) -> None:
        if (started := time.monotonic()) >= self.due:
            save()
            ended = time.monotonic()
            self.due = ended + SECONDS_BETWEEN * max(1, (ended - started) / 3)


def save(agent: Any, path: Path) -> None:
    """SB3 leaves a replay buffer out of a model's file, so that gets one of its own."""
    if getattr(agent, "replay_buffer", None) is not None:
        with storage.atomic_write(path.with_suffix(".replay")) as file:
            agent.save_replay_buffer(file)
    agent.save(path)


def load(path: Path, env: Any) -> Any:
    agent = agents.load(path, env)
    if hasattr(agent, "load_replay_buffer") and path.with_suffix(".replay").exists():
        agent.load_replay_buffer(path.with_suffix(".replay"))
    return agent
