"""The tabular agents' figures, beside the reference ones. ± is one standard error.

Usage: python benchmarks/mdp_figures.py [TABLE ...]

The usual tables are rewards, regret, beb, deep-sea, toy-text, r-max, planners and promise. The slow
ones, printed only on request, are toy-text-real[=SEEDS] and large=CASE.
"""

import dataclasses
import resource
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from reporting import agrees, show

import exploregym as eg
from exploregym.loop import Session
from exploregym.model import require_model
from exploregym.planning import evaluate
from exploregym.problem import Problem

Rows = Iterator[tuple[str, ...]]
RIVER, ARMS = "RiverSwimStrehl-v0", "SixArms-v0"
# Each reference is the mean of an independent simulation, with its standard error if known.
REWARDS = [
    (RIVER, "r-max:m=16", 2.94e6, 15e3),
    (RIVER, "mbie-eb:c=0.4", 3.11e6, 10e3),
    (RIVER, "mbie:c=0.3,radius=0", 3.15e6, 10e3),
    (RIVER, "e3:m=16,threshold=0.01", 2.97e6, 20e3),
    (RIVER, "sarsa:learning_rate=0.37,epsilon=0.12", 23.3e3, None),
    (ARMS, "r-max:m=6", 2.53e6, 82e3),
    (ARMS, "mbie-eb:c=0.8", 9.83e6, 337e3),
    (ARMS, "mbie:c=0.3,radius=0.08", 9.96e6, 332e3),
    (ARMS, "e3:m=4,threshold=0.09", 2.59e6, 122e3),
    (ARMS, "sarsa:learning_rate=0.43,epsilon=0.01", 265e3, None),
]
DEEP_SEA = [
    ("mbie-eb:c=0.05", "277"),
    ("ucbvi:c=0.001", "877"),
    ("rlsvi:noise=0.1", "1,230"),
    ("r-max:m=50", "5,501"),
    ("r-max:m=1", ""),
    ("q-learning", ""),
]
LARGE = {
    "grid-r-max": ("grid", "r-max:m=1,gamma=0.999", 700_000),
    "grid-mbie-eb": ("grid", "mbie-eb:c=0.0001,gamma=0.999", 700_000),
    "temple-r-max": ("temple", "r-max:m=1,gamma=0.999", 4_500_000),
    "temple-mbie-eb": ("temple", "mbie-eb:c=0.0001,gamma=0.999", 4_500_000),
}


def measure(env: str, agent: Any, steps: int, seeds: int, column: str = "reward") -> Any:
    runs = eg.compare(env, agent, steps=steps, seeds=seeds, seed=1, jobs=1, progress=False).runs
    return runs[column].mean(), runs[column].sem()


def beside(ours: Any, reference: float, error: float | None) -> tuple[str, str, str]:
    digits = int(reference < 100)
    theirs = f"{reference:,.{digits}f}" + ("" if error is None else f" ± {error:,.{digits}f}")
    verdict = "yes" if agrees(*ours, reference, error) else "no"
    return f"{ours[0]:,.{digits}f} ± {ours[1]:,.{digits}f}", theirs, verdict


def rewards() -> Rows:
    yield "Environment", "Agent, with `gamma=0.95`", "Ours, 1000 seeds", "Reference", "Agrees"
    for env, agent, *reference in REWARDS:
        ours = measure(env, [f"{agent},gamma=0.95"], 5000, 1000)
        yield env, f"`{agent}`", *beside(ours, *reference)


def regret() -> Rows:
    yield "Agent", "Ours, 500 seeds", "Reference", "Agrees"
    for agent, *reference in [("psrl", 60.9, 3.6), ("ucrl2", 1260, None), ("ucrl2:c=0.3", 0, None)]:
        row = beside(measure("RiverSwim-v0", [agent], 10_000, 500, "regret"), *reference)
        yield f"`{agent}`", *(row if reference[0] else (row[0], "", ""))


def beb() -> Rows:
    model, known = require_model("Chain-v0"), np.zeros((5, 2, 5))
    known.reshape(10, 5)[model.pairs(), model.next_states] = model.rewards
    yield "β", "Ours, 500 seeds", "Reference", "Agrees"
    for beta, reference in [(0, 2144), (1, 2236), (10, 3140), (30, 3379)]:
        agent = f"beb:beta={beta},prior=5,gamma=0.95,rewards={known.tolist()}"
        yield str(beta), *beside(measure("Chain-v0", {"beb": agent}, 1000, 500), reference, None)


def episodes_to_solve(agent: str, size: int, seed: int) -> int | None:
    """The first episode by which under 90% of all have missed the treasure, as bsuite counts."""
    env = gym.make("DeepSea-v0", size=size, instance_seed=seed)
    session, good = Session(env, eg.agents.make(agent, env, seed), seed), 0
    episode = 0
    while episode < 10_000:
        # No episode before this one could bring the good ones past a tenth.
        episode = min(10_000, episode + (episode - 10 * good) // 9 + 1)
        earned = session.run.reward
        while session.run.episodes < episode:
            # An episode's moves cost at most 0.01, so 40 at once still show their treasures.
            session.play(episodes=min(episode, session.run.episodes + 40))
            good, earned = good + round(session.run.reward - earned), session.run.reward
        if 10 * good > episode:
            return episode
    return None


def deep_sea() -> Rows:
    sizes, seeds = range(10, 51, 2), range(3)
    yield "Agent", "Score, 3 seeds", "Largest size solved", "Episodes for size 50", "Reference"
    for agent, reference in DEEP_SEA:
        taken = [{size: episodes_to_solve(agent, size, seed) for size in sizes} for seed in seeds]
        solved = [[n for n, at in run.items() if at and at < 2**n + 100] for run in taken]
        yield (
            f"`{agent}`",
            ", ".join(f"{len(run) / len(sizes):.2f}" for run in solved),
            str(max((n for run in solved for n in run), default="none")),
            "; ".join(f"{run[50]:,}" if run[50] else "never" for run in taken),
            reference,
        )


def shortfall(name: str, env_id: str, seed: int, real: bool) -> float:
    """How far the greedy policy's value is below V* after 500,000 steps, as a share of |V*|."""
    env = gym.make(env_id)
    model, problem = require_model(env), Problem.of(env)
    if not real:  # The same model, limit and lack of declared bounds, in the compiled loop.
        limit = problem.episode_limit or -1
        twin = gym.make("TabularMDP-v0", transitions=model, max_episode_steps=limit)
        problem = dataclasses.replace(problem, env=twin)
    agent = eg.agents.make(name, problem, seed).learn(500_000)
    policy, _ = agent.predict(np.arange(model.n_states), deterministic=True)
    best = eg.solve(model, gamma=0.99).value
    return float((best - evaluate(model, policy, 0.99).value) / abs(best))


def toy_text(seeds: str = "20", real: bool = False) -> Rows:
    ids = "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"
    yield "Seeds within 5% of V*", *ids
    for name in ("r-max", "mbie-eb", "psrl"):
        runs = [[shortfall(name, env, seed, real) for seed in range(int(seeds))] for env in ids]
        yield f"`{name}`", *(f"{sum(gap <= 0.05 for gap in gaps)} of {seeds}" for gaps in runs)


def r_max() -> Rows:
    """Why R-max waits for so many visits. These seeds are not those of `toy_text`."""
    visits, seeds = (10, 20, 30, 40), range(100, 160)
    yield "FrozenLake8x8-v1", *(f"`m={m}`" for m in visits)
    runs = [
        [shortfall(f"r-max:m={m}", "FrozenLake8x8-v1", s, False) for s in seeds] for m in visits
    ]
    counts = (sum(gap <= 0.05 for gap in gaps) for gaps in runs)
    yield "Seeds within 5% of V*", *(f"{count} of {len(seeds)}" for count in counts)


def planners() -> Rows:
    env = gym.make("RiverSwim-v0", max_episode_steps=10)
    best = eg.solve(env, horizon=10).policy
    budgets, seeds = (3, 10, 100, 1000, 10_000), range(50)
    yield "Optimal first actions, 6 states × 50 seeds", *(f"{n:,} simulations" for n in budgets)
    for rule in ("uct", "puct"):
        shares = []
        for budget in budgets:
            agents = (eg.agents.UCT(env, seed, rule=rule, simulations=budget) for seed in seeds)
            shares.append(
                np.mean([[agent.act(s) == best[s] for s in range(6)] for agent in agents])
            )
        yield f"`rule={rule}`", *(f"{share:.0%}" for share in shares)


def promise() -> Rows:
    yield "Environment", "ε", "Samples", "Largest loss in any state", "Promises kept, δ = 0.05"
    for env_id, epsilon in [("RiverSwim-v0", 0.1), ("FrozenLake-v1", 0.01), ("RandomMDP-v0", 0.1)]:
        env = gym.make(env_id)
        model, best = require_model(env), eg.solve(env, gamma=0.9).values
        plans = [eg.agents.PhasedQ(env, s, gamma=0.9, epsilon=epsilon).solve() for s in range(100)]
        losses = np.array([(best - evaluate(model, p.policy, 0.9).values).max() for p in plans])
        kept = f"{(losses <= epsilon).sum()} of {len(plans)}"
        yield env_id, str(epsilon), f"{plans[0].samples:.1e}", f"{max(losses.max(), 0):.4f}", kept


def large(case: str) -> Rows:
    """One case a process, so that the peak of memory is its own."""
    world, name, steps = LARGE[case]
    if world == "grid":
        env = gym.make("GridWorld-v0", map=["S" + "." * 316, *["." * 317] * 315, "." * 316 + "T"])
    else:
        env = gym.make("MiniMontezuma-v0", level="large")
    agent = eg.agents.make(name, env, seed=0).learn(steps)
    (obs, _), earned, discount, ended = env.reset(seed=0), 0.0, 1.0, False
    while not ended:
        obs, reward, *flags, info = env.step(agent.predict(obs, deterministic=True)[0])
        earned, discount, ended = earned + discount * reward, discount * agent.gamma, any(flags)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    share = earned / eg.solve(env, gamma=agent.gamma).value
    result = f"{'treasure' if info['is_success'] else 'no treasure'}, {share:.1%} of V*"
    yield "World", "Agent", "Steps", "States met", "Greedy policy", "Peak memory"
    yield world, f"`{name}`", f"{steps:,}", f"{agent.states.size:,}", result, f"{peak:.0f} MB"


USUAL = {
    f.__name__.replace("_", "-"): f
    for f in (rewards, regret, beb, deep_sea, toy_text, r_max, planners, promise)
}
SLOW = {"toy-text-real": lambda seeds="20": toy_text(seeds, real=True), "large": large}

if __name__ == "__main__":
    for request in sys.argv[1:] or USUAL:
        table, *arguments = request.split("=")
        show((USUAL | SLOW)[table](*arguments))
