"""The package as users get it: built from a git URL, and used outside the checkout."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ["core", "envs", "wrappers", "agents", "experiments"]
PROGRAM = """
import sys, gymnasium as gym
env = gym.make("exploregym:MiniMontezuma-v0")
import exploregym as eg
from exploregym.experiments.cli import execute
assert eg.__file__.startswith(sys.argv[1])
assert execute("compare Chain-v0 q-learning+count --steps 50 --seeds 2 --out runs".split()) == 0
assert execute(["report", "runs"]) == 0
"""


def test_a_wheel_from_a_git_url_is_whole_and_works_elsewhere(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], cwd=source, check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "-t", target, f"git+{source.as_uri()}"], check=True)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}

    expected = files(source / "core") | {f / p for f in FOLDERS[1:] for p in files(source / f)}
    assert files(target / "exploregym") == expected
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"bin", "exploregym"}

    # -S skips the editable install's hooks.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    command = [sys.executable, "-S", "-c", PROGRAM, str(target)]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)
    assert "q-learning+count" in (tmp_path / "runs/report.html").read_text("utf-8")
