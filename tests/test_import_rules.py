"""Which folder may import which, and what `import exploregym` may load."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FRONT_DOORS = {ROOT / "core/__init__.py", ROOT / "core/__main__.py"}
MAY_IMPORT = {
    "core": {"core"},
    "envs": {"core", "envs"},
    "wrappers": {"core", "wrappers"},
    "agents": {"core", "wrappers", "agents"},
    "experiments": {"core", "envs", "wrappers", "agents", "experiments"},
}


def forbidden_imports(folder, source):
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "relative" if node.level else node.module
            modules += [f"{module}.{alias.name}" for alias in node.names]

    def allowed(module):
        package, part = [*module.split("."), "core"][:2]
        if package != "exploregym":
            return package not in {"relative", *MAY_IMPORT}
        return (part if part in MAY_IMPORT else "core") in MAY_IMPORT[folder]

    return [module for module in modules if not allowed(module)]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_beneath_it(folder):
    files = set((ROOT / folder).rglob("*.py")) - FRONT_DOORS
    assert files
    found = {str(file): forbidden_imports(folder, file.read_text("utf-8")) for file in files}
    assert {file: modules for file, modules in found.items() if modules} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import exploregym.envs.base",
        "from exploregym import envs",
        "def f():\n    from exploregym.experiments.results import Results",
        "from ..envs import base",
        "import core.kernel",
    ],
)
def test_the_check_catches_a_breach(source):
    assert forbidden_imports("agents", source)


def test_importing_the_package_loads_nothing_heavy():
    heavy = "{'torch', 'pandas', 'matplotlib', 'scipy', 'numba', 'pydantic'}"
    code = f"import sys, exploregym; print(sorted({heavy} & sys.modules.keys()))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert output.stdout.strip() == "[]", output.stderr
