"""Monte Carlo tree search."""

import math
from typing import Any, Literal

import numpy as np

from exploregym.agents.rules import argmax
from exploregym.agents.tabular.generative import Generative
from exploregym.agents.tabular.timed import Timed
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, Ints, read_only
from exploregym.numbering import Numbering
from exploregym.options import option
from exploregym.planning import policy_table


class UCT(Timed, Generative):
    """Searches a simulator before each action (Kocsis and Szepesvári 2006).

    Each simulation descends by the largest Q + c·√(ln N/n), adds one node, and finishes with random
    actions. `rule="puct"` descends by AlphaZero's Q + c·P·√N/(1 + n), where an untried action's Q
    is the lowest. Q is a mean return, divided by the span of the returns met in this search or of
    single rewards, whichever is wider. A node is a state at a depth, so paths that meet share one.
    It takes the action with the best mean.
    """

    settings = ("generative",)
    simulations: int = option(200, "The budget of simulated episodes for each action.", ge=1)
    c: float = option(1.0, "The weight of the exploration term.", ge=0)
    rule: Literal["uct", "puct"] = option("uct", "The exploration term.")
    policy: Any = option(None, "`puct`'s P[s, a], by the model's states. By default uniform.")

    puct: bool
    priors: Floats2  # One row for all states, or one for each.
    nodes: Numbering
    totals: Floats2  # Of the returns, by node and action.
    pulls: Floats2
    lowest: float  # Of the returns.
    highest: float
    least_span: float  # Without it, small costs would look large until a reward is found.
    path_nodes: Ints
    path_actions: Ints
    path_rewards: Floats
    scores: Floats

    def setup(self) -> None:
        shape = self.simulations + 1, self.n_actions
        self.check_memory(16 * shape[0] * (shape[1] + 2), f"{self.simulations:,} nodes")
        self.puct, self.least_span = self.rule == "puct", np.ptp(self.model.rewards)
        self.priors = read_only(self.checked_policy())
        self.nodes, self.totals, self.pulls = Numbering(), np.zeros(shape), np.zeros(shape)
        self.path_nodes, self.path_actions = np.zeros((2, self.depth), np.int64)
        self.path_rewards, self.scores = np.zeros(self.depth), np.zeros(self.n_actions)

    def checked_policy(self) -> Floats2:
        if self.policy is None:
            return np.full((1, self.n_actions), 1 / self.n_actions)
        if not self.puct:
            raise InputError("A policy guides only rule=puct. Give that too, or drop the policy.")
        return policy_table(self.model, self.policy).copy()

    def select(self, seen: int) -> int:
        return self.exploit(seen, self.elapsed)

    def values_at(self, seen: int, step: int) -> Floats:
        root = self.state_of(seen)
        self.simulator.rng.state = self.rng.bits()
        self.nodes.size, self.lowest, self.highest = 0, math.inf, -math.inf
        for slot in range(self.nodes.slots.size):
            self.nodes.slots[slot] = -1
        for _ in range(self.simulations):
            self.simulate(root, self.steps_left(step))
        for action in range(self.n_actions):
            n = self.pulls[0, action]
            self.scores[action] = self.totals[0, action] / n if n else self.lowest
        return self.scores

    def simulate(self, root: int, depth: int) -> None:
        world, known, length = self.simulator, self.nodes.size, 0
        world.state, world.terminated = root, False
        while length < depth and not world.terminated:
            node = -1
            if self.nodes.size == known:
                node = self.visit(length * world.n_states + world.state)
                action = self.descend(node, world.state)
            else:
                action = self.rng.integers(self.n_actions)
            self.path_nodes[length], self.path_actions[length] = node, action
            self.path_rewards[length] = world.step(action)
            length += 1
        earned = 0.0
        for i in range(length - 1, -1, -1):
            earned = self.path_rewards[i] + self.discount * earned
            if self.path_nodes[i] >= 0:
                self.totals[self.path_nodes[i], self.path_actions[i]] += earned
                self.pulls[self.path_nodes[i], self.path_actions[i]] += 1
                self.lowest, self.highest = min(self.lowest, earned), max(self.highest, earned)

    def visit(self, key: int) -> int:
        new = self.nodes.size
        node = self.nodes.number(key)
        if node == new:
            for action in range(self.n_actions):
                self.totals[node, action] = self.pulls[node, action] = 0.0
        return node

    def descend(self, node: int, state: int) -> int:
        total, span = 0.0, max(self.highest - self.lowest, self.least_span)
        for action in range(self.n_actions):
            total += self.pulls[node, action]
        level = math.sqrt(max(total, 1.0)) if self.puct else math.log(max(total, 1.0))
        priors = self.priors[min(state, self.priors.shape[0] - 1)]
        for action in range(self.n_actions):
            n = self.pulls[node, action]
            q = (self.totals[node, action] / n - self.lowest) / span if n and span > 0 else 0.0
            if self.puct:
                self.scores[action] = q + self.c * priors[action] * level / (1 + n)
            else:
                self.scores[action] = q + self.c * math.sqrt(level / n) if n else math.inf
        return argmax(self.scores, self.rng)
