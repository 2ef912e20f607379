"""Draw where each bonus sends PPO in MiniMontezuma, for docs/bonuses.md.

python benchmarks/bonus_picture.py [--steps 50000] [--kept visits.json] [bonus …]
"""

import argparse
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from matplotlib import colors, pyplot
from PIL import Image

import exploregym as eg
from exploregym.registry import BONUSES

PICTURE = Path(__file__).parent.parent / "docs" / "pictures" / "bonuses-visits.png"


def visits(spelling, steps):
    """The steps that ended on each tile."""
    temple = gym.make("MiniMontezuma-v0").unwrapped.grid
    tiles = np.zeros((temple.row.max() + 2, temple.column.max() + 2), int)

    class Tracked(gym.Wrapper):
        def step(self, action):
            result = self.env.step(action)
            state = self.unwrapped.world.state
            tiles[temple.row[state], temple.column[state]] += 1
            return result

    eg.agents.make(spelling, lambda: Tracked(gym.make("MiniMontezuma-v0")), seed=1).learn(steps)
    return tiles.tolist()


def draw(maps):
    env = gym.make("MiniMontezuma-v0", render_mode="ansi")
    env.reset(seed=0)
    height = len(next(iter(maps.values())))
    tiles = np.array([list(line) for line in env.render().splitlines()[:height]])
    columns = min(6, len(maps))
    rows = -(-len(maps) // columns)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=(1.8 * columns + 0.8, 1.7 * rows), layout="constrained"
    )
    norm = colors.LogNorm(1, max(np.max(counts) for counts in maps.values()))
    for axes in grid.flat:
        axes.set_axis_off()
    for (name, counts), axes in zip(maps.items(), grid.flat, strict=False):
        axes.imshow(np.isin(tiles, ["#", "="]), cmap="Greys", vmin=-0.1, vmax=3)
        image = axes.imshow(np.ma.masked_equal(counts, 0), cmap="viridis", norm=norm)
        for mark, letter in (("@", "S"), ("K", "K"), ("T", "T")):
            for y, x in np.argwhere(tiles == mark):
                axes.text(x, y - 1, letter, ha="center", va="center", size=7, color="firebrick")
        axes.set_title(name, size=9)
    figure.colorbar(image, ax=grid, label="visits", shrink=0.8, pad=0.01)
    figure.savefig(PICTURE, dpi=95)
    Image.open(PICTURE).convert("RGB").quantize(128).save(PICTURE, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bonuses", nargs="*", help="by default, all")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--kept", type=Path, help="a file that keeps finished runs")
    options = parser.parse_args()
    torch.set_num_threads(1)
    maps = json.loads(options.kept.read_text()) if options.kept and options.kept.exists() else {}
    for name in ["no bonus", *(options.bonuses or BONUSES)]:
        if name not in maps:
            maps[name] = visits("ppo" if name == "no bonus" else f"ppo+{name}", options.steps)
            if options.kept:
                options.kept.write_text(json.dumps(maps))
    draw(maps)


if __name__ == "__main__":
    main()
