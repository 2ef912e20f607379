"""Run the standard suite, and write its tables into docs/leaderboard.md.

python benchmarks/leaderboard.py [PART ...]
"""

import sys
import time
from pathlib import Path

from speed.pages import machine, write

import exploregym as eg
from exploregym.experiments import suites, tables

ROOT = Path(__file__).parents[1]


def settings(scores):
    chosen = scores[scores.setting.astype(bool)]
    rows = {}
    for row in chosen.itertuples():
        option, _, value = row.setting.partition("=")
        agent = row.agent.removesuffix(" (tuned)")
        rows.setdefault(agent, {"agent": agent, "option": option})[row.difficulty] = value
    return tables.write(list(rows.values()), "markdown")


def main(parts):
    for part in parts:
        started = time.perf_counter()
        scores = eg.bench(parts=part, tuned=True)
        minutes = (time.perf_counter() - started) / 60
        cost = f"This whole part took {minutes:.1f} minutes on {machine()}."
        tuned = scores.agent.str.endswith(" (tuned)")
        blocks = {part: f"{suites.board(scores[~tuned], 'markdown')}\n{cost}"}
        if tuned.any():
            best = scores[tuned].assign(agent=scores.agent.str.removesuffix(" (tuned)"))
            blocks[f"{part} tuned"] = suites.board(best, "markdown").rstrip()
            blocks[f"{part} settings"] = settings(best).rstrip()
        print(*blocks.values(), sep="\n\n")
        write(ROOT / "docs/leaderboard.md", blocks)


if __name__ == "__main__":
    main(sys.argv[1:] or suites.PARTS)
