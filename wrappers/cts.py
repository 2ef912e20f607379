"""Context-tree switching over the pixels of a small picture."""

import functools
import math
from typing import Any

import numpy as np

from exploregym.jit import bind
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats2, Ints, Ints2, Ints3, Kernel

LEVELS = 8
DEPTH = 4
_TOTAL, _STAY = LEVELS, LEVELS + 1


class ContextTrees(Kernel):
    """One tree for each pixel (Veness et al. 2012; Bellemare, Veness and Talvitie 2014).

    A pixel's context is its left, upper, upper-left and upper-right neighbours. A node gives
    p = w·(its own estimate) + (1 − w)·(its child's p), and estimates (n + 1/8)/(total + 1). After
    each picture w moves to its posterior, and then towards 1 − w at the rate 1/(pictures + 1).
    """

    nodes: Floats2  # Counts by level, their total, and w. Node 0 stands for any not yet made.
    branches: Ints2
    size: int
    pictures: int
    path: Ints

    def __init__(self, pixels: int) -> None:
        self.size = pixels + 1
        self.nodes = np.zeros((2 * self.size, LEVELS + 2))
        self.nodes[: self.size, _STAY] = 0.5
        self.branches = np.zeros((2 * self.size, LEVELS), np.int64)
        self.path = np.zeros(DEPTH + 1, np.int64)

    def follow(self, picture: Ints2, y: int, x: int, learn: bool) -> None:
        """Fill `path` with the nodes for this pixel's context, from the root down."""
        node = self.path[0] = 1 + y * picture.shape[1] + x
        for depth in range(DEPTH):
            row = y if depth == 0 else y - 1
            column = x if depth == 1 else x + 1 if depth == 3 else x - 1
            level = picture[row, column] if row >= 0 and 0 <= column < picture.shape[1] else 0
            if learn and self.branches[node, level] == 0:
                self.branches[node, level] = self.size
                self.nodes[self.size, _STAY] = 0.5
                self.size += 1
            node = self.path[depth + 1] = self.branches[node, level]

    def predict(self, level: int, learn: bool) -> tuple[float, float]:
        """The chance of `level` along `path`, now and once it has been learned."""
        rate = 1 / (self.pictures + 2)
        now = then = 0.0
        for depth in range(DEPTH, -1, -1):
            node = self.nodes[self.path[depth]]
            count, total = node[level] + 1 / LEVELS, node[_TOTAL] + 1
            stay = 1.0 if depth == DEPTH else node[_STAY]
            own = stay * count / total
            now = own + (1 - stay) * now
            stay = 1.0 if depth == DEPTH else rate + (1 - 2 * rate) * own / now
            then = stay * (count + 1) / (total + 1) + (1 - stay) * then
            if learn:
                node[level] += 1
                node[_TOTAL], node[_STAY] = total, stay
        return now, then

    def see(self, picture: Ints2, learn: bool) -> tuple[float, float]:
        """ln ρ and ln ρ′: the picture's log-probability now, and once it has been learned."""
        if learn and self.size + DEPTH * picture.size > self.nodes.shape[0]:
            rows = 2 * self.size + DEPTH * picture.size
            self.nodes, self.branches = grown(self.nodes, rows, 0.0), grown(self.branches, rows, 0)
        log_now = log_then = 0.0
        now = then = 1.0
        for y in range(picture.shape[0]):
            for x in range(picture.shape[1]):
                self.follow(picture, y, x, learn)
                one, other = self.predict(picture[y, x], learn)
                now, then = now * one, then * other
                if now < 1e-200:  # Logarithms are slow, so take one only before an underflow.
                    log_now, log_then = log_now + math.log(now), log_then + math.log(then)
                    now = then = 1.0
        self.pictures += learn
        return log_now + math.log(now), log_then + math.log(then)

    @functools.cached_property
    def see_all(self) -> Any:
        """`see_all(pictures, logs, learn)` writes each picture's ln ρ and ln ρ′ in a column."""
        return bind(_see_all, self, like=(np.zeros((0, 0, 0), np.int64), np.zeros((0, 0)), False))


def _see_all(trees: ContextTrees, pictures: Ints3, logs: Floats2, learn: bool) -> None:
    for i in range(pictures.shape[0]):
        logs[0, i], logs[1, i] = trees.see(pictures[i], learn)
