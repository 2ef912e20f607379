"""Rivals written by hand in NumPy, with all runs advancing together.

Each function returns a call that plays every run for so many steps and gives the runs' scores.
They take the liberties that an expert would: single precision, and a fixed random order of arms or
a trace of noise in place of breaking each tie at random.
"""

import numpy as np

F = np.float32
EPSILON = MIX = LEARNING_RATE = 0.1
GAMMA = 0.99


def bandit(policy, means, runs):
    """Scores are sums of gaps."""
    rng, arms = np.random.default_rng(0), len(means)
    # Few arms go down the columns, where NumPy reduces across rows with vector instructions.
    few = arms <= 16
    shuffled = rng.permuted(np.tile(np.array(means, F), (runs, 1)), axis=1)
    truth = np.ascontiguousarray(shuffled.T if few else shuffled)
    first, stride = (np.arange(runs), runs) if few else (np.arange(runs) * arms, 1)
    places = np.arange(truth.size).reshape(truth.shape)
    labels = np.arange(arms, dtype=np.int32)[:, None]

    def best(scores):
        """Positive floats order as their bits do, so the last four bits can carry the arm."""
        if not few:
            return first + scores.argmax(1)
        bits = scores.view(np.int32) & -16
        bits |= labels
        return first + (bits.max(0) & 15) * stride

    def weighted(weights, uniform):
        running = lower @ weights
        arm = (running[:-1] <= uniform * running[-1]).sum(0, dtype=np.int8)
        return first + arm.astype(np.intp) * stride, running[-1]

    lower = np.tri(arms, dtype=F) if few else None

    def play(steps):
        pulls, wins, mean, width, losses = np.zeros((5, *truth.shape), F)
        weights, shapes = np.ones(truth.shape, F), np.ones((2, *truth.shape))
        mean += rng.random(truth.shape, F) * 1e-6
        for t in range(steps):
            if t % 32 == 0:
                block = rng.random((32, 2, runs), F)
                anywhere = first + rng.integers(arms, size=(32, runs)) * stride
            luck, coin = block[t % 32]
            if policy == "thompson":
                heads, tails = rng.standard_gamma(shapes)
                at = best(np.divide(heads, tails, dtype=F))
            elif policy == "epsilon-greedy":
                at = np.where(coin < EPSILON, anywhere[t % 32], best(mean))
            elif policy == "exp3":
                np.subtract(losses.min(0), losses, out=weights)
                weights *= F(np.sqrt(np.log(arms) / arms / (t + 1)))
                at, total = weighted(np.exp(weights, out=weights), coin)
            elif policy == "exp3:mix=0.1":
                at, total = weighted(weights, (coin - MIX) / (1 - MIX))
                at = np.where(coin < MIX, anywhere[t % 32], at)
            elif t < arms:
                at = places[t] if few else places[:, t]
            elif policy == "ucb1":
                np.multiply(width, F(np.sqrt(2 * np.log(t))), out=weights)
                at = best(np.add(weights, mean, out=weights))
            else:
                at = best(kl_index(np, mean, F(np.log(t)) / pulls))

            won = luck < truth.take(at)
            n = pulls.take(at) + 1
            pulls.ravel()[at] = n
            if policy == "thompson":
                shapes.ravel()[at + ~won * truth.size] += 1
            elif policy == "exp3":
                losses.ravel()[at] += ~won * total / weights.take(at)
            elif policy == "exp3:mix=0.1":
                own = weights.take(at)
                chance = (1 - MIX) * own / total + MIX / arms
                weights.ravel()[at] = own * np.exp(won * F(MIX / arms) / chance)
                if t % 32 == 0:
                    np.maximum(weights / weights.max(0), 1e-30, out=weights)
            else:
                wins.ravel()[at] = paid = wins.take(at) + won
                mean.ravel()[at] = paid / n
                if policy == "ucb1":
                    width.ravel()[at] = 1 / np.sqrt(n)
        return (pulls * (max(means) - truth.astype(float))).sum(0 if few else 1)

    return play


def kl_index(xp, mean, level):
    """−ln(1 − q) for the largest q with kl(mean, q) ≤ level: Newton's steps from above.

    `xp` is NumPy or JAX's NumPy.
    """
    p = xp.clip(mean, 1e-7, 1 - 1e-6)
    rest = 1 - p
    constant = p * xp.log(p) + rest * xp.log(rest) - level
    reach = xp.minimum(level + xp.sqrt(level * (level + 2 * p)), xp.sqrt(level / 2))
    y = xp.minimum(-constant / rest, -xp.log(xp.maximum(rest - reach, 1e-37)))
    for _ in range(3):
        q = 1 - xp.exp(-xp.minimum(y, 80))
        y = y - (constant - p * xp.log(q) + rest * y) * q / (q - p + 1e-30)
    return y


def q_learning(mdp, runs):
    """ε-greedy Q-learning. Scores are total rewards. `problems.tables` describes `mdp`."""
    rng, n_states, n_actions = np.random.default_rng(0), mdp["states"], mdp["actions"]
    ceilings = np.array(mdp["ceilings"], F).T[:-1].copy()
    width = len(ceilings) + 1
    after, rewards, ends = (np.ravel(mdp[name]) for name in ("next", "rewards", "terminal"))
    rewards, rows = rewards.astype(F), np.arange(runs) * n_states
    labels = np.arange(n_actions, dtype=np.int32)[:, None]

    def play(steps):
        q = np.zeros((runs * n_states, n_actions), F)
        state, elapsed, total = np.full(runs, mdp["start"]), np.zeros(runs, int), np.zeros(runs)
        for t in range(steps):
            if t % 32 == 0:
                block = rng.random((32, 2, runs), F)
                noise = rng.integers(2**20, size=(32, n_actions, runs), dtype=np.int32) * 16
                noise += labels
            luck, coin = block[t % 32]
            row = rows + state
            values = np.ascontiguousarray(q.take(row, 0).T)
            allowed = (values == values.max(0)) | (coin < EPSILON)
            action = (noise[t % 32] * allowed).max(0) & 15
            pair = state * n_actions + action
            outcome = pair * width
            for ceiling in ceilings:
                outcome += luck >= ceiling.take(pair)
            state, reward, ended = after.take(outcome), rewards.take(outcome), ends.take(outcome)
            later = np.ascontiguousarray(q.take(rows + state, 0).T).max(0) * ~ended
            at = row * n_actions + action
            old = q.take(at)
            q.ravel()[at] = old + LEARNING_RATE * (reward + GAMMA * later - old)
            total += reward
            elapsed += 1
            ended |= elapsed == mdp["limit"]
            if ended.any():
                state[ended], elapsed[ended] = mdp["start"], 0
        return total

    return play
