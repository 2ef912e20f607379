"""Bandits, MDPs and gridworlds. Importing this package registers their Gymnasium ids."""

import gymnasium as gym

from exploregym.envs import bandits, grids, mdps, structured
from exploregym.envs.limits import fit_limit

IDS: list[str] = []

for _family in (bandits, mdps, grids, structured):
    for _id, (_target, _limit) in _family.IDS.items():
        _entry_point = f"{_family.__name__}.{_target}"
        gym.register(_id, _entry_point, max_episode_steps=_limit, disable_env_checker=True)
        IDS.append(_id)

for _id in (*mdps.IDS, *grids.IDS):
    fit_limit(_id)
