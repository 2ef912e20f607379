"""Bandits, MDPs and gridworlds. Importing this package registers their Gymnasium ids."""

from typing import TYPE_CHECKING

import gymnasium as gym

from exploregym.envs import bandits, grids, mdps, structured
from exploregym.envs.limits import limited_to
from exploregym.lazy import exports

if TYPE_CHECKING:
    from exploregym.envs.vec_env import make_vec_env as make_vec_env
    from exploregym.envs.vector import make_vec as make_vec

IDS: list[str] = []

for _family in (bandits, mdps, grids, structured):
    for _id, (_target, _limit) in _family.IDS.items():
        _entry_point = f"{_family.__name__}.{_target}"
        gym.register(_id, _entry_point, disable_env_checker=True, **limited_to(_limit))
        IDS.append(_id)

_HOMES = {"make_vec": "vector", "make_vec_env": "vec_env"}
__getattr__, __dir__ = exports(__name__, _HOMES)
