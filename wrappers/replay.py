"""Bonuses that are worked out afresh when a replay buffer is sampled."""

from typing import Any

import numpy as np
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.her import HerReplayBuffer

from exploregym import stack
from exploregym.errors import InputError
from exploregym.wrappers.base import Transitions
from exploregym.wrappers.parts import Part, is_picture, mapped
from exploregym.wrappers.single import BonusEnv
from exploregym.wrappers.stream import Stream
from exploregym.wrappers.vec_env import BonusVecEnv, vec_layers


def recompute_in_replay(model: Any) -> Any:
    """Make an off-policy SB3 model learn from today's bonus, not the one paid at collection.

    Call it on a model whose environment has a bonus, and again after `load` or
    `load_replay_buffer`. It works with any of SB3's buffers but HER's. It returns the model.
    """
    if not isinstance(model, OffPolicyAlgorithm):
        raise InputError(
            f"{type(model).__name__} has no replay buffer, so its bonus is never stale."
        )
    buffer: Any = model.replay_buffer
    if isinstance(buffer, HerReplayBuffer):
        raise InputError(
            "HER replaces the rewards, and would lose the bonus. Use one or the other."
        )
    streams = streams_of(model.env)
    if len(streams) != 1 or len(streams[0].everyone) != model.n_envs:
        raise InputError(
            "Recomputing needs one bonus on the whole environment, in this process. "
            "Write with_bonus(make_vec_env(…), 'count+rnd'), with + for several."
        )
    if isinstance(buffer.rewards, FreshRewards):
        buffer.rewards.stream = streams[0]
    else:
        buffer.rewards = FreshRewards(buffer, streams[0])
    return model


def streams_of(venv: Any) -> list[Stream]:
    """The bonuses at work on an SB3 environment, but for any in other processes."""
    if venv is None:
        return []
    layers = list(vec_layers(venv))
    streams = [layer.stream for layer in layers if isinstance(layer, BonusVecEnv)]
    singles = (layer for env in getattr(layers[-1], "envs", ()) for layer in stack.layers(env))
    return streams + [layer.stream for layer in singles if isinstance(layer, BonusEnv)]


class FreshRewards:
    """Stands in for a buffer's array of rewards, and so serves any class of buffer.

    It keeps each transition as the bonus saw it, with its episodic factor, since frames may be
    stacked and actions rescaled on the way to the buffer. Pictures that the buffer holds as they
    are, or transposed, are read from there.
    """

    def __init__(self, buffer: Any, stream: Stream) -> None:
        self.buffer = buffer
        self.stream: Stream | None = stream
        self.stored = buffer.rewards  # As paid: rows from before this began keep them.
        self.shape = self.stored.shape
        self.recorded = np.zeros(self.shape[0], bool)
        self.factors = np.zeros((*self.shape, len(stream.terms)))
        self.columns: dict[Any, Any] = {}
        self.shared: dict[Any, tuple[int, ...]] = {}  # The axes that turn the buffer's into ours.

    def __setitem__(self, row: int, paid: Any) -> None:
        stream = self.attached()
        self.stored[row], self.recorded[row] = paid, stream.last is not None
        if stream.last is None:
            return
        (batch, factors), stream.last = stream.last, None
        self.factors[row] = np.transpose(factors)
        for name in ("action", "reward", "terminated", "truncated"):
            self.keep(name, row, getattr(batch, name))
        for part in stream.bonus.parts:
            if not self.columns.keys() & {("obs", part.path)} and self.is_shared(part, row, batch):
                continue
            for name in ("obs", "next_obs"):
                self.keep((name, part.path), row, part.pick(getattr(batch, name)))

    def __getitem__(self, where: Any) -> Any:
        stream = self.attached()
        rows, copies = np.broadcast_arrays(*where)
        rewards = self.stored[rows, copies]
        fresh = self.recorded[rows]
        at = rows[fresh], copies[fresh]
        if fresh.any():
            parts = stream.bonus.parts
            obs = mapped(parts, lambda part: self.read("obs", part, at))
            after = mapped(parts, lambda part: self.read("next_obs", part, at))
            action, reward, terminated, truncated = (
                self.columns[name][at] for name in ("action", "reward", "terminated", "truncated")
            )
            batch = Transitions(obs, action, reward, after, terminated, truncated, at[1])
            rewards[fresh] = stream.pay_again(batch, self.factors[at].T)
        return rewards

    def keep(self, name: Any, row: int, values: Any) -> None:
        if name not in self.columns:
            self.columns[name] = np.zeros((self.shape[0], *values.shape), values.dtype)
        self.columns[name][row] = values

    def is_shared(self, part: Part, row: int, batch: Transitions) -> bool:
        if part.path not in self.shared and is_picture(part.space) and len(part.space.shape) == 3:
            try:
                theirs = part.pick(self.buffer.next_observations)[row]
            except (AttributeError, LookupError):
                return False
            for axes in ((0, 1, 2, 3), (0, 2, 3, 1)):
                if np.array_equal(theirs.transpose(axes), part.pick(batch.next_obs)):
                    self.shared[part.path] = axes
        return part.path in self.shared

    def read(self, name: str, part: Part, at: Any) -> Any:
        if part.path not in self.shared:
            return self.columns[name, part.path][at]
        theirs = self.buffer.observations if name == "obs" else self.buffer.next_observations
        return part.pick(theirs)[at].transpose(self.shared[part.path])

    def attached(self) -> Stream:
        if self.stream is None:
            raise InputError("Call recompute_in_replay(model) again after loading a replay buffer.")
        return self.stream

    def __getstate__(self) -> dict[str, Any]:
        """A saved buffer must not carry a copy of the bonus, which would go stale."""
        return vars(self) | {"stream": None}
