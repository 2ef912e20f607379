import os
import signal
import subprocess
import sys
import threading

import pytest

import exploregym as eg
from exploregym.experiments import runner, scheduling, workers
from exploregym.rng import run_seeds

# No main guard, and nothing in it can be imported by a worker.
SCRIPT = """
import os, time
import gymnasium as gym
import exploregym as eg
from exploregym.experiments import workers

workers.PATIENCE = 0.0
PARENT = os.getpid()

@eg.register("Scripted-v0", max_episode_steps=5)
class Scripted(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(action + self.np_random.random()) / 2, False, False, {}

@eg.register("plain")
class Plain(eg.Agent):
    def act(self, obs):
        open(f"plain-{os.getpid() != PARENT}", "w").close()
        return int(self.rng.integers(2))

    def update(self, *transition):
        pass

class Compiled(eg.agents.IndexPolicy):
    c: float = 1.0

    def index(self, arm, t):
        return self.means[arm] + self.c / self.counts[arm]

def factory(env, seed):
    open(f"kernel-{os.getpid() != PARENT}", "w").close()
    return Compiled(env, seed=seed, c=2)

for agent in ("plain", factory):
    one, two = (eg.compare("Scripted-v0", agent, 20, 6, jobs=n, progress=False) for n in (1, 2))
    assert one.curves.equals(two.curves) and not two.failed
"""


def test_a_scripts_own_classes_and_names_run_in_processes(here):
    (here / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], check=True)
    assert (here / "plain-True").exists()
    assert (here / "kernel-True").exists()


def test_a_short_job_starts_no_process(compare, monkeypatch, here):
    monkeypatch.setattr(workers, "PATIENCE", 1000.0)
    compare("mine.Coin:log=pids", jobs=2)
    assert set((here / "pids").read_text().split()) == {str(os.getpid())}


def test_what_cannot_be_pickled_stays_in_this_process(compare, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.0)
    lock = threading.Lock()

    def factory(env, seed):
        with lock:
            return eg.agents.make("random", env, seed)

    assert compare(factory, "FrozenLake-v1", jobs=2).runs.error.isna().all()


def test_a_run_that_kills_its_process_fails_alone(compare, monkeypatch, here):
    def always_send(self, cell, order, backlog):
        return self.send(self.parcel(cell), order)

    monkeypatch.setattr(workers.Workers, "submit", always_send)
    with pytest.warns(runner.FailedRunsWarning, match="died"):
        runs = compare(
            f"mine.Fragile:crash=true,victim={run_seeds(0, 2)[1, 1]}", seeds=2, jobs=1
        ).runs
    assert runs.error.notna().tolist() == [False, True]


def test_a_cluster_that_loses_a_worker_gives_the_same_results(
    command, monkeypatch, wait_for, here, tmp_path_factory
):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(scheduling, "BATCH_SECONDS", 0.05)
    (here / "study.toml").write_text("""
        steps = 10
        seeds = 24
        tuning_seeds = 2
        environments = ["Bandit-Bernoulli-v0", "mine.Lever"]
        agents = ["thompson", {agent = "mine.Coin:pause=0.003", grid = {bias = [0.1, 0.9]}}]
    """)
    elsewhere = tmp_path_factory.mktemp("workers")  # Where `mine` cannot be imported.
    options = {"n_workers": 0, "host": "127.0.0.1", "protocol": "tcp://"}
    options |= {"dashboard_address": "127.0.0.1:0", "local_directory": elsewhere}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        line = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        line += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        line += ["--local-directory", elsewhere]
        pool = [subprocess.Popen(line, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)]

        def kill_one():
            wait_for(lambda: len(list(here.glob("runs/study/parts/*.npz"))) >= 4)
            pool[0].send_signal(signal.SIGKILL)

        try:
            client.wait_for_workers(2, 120)
            (killer := threading.Thread(target=kill_one)).start()
            status, _, errors = command("run", "study.toml", "--cluster", cluster.scheduler_address)
            killer.join()
            assert (status, pool[0].wait()) == (0, -signal.SIGKILL), errors
            by_client = eg.compare("Chain-v0", "q-learning", 20, 3, cluster=client, progress=False)
        finally:
            for worker in pool:
                worker.kill()
                worker.wait()
    local = eg.run_study("study.toml", out="local", jobs=1, progress=False)
    assert eg.load_results("runs/study").curves.equals(local.curves)
    assert by_client.curves.equals(eg.compare("Chain-v0", "q-learning", 20, 3).curves)
