"""Tests interpret kernels, unless they are marked `compiled`."""

import os

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _jit(request, monkeypatch):
    monkeypatch.setenv(
        "EXPLOREGYM_JIT", "1" if request.node.get_closest_marker("compiled") else "0"
    )
