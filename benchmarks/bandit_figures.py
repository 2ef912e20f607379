"""Each reference figure for bandits beside ours. It rewrites the table in the manual.

python benchmarks/bandit_figures.py
"""

from pathlib import Path

from reporting import agrees, markdown
from speed.pages import write

import exploregym as eg

SMALL_MEANS = "means=[0.1,0.05,0.05,0.05,0.02,0.02,0.02,0.01,0.01,0.01]"
# Each agent's reference regret and its standard error, or None where it has none.
SMPYBANDITS = {
    "ucb1": (119.21, 0.23),
    "kl-ucb": (66.04, 1.01),
    "thompson": (54.03, 0.98),
    "moss": (75.10, 0.98),
    "moss:horizon=2000": (82.85, 0.97),
    "bayes-ucb": (59.90, 0.83),
    "exp3:mix=0.1": (115.02, 0.41),
}
UNIFORM_MEANS = {
    "thompson": (28.03, 0.22),
    "ucb1": (130.61, 0.31),
    "ucb-tuned": (35.81, 0.17),
    "moss": (46.59, 0.16),
    "ids": (18.9, 0.4),
    "bayes-ucb": (23.1, 0.5),
}
DELAYED = {0: (346, 41), 100: (618, 78), 1000: (1046, 461)}
TESTBED = {0: (1.025, 0.356), 0.01: (1.323, 0.596), 0.1: (1.370, 0.794)}
GITTINS = {
    (0.9, 1, 1): 0.7029,
    (0.9, 2, 2): 0.6346,
    (0.9, 3, 3): 0.6010,
    (0.9, 10, 2): 0.8695,
    (0.99, 1, 1): 0.8699,
}


def row(problem, what, reference, error, runs):
    verdict = "yes" if agrees(runs.mean(), runs.sem(), reference, error) else "**no**"
    theirs = f"{reference:g}" + ("" if error is None else f" ± {error:g}")
    ours = f"{runs.mean():.4g} ± {runs.sem():.2g}"
    return problem, what, theirs, ours, f"{len(runs):,}", verdict


def compare(env, agent, steps, seeds, **more):
    return eg.compare(env, [agent], steps=steps, seeds=seeds, progress=False, **more)


def rows():
    yield "Problem", "Agent", "Reference", "Ours", "Seeds", "Agrees"
    for agent, reference in SMPYBANDITS.items():
        runs = compare(f"Bandit-Bernoulli-v0:{SMALL_MEANS}", agent, 2000, 2000).runs
        yield row("Small means", f"`{agent}`", *reference, runs.regret)
    for agent, reference in UNIFORM_MEANS.items():
        seeds = 1000 if agent == "ids" else 4000
        runs = compare("Bandit-Bernoulli-v0", agent, 1000, seeds, fresh_instances=True).runs
        yield row("Uniform means", f"`{agent}`", *reference, runs.regret)
    for delay, references in DELAYED.items():
        for agent, reference in zip(["ucb1", "thompson"], references, strict=True):
            env = f"Bandit-Bernoulli-v0:delay={delay}"
            runs = compare(env, agent, 10_000, 1000, fresh_instances=True).runs
            yield row(f"Delay {delay}", f"`{agent}`", reference, None, runs.regret)
    for epsilon, (reward, share) in TESTBED.items():
        agent, more = f"epsilon-greedy:epsilon={epsilon}", {"metrics": ["best_arm"]}
        results = compare("Bandit-Gaussian-v0", agent, 1000, 4000, fresh_instances=True, **more)
        early, late = (results.curves.query(f"step == {t}").set_index("seed") for t in (900, 1000))
        best = (1000 * late.best_arm_share - 900 * early.best_arm_share) / 100
        yield row("Testbed reward", f"`{agent}`", reward, None, (late.reward - early.reward) / 100)
        yield row("Testbed best arm", f"`{agent}`", share, None, best)
    for (gamma, alpha, beta), reference in GITTINS.items():
        index = eg.agents.Gittins(1, gamma=gamma, alpha=alpha, beta=beta).indices()[0]
        verdict = "yes" if round(index, 4) == reference else "**no**"
        problem, agent = f"Index of Beta({alpha}, {beta})", f"`gittins:gamma={gamma}`"
        yield problem, agent, f"{reference:.4f}", f"{index:.4f}", "", verdict


if __name__ == "__main__":
    table = "\n".join(markdown(rows()))
    print(table)
    write(Path(__file__).parents[1] / "docs/reproduction.md", {"bandits": table})
