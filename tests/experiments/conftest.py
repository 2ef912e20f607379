import subprocess
import sys
import time

import pytest

import exploregym as eg
from exploregym.experiments import cli

# A user's own file: agents by import path, one of which fails, crashes or dawdles on demand.
USERS_MODULE = """
import os
import time

import gymnasium as gym
import exploregym as eg


class Coin(eg.Agent):
    bias: float = 0.5
    pause: float = 0.0
    log: str = ""

    def setup(self):
        if self.log:
            with open(self.log, "a") as file:
                print(os.getpid(), file=file)

    def act(self, obs):
        time.sleep(self.pause)
        return int(self.rng.random() < self.bias)

    def update(self, *transition):
        pass


class Fragile(Coin):
    victim: int = 0
    crash: bool = False

    def act(self, obs):
        if self.seed == self.victim and not os.path.exists("mended"):
            if self.crash:
                os._exit(9)
            raise RuntimeError("unlucky")
        return super().act(obs)


class Lever(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.pay * action, True, False, {"is_success": action == 1}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, with the module `mine` in it."""
    (tmp_path / "mine.py").write_text(USERS_MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.fixture
def compare():
    """`eg.compare`, small and quiet, on two arms unless told otherwise."""

    def call(agents=("ucb1",), env="Bandit-Bernoulli-v0:means=[0.2,0.8]", **options):
        defaults = {"seeds": 4, "progress": False} | (
            {} if "episodes" in options else {"steps": 30}
        )
        return eg.compare(env, agents, **defaults | options)

    return call


@pytest.fixture
def command(capsys):
    """The command line in this process: gives the exit status, the output and the errors."""

    def call(*words):
        status = cli.execute([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def launch():
    """The command line in a process of its own."""
    started = []

    def call(*words, **options):
        line = [sys.executable, "-m", "exploregym", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(line, **pipes, **options))
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_for():
    def call(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return call


@pytest.fixture
def played(monkeypatch):
    """The (agent, run) pairs that are really played, rather than read from a folder."""
    from exploregym.experiments import workers

    runs, run_batch = [], workers.run_batch

    def noting(cell, order, halt):
        batch = run_batch(cell, order, halt)
        runs.extend((cell.label, run) for run in range(batch.start, batch.stop))
        return batch

    monkeypatch.setattr(workers, "run_batch", noting)
    return runs
