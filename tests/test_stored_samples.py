"""Agents and bonuses that a release stored must open, whole, in every later one.

Never remake a sample. For a new format or a new name, add an archive beside the others with
`python tests/test_stored_samples.py tests/samples/NAME.zip`.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import exploregym as eg
from exploregym import storage
from exploregym.agents import bandit
from exploregym.registry import AGENTS, BONUSES

SAMPLES = {
    f"{archive.stem}/{name}": (archive, name)
    for archive in sorted(Path(__file__).with_name("samples").glob("*.zip"))
    for name in zipfile.ZipFile(archive).namelist()
}
# The problem of each learner that needs a particular kind, and options that keep it small.
PROBLEMS = {
    **dict.fromkeys(bandit.NAMES, "Bandit-Bernoulli-v0"),
    **dict.fromkeys(["linucb", "lin-thompson"], "Bandit-Linear-v0"),
    **dict.fromkeys(["factored-psrl", "factored-ucrl"], "FactoredMDP-v0"),
    **dict.fromkeys(["h-dqn", "intrinsic-options"], "KulkarniChain-v0"),
    **{f"q-learning+{name}": "MountainCar-v0" for name in ("grid", "simhash", "pca")},
    "exp4": "Bandit-Experts-v0",
    "zooming": "Bandit-Lipschitz-v0",
    "thompson:variance=unknown": "Bandit-Gaussian-v0",
    "thompson:std=1": "Bandit-Gaussian-v0",
    "q-learning+count": "RiverSwim-v0",
}
OPTIONS = {
    **{name: {"gamma": 0.5} for name in ("gittins", "phased-q", "mbie", "mbie-eb", "beb")},
    "ids": {"points": 16},
    "uct": {"simulations": 5},
}


def env_for(name):
    options = {"feedback": "full"} if name == "hedge" else {}
    return gym.make(PROBLEMS.get(name, "RiverSwim-v0"), **options)


def play(env):
    env.reset(seed=0)
    return [env.step(step % 2)[4]["intrinsic_reward"] for step in range(40)]


def write_samples(target):
    ours = [name for name in AGENTS if not getattr(AGENTS[name], "deep", False)]
    file = Path(tempfile.mkdtemp(), "sample")
    with zipfile.ZipFile(target, "x", zipfile.ZIP_LZMA) as archive:
        for name in dict.fromkeys([*ours, *PROBLEMS]):
            eg.agents.make(name, env_for(name), 0, **OPTIONS.get(name, {})).learn(50).save(file)
            archive.write(file, f"agent/{name}")
        for name in BONUSES:
            small = {"hidden": 8} if "hidden" in BONUSES[name].declared_options else {}
            env = eg.wrappers.with_bonus(gym.make("Chain-v0"), name, seed=0, **small)
            play(env)
            env.bonus.save(file)
            archive.write(file, f"bonus/{name}")


def contents(tree):
    """A stored tree, with its generators as their states so that they can be compared."""
    if isinstance(tree, dict):
        return {key: contents(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [contents(value) for value in tree]
    if isinstance(tree, np.random.Generator):
        return tree.bit_generator.state
    return tree.tobytes() if isinstance(tree, np.ndarray) else repr(tree)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_opens_whole_and_goes_on_learning(sample, tmp_path):
    archive, member = SAMPLES[sample]
    kind, _, name = member.partition("/")
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_bytes(zipfile.ZipFile(archive).read(member))
    if kind == "agent":
        loaded = eg.agents.load(old, env_for(name))
        loaded.save(new)
        assert loaded.learn(10).num_timesteps == 60
    else:
        loaded = eg.wrappers.Bonus.load(old)
        loaded.save(new)
        assert np.isfinite(play(eg.wrappers.with_bonus(gym.make("Chain-v0"), loaded))).all()
    assert data_equivalence(*(contents(storage.read_tree(path, kind)) for path in (old, new)))


@pytest.mark.parametrize("name", ["exp3", "softmax", "thompson", "ucb1"])
def test_a_policy_whose_shortcut_has_changed_chooses_as_its_record_says(name, tmp_path):
    archive, member = SAMPLES[f"format-1/agent/{name}"]
    agent = eg.agents.load(zipfile.ZipFile(archive).extract(member, tmp_path))
    if name == "thompson":
        draws = agent.posterior().rvs((20_000, agent.n_actions), random_state=0)
        chances = np.bincount(draws.argmax(1), minlength=agent.n_actions) / 20_000
    else:
        chances = agent.probabilities()
    shares = np.bincount([agent.act() for _ in range(1000)], minlength=agent.n_actions) / 1000
    assert shares == pytest.approx(chances, abs=0.05)
    if name == "exp3":
        assert chances[agent.act()] == pytest.approx(agent.probability, rel=1e-12)


def test_every_name_has_a_sample():
    members = {member for _, member in SAMPLES.values()}
    ours = [name for name in AGENTS if not getattr(AGENTS[name], "deep", False)]
    assert {f"agent/{name}" for name in ours} | {f"bonus/{name}" for name in BONUSES} <= members


if __name__ == "__main__":
    write_samples(sys.argv[1])
