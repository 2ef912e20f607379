"""Random numbers for kernels: the same bits interpreted and compiled, and seeded in nanoseconds.

NumPy's `Generator` cannot be inlined or reseeded inside a compiled loop, and both matter when a
step takes five nanoseconds. Seeds still come from NumPy's `SeedSequence`.
"""

import math

import numpy as np

from exploregym.elementary import exp
from exploregym.errors import InputError
from exploregym.jit.primitives import bits_of, signed, unsigned
from exploregym.kernel import Floats, Ints2, Kernel, Word, read_only

# Streams keep an agent and an environment apart when a user gives both the same seed.
WORLD_STREAM, AGENT_STREAM, PREDICT_STREAM, BONUS_STREAM = range(1, 5)


def as_seed(seed: int | None) -> int:
    """A user's seed as a kernel's: 63 bits, drawn from the system's entropy for None."""
    if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
        raise InputError(f"A seed is a whole number from 0 up, or None; got {seed!r}.")
    if seed is not None and seed < 2**63:
        return int(seed)
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) >> 1


def run_seeds(root: int, runs: int) -> Ints2:
    """Row i holds run i's environment, agent and instance seeds, whatever the number of runs."""
    words = np.random.SeedSequence(as_seed(root)).generate_state(3 * runs, np.uint64)
    return (words >> 1).astype(np.int64).reshape(runs, 3)


def scramble(number: int) -> int:
    """SplitMix64's output function, which turns any number into 64 well-mixed, unsigned bits."""
    z = unsigned(number)
    z = unsigned((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9)
    z = unsigned((z ^ (z >> 27)) * 0x94D049BB133111EB)
    return z ^ (z >> 31)


def _ziggurat(layers: int, edge: float) -> Floats:
    """The widths of equal-area layers under exp(−x²/2), widest first (Marsaglia and Tsang 2000)."""
    area = edge * math.exp(-edge * edge / 2) + math.sqrt(math.pi / 2) * math.erfc(edge / 2**0.5)
    widths = [area / math.exp(-edge * edge / 2), edge]
    for _ in range(layers - 2):
        x = widths[-1]
        widths.append(math.sqrt(-2 * math.log(area / x + math.exp(-x * x / 2))))
    return np.array([*widths, 0.0])


_LAYERS, _EDGE = 2048, 4.216370409511897  # With the tail there, the layers end at the peak.
_EXACT = _ziggurat(_LAYERS, _EDGE)
_HEIGHTS = read_only(np.array([math.exp(-x * x / 2) for x in _EXACT.tolist()]))
# A lookup is dear in lanes, so a width's last 14 bits hold the share of it that the next layer
# covers, in which every point is under the curve.
_SHARE = 2**14 - 1
_COVERED = (_EXACT[1:] / _EXACT[:-1] * 2**14).astype(np.int64)
_WIDTHS = read_only((_EXACT[:-1].view(np.int64) & ~_SHARE | _COVERED).view(np.float64))


class Random(Kernel):
    """SplitMix64 (Steele, Lea and Flood 2014), with the distributions that agents need."""

    state: Word

    def seed(self, seed: int, stream: int) -> None:
        self.state = scramble(unsigned(scramble(seed) + unsigned(stream)))

    def bits(self) -> int:
        self.state = unsigned(self.state + 0x9E3779B97F4A7C15)
        return scramble(self.state)

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return signed(self.bits() >> 11) * 2.0**-53

    def integers(self, n: int) -> int:
        """Uniform on 0 … n − 1."""
        return int(self.random() * n)

    def exponential(self) -> float:
        return -math.log(1.0 - self.random())

    def normal(self) -> float:
        """Standard normal, by the ziggurat method."""
        while True:
            bits = signed(self.bits())
            layer = bits & (_LAYERS - 1)
            width = _WIDTHS[layer]
            x: float = (bits >> 11) * 2.0**-52 * width
            if abs(bits >> 49) < bits_of(width) & _SHARE:
                return x
            if layer == 0 and abs(x) >= _EDGE:
                while True:
                    beyond = self.exponential() / _EDGE
                    if 2 * self.exponential() > beyond * beyond:
                        return math.copysign(_EDGE + beyond, x)
            low, high = _HEIGHTS[layer], _HEIGHTS[layer + 1]
            if layer == 0 or low + self.random() * (high - low) < exp(-x * x / 2):
                return x

    def gamma(self, shape: float) -> float:
        """Gamma with scale 1, by Marsaglia and Tsang's squeeze. A tiny shape can give exactly 0."""
        boost = 1.0
        if shape < 1:
            boost = math.exp(-self.exponential() / shape)
            shape += 1.0
        d = shape - 1 / 3
        c = 1 / math.sqrt(9 * d)
        while True:
            x = self.normal()
            v = 1 + c * x
            if v > 0:
                v, u, xx = v * v * v, 1.0 - self.random(), x * x
                if u < 1 - 0.0331 * xx * xx or math.log(u) < xx / 2 + d * (1 - v + math.log(v)):
                    return boost * d * v

    def beta(self, a: float, b: float) -> float:
        x, y = self.gamma(a), self.gamma(b)
        if x + y == 0:  # Shapes so small that all the mass lies at the two ends.
            return 1.0 if self.random() * (a + b) < a else 0.0
        return x / (x + y)

    def choice(self, weights: Floats) -> int:
        """An index, drawn in proportion to its weight."""
        total = 0.0
        for i in range(weights.size):
            total += weights[i]
        target, running = self.random() * total, 0.0
        for i in range(weights.size - 1):
            running += weights[i]
            if target < running:
                return i
        return weights.size - 1
