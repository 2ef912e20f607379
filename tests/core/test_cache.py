"""The disk cache, from the outside: each run here is a new process."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.compiled

LOOP = """
from exploregym.jit import fused
@fused
def value_of(kernel):
    return kernel.value()
"""
BASE = """
import helper
from exploregym.kernel import Kernel
class Base(Kernel):
    x: float = 1.0
    def offset(self):
        return {}
    def value(self):
        return helper.double(self.x) + self.offset()
"""
MAIN = """
import logging, sys
logging.basicConfig(stream=sys.stdout, format="compiled%(name).0s")
logging.getLogger("exploregym.compile").setLevel("INFO")
import loop, base
class Mine(base.Base):
    pass
print(loop.value_of(Mine()))
"""
OWN = """
import loop
from exploregym.kernel import Kernel
class Same(Kernel):
    def value(self):
        return {}
print(loop.value_of(Same()))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "base.py").write_text(BASE.format(10))
    (tmp_path / "helper.py").write_text("FACTOR = 2\ndef double(x):\n    return FACTOR * x\n")
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def start(code, **more):
        command, env = [sys.executable, "-c", code], os.environ | settings | more
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=tmp_path, env=env, text=True, **pipes)

    return start


def output(process):
    return process.communicate()[0].split()


def test_it_is_reused_until_a_base_class_or_helper_in_another_file_changes(start, tmp_path):
    assert output(start(MAIN)) == ["compiled", "12.0"]
    assert output(start(MAIN)) == ["12.0"]
    (tmp_path / "base.py").write_text(BASE.format(20))
    assert output(start(MAIN)) == ["compiled", "22.0"]
    (tmp_path / "helper.py").write_text("FACTOR = 3\ndef double(x):\n    return FACTOR * x\n")
    assert output(start(MAIN)) == ["compiled", "23.0"]


def test_a_deleted_module_does_not_break_other_programs(start, tmp_path):
    assert output(start(OWN.format(1))) == ["1"]
    assert output(start(MAIN)) == ["compiled", "12.0"]
    (tmp_path / "base.py").unlink()
    assert output(start(OWN.format(1))) == ["1"]


def test_processes_that_compile_at_once_each_keep_their_own_code(start):
    for _ in ("racing", "from the cache"):
        processes = [start(OWN.format(i)) for i in range(4)]
        assert [output(process) for process in processes] == [["0"], ["1"], ["2"], ["3"]]


def test_it_works_where_no_folder_can_be_written(start, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.write_text("A file stands where the folder would go, which stops even root.")
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], str(blocked / "no"))
    assert output(start(MAIN, **places)) == ["compiled", "12.0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_our_kernels_stay_inside_their_arrays(start):
    code = """
import gymnasium as gym, exploregym as eg
from exploregym.jit import fused
for env, agent in [("FourRooms-v0", "q-learning"), ("Bandit-Beta-v0", "ucb1")]:
    print(eg.agents.make(agent, gym.make(env), seed=0).learn(5000).num_timesteps)
try:
    fused(lambda values: values[3])(gym.make("Bandit-Beta-v0", n_arms=3).unwrapped.world.means)
except IndexError:
    print("checked")
"""
    assert output(start(code, NUMBA_BOUNDSCHECK="1")) == ["5000"] * 2 + ["checked"]
