import math

import numpy as np
import pytest

from exploregym.elementary import exp, log
from exploregym.jit import fused


def test_the_values_that_must_be_exact():
    assert (exp(0.0), exp(-710.0), exp(-math.inf), log(1.0)) == (1, 0, 0, 0)


@fused
def fill(numbers, exps, logs):
    for i in range(numbers.size):
        exps[i], logs[i] = exp(numbers[i]), log(math.exp(numbers[i]))


@pytest.mark.compiled
def test_they_agree_with_the_c_library_and_give_the_same_bits_compiled():
    rng = np.random.default_rng(0)
    numbers = rng.uniform(-1, 1, 6000) * rng.choice([1e-6, 1, 700], 6000)
    compiled, interpreted = np.zeros((2, 2, numbers.size))
    fill(numbers, *compiled)
    fill.__wrapped__(numbers, *interpreted)
    assert compiled.tobytes() == interpreted.tobytes()
    expected = [(math.exp(x), math.log(math.exp(x))) for x in numbers]
    np.testing.assert_allclose(compiled.T, expected, rtol=2e-15)
