"""`with_bonus` for the best-known bonuses, as wrapper classes."""

from typing import Any, ClassVar

import gymnasium as gym

from exploregym.wrappers.making import with_bonus
from exploregym.wrappers.single import BonusEnv


class _Named(BonusEnv):
    """Given a vector environment, the class makes the adapter for that instead."""

    spelling: ClassVar[str]

    def __new__(cls, env: Any = None, **options: Any) -> Any:
        if env is None or isinstance(env, gym.Env):
            return super().__new__(cls)
        return with_bonus(env, cls.spelling, **options)

    def __init__(self, env: Any, **options: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **options)
        super().__init__(env, self.spelling, **options)


class CountBonus(_Named):
    """`with_bonus(env, "count", **options)`."""

    spelling = "count"


class HashBonus(_Named):
    """`with_bonus(env, "hash", **options)`."""

    spelling = "hash"


class PseudoCountBonus(_Named):
    """`with_bonus(env, "pseudo-count", **options)`."""

    spelling = "pseudo-count"


class ICMBonus(_Named):
    """`with_bonus(env, "icm", **options)`."""

    spelling = "icm"


class RNDBonus(_Named):
    """`with_bonus(env, "rnd", **options)`."""

    spelling = "rnd"
