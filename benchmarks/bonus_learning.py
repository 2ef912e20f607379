"""How soon agents with each bonus learn, as Markdown tables.

    python benchmarks/bonus_learning.py multiroom doorkey --results runs.jsonl
    python benchmarks/bonus_learning.py montezuma --agents ppo ppo+count --seeds 1 2 3

A run stops as soon as its task is solved. Each finished run is appended to the results file, and is
not run again. Defaults were tuned on seeds from 100 up; these tables use seeds 1 to 5.
"""

import argparse
import collections
import dataclasses
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

import exploregym as eg
from exploregym.registry import BONUSES

FIVE = [f"ppo+{name}" for name in ("count", "hash", "pseudo-count", "icm", "rnd")]
# `ppo+rnd` with the settings of `intrinsic-ppo`.
ONE_HEAD = (
    "ppo:n_envs=32,n_steps=64,batch_size=512,learning_rate=0.003,ent_coef=0.05"
    "+rnd:first_visit=false"
)
EVERY = ["ppo", *(f"ppo+{name}" for name in BONUSES)]


def minigrid(name: str) -> Callable[[], gym.Env]:
    def make() -> gym.Env:
        from minigrid.wrappers import ImgObsWrapper

        return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make(f"MiniGrid-{name}")))

    return make


def temple(**options: Any) -> Callable[[], gym.Env]:
    return lambda: gym.make("MiniMontezuma-v0", **options)


@dataclasses.dataclass
class Task:
    """It is solved once `share` of the last `window` episodes reach the goal, with a mean return of
    at least `least`. A task with no `goal` is run to the end, and its mean return reported;
    or, given a `lure`, the share of the run's second half that was spent at such observations."""

    make: Callable[[], gym.Env]
    steps: int
    agents: list[str]
    goal: Callable[[float, bool, dict], bool] | None = None
    window: int = 100
    share: float = 0.8
    least: float = -float("inf")
    lure: Callable[[Any], bool] | None = None


def paid(reward: float, terminated: bool, info: dict) -> bool:
    return reward > 0


def ended(reward: float, terminated: bool, info: dict) -> bool:
    return terminated


def treasure(reward: float, terminated: bool, info: dict) -> bool:
    return info["is_success"]


def beside_the_tv(obs: Any) -> bool:
    room, x, y = obs[:3].tolist()
    return room == 0 and x <= 2 and y == 2


TASKS = {
    "multiroom": Task(minigrid("MultiRoom-N4-S5-v1"), 150_000, EVERY, paid, 50, 0.9, 0.5),
    "doorkey": Task(
        minigrid("DoorKey-8x8-v0"), 200_000, ["ppo", *FIVE, "ppo+patterns"], paid, 50, 0.9, 0.7
    ),
    "empty": Task(minigrid("Empty-5x5-v0"), 100_000, EVERY),
    "cartpole": Task(lambda: gym.make("CartPole-v1"), 100_000, EVERY, window=20),
    "montezuma-tabular": Task(temple(), 3_000_000, ["q-learning", "q-learning+count"], treasure),
    "montezuma": Task(temple(), 1_000_000, ["ppo", *FIVE, "dqn+count"], treasure),
    "treasure-only": Task(
        temple(reward="treasure"), 2_000_000, ["intrinsic-ppo+rnd", ONE_HEAD, "ppo+rnd"], treasure
    ),
    "noisy-tv": Task(temple(noisy_tv=True), 1_000_000, EVERY[1:], treasure),
    "tv-on": Task(temple(noisy_tv=True), 100_000, EVERY, lure=beside_the_tv),
    "tv-off": Task(temple(), 100_000, EVERY, lure=beside_the_tv),
    "pixels": Task(temple(level="one-room", obs="pixels"), 100_000, ["ppo", *FIVE], treasure),
    "mountaincar": Task(
        lambda: gym.make("MountainCar-v0"),
        500_000,
        ["q-learning+grid", "q-learning+grid+count"],
        ended,
    ),
    "mountaincar-continuous": Task(
        lambda: gym.make("MountainCarContinuous-v0"),
        100_000,
        ["sac", "sac+rnd", "sac:use_sde=false", "sac:use_sde=false+rnd"],
        ended,
        20,
        0.9,
        80,
    ),
}


class Solved(Exception):
    pass


class Score:
    """The training episodes of all copies of an environment, beneath any bonus."""

    def __init__(self, task: Task) -> None:
        self.task, self.steps, self.goals, self.lured = task, 0, 0, 0
        self.returns = collections.deque(maxlen=task.window)
        self.reached = collections.deque(maxlen=task.window)

    def finish(self, earned: float, reached: bool) -> None:
        self.returns.append(earned)
        self.reached.append(reached)
        self.goals += reached
        task = self.task
        often = len(self.reached) == task.window and sum(self.reached) >= task.share * task.window
        if often and statistics.fmean(self.returns) >= task.least:
            raise Solved


class Scored(gym.Wrapper):
    def __init__(self, env: gym.Env, score: Score) -> None:
        super().__init__(env)
        self.score, self.earned = score, 0.0

    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = result = self.env.step(action)
        score, task = self.score, self.score.task
        score.steps += 1
        if task.lure and task.steps / 2 < score.steps <= task.steps:
            score.lured += task.lure(obs)
        self.earned += float(reward)
        if terminated or truncated:
            score.finish(self.earned, bool(task.goal and task.goal(reward, terminated, info)))
            self.earned = 0.0
        return result


def run(task: Task, spelling: str, seed: int) -> dict[str, Any]:
    score, solved = Score(task), False

    def make() -> gym.Env:
        return Scored(task.make(), score)

    if task.goal is treasure and spelling.startswith("q-learning"):
        return run_fused(task, spelling, seed)
    try:
        env = make() if spelling.startswith("q-learning") else make
        eg.agents.make(spelling, env, seed=seed).learn(task.steps)
    except Solved:
        solved = True
    return {
        "solved": score.steps if solved else None,
        "goals": score.goals,
        "success": statistics.fmean(score.reached),
        "return": statistics.fmean(score.returns),
        "lured": 2 * score.lured / task.steps,
    }


def run_fused(task: Task, spelling: str, seed: int) -> dict[str, Any]:
    """The same rule at a hundred points of the run, without leaving the compiled loop."""
    options = {"seeds": 1, "seed": seed, "metrics": ["success"], "jobs": 1, "progress": False}
    curve = eg.compare(task.make, [spelling], steps=task.steps, **options).curves
    good = curve.step[curve.success >= task.share]
    return {
        "solved": int(good.iloc[0]) if len(good) else None,
        "goals": int(curve.successes.iloc[-1]),
        "success": float(curve.success.iloc[-1]),
    }


def row(task: Task, spelling: str, runs: list[dict[str, Any]]) -> str:
    if task.goal is None:
        values = [run["lured" if task.lure else "return"] for run in runs]
        form = ".0%" if task.lure else ".3g"
        mean, *each = (format(value, form) for value in [statistics.fmean(values), *values])
        return f"| `{spelling}` | {mean} | {', '.join(each)} |"
    steps = [run["solved"] or float("inf") for run in runs]
    solved = sum(run["solved"] is not None for run in runs)
    median, *each = (
        f"{n / 1000:.0f}k" if n < float("inf") else "–" for n in [statistics.median(steps), *steps]
    )
    goals = sum(run["goals"] > 0 for run in runs)
    return f"| `{spelling}` | {solved} of {len(runs)} | {median} | {', '.join(each)} | {goals} |"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", help=f"all, or some of: {', '.join(TASKS)}")
    parser.add_argument("--agents", nargs="+", help="in place of each task's own")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--steps", type=int, help="in place of each task's budget")
    parser.add_argument("--results", type=Path, help="a file that keeps finished runs")
    parser.add_argument("--report", action="store_true", help="print what is kept; run nothing")
    options = parser.parse_args(arguments)

    import torch

    torch.set_num_threads(1)
    kept = {}
    if options.results and options.results.exists():
        records = map(json.loads, options.results.read_text().splitlines())
        kept = {tuple(record["run"]): record for record in records}
    for name in options.tasks or TASKS:
        task = dataclasses.replace(TASKS[name], steps=options.steps or TASKS[name].steps)
        columns = ["Solved", "Median steps", "Each seed", "Seeds that ever reach the goal"]
        mean = "Time at the lure" if task.lure else "Mean return"
        columns = ["Agent", *(columns if task.goal else [mean, "Each seed"])]
        print(f"\n{name}, {task.steps:,} steps\n\n| {' | '.join(columns)} |")
        print("|---" * len(columns) + "|")
        for spelling in options.agents or task.agents:
            keys = [(name, task.steps, spelling, seed) for seed in options.seeds]
            for key in keys:
                if key not in kept and not options.report:
                    kept[key] = {"run": key, **run(task, spelling, key[-1])}
                    if options.results:
                        with options.results.open("a") as file:
                            print(json.dumps(kept[key]), file=file)
            if runs := [kept[key] for key in keys if key in kept]:
                print(row(task, spelling, runs), flush=True)


if __name__ == "__main__":
    main()
