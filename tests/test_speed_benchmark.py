import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_benchmark_runs_without_peers_and_rewrites_only_its_tables(tmp_path):
    page = shutil.copy(ROOT / "docs" / "speed.md", tmp_path / "speed.md")
    before = page.read_text(encoding="utf-8")
    words = ["vectorised", "bandit-loops", "--only", "exp3", "--scale", "0.001", "--write", page]
    subprocess.run([sys.executable, ROOT / "benchmarks" / "speed", *words], check=True)

    after = page.read_text(encoding="utf-8")
    tables = re.compile(r"<!-- (vectorised|bandit-loops) -->(.*?)<!-- /\1 -->", re.S)
    written = dict(tables.findall(after))
    assert re.search(r"\| `exp3` \|.*× NumPy", written["vectorised"])
    assert "JAX is not installed" in written["vectorised"]
    assert "river is not installed" in written["bandit-loops"]
    assert "× river" not in written["bandit-loops"]
    assert tables.sub("", after) == tables.sub("", before)
