import gc
import math
import pickle

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

from exploregym import InputError
from exploregym.jit import bind, fused
from exploregym.jit.primitives import Group, Snapshot, grown, member, restore
from exploregym.kernel import Floats, Floats2, Ints, Kernel, clone, read_only
from exploregym.rng import Random

pytestmark = pytest.mark.compiled
STRIDE = 2.0


def squash(x):
    return math.log1p(math.exp(math.erf(x))) + math.sqrt(abs(x))


class Walk(Kernel):
    rng: Random = Random()
    path: Floats2
    weights: Floats
    length: int
    rate: float = 2
    odd: bool
    OFFSET = 3

    def move(self):
        return self.rng.normal()

    def step(self, times=1):
        if self.length == self.path.shape[0]:
            old = self.path
            self.path = grown(self.path, 2 * self.length + 1, -1.0)
            if self.length:
                self.rate += 1e-3 * old[0, 0]  # The old array must still be alive.
        self.rate *= 0.999
        self.path[self.length, 0] = squash(self.move()) * self.rate * times + self.OFFSET
        self.length += 1
        self.odd = not self.odd


class SkewedWalk(Walk):
    def move(self):
        return self.rng.beta(0.5, 3.0) + self.rng.gamma(7.0) + self.rng.choice(self.weights)


@fused
def run(walk, steps):
    for _ in range(steps):
        walk.step()


@fused
def runs(walk, snapshot, ends):
    for seed in range(ends.size):
        restore(snapshot)
        walk.rng.seed(seed, 0)
        run(walk, 20)
        ends[seed] = walk.path[19, 0]


def build(cls=SkewedWalk):
    return cls(path=np.zeros((0, 2)), weights=read_only(np.array([1.0, 0.0, 2.0])))


@pytest.mark.parametrize("cls", [Walk, SkewedWalk])
def test_the_same_bits_interpreted_compiled_and_resumed_from_a_pickle(cls):
    slow, fast = build(cls), build(cls)
    run.__wrapped__(slow, 3001)
    run(fast, 1000)
    fast = pickle.loads(pickle.dumps(fast))
    fast.step()
    run(fast, steps=2000)
    assert fast.path.tobytes() == slow.path.tobytes()
    assert (fast.rate, fast.odd, fast.length) == (slow.rate, True, 3001)
    assert fast.path[3001:].tolist() == [[-1, -1]] * (4095 - 3001)


def test_a_snapshot_gives_each_run_a_fresh_kernel_and_leaks_nothing():
    def ends(loop):
        walk, found = build(), np.zeros(50)
        loop(walk, Snapshot(walk), found)
        return found.tolist()

    fresh = []
    for seed in range(50):
        walk = build()
        walk.rng.seed(seed, 0)
        run.__wrapped__(walk, 20)
        fresh.append(walk.path[19, 0])
    assert ends(runs) == ends(runs.__wrapped__) == fresh

    _nrt_python.memsys_enable_stats()
    gc.collect()
    before = rtsys.get_allocation_stats()
    ends(runs)
    gc.collect()
    after = rtsys.get_allocation_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free > 200


def test_a_clone_shares_only_what_is_read_only():
    walk = build()
    walk.step()
    twin = clone(walk)
    twin.step()
    assert twin.weights is walk.weights
    assert (walk.length, walk.path.shape, twin.length) == (1, (1, 2), 2)
    assert twin.rng.state != walk.rng.state


def test_the_annotation_decides_a_fields_type():
    walk = build()
    walk.weights = [1, 2]
    assert type(walk.rate) is float
    assert walk.weights.dtype == np.float64


class Counter(Kernel):
    count: int
    left: Ints
    right: Ints

    def halve(self):
        self.count = self.count / 2

    def swap(self):
        self.left, self.right = self.right, self.left

    def misspell(self):
        return self.cuont


def test_a_float_cannot_enter_an_int_field_in_either_mode():
    with pytest.raises(TypeError):
        Counter(count=3).halve()
    with pytest.raises(TypeError, match="int64"):
        Counter(left=[0.5])
    with pytest.raises(InputError, match="'count' cannot be given float64"):
        bind(Counter.halve, Counter(count=3))


def test_arrays_can_be_swapped_in_compiled_code():
    counter = Counter(left=[1, 2], right=[3])
    swap = bind(Counter.swap, counter)
    for _ in range(5):
        swap()
    assert (counter.left.tolist(), counter.right.tolist()) == ([3], [1, 2])


def test_what_cannot_be_compiled_is_named_with_the_way_out():
    class Child(Counter):
        def swap(self):
            super().swap()

    with pytest.raises(InputError, match=r"(?s)cuont.*EXPLOREGYM_JIT=0"):
        bind(Counter.misspell, Counter())
    with pytest.raises(InputError, match=r"super\(\)"):
        bind(Child.swap, Child())


def test_a_compiled_kernel_cannot_be_given_a_child_of_another_class():
    class Holder(Kernel):
        walk: Walk

    holder = Holder(walk=build(Walk))
    length = bind(lambda holder: holder.walk.length, holder)
    holder.walk = Walk(length=7)
    assert length() == 7
    with pytest.raises(TypeError, match="cannot change class"):
        holder.walk = build(SkewedWalk)


def test_a_group_reaches_each_member():
    @fused
    def bump(group):
        for i in range(3):
            member(group, i).count += i

    group = pickle.loads(pickle.dumps(Group([Counter(count=10) for _ in range(3)])))
    bump(group)
    bump.__wrapped__(group)
    assert [counter.count for counter in group.members] == [10, 12, 14]


def test_rebinding_a_global_is_seen_in_the_same_process(monkeypatch):
    @fused
    def stride(counter):
        return STRIDE * counter.count

    assert stride(Counter(count=2)) == 4
    monkeypatch.setitem(globals(), "STRIDE", 5.0)
    assert stride(Counter(count=2)) == 10


def test_an_inlined_method_can_print_and_raise_with_a_value(capsys):
    class Noisy(Counter):
        def complain(self):
            print("count", self.count)
            raise ValueError(self.count)

    with pytest.raises(ValueError, match="3"):
        fused(lambda kernel: kernel.complain())(Noisy(count=3))
    assert capsys.readouterr().out == "count 3\n"


def doubled(x):
    return 2 * squash(x)


@fused
def index_every_way(cube, flags, small, i):
    cube[i, -1, 0], cube[-2, i, i] = 7, cube[1, 0, -1] + small[i]
    flags[i], small[-i] = cube[0, 0, 0] == 0, 2.9
    small[np.uint64(0)] = flags[-1] + sorted([3, 1], key=lambda x: -doubled(x))[0]
    return cube[1][i, 1] + cube[:, 1:][0, 0, 1]


@pytest.mark.parametrize("i", [1, -1])
def test_compiled_indexing_is_numpys_and_a_lambda_can_call_a_helper(i):
    def outcome(function):
        arrays = np.arange(24.0).reshape(2, 3, 4), np.zeros(3, bool), np.arange(3, dtype=np.int32)
        return function(*arrays, i), *(array.tolist() for array in arrays)

    assert outcome(index_every_way) == outcome(index_every_way.__wrapped__)
