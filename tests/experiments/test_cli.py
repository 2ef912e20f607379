import html
import io
import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

import exploregym as eg
from exploregym.experiments import checkpoints, listing, training
from exploregym.rng import run_seeds

ARMS = "Bandit-Bernoulli-v0:means=[0.2,0.8]"
SMALL = "--steps", "3e1", "--seeds", 4


def test_list_gives_every_name_a_summary(command):
    output = command("list")[1]
    for names, _ in listing.KINDS.values():
        for name in names:
            assert re.search(rf"^  {re.escape(name)} +\S", output, re.MULTILINE), name
    assert "epsilon=0.1" in command("list", "Epsilon_Greedy")[1]
    assert "instance_seed=0" in command("list", "Bandit-Bernoulli-v0")[1]
    assert "ucb1" not in command("list", "envs")[1]


def test_compare_prints_what_python_gives(command, compare, here):
    status, output, _ = command("compare", ARMS, "ucb1", "thompson", *SMALL, "--plot", "p.png")
    assert (status, output) == (0, f"{compare(['ucb1', 'thompson'])}\n")
    assert (here / "p.png").read_bytes().startswith(b"\x89PNG")


def test_a_small_compare_imports_nothing_heavy():
    code = f"""
import sys
from exploregym.experiments.cli import execute
assert execute(["compare", "{ARMS}", "ucb1", "--steps", "5"]) == 0
assert not {{"torch", "pandas", "matplotlib", "scipy.stats", "distributed"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_command_in_a_report_reproduces_it(command, here):
    words = "compare", "Bandit-Bernoulli-v0:n_arms=3", "epsilon-greedy:epsilon=0.3,decay=0.9"
    command(*words, *SMALL, "--seed", 5, "--fresh-instances", "--metric", "episodes", "--out", "a")
    assert command("report", "a")[0] == 0
    shown = re.search("<pre>(.*?)</pre>", (here / "a" / "report.html").read_text())[1]
    command(*shlex.split(html.unescape(shown))[1:], "--out", "b")
    assert eg.load_results("b").curves.equals(eg.load_results("a").curves)


def test_a_failed_run_sets_the_exit_status(command, here):
    fragile = f"mine.Fragile:victim={run_seeds(0, 1)[0, 1]}"
    status, output, errors = command("compare", ARMS, fragile, "ucb1", *SMALL)
    assert (status, errors) == (1, "")
    assert "1 of 4 runs failed. Run 0: RuntimeError: unlucky" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("list ucb11", "Did you mean 'ucb1'"),
        ("compare Bandit-Bernouli-v0 ucb1", "Did you mean 'Bandit-Bernoulli-v0'"),
        ("compare Chain-v0 q-lerning", "Did you mean 'q-learning'"),
        ("compare Chain-v0 q-learning+cont", "Did you mean 'count'"),
        ("compare Chain-v0 icm", "ppo+icm"),
        ("compare Chain-v0 mine.py", "my_file.MyClass"),
        ("compare Chain-v0 mine.py:Coin", "as mine.Coin,"),
        ("compare Chain-v0 q-learning(gamma=0.9)", "name:key=value"),
        ("compare TabularMDP-v0:transitions=P.npy,rewards=R.npy random", "table P.npy"),
        ("compare TabularMDP-v0:transitions=mine.py,rewards=R.npy random", "numpy.save"),
        ("compare Chain-v0 q-learning:gamma=nan", "gamma"),
        ("compare Chain-v0 q-learning --steps many", "steps must be a whole number"),
        ("compare TabularMDP-v0:transitions=[[[0.5]]],rewards=[[0]] random", "sum"),
        ("compare CartPole-v1 q-learning", "q-learning on CartPole-v1"),
        ("compare Chain-v0 random --out mine.py", "is a file"),
        ("compare Chain-v0 random --plot x.jpeg", "End it in"),
        ("compare Chain-v0 random --plot taken.png", "exists"),
        ("run nothing.toml", "no file"),
        ("watch .", "no run.json"),
        ("describe CartPole-v1", "model"),
        ("report .", "no results in"),
        ("train Chain-v0", "Name an environment and an agent"),
        ("train --out empty --resume", "no run in empty"),
    ],
)
def test_bad_input_gets_one_message(command, here, line, message):
    (here / "taken.png").touch()
    status, output, errors = command(*line.split())
    assert (status, output) == (2, "")
    assert errors.startswith("Error: ")
    assert errors.count("\n") == 1
    assert message in errors


@pytest.mark.parametrize("line", ["class X(:", "x = nothing", "import no_such_package"])
@pytest.mark.parametrize("words", ["Chain-v0 broken.X", "broken.X random"])
def test_a_fault_in_a_users_module_is_given_with_its_line(command, here, line, words):
    (here / "broken.py").write_text(f"import os\n{line}\n")
    status, _, errors = command("compare", *words.split())
    assert (status, errors.count("\n")) == (2, 1)
    assert f"line 2 of {here / 'broken.py'}" in errors


def test_a_misspelt_method_is_explained(compare):
    class Misspelt(eg.agents.TabularAgent):
        def selct(self, seen):
            return 0

    with pytest.warns(Warning, match="failed"):
        results = compare([Misspelt], jobs=1)
    assert "define" in results.runs.error[0]


def test_an_episode_limit_may_be_written_as_a_float(compare):
    results = compare(["random"], "Chain-v0:max_episode_steps=1e1", episodes=2)
    assert set(results.runs.steps) == {20}


def test_an_mdp_is_read_from_files(command, here):
    np.save("P.npy", [[[0, 1]], [[1, 0]]])
    np.save("R.npy", [[-1], [-4]])
    env = "TabularMDP-v0:transitions=P.npy,rewards=R.npy,start=1"
    assert command("compare", env, "random", "--steps", 3, "--seeds", 1, "--out", "out")[0] == 0
    assert eg.load_results("out").runs.reward.tolist() == [-9]


def test_report_overwrites_only_a_report(command, compare, here):
    compare(out="out")
    assert "no report" in command("report", "out", "--out", "mine.py")[2]
    assert "not empty" in command("report", "out", "--export", ".")[2]


def test_train_saves_what_learn_would_give(command, here):
    assert command("train", "Chain-v0:size=4", "q-learning", "--steps", 50, "--out", "run")[0] == 0
    run = json.loads((here / "run" / "run.json").read_text())
    assert (run["format"], run["env"], run["env_kwargs"]) == (2, "Chain-v0", {"size": 4})
    env = eg.problem.make_env("Chain-v0", size=4)
    expected = eg.agents.make("q-learning", env, seed=0).learn(50)
    assert (eg.agents.load("run/agent").q == expected.q).all()


@pytest.mark.parametrize("agent", ["q-learning", "a2c:n_envs=2,n_steps=5+count"])
def test_train_resumes_up_to_a_total_and_overwrites_nothing_unasked(command, here, agent):
    words = "train", "Chain-v0", agent, "--out", "run"
    command(*words, "--steps", 20)
    assert "already holds a trained agent" in command(*words)[2]
    assert "has the agent" in command("train", "Chain-v0", "sarsa", "--out", "run", "--resume")[2]
    assert "already has 20 steps" in command(*words, "--resume")[1]
    assert "for 50 steps" in command("train", "--out", "run", "--resume", "--steps", 50)[1]
    assert eg.agents.load("run/agent").num_timesteps == eg.agents.load("run").num_timesteps == 50
    assert "for 10 steps" in command(*words, "--steps", 10, "--overwrite")[1]


def test_train_keeps_its_work_on_ctrl_c(command, monkeypatch, here):
    def chunks(session, steps):
        yield from original(session, 20)
        raise KeyboardInterrupt

    original = training.Session.chunks
    with monkeypatch.context() as patch:
        patch.setattr(training.Session, "chunks", chunks)
        assert command("train", "Chain-v0", "q-learning", "--steps", 50, "--out", "run")[0] == 130
    assert eg.agents.load("run/agent").num_timesteps == 20
    assert "in 30 steps" in command("train", "--out", "run", "--resume")[1]


def test_train_resumes_with_its_replay_buffer_and_bonus(command, here):
    agent = "dqn:n_envs=1,buffer_size=100,learning_starts=10,train_freq=5,batch_size=4+count"
    command("train", "Chain-v0", agent, "--steps", 20, "--out", "run")
    assert command("train", "--out", "run", "--resume", "--steps", 30)[0] == 0
    assert checkpoints.load(here / "run" / "agent", "Chain-v0").replay_buffer.size() == 30


def test_watch_describe_and_play(command, monkeypatch, here):
    env = "Chain-v0:max_episode_steps=3"
    command("train", env, "q-learning", "--steps", 9, "--out", "run")
    assert command("watch", "run", "--gif", "run.gif")[1].startswith("Returns: ")
    assert (here / "run.gif").read_bytes().startswith(b"GIF")
    assert "diameter" in command("describe", env)[1].lower()
    monkeypatch.setattr(sys, "stdin", io.StringIO("000q"))
    assert "Out of time" in command("play", env)[1]
