"""Bootstrapped DQN on DeepSea by bsuite's rule, and what its ensemble costs, as Markdown tables.

    python benchmarks/deep_sea_ensemble.py solve --results runs.jsonl --plot
    python benchmarks/deep_sea_ensemble.py cost

A size is solved once over 10% of all episodes so far reached the treasure, within 10,000 episodes
and before episode 2^size + 100. Each seed also has its own action mapping. Finished runs are kept
in the results file and not run again. Defaults were tuned on seeds from 100 up.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3.common.callbacks import BaseCallback

import exploregym as eg

SIZES = {"bootstrapped-dqn": [10, 20, 30], "dqn": [10, 20]}
PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "deep-sea-ensemble.png"


class Rule(BaseCallback):
    def __init__(self, most: int) -> None:
        super().__init__()
        self.most, self.episodes, self.good, self.solved = most, 0, 0, None

    def _on_step(self) -> bool:
        for done, info in zip(self.locals["dones"], self.locals["infos"], strict=True):
            self.episodes += bool(done)
            self.good += bool(done and info["is_success"])
            if self.good > 0.1 * self.episodes:
                self.solved = self.episodes
            if self.solved or self.episodes == self.most:
                return False
        return True


def make(spelling: str, size: int, seed: int):
    def env() -> gym.Env:
        return gym.make("DeepSea-v0", size=size, instance_seed=seed)

    return eg.agents.make(spelling, env, seed=seed)


def run(spelling: str, size: int, seed: int) -> dict:
    rule = Rule(min(10_000, 2**size + 99))
    make(spelling, size, seed).learn((rule.most + 8) * size, callback=rule)
    return {"run": [spelling, size, seed], "solved": rule.solved, "good": rule.good}


def solve(options: argparse.Namespace) -> None:
    kept, table = {}, {}
    if options.results and options.results.exists():
        records = map(json.loads, options.results.read_text().splitlines())
        kept = {tuple(record["run"]): record for record in records}
    print("| Agent | Size | Solved | Median episodes | Each seed |\n|---|---|---|---|---|")
    for spelling in options.agents or SIZES:
        for size in options.sizes or SIZES.get(spelling, [20]):
            keys = [(spelling, size, seed) for seed in options.seeds]
            for key in (key for key in keys if key not in kept):
                kept[key] = run(*key)
                if options.results:
                    with options.results.open("a") as file:
                        print(json.dumps(kept[key]), file=file)
            table[spelling, size] = counts = [kept[key]["solved"] or float("inf") for key in keys]
            median, *each = (
                f"{n:.0f}".replace("inf", "–") for n in [statistics.median(counts), *counts]
            )
            solved = f"{len(each) - each.count('–')} of {len(each)}"
            print(
                f"| `{spelling}` | {size} | {solved} | {median} | {', '.join(each)} |", flush=True
            )
    if options.plot:
        plot(table)


def plot(table: dict) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for number, spelling in enumerate(dict.fromkeys(name for name, _ in table)):
        runs = {size: counts for (name, size), counts in table.items() if name == spelling}
        colour = f"C{number}"
        medians = [statistics.median(counts) for counts in runs.values()]
        axes.plot(list(runs), medians, color=colour, label=spelling)
        for size, counts in runs.items():
            axes.plot([size] * len(counts), counts, "o", color=colour, alpha=0.5, markersize=4)
            if failed := counts.count(float("inf")):
                place = size + 0.4, min(10_000, 2**size + 99)
                axes.plot(size, place[1], "x", color=colour)
                axes.annotate(f"{failed} unsolved", place, color=colour, va="center")
    axes.plot([8, 14], [2**8, 2**14], ":", color="grey", label="$2^{size}$")
    axes.set(xlabel="DeepSea size", ylabel="episodes to solve", yscale="log", xlim=(7, 35))
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(PICTURE, dpi=100)


def cost(options: argparse.Namespace) -> None:
    """The least CPU time of an update, over rounds that alternate between the two models."""
    print("| Size | 1 member, µs | 20 members, µs | Ratio |\n|---|---|---|---|")
    for size in options.sizes or SIZES["bootstrapped-dqn"]:
        models = [make(f"bootstrapped-dqn:members={k}", size, 0).learn(800) for k in (1, 20)]
        best = [float("inf")] * 2
        for _ in range(15):
            for i, model in enumerate(models):
                started = time.process_time()
                model.train(20, model.batch_size)
                best[i] = min(best[i], (time.process_time() - started) / 20 * 1e6)
        print(f"| {size} | {best[0]:.0f} | {best[1]:.0f} | {best[1] / best[0]:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=["solve", "cost"])
    parser.add_argument("--agents", nargs="+")
    parser.add_argument("--sizes", nargs="+", type=int)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--results", type=Path, help="a file that keeps finished runs")
    parser.add_argument("--plot", action="store_true", help=f"redraw {PICTURE.name}")
    options = parser.parse_args()
    torch.set_num_threads(1)
    (solve if options.table == "solve" else cost)(options)


if __name__ == "__main__":
    main()
