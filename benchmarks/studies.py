"""What the runner costs and what it survives. It needs Linux.

python benchmarks/studies.py [kills] [memory] [overhead] [ctrl-c]
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import exploregym as eg

ENV, AGENT = "Bandit-Bernoulli-v0", "epsilon-greedy"
COMMAND = [sys.executable, "-m", "exploregym"]
STUDY = """
steps = 10_000
seeds = 8000
tuning_seeds = 1000
environments = ["Bandit-Bernoulli-v0", "Bandit-Gaussian-v0"]
agents = ["ucb1", {agent = "epsilon-greedy", grid = {epsilon = [0.01, 0.1, 0.3]}}]
"""
MEASURE = """
import json, re, sys, time
import exploregym as eg

options = json.loads(sys.argv[1])
eg.compare(**options | {"steps": 10, "seeds": 1, "out": options["out"] and options["out"] + "0"})
wall, cpu = time.perf_counter(), time.process_time()
results = eg.compare(**options)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
results.summary(), results.runs, results.curves
# getrusage would count the peak of the process that started this one.
megabytes = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
print(json.dumps({"wall": wall, "cpu": cpu, "megabytes": megabytes}))
"""


def measure(seeds, steps, stored=False, jobs=1, agent=AGENT, env=ENV):
    with tempfile.TemporaryDirectory() as folder:
        options = {"env": env, "agents": agent, "seeds": seeds, "steps": steps, "jobs": jobs}
        options |= {"progress": False, "out": f"{folder}/out" if stored else None}
        line = [sys.executable, "-c", MEASURE, json.dumps(options)]
        return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def kills():
    """Each kill falls at a random moment soon after the study has stored something new."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(STUDY)
        unbroken = eg.run_study(folder / "study.toml", out=folder / "unbroken", progress=False)
        line = [*COMMAND, "run", "study.toml", "--out", "broken", "--no-progress", "--jobs", "2"]
        landed = 0
        while landed < 20:
            process = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
            before = set(folder.glob("broken/parts/*"))
            while process.poll() is None and set(folder.glob("broken/parts/*")) <= before:
                time.sleep(0.001)
            time.sleep(chance.choice([0, chance.uniform(0, 0.1)]))
            process.kill()
            if process.wait() == 0:
                break
            landed += 1
        subprocess.run(line, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        resumed = eg.load_results(folder / "broken")
        same = resumed.curves.equals(unbroken.curves) and resumed.tuning().equals(unbroken.tuning())
    yield f"A study killed {landed} times", "identical to an unbroken one" if same else "DIFFERENT"


def memory():
    for seeds, steps in ((10**5, 100), (10**6, 100), (1000, 10**5), (10**4, 10**6)):
        found = measure(seeds, steps, stored=True)
        figures = f"{found['megabytes']:.0f} MB at the peak, {found['cpu']:.1f} CPU-s"
        yield f"{seeds:,} runs of {steps:,} steps, stored", figures


def overhead():
    """The same steps as many stored runs, and as one run, which needs no scheduling."""
    rounds = [(measure(20_000, 10**4, stored=True), measure(1, 2 * 10**8)) for _ in range(3)]
    many, one = (min(found["cpu"] for found in each) for each in zip(*rounds, strict=True))
    yield "Scheduling and storing runs of 10,000 steps", f"{many / one - 1:+.0%} CPU time"


def ctrl_c():
    for env, agent, warming in ((ENV, AGENT, 6), ("FrozenLake-v1", "random", 9), (ENV, "ppo", 25)):
        line = [*COMMAND, "compare", env, agent, "--steps", "1e11", "--no-progress"]
        process = subprocess.Popen(line, stderr=subprocess.DEVNULL, start_new_session=True)
        time.sleep(warming)
        sent = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        status = process.wait()
        yield f"Ctrl-C, `{agent}` on {env}", f"{time.perf_counter() - sent:.2f} s, status {status}"


if __name__ == "__main__":
    parts = {f.__name__.replace("_", "-"): f for f in (kills, memory, overhead, ctrl_c)}
    print("| Case | Result |\n|---|---|")
    for name in sys.argv[1:] or parts:
        for case, result in parts[name]():
            print(f"| {case} | {result} |", flush=True)
