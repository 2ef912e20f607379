"""Every Python sample in the manual runs, top to bottom within its page."""

import re
import sys
import types
from pathlib import Path

import gymnasium as gym
import pytest

from exploregym.registry import AGENTS, BONUSES, ENCODERS

ROOT = Path(__file__).parents[1]
SAMPLE = re.compile(r"(<!-- not run: .*? -->\s*)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if SAMPLE.search(page.read_text("utf-8"))
]


def program(page):
    """The page with all but its samples blanked, so that a traceback gives the page's lines."""
    text, code = page.read_text("utf-8"), ""
    for sample in SAMPLE.finditer(text):
        compile(sample[2], str(page), "exec")
        if not sample[1]:
            code += "\n" * (text.count("\n", 0, sample.start(2)) - code.count("\n")) + sample[2]
    return compile(code, str(page), "exec")


@pytest.mark.parametrize(
    "page",
    [
        # That page's promise is that its classes compile.
        pytest.param(page, id=page.name, marks=[pytest.mark.compiled] * (page.stem == "extending"))
        for page in PAGES
    ],
)
def test_the_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for registry in (AGENTS, BONUSES, ENCODERS):
        monkeypatch.setattr(registry, "targets", dict(registry.targets))
    ids, module = set(gym.registry), types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    try:
        exec(program(page), vars(module))
    finally:
        for env_id in gym.registry.keys() - ids:
            if isinstance(gym.registry[env_id].entry_point, type):
                del gym.registry[env_id]
    assert not any(getattr(value, "failed", 0) for value in vars(module).values())
