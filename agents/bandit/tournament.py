"""Finding the highest of many lines, mean + width·level, as the level rises."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit.base import MOST_IN_LANES
from exploregym.agents.bandit.race import Scan
from exploregym.kernel import Floats, Ints, natural
from exploregym.rng import Random


class Tournament(Scan):
    """A kinetic tournament (Basch, Guibas and Hershberger 1999), in which a step costs O(log K).

    The `leader`, the arm pulled last, stands outside and meets only the winner of the rest. Those
    sit at the leaves of a binary tree whose root is node 1. Each node holds the best line below it,
    how many arms tie with that, and the level up to which no result below it changes.
    """

    leader: int
    level: float
    leaf: Ints  # By arm.
    arms: Ints  # By node, as are the rest.
    ties: Ints
    means: Floats
    widths: Floats
    expiry: Floats

    def __init__(self, n_arms: int) -> None:
        leaves = max(n_arms - 1, 1)
        self.scores = np.zeros(n_arms)
        self.leaf = np.arange(n_arms) + leaves - 1
        self.arms = (np.arange(2 * leaves) - leaves + 1).clip(1)
        ties = np.ones(2 * leaves, np.int64)
        for node in range(leaves - 1, 0, -1):
            ties[node] = ties[2 * node] + ties[2 * node + 1]
        self.ties, self.widths = ties, np.zeros(2 * leaves)
        self.means = np.full(2 * leaves, math.inf if n_arms > 1 else -math.inf)
        self.expiry = np.full(2 * leaves, math.inf)

    def changed(self, policy: Any, arm: int) -> None:
        if arm != self.leader:  # The two change places.
            node, old = natural(self.leaf[arm]), natural(self.leader)
            self.leader, self.leaf[old], self.arms[node] = arm, node, old
            self.means[node], self.widths[node] = policy.line(old)
            self.replay(node)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        self.level = policy.level(t)
        while self.level > self.expiry[1]:
            node = 1
            while self.level > min(self.expiry[2 * node], self.expiry[2 * node + 1]):
                node = 2 * node + (self.expiry[2 * node] >= self.level)
            self.replay(2 * node)
        leader = natural(self.leader)
        mean, width = policy.line(leader)
        own, best = mean + width * self.level, self.height(1)
        if own > best:
            return leader
        ties = self.ties[1] + (own == best)
        if ties == 1:
            return natural(self.arms[1])
        if self.leaf.size <= MOST_IN_LANES:  # Count in the arms' order, as lanes do.
            return self.scan(policy, t, rng)
        rank, node = rng.integers(ties), 1
        if rank == self.ties[1]:
            return leader
        while 2 * node < self.ties.size:
            left = self.ties[2 * node] * (self.height(2 * node) == best)
            node, rank = natural(2 * node + (rank >= left)), rank - left * (rank >= left)
        return natural(self.arms[node])

    def height(self, node: int) -> float:
        return float(self.means[node] + self.widths[node] * self.level)

    def replay(self, node: int) -> None:
        """Play again each match on the way from `node` to the root."""
        mean, width, expiry = self.means[node], self.widths[node], self.expiry[node]
        arm, ties, height = self.arms[node], self.ties[node], self.height(node)
        while node > 1:
            rival, node = natural(node ^ 1), natural(node >> 1)
            other_mean, other_width = self.means[rival], self.widths[rival]
            other_arm, other_ties, other = self.arms[rival], self.ties[rival], self.height(rival)
            lost = other > height
            gaining = width - other_width if lost else other_width - width
            crossing = self.level + (abs(height - other) if height != other else 0.0) / max(
                gaining, 1e-200
            )
            expiry = min(expiry, self.expiry[rival], crossing if gaining > 0 else math.inf)
            if other == height and width != other_width:
                expiry = self.level
            ties = ties * (height >= other) + other_ties * (other >= height)
            arm += (other_arm - arm) * lost
            mean, width = other_mean if lost else mean, other_width if lost else width
            height = max(height, other)
            self.means[node], self.widths[node], self.expiry[node] = mean, width, expiry
            self.arms[node], self.ties[node] = arm, ties
