"""A bonus on a Gymnasium vector environment, in any of its three autoreset modes."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from exploregym.wrappers.base import Bonus, Transitions
from exploregym.wrappers.parts import copied, parts_of, put, taken
from exploregym.wrappers.stream import Combine, Stream


class BonusVectorEnv(VectorWrapper):
    """Adds one shared bonus to the rewards of all copies."""

    def __init__(self, env: Any, bonus: Bonus, combine: Combine | None = None) -> None:
        super().__init__(env)
        self.bonus = bonus.attach(env.single_observation_space, env.single_action_space)
        self.stream = Stream(bonus, env.num_envs, combine)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._actions = parts_of(env.single_action_space)
        self._restarting = np.zeros(env.num_envs, bool)
        self._stacked = _has_bonus(env)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        obs, infos = self.env.reset(seed=seed, options=options)
        self._restarting &= ~chosen
        self._arrive(obs, chosen)
        return obs, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        obs, rewards, terminated, truncated, infos = self.env.step(actions)
        parts, ended = self.bonus.parts, terminated | truncated
        after, starting = copied(parts, obs), self._restarting
        # With NEXT_STEP, the step after an ending only resets: it is no transition.
        real = np.flatnonzero(~self._restarting)
        if self._mode == AutoresetMode.NEXT_STEP:
            self._restarting = ended
        elif self._mode == AutoresetMode.SAME_STEP:
            starting = ended
            for copy in np.flatnonzero(ended).tolist():
                put(parts, after, copy, infos["final_obs"][copy])
        extrinsic = np.array(rewards, np.float64)
        paid, intrinsic = extrinsic.copy(), np.zeros(self.num_envs)
        if real.size:
            before, after = taken(parts, self._obs, real), taken(parts, after, real)
            done = taken(self._actions, actions, real)
            ends = terminated[real], truncated[real]
            batch = Transitions(before, done, extrinsic[real], after, *ends, real)
            paid[real], intrinsic[real] = self.stream.pay(batch)
        self._arrive(obs, starting)
        if self._stacked:
            extrinsic, intrinsic = infos["extrinsic_reward"], intrinsic + infos["intrinsic_reward"]
        infos = dict(infos, extrinsic_reward=extrinsic, intrinsic_reward=intrinsic)
        for mask in ("_extrinsic_reward", "_intrinsic_reward"):
            infos[mask] = np.ones(self.num_envs, bool)
        return obs, paid, terminated, truncated, infos

    def _arrive(self, obs: Any, starting: Any) -> None:
        self._obs = copied(self.bonus.parts, obs)
        if (copies := np.flatnonzero(starting)).size:
            self.stream.begin(copies, taken(self.bonus.parts, obs, copies))


def _has_bonus(env: VectorEnv[Any, Any, Any]) -> bool:
    while isinstance(env, VectorWrapper) and not isinstance(env, BonusVectorEnv):
        env = env.env
    return isinstance(env, BonusVectorEnv)
