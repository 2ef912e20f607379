"""What each bonus adds to the cost of a transition, beside RLeXplore, as a Markdown table.

    python -m venv --system-site-packages rlexplore
    rlexplore/bin/pip install --no-deps rllte-core==1.0.1 termcolor pynvml nvidia-ml-py
    python benchmarks/bonus_cost.py --peer rlexplore/bin/python

Both libraries get the same recording of eight copies of flattened DoorKey-8x8, with their default
settings, on one thread; scoring and training are both counted. Ours runs as a user's would, through
the SB3 adapter, and the cost of replaying the recording is taken off. RLeXplore is called directly,
once a step and once a rollout of 128 steps. `--limits` also measures CTS and a large count table.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gymnasium as gym
import numpy as np

COPIES, ROLLOUT, WARM, TIMED = 8, 128, 3, 5  # The last two count rollouts.
SPACES = gym.spaces.Box(0, 255, (147,), np.uint8), gym.spaces.Discrete(7)
PEERS = {
    "rnd": "RND",
    "icm": "ICM",
    "disagreement": "Disagreement",
    "ride": "RIDE",
    "re3": "RE3",
    "ngu": "NGU",
    "e3b": "E3B",
}


def record():
    from minigrid.wrappers import ImgObsWrapper
    from stable_baselines3.common.env_util import make_vec_env

    def make():
        return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make("MiniGrid-DoorKey-8x8-v0")))

    venv = make_vec_env(make, COPIES, seed=0)
    actions = np.random.default_rng(0).integers(7, size=((WARM + TIMED) * ROLLOUT, COPIES))
    first = venv.reset()
    obs, rewards, dones, _ = zip(*map(venv.step, actions), strict=True)
    return {"obs": np.array([first, *obs]), "actions": actions, "rewards": rewards, "dones": dones}


def microseconds(rollout):
    """The median CPU time of a transition, over the rollouts after the first few."""
    times = []
    for number in range(WARM + TIMED):
        started = time.process_time()
        rollout(range(number * ROLLOUT, (number + 1) * ROLLOUT))
        times.append(time.process_time() - started)
    return float(np.median(times[WARM:])) / (ROLLOUT * COPIES) * 1e6


def ours(tape, name):
    from stable_baselines3.common.vec_env import DummyVecEnv

    import exploregym as eg

    class Blank(gym.Env):
        observation_space, action_space = SPACES

    class Replayed(DummyVecEnv):
        def reset(self):
            self.now = 0
            return tape["obs"][0]

        def step_wait(self):
            self.now += 1
            obs, dones = tape["obs"][self.now], tape["dones"][self.now - 1]
            infos = [{"terminal_observation": o} for o in obs]
            return obs, tape["rewards"][self.now - 1], dones, infos

    venv = Replayed([Blank] * COPIES)
    venv = eg.wrappers.with_bonus(venv, name) if name else venv
    venv.reset()

    def rollout(steps):
        for t in steps:
            venv.step(tape["actions"][t])

    return microseconds(rollout)


def theirs(tape, class_name):
    import torch
    from rllte.xplore import reward

    obs = torch.as_tensor(tape["obs"]).float()
    dones = torch.as_tensor(tape["dones"])
    columns = {
        "observations": obs[:-1],
        "actions": torch.as_tensor(tape["actions"]),
        "rewards": torch.as_tensor(tape["rewards"]),
        "terminateds": dones,
        "truncateds": dones,
        "next_observations": obs[1:],
    }
    # Its constructor steps the environment to fit its normaliser.
    steps = iter(np.resize(np.arange(len(obs)), 10**5).tolist())
    envs = SimpleNamespace(
        observation_space=gym.spaces.Box(0, 255, (147,)),
        action_space=SPACES[1],
        unwrapped=SimpleNamespace(num_envs=COPIES),
        reset=lambda: (obs[0], {}),
        step=lambda actions: (obs[next(steps)], 0, 0, 0, {}),
    )
    bonus = getattr(reward, class_name)(envs)
    bonus.mrs = 5.0  # Its NGU reads this option, but never stores it.

    def rollout(steps):
        for t in steps:
            bonus.watch(**{name: column[t] for name, column in columns.items()})
        bonus.compute({name: column[steps.start : steps.stop] for name, column in columns.items()})

    return microseconds(rollout)


def cts_frames_a_second():
    """Scoring and learning, on frames of the real game under random play."""
    import ale_py

    import exploregym as eg

    gym.register_envs(ale_py)
    game = gym.make("ALE/MontezumaRevenge-v5", frameskip=1)
    env = gym.wrappers.AtariPreprocessing(game, screen_size=42)
    env.reset(seed=0)
    env.action_space.seed(0)
    frames = []
    for _ in range(2000):
        frame, _, terminated, truncated, _ = env.step(env.action_space.sample())
        frames.append(frame)
        if terminated or truncated:
            env.reset()
    density = eg.wrappers.PseudoCount(env).density
    density.log_probs(density.read(np.array(frames[:1])))
    started = time.process_time()
    for batch in np.reshape(frames, (-1, COPIES, 42, 42)):
        density.log_probs(levels := density.read(batch))
        density.update(levels)
    return len(frames) / (time.process_time() - started)


def table_megabytes():
    """How far the process's peak memory rises while ten million observations are counted."""
    import exploregym as eg

    bonus = eg.wrappers.Count().attach(gym.spaces.Box(0, 10**7, (16,), np.int32), SPACES[1])
    rows, before = np.zeros((10_000, 16), np.int32), None
    for start in range(0, 10**7, len(rows)):
        rows[:, 3] = np.arange(start, start + len(rows))
        bonus.update(eg.wrappers.Transitions(rows, None, rows[:, 0], rows, None, None, None))
        before = before or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert bonus.tally.numbering.size == 10**7
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bonuses", nargs="*", help="by default, all")
    parser.add_argument("--peer", help="a Python interpreter that has RLeXplore")
    parser.add_argument("--limits", action="store_true", help="also CTS and a large count table")
    parser.add_argument("--tape", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.tape:
        tape = dict(np.load(options.tape))
        print(json.dumps({name: theirs(tape, cls) for name, cls in PEERS.items()}))
        return
    from exploregym.registry import BONUSES

    if options.limits:
        print(f"Ten million counts: {table_megabytes():.0f} MB at the peak.", flush=True)
        print(f"CTS: {cts_frames_a_second():,.0f} frames of 42×42 a CPU-second.\n")
    tape, peer = {name: np.array(column) for name, column in record().items()}, {}
    if options.peer:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(file := Path(folder, "tape.npz"), **tape)
            command = [options.peer, __file__, "--tape", file]
            peer = json.loads(subprocess.check_output(command).splitlines()[-1])
    print("| Bonus | µs a transition | RLeXplore | Share of its cost |\n|---|---|---|---|")
    replaying = ours(tape, None)
    for name in options.bonuses or BONUSES:
        cost, other = ours(tape, name) - replaying, "rnd" if name in ("count", "hash") else name
        beside = ["", ""]
        if other in peer:
            label = "" if other == name else " (RND)"
            beside = [f"{peer[other]:.1f}{label}", f"{cost / peer[other]:.0%}"]
        print(f"| `{name}` | {cost:.1f} | {' | '.join(beside)} |")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
