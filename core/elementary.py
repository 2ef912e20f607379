"""exp and log in plain arithmetic, for kernels that run in vector lanes.

The C library rounds in its own way, so lanes must call `math.exp` one at a time. These give the
same bits in every mode and on whole vectors, and are right to about two parts in 10¹⁵.
"""

import math

from exploregym.jit.primitives import bits_of, from_bits, signed

# ln 2 in two parts. The first has few bits, so that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**52 + 1023  # Adding it leaves a whole number, plus 1023, in the lowest bits.
_ROOT_HALF = bits_of(math.sqrt(0.5))


def exp(x: float) -> float:
    """eˣ for x up to 709. Below −709, where that is under 10⁻³⁰⁷, it is 0."""
    x = max(-709.0, x)
    shifted = x * _LOG2_E + _ROUNDER
    doublings = shifted - _ROUNDER
    r = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    # Padé's approximation of degree 5, for |r| ≤ ½ ln 2.
    rr = r * r
    even, odd = 30240 + rr * (3360 + rr * 30), r * (15120 + rr * (420 + rr))
    return (even + odd) / (even - odd) * from_bits(signed(bits_of(shifted) << 52))


def log(x: float) -> float:
    """ln x, for a finite x from 10⁻³⁰⁷ up."""
    doublings = (bits_of(x) - _ROOT_HALF) >> 52
    m = from_bits(bits_of(x) - (doublings << 52))
    # ln m = 2·atanh(s) = 2·(s + s³/3 + s⁵/5 + …), for √½ ≤ m < √2.
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    early = 2 / 3 + s2 * (2 / 5) + s4 * (2 / 7 + s2 * (2 / 9))
    late = 2 / 11 + s2 * (2 / 13) + s4 * (2 / 15 + s2 * (2 / 17))
    return doublings * (_LN2_HIGH + _LN2_LOW) + s * (2 + s2 * (early + s4 * s4 * late))
