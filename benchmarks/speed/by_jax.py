"""The rivals of `by_numpy` in JAX, each one compiled loop over a batch of runs; and gymnax.

Uniform draws come from a 32-bit hash of a counter, which fuses with the rest of a step and is
several times faster here than `jax.random`. One thread gives the most work for a CPU-second.
"""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numpy as np
from by_numpy import EPSILON, GAMMA, LEARNING_RATE, MIX, kl_index
from jax import lax


def scramble(x):
    x = (x ^ (x >> 16)) * jnp.uint32(0x21F0AAAD)
    x = (x ^ (x >> 15)) * jnp.uint32(0x735A2D97)
    return x ^ (x >> 15)


def uniform(t, stream, shape):
    """Step t's numbers in (0, 1)."""
    key = scramble(scramble(t.astype(jnp.uint32)) + jnp.uint32(stream))
    places = jnp.arange(np.prod(shape), dtype=jnp.uint32).reshape(shape)
    bits = scramble(places * jnp.uint32(0x9E3779B9) + key) >> 9
    return (bits.astype(jnp.int32) + 0.5) * 2.0**-23


def gamma(t, shapes):
    """Marsaglia and Tsang's method for shapes from 1 up, tried again until every draw passes."""
    d = shapes - 1 / 3
    c = lax.rsqrt(9 * d)

    def attempt(carried):
        number, draws = carried
        x = 2**0.5 * lax.erf_inv(2 * uniform(t, 2 * number, d.shape) - 1)
        v = jnp.maximum(1 + c * x, 1e-10) ** 3
        passed = jnp.log(uniform(t, 2 * number + 1, d.shape)) < x * x / 2 + d * (1 - v + jnp.log(v))
        return number + 1, jnp.where((draws == 0) & passed, d * v, draws)

    return lax.while_loop(lambda carried: carried[1].min() == 0, attempt, attempt((1, 0 * d)))[1]


def bandit(policy, means, runs):
    """Tables have a row an arm. A step updates them whole, which is faster than scattering."""
    rng, arms = np.random.default_rng(0), len(means)
    few = arms <= 16
    truth = jnp.asarray(rng.permuted(np.tile(np.float32(means), (runs, 1)), axis=1).T)
    labels, every = jnp.arange(arms)[:, None], jnp.arange(runs)

    def fold(function, rows):
        result = rows[0]
        for row in rows[1:]:
            result = function(result, row)
        return result

    def best(scores):
        """Positive floats order as their bits do, so the last bits can carry the arm."""
        bits = lax.bitcast_convert_type(scores, jnp.int32)
        if few:
            return fold(jnp.maximum, bits & -16 | labels) & 15
        return jnp.where(scores == scores.max(0), labels, 0).max(0)

    def own(table, arm):
        return fold(jnp.add, table * (labels == arm)) if few else table[arm, every]

    def add(table, arm, amount):
        return table + amount * (labels == arm)

    def choose(t, log, pulls, sums):
        coin = uniform(t, 0, (runs,))
        anywhere = (coin * (arms / EPSILON)).astype(jnp.int32)
        if policy == "thompson":
            heads, tails = gamma(t, jnp.stack([1 + sums, 1 + pulls - sums]))
            return best(heads / tails), 1.0
        if policy == "epsilon-greedy":
            means = jnp.where(pulls > 0, sums / pulls, 1e-6 * uniform(0 * t, 2, pulls.shape))
            return jnp.where(coin < EPSILON, anywhere, best(means)), 1.0
        if policy.startswith("exp3"):
            mix = 0.0 if policy == "exp3" else MIX
            rate = mix / arms if mix else jnp.sqrt(np.log(arms) / arms / (t + 1))
            weights = jnp.exp(jnp.maximum(rate * (sums - fold(jnp.maximum, sums)), -60))
            running = [fold(jnp.add, weights[: arm + 1]) for arm in range(arms)]
            target = (coin - mix) / (1 - mix) * running[-1]
            arm = jnp.where(coin < mix, anywhere, sum(1 * (x <= target) for x in running[:-1]))
            return arm, (1 - mix) * own(weights, arm) / running[-1] + mix / arms
        if policy == "ucb1":
            width = 1 / pulls
            index = sums * width + jnp.sqrt(2 * log * width)
        else:
            index = kl_index(jnp, sums / pulls, log / pulls)
        return jnp.where(t < arms, t, best(index)), 1.0

    def step(t, carried):
        """The choice is carried to the next step, or XLA would work it out again for each arm."""
        pulls, sums, arm, gain, log = carried
        pulls, sums = add(pulls, arm, 1.0 * (t > 0)), add(sums, arm, gain)
        arm, chance = choose(t, log, pulls, sums)
        won = uniform(t, 1, (runs,)) < own(truth, arm)
        return pulls, sums, arm, (won - 1.0 * (policy == "exp3")) / chance, jnp.log(t + 1.0)

    @jax.jit
    def play(steps):
        blank, zeros = jnp.zeros(truth.shape), jnp.zeros(runs)
        pulls, _, arm, *_ = lax.fori_loop(0, steps, step, (blank, blank, 0 * every, zeros, 0.0))
        return (add(pulls, arm, 1.0) * (max(means) - truth)).sum(0)

    return lambda steps: np.asarray(play(steps))


def q_learning(mdp, runs):
    n_states, n_actions = mdp["states"], mdp["actions"]
    ceilings = jnp.array(mdp["ceilings"]).T[:-1]
    after, rewards, ends = (
        jnp.array(mdp[name]).ravel() for name in ("next", "rewards", "terminal")
    )
    rows = jnp.arange(runs) * n_states

    def take(table, places):
        return table.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def step(t, carried):
        """The update is carried to the next step, so that XLA makes it in place."""
        q, at, value, state, elapsed, total = carried
        q = q.at[at].set(value, mode="promise_in_bounds", unique_indices=True)
        row = (rows + state) * n_actions
        values = [take(q, row + action) for action in range(n_actions)]
        top, explores = jax.tree.reduce(jnp.maximum, values), uniform(t, 0, (runs,)) < EPSILON
        noise = (uniform(t, 1, (n_actions, runs)) * 2**20).astype(jnp.int32) * 16
        marks = [(noise[a] + a) * (explores | (values[a] == top)) for a in range(n_actions)]
        action = jax.tree.reduce(jnp.maximum, marks) & 15
        pair, luck = state * n_actions + action, uniform(t, 2, (runs,))
        outcome = pair * (len(ceilings) + 1) + sum(1 * (luck >= take(c, pair)) for c in ceilings)
        state, reward, ended = take(after, outcome), take(rewards, outcome), take(ends, outcome)
        ahead = [take(q, (rows + state) * n_actions + a) for a in range(n_actions)]
        later, old = jax.tree.reduce(jnp.maximum, ahead) * ~ended, take(q, row + action)
        value = old + LEARNING_RATE * (reward + GAMMA * later - old)
        ended |= elapsed + 1 == mdp["limit"]
        state, elapsed = jnp.where(ended, mdp["start"], state), (elapsed + 1) * ~ended
        return q, row + action, value, state, elapsed, total + reward

    @jax.jit
    def play(steps):
        q, zeros = jnp.zeros(runs * n_states * n_actions), jnp.zeros(runs)
        start = q, rows * n_actions, zeros, jnp.full(runs, mdp["start"]), 0 * rows, zeros
        return lax.fori_loop(0, steps, step, start)[-1]

    return lambda steps: np.asarray(play(steps))


def gymnax_bandit(copies):
    """gymnax's Bernoulli bandit, with key splitting inside the one compiled call a step."""
    import gymnax

    env, params = gymnax.make("BernoulliBandit-misc")
    params = params.replace(max_steps_in_episode=1000)
    actions = jnp.arange(copies) % 2

    @jax.jit
    def step(key, state, actions):
        keys = jax.random.split(key, copies + 1)
        return keys[0], jax.vmap(env.step, (0, 0, 0, None))(keys[1:], state, actions, params)

    key = jax.random.key(0)
    start = jax.vmap(env.reset, (0, None))(jax.random.split(key, copies), params)[1]

    def play(steps):
        next_key, state = key, start
        for _ in range(steps):
            next_key, (_, state, *_) = step(next_key, state, actions)
        jax.block_until_ready(state)

    return play
