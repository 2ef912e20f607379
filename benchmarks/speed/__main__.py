"""Time every agent, environment and bonus beside the fastest alternative, and print Markdown.

    python benchmarks/speed/install_peers.py peers
    python benchmarks/speed [SECTION ...] --peers peers [--write]

docs/speed.md gives the method.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import datetime
import importlib.metadata
import platform
import sys
import time
from pathlib import Path
from typing import NamedTuple

import agent_sections
import figures
import other_sections
import profiling
from pages import machine, write
from rivals import Rivals

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
SECTIONS = {
    "vectorised": agent_sections.vectorised,
    "profile": profiling.profile,
    "bandits": agent_sections.bandits,
    "contextual": agent_sections.contextual,
    "mdps": agent_sections.mdps,
    "bandit-loops": agent_sections.bandit_loops,
    "mdp-loops": agent_sections.mdp_loops,
    "others": agent_sections.others,
    "steps": other_sections.steps,
    "vector-steps": other_sections.vector_steps,
    "solve": other_sections.solving,
    "bonuses": other_sections.bonuses,
    "start-up": other_sections.start_up,
    "compile": other_sections.compiling,
    "scaling": other_sections.scaling,
    "memory": other_sections.memory,
}


class Budget(NamedTuple):
    """How much of the benchmark to run."""

    only: list[str]
    scale: float

    def chosen(self, cases):
        """The cases whose first entry, an agent's name or an id, was asked for."""
        return [case for case in cases if not self.only or case[0] in self.only]

    def steps(self, steps):
        return max(16, int(steps * min(self.scale, 1)))

    def seconds(self, seconds):
        return seconds * self.scale


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"by default, all: {', '.join(SECTIONS)}")
    parser.add_argument("--peers", type=Path, help="the folder that install_peers.py filled")
    parser.add_argument(
        "--only", nargs="+", default=[], help="time only these agents, ids or bonuses"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the time spent")
    parser.add_argument("--write", nargs="?", const=PAGE, type=Path, help="update docs/speed.md")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if options.write == PAGE and (options.only or options.scale < 1):
        parser.error("the page holds whole tables at full size; drop --only and --scale")

    rivals, budget = Rivals(options.peers), Budget(options.only, options.scale)
    measured, blocks = {}, {}
    for name in options.sections or SECTIONS:
        started = time.perf_counter()
        measured[name] = []
        for figure in SECTIONS[name](rivals, budget):
            measured[name].append(figure)
            spent = time.perf_counter() - started
            print(f"{spent:4.0f} s  {figure.work}, {figure.size}: {figure.cell()}", file=sys.stderr)
        blocks[name] = "\n\n".join([figures.table(measured[name]), *rivals.notes])
        rivals.notes.clear()
        print(f"## {name} ({time.perf_counter() - started:.0f} s)\n\n{blocks[name]}\n", flush=True)
    ours = [f"{name} {importlib.metadata.version(name)}" for name in ("exploregym", "numba")]
    versions = ", ".join([f"Python {platform.python_version()}", *ours, *rivals.close()])
    overview = f"{figures.overview(measured)}\n\n{datetime.date.today()}; {machine()}; {versions}."
    print(f"## overview\n\n{overview}")
    if options.write:
        write(options.write, blocks | ({} if options.sections else {"overview": overview}))


if __name__ == "__main__":
    main()
