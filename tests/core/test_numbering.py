import numpy as np
import pytest

from exploregym.numbering import Numbering


@pytest.mark.parametrize(("n_keys", "most"), [(1, 1), (300, 300), (None, 2**63), (2**20, 2**20)])
def test_it_numbers_keys_as_a_dict_would(n_keys, most):
    rng = np.random.default_rng(0)
    numbering, plain = Numbering(n_keys), {}
    for key in rng.choice(rng.integers(most, size=1000), 3000).tolist():
        assert numbering.find(key) == plain.get(key, -1)
        assert numbering.number(key) == plain.setdefault(key, len(plain))
    assert numbering.keys[: numbering.size].tolist() == list(plain)
    assert numbering.keys.size <= max(48, 2 * len(plain))
