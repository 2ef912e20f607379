"""Goals, skills, self-set tasks and factors against tuned flat learners, as Markdown tables.

    python benchmarks/structured.py                  # all of them, in a few minutes
    python benchmarks/structured.py playroom maze

Where a row has a grid, the best setting on the tuning seeds is chosen and printed. Every figure is
then measured on twenty other seeds (five for networks), and ± is one standard error.
"""

import argparse
import functools
import itertools
import math
import statistics
from collections.abc import Callable

import gymnasium as gym
import numpy as np

import exploregym as eg
from exploregym.experiments.metrics import Success
from exploregym.loop import Session

SEEDS, TUNING = range(1, 21), range(100, 108)
MAZE = """\
.....#.....#.....
.....#.....#.....
.................
.....#.....#.....
.....#.....#.....
##############.##
.....#.....#.....
.....#.....#.....
.................
.....#.....#.....
.....#.....#.....
##.##############
.....#.....#.....
.....#.....#.....
.................
.....#.....#.....
.....#.....#....T"""


def grid(name: str, **values: list) -> list[str]:
    settings = itertools.product(*([f"{key}={x}" for x in xs] for key, xs in values.items()))
    return [f"{name}:{','.join(setting)}" for setting in settings]


def table(title: str, measure: Callable, rows: list, best=min, tuning=TUNING, seeds=SEEDS) -> None:
    """`measure(spelling, seed)` is a number, or infinity if the budget ran out."""
    print(f"\n{title}\n\n| Agent | Settings tried | Mean | Median | Finished |\n{'|---' * 5}|")
    for row in rows:
        choices = [row] if isinstance(row, str) else row

        def score(spelling: str) -> tuple[float, float]:
            figures = [measure(spelling, seed) for seed in tuning]
            return figures.count(math.inf), sum(filter(math.isfinite, figures))

        spelling = best(choices, key=score) if len(choices) > 1 else choices[0]
        figures = [measure(spelling, seed) for seed in seeds]
        finished, mean = sum(map(math.isfinite, figures)), "–"
        if finished == len(figures):
            error = statistics.stdev(figures) / math.sqrt(finished)
            mean = f"{shown(statistics.fmean(figures))} ± {shown(error)}"
        cells = f"`{spelling}`", len(choices), mean, shown(statistics.median(figures)), finished
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def shown(figure: float) -> str:
    return "–" if figure == math.inf else f"{figure:.3f}" if figure < 1 else f"{figure:,.0f}"


def start(env: gym.Env, spelling: str, seed: int) -> tuple[Session, eg.Agent]:
    agent = eg.agents.make(spelling, env, seed=seed)
    return Session(env, agent, seed), agent


def chain() -> None:
    env = gym.make("KulkarniChain-v0")

    def measure(spelling: str, seed: int) -> float:
        session, _ = start(env, spelling, seed)
        session.play(episodes=15_000)
        before = session.run.reward
        session.play(episodes=20_000)
        return (session.run.reward - before) / 5000

    fixed = [f"{name}:learning_rate=0.1,gamma=0.99,epsilon=0.1" for name in ("h-dqn", "q-learning")]
    rates = {"learning_rate": [0.01, 0.03, 0.1], "epsilon": [0.02, 0.1, 0.3]}
    tuned = [
        grid("h-dqn", **rates),
        grid("q-learning", learning_rate=[0.01, 0.1], epsilon=[0.02, 0.1], initial=[0, 1])
        + grid("q-learning", learning_rate=[0.01, 0.1], epsilon=[1], decay=[0.9999, 0.99997]),
    ]
    table(
        "KulkarniChain: reward an episode, over the last 5000 of 20,000",
        measure,
        fixed + tuned,
        max,
    )


ONE_ROOM = "One-room MiniMontezuma: steps until 80 of 100 episodes reach the treasure"


def until_cleared(spelling: str, seed: int) -> float:
    env, wins = gym.make("MiniMontezuma-v0", level="one-room"), Success(recent=np.zeros(100, bool))
    session = Session(env, eg.agents.make(spelling, env, seed=seed), seed, wins)
    while session.run.steps < 200_000:
        before = wins.successes
        session.play(episodes=session.run.episodes + 100)
        if wins.successes - before >= 80:
            return session.run.steps
    return math.inf


def one_room() -> None:
    rates = {"learning_rate": [0.1, 0.5, 1], "epsilon": [0.02, 0.1]}
    rows = ["h-dqn", "q-learning", grid("h-dqn", **rates), grid("q-learning", **rates)]
    table(ONE_ROOM, until_cleared, rows)


def neural() -> None:
    table(ONE_ROOM, until_cleared, ["h-dqn:form=neural"], seeds=SEEDS[:5])


def playroom() -> None:
    env, test = gym.make("Playroom-v0"), gym.make("Playroom-v0")

    def measure(spelling: str, seed: int) -> float:
        session, _ = start(env, spelling, seed)
        run = session.run
        while run.reward < 100 and run.steps < 200_000:
            session.play(episodes=run.episodes + 100 - int(run.reward))
        return run.steps if run.reward == 100 else math.inf

    shared = {"learning_rate": [0.5, 1], "epsilon": [0.1, 0.2], "gamma": [0.8, 0.9]}
    flat = {"learning_rate": [0.1, 0.5, 1], "epsilon": [0.02, 0.1, 0.2], "gamma": [0.8, 0.99]}
    rows = [
        "intrinsic-options",
        grid("intrinsic-options", **shared, scale=[0.03, 0.1], initial=[0.01]),
        grid("intrinsic-options", **shared, scale=[0], initial=[0.01]),
        "q-learning",
        grid("q-learning", **flat),
        grid("q-learning", **flat, initial=[0.01, 1]),
    ]
    table("Playroom: steps to earn 100 rewards", measure, rows)

    def performs(agent: eg.Agent, skill: str, seed: int) -> bool:
        ((place, value),) = test.unwrapped.goals[skill].items()
        obs, _ = test.reset(seed=seed)
        for _ in range(30):
            obs = test.step(agent.skill_action(skill, obs))[0]
            if obs[place] == value:
                return True
        return False

    def learned(skill: str, seed: int) -> float:
        session, agent = start(env, "intrinsic-options", seed)
        while session.run.steps < 100_000:
            session.play(steps=session.run.steps + 250)
            if all(performs(agent, skill, trial) for trial in range(5)):
                return session.run.steps
        return math.inf

    title = (
        "Playroom: steps until a skill works from the start, within 30 steps, five times of five"
    )
    table(title, learned, ["light on", "music on", "bell", "monkey"])


def maze_from(row: int, column: int) -> dict:
    lines = [list(line) for line in MAZE.split()]
    lines[row][column] = "S"
    return {"map": ["".join(line) for line in lines], "obs": "compact"}


def until_solved(train: Callable[[], gym.Env], test: gym.Env, spelling: str, seed: int) -> float:
    """The steps, on any task, after which the greedy policy reaches the final task's goal."""
    session, agent = start(train(), spelling, seed)
    while session.run.steps < 3_000_000:
        session.play(steps=int(1.05 * session.run.steps) + 500)
        (obs, _), ended, info = test.reset(seed=0), False, {}
        while not ended and session.run.reward > 0:
            obs, _, terminated, truncated, info = test.step(agent.best_action(obs))
            ended = terminated or truncated
        if info.get("is_success"):
            return session.run.steps
    return math.inf


RATES = {"learning_rate": [0.5, 1], "epsilon": [0.02, 0.1, 0.3]}
ALONE = [
    grid("self-play", **RATES, share=[0]),
    grid("q-learning", **RATES),
    grid("q-learning", **RATES, initial=[0.01, 1]),
]
PLAYING = ["self-play", grid("self-play", **RATES, share=[0.5, 1])]


def maze() -> None:
    final, test = (gym.make("GridWorld-v0", **maze_from(0, 0)) for _ in range(2))
    measure = functools.partial(until_solved, lambda: final, test)
    table("Nine-room maze: steps until solved", measure, PLAYING + ALONE, tuning=TUNING[:3])
    centres = list(itertools.product([2, 8, 14], repeat=2))[1:]
    tasks = [gym.make("GridWorld-v0", **maze_from(*centre)) for centre in centres]
    rates = {"learning_rate": [0.5, 1], "epsilon": [0.02, 0.1]}
    tuned = [grid("q-learning", **rates), grid("q-learning", **rates, initial=[0.01])]
    for how, epsilon, rows in (("by learning progress", 0.2, tuned), ("at random", 1.0, [])):
        train = functools.partial(eg.wrappers.Curriculum, final, tasks, epsilon=epsilon)
        measure = functools.partial(until_solved, train, test)
        title = f"The same, with a start in any room, chosen {how}"
        table(title, measure, ["q-learning", *rows], tuning=TUNING[:3])


def temple() -> None:
    final, test = (gym.make("MiniMontezuma-v0", reward="treasure") for _ in range(2))
    measure = functools.partial(until_solved, lambda: final, test)
    title = "MiniMontezuma with only the treasure: steps until solved"
    table(title, measure, PLAYING + ALONE, tuning=TUNING[:3])


def sysadmin() -> None:
    tuning = TUNING[:2]

    @functools.cache
    def regrets(spelling: str, seeds: range) -> dict[int, float]:
        options = {"seeds": len(seeds), "seed": seeds[0], "jobs": 1, "progress": False}
        runs = eg.compare("SysAdmin-v0", [spelling], steps=10_000, **options).runs
        return dict(zip(seeds, runs.regret, strict=True))

    def measure(spelling: str, seed: int) -> float:
        return regrets(spelling, tuning if seed in tuning else SEEDS)[seed]

    widths = [0, 0.003, 0.01, 0.03, 0.1, 0.3]
    rows = [
        "factored-psrl",
        "psrl",
        grid("psrl", prior=[0.1, 1, 10], noise=[0, 0.1, 1]),
        "factored-ucrl",
        "factored-ucrl:c=1",
        "ucrl2",
        grid("ucrl2", c=widths),
        grid("q-learning", learning_rate=[0.3, 0.7], gamma=[0.5, 0.8]),
    ]
    table("SysAdmin with 8 machines: regret in 10,000 steps", measure, rows, tuning=tuning)


TABLES = {
    f.__name__.replace("_", "-"): f
    for f in (chain, one_room, neural, playroom, maze, temple, sysadmin)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"all, or some of: {', '.join(TABLES)}")
    for name in parser.parse_args().tables or TABLES:
        TABLES[name]()
