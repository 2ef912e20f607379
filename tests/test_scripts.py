import runpy
import sys
from pathlib import Path

import pytest
from stable_baselines3 import PPO

import exploregym as eg


@pytest.fixture
def script(monkeypatch, tmp_path, capsys):
    def run(name, *words):
        path = Path(__file__).parents[1] / "scripts" / name
        monkeypatch.setattr(sys, "argv", [name, *words, "--out", str(tmp_path / "out")])
        runpy.run_path(str(path), run_name="__main__")
        output = capsys.readouterr().out
        with pytest.raises(SystemExit):  # It will not overwrite what it wrote.
            runpy.run_path(str(path), run_name="__main__")
        return output, tmp_path / "out"

    return run


def test_train_bandit(script):
    output, out = script("train_bandit.py", "--steps", "50", "--seeds", "2")
    assert "ranked by regret" in output
    assert eg.agents.load(out / "agent").beliefs().pulls.sum() == 50
    assert (out / "regret.png").exists()


def test_train_tabular(script):
    output, out = script("train_tabular.py", "--agent", "sarsa", "--steps", "50", "--seeds", "2")
    assert "sarsa would earn" in output
    assert eg.agents.load(out / "agent").num_timesteps == 50
    assert (out / "regret.png").exists()


def test_train_deep(script):
    output, out = script("train_deep.py", "--steps", "1024")
    assert "Return over 20 episodes" in output
    assert PPO.load(out / "model").num_timesteps == 1024
    assert (out / "bonus").exists()
