"""Asking the alternatives to time themselves, each in its own interpreter."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from install_peers import interpreter

HERE = Path(__file__).parent
# The package that each rival's version is taken from.
PACKAGES = {"JAX": "jax", "NumPy": "numpy"} | {
    name: name for name in ("SMPyBandits", "river", "rlberry", "statisticalrl")
}


class Timing(NamedTuple):
    steps: int
    seconds: float
    scores: list[float] | None

    @property
    def rate(self):
        return self.steps / self.seconds * len(self.scores or [None])


class Rivals:
    """The rival `Name` is the module `by_name`, run in the environment `folder/name`."""

    def __init__(self, folder):
        self.folder, self.servers, self.replies = folder, {}, {}
        self.notes = {}  # In order, and each once.

    def python(self, name):
        """The rival's interpreter, or None with a note that it is missing."""
        if name == "NumPy":
            return sys.executable
        if self.folder and (path := interpreter(self.folder, name.lower())).exists():
            return path
        self.notes[f"{name} is not installed, so it was not timed."] = None
        return None

    def time(self, name, function, *arguments, **limits):
        """A `Timing`, or None if the rival is missing, has no such method or fails.

        `limits` are those of `timing.measure`.
        """
        if (python := self.python(name)) is None:
            return None
        request = json.dumps([function, arguments, limits])
        if (name, request) not in self.replies:  # Two sections may ask the same.
            self.replies[name, request] = self.ask(name, python, request)
        reply = self.replies[name, request]
        if "error" in reply:
            self.notes[f"{name} failed on {arguments[0]!s:.40}: {reply['error']:.100}."] = None
        return reply.get("answer") and Timing(*reply["answer"])

    def ask(self, name, python, request):
        if name not in self.servers:
            command = [python, "-W", "ignore", HERE / "timing.py", f"by_{name.lower()}"]
            pipe = subprocess.PIPE
            self.servers[name] = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        server, line = self.servers[name], ""
        if server.poll() is None:
            print(request, file=server.stdin, flush=True)
            line = server.stdout.readline()
        return json.loads(line) if line else {"error": "its process ended"}

    def each(self, names, function, *arguments, **limits):
        """The timings of those among `names` that gave one."""
        timings = {n: self.time(n, function, *arguments, **limits) for n in names}
        return {name: timing for name, timing in timings.items() if timing}

    def close(self):
        """End the processes, and return the versions of the rivals that they ran."""
        versions = []
        for name, server in self.servers.items():
            server.communicate()
            code = f"import importlib.metadata as m; print(m.version({PACKAGES[name]!r}))"
            found = subprocess.run([self.python(name), "-c", code], capture_output=True, text=True)
            versions.append(f"{name} {found.stdout.strip()}")
        return versions
