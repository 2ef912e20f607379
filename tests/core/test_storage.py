import collections

import numpy as np
import pytest
from gymnasium import spaces

from exploregym import InputError, storage
from exploregym.spaces import Keys, describe_space, rebuild_space


def test_a_tree_comes_back_whole(tmp_path):
    plain = {
        (1, "a"): [None, True, 2**70, float("inf"), "é", b"\0"],
        "dict": {"array": {3, 4}},
        "queue": collections.deque([1.5], maxlen=2),
    }
    generator = np.random.default_rng(3)
    tree = plain, np.eye(2, dtype=np.float32), np.int8(3), generator
    storage.write_tree(tmp_path / "new" / "file", "thing", tree)
    back = storage.read_tree(tmp_path / "new" / "file", "thing")
    assert back[0] == plain
    assert back[0]["queue"].maxlen == 2
    assert (back[1].dtype, back[1].tolist(), type(back[2])) == ("f4", [[1, 0], [0, 1]], np.int8)
    assert back[3].random() == generator.random()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    storage.write_tree(path, "thing", 1)
    with pytest.raises(InputError, match=r"thing\.table, a builtin"):
        storage.write_tree(path, "thing", {"table": print})
    with pytest.raises(OSError, match="full"), storage.atomic_write(path):
        raise OSError("The disk is full")
    assert storage.read_tree(path, "thing") == 1
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_damaged_anywhere_is_refused_or_unharmed(tmp_path):
    path = tmp_path / "file"
    storage.write_tree(path, "thing", np.arange(5))
    whole, refused = path.read_bytes(), 0
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert storage.read_tree(path, "thing").tolist() == [0, 1, 2, 3, 4]
            except InputError:
                refused += 1
    assert refused > len(whole)


def test_missing_foreign_newer_and_pickled_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "file.npz"
    with pytest.raises(InputError, match="no file"):
        storage.read_tree(path, "agent")
    np.savez(path, header=np.array([print], object))
    with pytest.raises(InputError, match="not a saved agent"):
        storage.read_tree(path, "agent")
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", 99)
        storage.write_tree(path, "bonus", 1)
    with pytest.raises(InputError, match="holds a saved bonus"):
        storage.read_tree(path, "agent")
    with pytest.raises(InputError, match="Upgrade"):
        storage.read_tree(path, "bonus")


FINITE = [
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[0, 1], [0, -1]]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3), spaces.MultiDiscrete([2, 2])]),
]


@pytest.mark.parametrize("space", [*FINITE, spaces.Dict(b=spaces.Box(0, 1, (2,)), a=FINITE[0])])
def test_a_space_comes_back_equal(space):
    assert rebuild_space(describe_space(space)) == space


@pytest.mark.parametrize("space", FINITE)
def test_keys_number_every_observation_once(space):
    keys = Keys(space)
    space.seed(0)
    assert {keys.key(space.sample()) for _ in range(500)} == set(range(keys.size))
    for bad in (99, 0.5, None, [9] * 3):
        with pytest.raises(InputError, match="is not in"):
            keys.key(bad)
