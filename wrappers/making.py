"""Bonuses from their names, and `with_bonus`."""

import sys
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.errors import InputError, unknown
from exploregym.registry import BONUSES, ENCODERS, import_object
from exploregym.rng import as_seed
from exploregym.spelling import Part, parse_learner
from exploregym.wrappers.base import Bonus, Sum
from exploregym.wrappers.encoders import Encoder
from exploregym.wrappers.stream import Combine


def with_bonus(
    env: Any, bonus: Any = "count", *, combine: Combine | None = None, **options: Any
) -> Any:
    """`env` with an exploration bonus added to its rewards. The result's `bonus` is that bonus.

    `env` is a Gymnasium `Env` or `VectorEnv`, or an SB3 `VecEnv`. `bonus` is a spelling such as
    `"rnd"` or `"count:scale=0.1+icm"`, a `Bonus` class, or a `Bonus`; `options` go to it.
    `combine(intrinsic, extrinsic)` replaces the sum of the two; it takes and returns arrays.
    """
    if isinstance(env, gym.Env):
        from exploregym.wrappers.single import BonusEnv

        return BonusEnv(env, bonus, combine, **options)
    if isinstance(env, gym.vector.VectorEnv):
        from exploregym.wrappers.vector import BonusVectorEnv

        return BonusVectorEnv(env, as_bonus(bonus, **options), combine)
    sb3 = sys.modules.get("stable_baselines3.common.vec_env")
    if sb3 is not None and isinstance(env, sb3.VecEnv):
        from exploregym.wrappers.vec_env import beneath_normalizing

        return beneath_normalizing(env, as_bonus(bonus, **options), combine)
    raise InputError(
        f"A bonus wraps a Gymnasium Env or VectorEnv, or an SB3 VecEnv, not {env!r}. "
        "Make one with gymnasium.make."
    )


def with_encoder(env: gym.Env[Any, Any], encoder: Any = "grid", **options: Any) -> Any:
    """`env` with an encoder's codes as its observations. The result's `encoder` is that encoder."""
    from exploregym.wrappers.single import EncodedEnv

    return EncodedEnv(env, encoder, **options)


def as_bonus(given: Any, **options: Any) -> Bonus:
    """A bonus from its spelling or class, or the very one given."""
    if isinstance(given, str):
        return bonus_from(parse_learner(given), **options)
    if isinstance(given, type) and issubclass(given, Bonus):
        return given(**options)
    if not isinstance(given, Bonus):
        raise InputError(f"Give a bonus's name, such as 'count', or a Bonus; got {given!r}.")
    if options and given.attached:
        raise InputError(f"This bonus is already in use. Give {sorted(options)} when making it.")
    if options:
        usual = given.check_options({"raw": given.raw})
        changed = {name: value for name, value in given.options.items() if value is not usual[name]}
        given.seed = as_seed(options.pop("seed", given.seed))
        given.configure(changed | options)
    return given


def sort_extras(extras: Sequence[Part]) -> tuple[list[tuple[Any, Any]], list[tuple[Any, Any]]]:
    """The bonuses among `extras`, and the encoder if there is one: each a class and its options."""
    found = [(_class_named(name), options) for name, options in extras]
    encoders = [pair for pair in found if issubclass(pair[0], Encoder)]
    if len(encoders) > 1:
        raise InputError("A learner takes one encoder. Keep one.")
    return [pair for pair in found if issubclass(pair[0], Bonus)], encoders


def bonus_from(extras: Sequence[Part], seed: int | None = 0, **options: Any) -> Bonus:
    """The sum of the bonuses among `extras`. An encoder among them serves each."""
    bonuses, encoders = sort_extras(extras)
    if not bonuses:
        name = extras[0].name
        raise InputError(
            f"{name} is an encoder, which serves a bonus. Add one, as in {name}+count."
        )
    terms = []
    for (cls, written), own in zip(bonuses, seeds_from(seed, len(bonuses)), strict=True):
        for coder, given in encoders:
            written = written | {"encoder": coder(seed=own, **given)}
        terms.append(cls(seed=own, **written | options))
    return terms[0] if len(terms) == 1 else Sum(bonuses=terms)


def seeds_from(seed: int | None, count: int) -> list[int]:
    """The seed itself, and then unrelated ones."""
    first = as_seed(seed)
    return [first, *np.random.SeedSequence(first).generate_state(count - 1).tolist()]


def _class_named(name: str) -> Any:
    for registry in (BONUSES, ENCODERS):
        if name in registry:
            return registry[name]
    if "." not in name:
        raise unknown("bonus or encoder", name, [*BONUSES, *ENCODERS])
    cls = import_object(name)
    if not (isinstance(cls, type) and issubclass(cls, Bonus | Encoder)):
        raise InputError(f"{name} is neither a Bonus nor an Encoder. Subclass one of them.")
    return cls
