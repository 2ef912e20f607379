"""Make the pictures of docs/environments.md and docs/analysis.md.

python benchmarks/mdp_pictures.py
"""

from pathlib import Path

import gymnasium as gym
from PIL import Image

import exploregym as eg

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"


def frame(env_id, steps=0, **options):
    """The rendering after some optimal steps."""
    env = gym.make(env_id, render_mode="rgb_array", **options)
    policy = eg.solve(env, gamma=0.99).policy
    env.reset(seed=0)
    for _ in range(steps):
        env.step(policy[env.unwrapped.world.state])
    return Image.fromarray(env.render())


def side_by_side(*images):
    height = min(image.height for image in images)
    images = [image.resize((image.width * height // image.height, height)) for image in images]
    sheet = Image.new("RGB", (sum(image.width + 8 for image in images) - 8, height), "white")
    for number, image in enumerate(images):
        sheet.paste(image, (sum(before.width + 8 for before in images[:number]), 0))
    return sheet


def save(image, name):
    image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(FOLDER / name, optimize=True)


def main():
    FOLDER.mkdir(exist_ok=True)
    save(frame("RiverSwim-v0"), "mdps-river.png")
    gallery = frame("SixArms-v0"), frame("DeepSea-v0", 4), frame("FourRooms-v0", 6)
    save(side_by_side(*gallery), "mdps-gallery.png")
    save(frame("MiniMontezuma-v0", 12, level="large"), "mdps-large-temple.png")

    env = gym.make("MiniMontezuma-v0", render_mode="rgb_array")
    agent = eg.agents.make("r-max:m=1", env, seed=0).learn(100_000)
    eg.watch(env, agent, FOLDER / "mdps-temple.gif", fps=6, overwrite=True)
    eg.heat_map(env, agent).savefig(FOLDER / "mdps-heat-map.png", dpi=90)
    save(Image.open(FOLDER / "mdps-heat-map.png"), "mdps-heat-map.png")


if __name__ == "__main__":
    main()
