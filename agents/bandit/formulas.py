"""Divergences and quantiles, written to give the same bits interpreted and compiled."""

import math

from exploregym.elementary import exp, log


def kl(p: float, q: float) -> float:
    """The Kullback–Leibler divergence from Bernoulli(p) to Bernoulli(q)."""
    if not 0 < q < 1:
        return 0.0 if p == q else math.inf
    heads = p * log(p / q) if p > 0 else 0.0
    tails = (1 - p) * log((1 - p) / (1 - q)) if p < 1 else 0.0
    return heads + tails


def kl_upper(p: float, level: float) -> float:
    """The largest q with kl(p, q) ≤ level."""
    if p >= 1 or level <= 0:
        return p
    if p <= 0:
        return 1 - exp(-level)
    q, _, step = kl_search(p, level, 1e-4)
    return q - step


def kl_search(p: float, level: float, tolerance: float) -> tuple[float, float, float]:
    """A q near `kl_upper`, kl(p, q) − level, and the step down from q that all but closes the gap.

    The step is at most `tolerance` times the distance from q to p or to 1.
    """
    # Start from a series in √level, then take Halley's steps inside a shrinking bracket.
    variance = max(p * (1 - p), 1e-100)
    width = math.sqrt(2 * variance * level)
    q = p + width * (1 + level * (1 - 13 * variance) / (18 * variance)) + (2 - 4 * p) / 3 * level
    if level > variance / 2:  # The series may fail, but leaving out −p·ln q is now a small error.
        most = 1 - (1 - p) * exp(((p * log(p) if p > 0 else 0.0) - level) / (1 - p))
        q = q if p < q < most else most
    low, high = p, 1.0
    while True:
        if not low < q < high:
            q = (low + high) / 2
        excess = kl(p, q) - level
        low, high = (low, q) if excess > 0 else (q, high)
        gap, spread = q - p, q * (1 - q)
        divisor = 2 * gap * gap - excess * (gap * gap + variance)
        step = 2 * excess * gap * spread / divisor if divisor > 0 else 1.0
        if abs(step) < tolerance * min(gap, 1 - q):
            return q, excess, step
        if not high - low >= 1e-15:
            return q, excess, 0.0
        q -= step


def log_gamma(x: float) -> float:
    """ln Γ(x), by Stirling's series."""
    product = 1.0
    while x < 12:
        product *= x
        x += 1.0
    y = 1 / (x * x)
    series = (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y / 1188)))) / x
    shift = math.log(product) if product != 1 else 0.0
    return (x - 0.5) * math.log(x) - x + 0.9189385332046728 + series - shift


def log_beta(a: float, b: float) -> float:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def beta_tail(a: float, b: float, x: float, log_norm: float) -> tuple[float, float]:
    """P(X > x) for X ~ Beta(a, b), and the density at x. `log_norm` is `log_beta(a, b)`."""
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_norm)
    upper = x * (a + b + 2) > a + 1
    p, q, y = (b, a, 1 - x) if upper else (a, b, x)
    # The continued fraction of the incomplete beta function, by its three-term recurrence.
    top, bottom = 1.0, 1 - (p + q) * y / (p + 1)
    old_top, old_bottom, fraction = 1.0, 1.0, 0.0
    for m in range(1, 100_000):
        even = m * (q - m) * y / ((p + 2 * m - 1) * (p + 2 * m))
        odd = -(p + m) * (p + q + m) * y / ((p + 2 * m) * (p + 2 * m + 1))
        old_top, old_bottom = top + even * old_top, bottom + even * old_bottom
        shrink = 1 / (old_bottom + odd * bottom)
        top, bottom = (old_top + odd * top) * shrink, 1.0
        old_top, old_bottom = old_top * shrink, old_bottom * shrink
        if abs(top - fraction) < 1e-13 * top:
            break
        fraction = top
    mass = front * top / p
    return mass if upper else 1 - mass, front / (x * (1 - x))


def beta_upper(a: float, b: float, tail: float) -> float:
    """The x with P(X > x) = `tail` for X ~ Beta(a, b)."""
    if tail >= 1:
        return 0.0
    log_norm, total = log_beta(a, b), a + b
    deviation = math.sqrt(a * b / (total * total * (total + 1)))
    x = a / total + deviation * (normal_upper_guess(tail) if tail <= 0.5 else 0.0)
    low, high = 0.0, 1.0
    for _ in range(200):  # Newton's method on the logarithm of the tail, inside a bracket.
        if not low < x < high:
            x = (low + high) / 2
            if high - low < 1e-15:
                break
        mass, density = beta_tail(a, b, x, log_norm)
        low, high = (x, high) if mass > tail else (low, x)
        step = math.log(mass / tail) * mass / density if mass > 0 and density > 1e-300 else 1.0
        x += step
        if abs(step) < 1e-5 * min(deviation, x, 1 - x):
            break
    return x


def normal_upper_guess(tail: float) -> float:
    """`normal_upper` to within 0.003, for a tail up to 1/2 (Hastings's approximation)."""
    y = math.sqrt(-2 * math.log(tail))
    return y - (2.30753 + 0.27061 * y) / (1 + y * (0.99229 + 0.04481 * y))


def normal_upper(tail: float) -> float:
    """The z with P(Z > z) = `tail` for a standard normal Z, for a tail up to 1/2."""
    z = normal_upper_guess(tail)
    for _ in range(3):
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        z += (math.erfc(z / math.sqrt(2.0)) / 2 - tail) / density
    return z
