"""The compiler for vector lanes, against the Python interpreter."""

import importlib
import math
import random
import textwrap

import numpy as np
import pytest

from exploregym.jit.lanes import Each, LaneFailed, Lanes, Unsupported
from exploregym.kernel import Floats, Kernel, clone

pytestmark = pytest.mark.compiled
WIDTH = 8
MODULE = """
import math

import numpy as np

from exploregym.kernel import Floats, Floats2, Kernel
from exploregym.rng import Random


class Toy(Kernel):
    rng: Random = Random()
    whole: int = 3
    real: float = 0.25
    flag: bool
    row: Floats = np.arange(5.0)
    grid: Floats2 = np.ones((3, 2))
    calls: int
{methods}

def run(toy, seeds, out, turns):
    if toy.calls == 0:
        toy.rng.seed(seeds[0], 0)
    toy.calls += 1
    for _ in range(turns):
        out[0] += toy.main(toy.calls, 0.5)
    out[1], out[2], out[3], out[4] = toy.whole, toy.real, toy.flag, toy.rng.random()
    for i in range(5):
        out[5 + i] = toy.row[i] + toy.grid[i % 3, i % 2]
    return toy.calls == 3
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def make(methods):
        name = f"toy_{tmp_path.name}_{len(list(tmp_path.glob('*.py')))}"
        source = MODULE.format(methods=textwrap.indent(textwrap.dedent(methods), "    "))
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return make


def in_lanes(module, toy):
    seeds, out = Each(np.arange(WIDTH)[None]), Each(np.zeros((10, WIDTH)))
    lanes = Lanes(module.run, (toy,), (seeds, out, 0), WIDTH)
    lanes.begin(seeds, out)
    assert [lanes(turns) for turns in (2, 0, 4)] == [False, False, True]
    return out.array.T


def assert_as_interpreted(module, toy=None):
    toy, expected = toy or module.Toy(), np.zeros((WIDTH, 10))
    for seed, out in enumerate(expected):
        own = clone(toy)
        for turns in (2, 0, 4):
            module.run(own, [seed], out, turns)
    np.testing.assert_array_equal(in_lanes(module, toy), expected)
    assert len(np.unique(expected, axis=0)) == WIDTH


class Author:
    """Writes random methods that branch, loop and leave early, and whose numbers stay small."""

    def __init__(self, seed):
        self.rng, self.callable, self.loops = random.Random(seed), [], 0

    def pick(self, *choices):
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def whole(self, depth=2):
        leaf = self.pick("n", "m", "self.whole", "self.calls", "2", "-3", "self.rng.integers(4)")
        if not depth or self.rng.random() < 0.4:
            return leaf
        a, b = self.whole(depth - 1), self.whole(depth - 1)
        forms = f"({a} + {b})", f"({a} * {b} % 7)", f"({a} // 2)", f"max({a}, {b})", f"({a} or {b})"
        return self.pick(*forms, lambda: f"({a} if {self.test(depth - 1)} else {b})")

    def real(self, depth=2):
        leaf = self.pick("x", "y", "self.real", "0.75", "self.rng.random()", self.entry)
        if not depth or self.rng.random() < 0.3:
            return leaf
        a, b = self.real(depth - 1), self.real(depth - 1)
        forms = f"({a} - {b}) / 2", f"math.sin({a} * {b})", f"min({a}, {b})", f"math.sqrt(abs({a}))"
        calls = [f"self.{name}({self.whole(0)}, {a})[1]" for name in self.callable]
        return self.pick(*forms, *calls, lambda: f"({a} if {self.test(depth - 1)} else {b})")

    def entry(self):
        rows = "self.row[1]", "self.row[-1]", f"self.row[{self.whole(0)} % 5]"
        return self.pick(*rows, f"self.grid[{self.whole(0)} % 3, {self.whole(0)} % 2]")

    def test(self, depth=1):
        leaf = self.pick(
            "self.flag",
            "self.rng.random() < 0.4",
            "self.calls > 1",
            lambda: f"0 < {self.whole(0)} <= {self.whole(0)}",
            lambda: f"{self.real(0)} > {self.real(0)}",
        )
        if not depth or self.rng.random() < 0.6:
            return leaf
        return f"({leaf} {self.pick('and', 'or', 'and not')} {self.test(depth - 1)})"

    def block(self, depth, looping):
        lines = [line for _ in range(self.rng.randint(1, 3)) for line in self.step(depth, looping)]
        if depth < 3 and self.rng.random() < 0.3:
            leave = f"return {self.whole(0)}, {self.real(1)}"
            lines.append(self.pick(leave, "break", "continue") if looping else leave)
        return ["    " + line for line in lines]

    def step(self, depth, looping):
        if not depth or self.rng.random() < 0.45:
            return [
                self.pick(
                    lambda: f"{self.pick('n', 'm', 'self.whole')} = {self.whole()} % 9",
                    lambda: f"{self.pick('x', 'y', 'self.real', self.entry)} = {self.real()}",
                    lambda: f"{self.entry()} += {self.real(0)} / 4",
                    lambda: f"x, y = y, {self.real(1)}",
                    lambda: f"self.flag = bool({self.test()})",
                )
            ]
        if self.rng.random() < 0.55:
            other = ["else:", *self.block(depth - 1, looping)] * self.rng.randint(0, 1)
            return [f"if {self.test()}:", *self.block(depth - 1, looping), *other]
        head = self.pick(
            ["for m in range(2):"],
            [f"for m in range({self.whole(0)} % 3, -1, -1):"],
            ["while self.rng.random() < 0.5:"],
            ["while True:", "    if self.rng.random() < 0.5:", "        break"],
        )
        return [*head, *self.block(depth - 1, True)]

    def methods(self):
        lines = []
        for name, depth in (("inner", 1), ("outer", 3)):
            lines += [f"def {name}(self, n, x):", "    m, y = 1, 0.5"]
            lines += self.block(depth, False)
            lines += ["    return n + m, x - y"]
            self.callable.append(name)
        lines += ["def main(self, n, x):", "    n, x = self.outer(n, x)", "    return n + x"]
        return "\n".join(["", *lines, ""])


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_gives_each_lane_what_the_interpreter_does(module, seed):
    assert_as_interpreted(module(Author(seed).methods()))


def test_machine_code_that_assumed_a_value_is_not_used_for_another(module):
    toys = module("""
        def main(self, n, x):
            return (self.real or 7) * self.whole + self.row.size
    """)
    for fields in ({}, {"real": 0.0}, {"real": 0.3, "whole": 4}, {"whole": 900}, {"whole": 901}):
        assert_as_interpreted(toys, toys.Toy(**fields))
    assert_as_interpreted(toys, toys.Toy(row=np.ones(6)))


@pytest.mark.parametrize(
    "fault", ["raise ValueError", "return self.row[n + 4]", "return self.row[-n]", "return 5 % -n"]
)
def test_a_call_fails_only_if_a_lane_reaches_the_fault(module, fault):
    toys = module(f"""
        def main(self, n, x):
            if self.rng.random() < self.real:
                {fault}
            return x
    """)
    assert_as_interpreted(toys, toys.Toy(real=1e-9))
    with pytest.raises(LaneFailed):
        in_lanes(toys, toys.Toy(real=0.1))


@pytest.mark.parametrize(
    "line", ["x = self.row.sum()", "x = x**0.3", "self.row = self.row", "self.whole = x"]
)
def test_what_lanes_cannot_do_exactly_is_refused(module, line):
    toys = module(f"""
        def main(self, n, x):
            {line}
            return x
    """)
    with pytest.raises(Unsupported):
        in_lanes(toys, toys.Toy())


def test_a_source_that_was_edited_after_it_was_imported_is_not_believed(module, tmp_path):
    toys = module(f"""
        def main(self, n, x):
            return x + 1 + 0 * {random.random()}
    """)
    (file,) = tmp_path.glob("*.py")
    file.write_text(file.read_text().replace("x + 1", "x + 2"))
    with pytest.raises(Unsupported, match="edited"):
        in_lanes(toys, toys.Toy())


def test_two_fields_for_one_array_are_refused():
    class Twins(Kernel):
        one: Floats
        other: Floats

    numbers = np.zeros(3)
    with pytest.raises(Unsupported, match="share"):
        Lanes(math.sqrt, (Twins(one=numbers, other=numbers[1:]),), (0,), WIDTH)
