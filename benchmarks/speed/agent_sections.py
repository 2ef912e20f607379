"""Every agent, through `compare` and in a Python loop.

A section is a function of the rivals and a `Budget` that yields figures.
"""

import contextlib
import functools
import math
import statistics
from unittest import mock

import gymnasium as gym
from figures import Figure
from problems import BERNOULLI, CLOSE, FAR_APART, MDPS, drawn_means, tables
from timing import TableEnv, bandit_loop, measure, timed

import exploregym as eg
from exploregym.agents import bandit, tabular
from exploregym.experiments import abreast
from exploregym.registry import AGENTS
from exploregym.spelling import parse_learner

BANDIT_LIBRARIES = "SMPyBandits", "river", "statisticalrl"
MDP_LIBRARIES = "rlberry", "statisticalrl"
LOOP_STEPS = 2000

# Small and large problems for the agents that need a kind of their own.
LINEAR = "Bandit-Linear-v0", "Bandit-Linear-v0:n_arms=100,n_features=50"
FACTORED = "FactoredMDP-v0", "SysAdmin-v0"
SPECIAL = {
    "linucb": LINEAR,
    "lin-thompson": LINEAR,
    "exp4": ("Bandit-Experts-v0", "Bandit-Experts-v0:n_arms=100,n_experts=100"),
    "zooming": ("Bandit-Lipschitz-v0",),
    "factored-psrl": FACTORED,
    "factored-ucrl": FACTORED,
    "h-dqn": ("KulkarniChain-v0", "MiniMontezuma-v0"),
    "intrinsic-options": ("Playroom-v0", "MiniMontezuma-v0"),
    "sac": ("Pendulum-v1",),
    "td3": ("Pendulum-v1",),
}
USUAL = "RiverSwim-v0", "MiniMontezuma-v0"


def compared(env_id, options, agent, steps, seeds, jobs=1):
    results = eg.compare(
        env_id, [agent], steps, seeds, env_kwargs=options, jobs=jobs, progress=False
    )
    if results.runs.error.notna().any():
        raise RuntimeError(f"{agent} on {env_id}: {results.runs.error.dropna().iloc[0]}")
    return results.runs


def rate_of(play, most, seconds):
    """Steps a CPU-second, or None if refused. `play(steps)` sets up, and returns the steps made."""
    try:
        play(4)
    except eg.InputError:
        return None
    set_up = timed(play, 1)[0]  # It is counted, but must not be all that is.
    _, spent, steps = measure(play, most, max(seconds, min(8 * set_up, 2)))
    return steps / spent


def compare_rate(env_id, options, agent, horizon, seconds):
    """A whole call, of as many runs as fit, or else of one shortened run."""

    def play(steps):
        length = min(steps, horizon)
        return length * len(compared(env_id, options, agent, length, steps // length))

    with contextlib.suppress(eg.InputError), mock.patch.object(abreast, "FEWEST_STEPS", 0):
        if env_id.startswith("Bandit-"):  # Only a large call would compile the lanes.
            compared(env_id, options, agent, 1, abreast.FEWEST_RUNS)
    return rate_of(play, 10_000 * horizon, seconds)


def loop_rate(env, original, name, horizon, seconds):
    """The loop in the manual, with a new agent. `env` may stand in for the `original`."""

    def play(steps):
        agent, (obs, _) = eg.agents.make(name, original, seed=0), env.reset(seed=0)
        for _ in range(steps):
            action = agent.act(obs)
            after, reward, terminated, truncated, _ = env.step(action)
            agent.update(obs, action, reward, after, terminated, truncated)
            obs = env.reset()[0] if terminated or truncated else after
        return steps

    return rate_of(play, horizon, seconds)


def rates(timings):
    return {name: timing.rate for name, timing in timings.items()}


def vectorised(rivals, budget):
    """`compare` beside hand-vectorised NumPy and JAX."""
    cases = []  # The agent, the column, the problem, our steps and seeds, their runs, the target.
    few = {"10 close arms": CLOSE, "10 far-apart arms": FAR_APART, "16 drawn arms": drawn_means(16)}
    for agent in ("ucb1", "thompson", "kl-ucb", "exp3", "exp3:mix=0.1", "epsilon-greedy"):
        target = 5 if agent in ("thompson", "kl-ucb") else 2
        for size, means in few.items():
            cases.append((agent, size, (BERNOULLI, {"means": means}), 10_000, 1000, 1000, target))
    many = BERNOULLI, {"means": drawn_means(1000)}
    cases.append(("ucb1", "1000 arms", many, 100_000, 64, 64, 10))
    cases.append(("thompson", "1000 arms", many, 100_000, 8, 8, 10))
    cases.append(("q-learning", "RiverSwim", MDPS["RiverSwim"], 10_000, 1000, 1000, 2))
    cases.append(("q-learning", "10,000 states", MDPS["10,000 states"], 100_000, 100, 200, 2))

    for agent, size, problem, horizon, seeds, runs, target in budget.chosen(cases):
        if problem[0] == BERNOULLI:
            score, request = "regret", ("bandit", agent, problem[1]["means"], runs)
        else:
            score, request = "reward", ("q_learning", tables(*problem), runs)
        horizon, theirs = budget.steps(horizon), {}
        timings = rivals.each(("NumPy", "JAX"), *request, most=horizon, seconds=budget.seconds(0.8))
        for name, timing in timings.items():
            ours = compared(*problem, agent, timing.steps, max(seeds, 30))[score].tolist()
            if agree(ours, timing.scores):
                theirs[name] = timing.rate
            else:
                means = f"{statistics.mean(timing.scores):.4g}, not {statistics.mean(ours):.4g}"
                rivals.notes[f"{name} is left out of {agent}, {size}: {score} {means}."] = None

        def play(steps, problem=problem, agent=agent, seeds=seeds):
            compared(*problem, agent, steps, seeds if steps > 4 else 1)

        play(4)
        spent = min(timed(play, horizon)[0] for _ in range(5))
        yield Figure(f"`{agent}`", size, horizon * seeds / spent, theirs, target)


def agree(ours, theirs):
    """Whether two samples' means are within four standard errors, or 1%, of each other."""
    error = math.sqrt(sum(statistics.variance(runs) / len(runs) for runs in (ours, theirs)))
    means = statistics.mean(ours), statistics.mean(theirs)
    return math.isclose(*means, rel_tol=0.01, abs_tol=4 * error)


def bandit_cases(rivals, budget):
    for (name,) in budget.chosen([(name,) for name in bandit.NAMES]):
        for arms in (2, 10, 1000):
            means = drawn_means(arms)
            timings = rivals.each(
                BANDIT_LIBRARIES,
                "bandit",
                name,
                means,
                most=LOOP_STEPS,
                seconds=budget.seconds(0.03),
            )
            yield name, means, rates(timings)


def bandits(rivals, budget):
    """Every context-free bandit policy through `compare`, beside the libraries' own loops."""
    for name, means, theirs in bandit_cases(rivals, budget):
        options = {"means": means} | ({"feedback": "full"} if name == "hedge" else {})
        horizon = budget.steps(100_000 if len(means) == 1000 else 10_000)
        ours = compare_rate(BERNOULLI, options, name, horizon, budget.seconds(0.15))
        target = (80 if name == "ucb1" else 30) if len(means) == 10 else None
        yield Figure(f"`{name}`", f"{len(means)} arms", ours, theirs, target)


def contextual(rivals, budget):
    """The policies that see contexts or advice through `compare`, beside river's LinUCB."""
    linear = "Bandit-Linear-v0"
    cases = [("linucb", linear), ("lin-thompson", linear), ("exp4", "Bandit-Experts-v0")]
    for name, env_id in budget.chosen(cases):
        for arms in (2, 10, 1000):
            limits = {"most": LOOP_STEPS, "seconds": budget.seconds(0.3)}
            theirs = rates(rivals.each(["river"], "contextual", name, arms, **limits))
            horizon, seconds = budget.steps(10_000), budget.seconds(0.2)
            ours = compare_rate(env_id, {"n_arms": arms}, name, horizon, seconds)
            yield Figure(f"`{name}`", f"{arms} arms", ours, theirs, 30 if arms == 10 else None)


def bandit_loops(rivals, budget):
    """The same policies with `act` and `update` called from Python."""
    for name, means, theirs in bandit_cases(rivals, budget):
        agent = eg.agents.make(name, len(means), seed=0)
        play = bandit_loop(agent.act, functools.partial(agent.update, None), means)
        steps, spent, _ = measure(play, LOOP_STEPS, budget.seconds(0.03))
        target = 2 if name in ("ucb1", "thompson") else 1
        yield Figure(f"`{name}`", f"{len(means)} arms", steps / spent, theirs, target)


def mdp_cases(rivals, budget):
    """A planner's cost changes as it learns, so our runs are as long as the rival's."""
    as_lists = {size: tables(*problem) for size, problem in MDPS.items()}
    for (name,) in budget.chosen([(name,) for name in tabular.NAMES]):
        for size, mdp in as_lists.items():
            most = budget.steps(10_000)
            timings = rivals.each(
                MDP_LIBRARIES,
                "tabular",
                name,
                mdp,
                most=most,
                seconds=budget.seconds(0.3),
                least=400,
            )
            fastest = max(timings.values(), key=lambda timing: timing.rate, default=None)
            yield name, size, mdp, fastest.steps if fastest else most, rates(timings)


def mdps(rivals, budget):
    """Every tabular agent through `compare`, beside the libraries' own loops."""
    for name, size, _, horizon, theirs in mdp_cases(rivals, budget):
        ours = compare_rate(*MDPS[size], name, horizon, budget.seconds(0.2))
        yield Figure(f"`{name}`", size, ours, theirs, 200 if name == "q-learning" else 20)


def mdp_loops(rivals, budget):
    """The same agents called from Python, on the same plain environment as the libraries."""
    originals = {size: gym.make(env_id, **options) for size, (env_id, options) in MDPS.items()}
    for name, size, mdp, horizon, theirs in mdp_cases(rivals, budget):
        ours = loop_rate(TableEnv(mdp), originals[size], name, horizon, budget.seconds(0.1))
        yield Figure(f"`{name}`", size, ours, theirs, 2 if name == "q-learning" else 1)


def others(rivals, budget):
    """The contextual, structured and deep agents, and a fused bonus. They have no rival here."""
    names = [name for name in AGENTS if name not in bandit.NAMES | tabular.NAMES]
    for (name,) in budget.chosen([(name,) for name in [*names, "q-learning+count"]]):
        deep = name in AGENTS and getattr(AGENTS[name], "deep", False)
        for spelling in SPECIAL.get(name, USUAL)[-1 if deep else 0 :]:
            work = f"`{name}` on `{spelling}`"
            if deep:  # One run, long enough to train in.
                steps = budget.steps(400 if name in ("sac", "td3") else 8192)
                compared(spelling, {}, name, 8, 1)
                spent, _ = timed(lambda n, case=(spelling, {}, name): compared(*case, n, 1), steps)
                yield Figure(work, "`compare`", steps / spent)
                continue
            rate = compare_rate(spelling, {}, name, budget.steps(10_000), budget.seconds(0.2))
            yield Figure(work, "`compare`", rate)
            env_id, options = parse_learner(spelling)[0]
            env = gym.make(env_id, **options)
            rate = loop_rate(env, env, name, budget.steps(10_000), budget.seconds(0.1))
            yield Figure(work, "Python loop", rate)
