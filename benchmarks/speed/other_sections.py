"""Environments, bonuses, `solve`, start-up, scaling and memory."""

import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from figures import Figure
from problems import BERNOULLI, MDPS
from timing import measure

import exploregym as eg
from exploregym.registry import BONUSES

SCRIPTS = Path(__file__).parents[1]
PAIRS = ("ucb1", BERNOULLI), ("thompson", BERNOULLI), ("q-learning", "RiverSwim-v0")
LARGE = {
    BERNOULLI: {"n_arms": 1000},
    "Bandit-Gaussian-v0": {"n_arms": 1000},
    "Bandit-Drifting-v0": {"n_arms": 1000},
    "Bandit-Linear-v0": {"n_arms": 100, "n_features": 50},
    "RiverSwim-v0": {"size": 10_000},
    "RandomMDP-v0": {"size": 10_000},
    "DeepSea-v0": {"size": 100},
    "GridWorld-v0": MDPS["10,000 states"][1],
    "MiniMontezuma-v0": {"level": "large"},
}


def script(name):
    """The functions of a script in benchmarks/."""
    return runpy.run_path(str(SCRIPTS / f"{name}.py"))


def step_rate(env_id, options, seconds):
    """Random actions, drawn beforehand, with a reset at each episode's end."""
    env = gym.make(env_id, **options)
    env.action_space.seed(0)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(50)]
    actions = [action if np.ndim(action) else int(action) for action in actions] * 100

    def play(steps):
        for action in actions[:steps]:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset(seed=0 if truncated and env_id == "Bandit-Replay-v0" else None)

    steps, spent, _ = measure(play, len(actions), seconds)
    return steps / spent


def steps(rivals, budget):
    """`gym.make(id).step` for every id, beside Gymnasium's FrozenLake."""
    cases = [(env_id, "Default", {}) for env_id in eg.envs.IDS]
    cases += [(env_id, "Large", options) for env_id, options in LARGE.items()]
    cases += [("MiniMontezuma-v0", "Pixels", {"obs": "pixels"})]
    for env_id, size, options in budget.chosen(cases):
        theirs = {"FrozenLake": step_rate("FrozenLake-v1", {}, budget.seconds(0.02))}
        ours = step_rate(env_id, options, budget.seconds(0.02))
        yield Figure(f"`{env_id}`", size, ours, theirs, None if size == "Pixels" else 2)


def vector_steps(rivals, budget):
    """The native vector environments, stepped from Python. The Bernoulli bandit has two arms."""
    faces = {"`make_vec`": eg.envs.make_vec, "`make_vec_env`": eg.envs.make_vec_env}
    ids = {BERNOULLI: {"means": [0.1, 0.9]}, "RiverSwim-v0": {}, "MiniMontezuma-v0": {}}
    for env_id, options in budget.chosen(list(ids.items())):
        for face, make in faces.items():
            for copies in (8, 1024):
                env, actions = make(env_id, copies, **options), np.arange(copies) % 2
                env.reset()

                def play(steps, env=env, actions=actions):
                    for _ in range(steps):
                        env.step(actions)

                steps, spent, _ = measure(play, 2000, budget.seconds(0.1))
                figure = Figure(f"`{env_id}`, {face}", f"{copies} copies", copies * steps / spent)
                if env_id == BERNOULLI and face == "`make_vec`":
                    limits = {"most": 2000, "seconds": budget.seconds(0.1)}
                    if timing := rivals.time("JAX", "gymnax_bandit", copies, **limits):
                        figure.rivals = {"gymnax": copies * timing.rate}
                    figure.target = 2 if copies == 1024 else None
                yield figure


def solving(rivals, budget):
    """`eg.solve` beside a SciPy sparse loop, by `benchmarks/solve.py`."""
    for states in (budget.steps(10_000), budget.steps(1_000_000)):
        for name, ours, theirs in script("solve")["timings"](states):
            rival = {"SciPy": 1000 * theirs}
            yield Figure(name, f"{states:,} states", 1000 * ours, rival, 2, unit="ms")


def bonuses(rivals, budget):
    """What each bonus adds to a transition, beside RLeXplore, by `benchmarks/bonus_cost.py`."""
    names = [name for (name,) in budget.chosen([(name,) for name in BONUSES])]
    if not names:
        return
    peer = ["--peer", python] if (python := rivals.python("RLeXplore")) else []
    printed, _ = launched(SCRIPTS / "bonus_cost.py", *names, *peer)
    for name, ours, theirs in re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.]*)", printed, re.M):
        rival = "RLeXplore's RND" if name in ("`count`", "`hash`") else "RLeXplore"
        beside = {rival: float(theirs)} if theirs else {}
        target = 10 if "RND" in rival else 2
        yield Figure(name, "A transition", float(ours), beside, target, "µs")


def launched(*words, **environment):
    """What a new interpreter prints, and the wall time that it takes."""
    started = time.perf_counter()
    command, environment = [sys.executable, *words], os.environ | environment
    printed = subprocess.check_output(command, env=environment, encoding="utf-8")
    return printed, time.perf_counter() - started


def start_up(rivals, budget):
    """Wall time of new processes, with a warm cache."""

    def best(*words):
        return min(launched(*words)[1] for _ in range(4))

    theirs = {"`import gymnasium`": best("-c", "import gymnasium")}
    yield Figure("`import exploregym`", "Time", best("-c", "import exploregym"), theirs, 1 / 3, "s")
    for words in (f"{BERNOULLI} ucb1 thompson", "RiverSwim-v0 q-learning psrl"):
        words = f"exploregym compare {words} --steps 1000 --seeds 20"
        yield Figure(f"`{words}`", "Time", best("-m", *words.split()), {"limit": 2}, 1, "s")


COMPILE = """
import sys, time, exploregym as eg
eg.compare(sys.argv[1], [sys.argv[2]], 10, 1, jobs=1, progress=False)
print(time.process_time())
"""


def compiling(rivals, budget):
    """What an empty cache adds to a process's first `compare`, for one agent and environment."""
    pairs = [(name, BERNOULLI) for name in ("ucb1", "thompson", "kl-ucb", "exp3")]
    pairs += [(name, "RiverSwim-v0") for name in ("q-learning", "r-max", "psrl")]
    for name, env_id in budget.chosen(pairs):
        with tempfile.TemporaryDirectory() as cache:
            words = "-c", COMPILE, env_id, name
            cold, warm = (float(launched(*words, NUMBA_CACHE_DIR=cache)[0]) for _ in range(2))
        yield Figure(f"`{name}` on `{env_id}`", "CPU time", cold - warm, {"limit": 3}, 1, "s")


def scaling(rivals, budget):
    """Steps a second of wall time with `jobs=2` beside `jobs=1`, by `benchmarks/studies.py`."""
    run = script("studies")["measure"]
    for name, env_id in budget.chosen(PAIRS):
        steps, best = budget.steps(20_000 if name == "thompson" else 100_000), {}
        for jobs in (1, 2, 1, 2):
            wall = run(1000, steps, jobs=jobs, agent=name, env=env_id)["wall"]
            best[jobs] = max(best.get(jobs, 0), 1000 * steps / wall)
        yield Figure(f"`{name}` on `{env_id}`", "Two cores", best[2], {"one core": best[1]}, 1.8)


def memory(rivals, budget):
    """The peak memory of a process that compares 1000 seeds of 100,000 steps. It needs Linux."""
    run = script("studies")["measure"]
    for name, env_id in budget.chosen(PAIRS):
        peak = run(1000, budget.steps(100_000), jobs=2, agent=name, env=env_id)["megabytes"]
        yield Figure(f"`{name}` on `{env_id}`", "Peak", peak, {"limit": 500}, 1, "MB")
