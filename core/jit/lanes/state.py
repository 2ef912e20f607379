"""Where kernels' fields live while they run in lanes.

A number is a variable, which the processor can keep in a register, and so is each entry of a small
array whose indices are all constants. Other arrays lie in one block of memory, as do the variables
between calls. A small whole number that nothing changes is a constant, and so are the floats 0, 1
and ∞, which mostly stand for an unused option.
"""

import ast
import ctypes
import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exploregym.jit.lanes.code import (
    BOOL,
    FLOAT,
    INT,
    WORD,
    Form,
    Kind,
    Unsupported,
    Value,
    constant,
    same,
)
from exploregym.jit.lanes.flow import Flow, Key
from exploregym.jit.lanes.operations import as_kind, binary
from exploregym.jit.primitives import signed
from exploregym.kernel import Kernel

SMALL = 128  # The most entries of an array that are variables.
_LARGEST_TABLE = 2**16
_NUMBERS = {ctypes.c_bool: BOOL, ctypes.c_int64: INT, ctypes.c_uint64: WORD, ctypes.c_double: FLOAT}
KINDS = {np.dtype(np.int64): INT, np.dtype(np.float64): FLOAT}


def settled(kernel: Kernel, name: str) -> Any:
    """What the machine code may assume of a field."""
    value = getattr(kernel, name)
    if isinstance(value, np.ndarray):
        return value.shape
    kind = _NUMBERS.get(kernel.fields[name])
    usual = kind is FLOAT and repr(value) in ("0.0", "1.0", "inf", "-inf")
    return value if usual or (kind in (BOOL, INT) and abs(value) <= SMALL) else None


class Stored(NamedTuple):
    """Words of the block, from `start` on, that begin as a field, or as one entry of it."""

    start: int
    kernel: int
    name: str
    entry: int | None
    lanes: int  # The copies of each number, or 0 if the one word is the array's address.

    def fill(self, block: NDArray[np.int64], kernels: list[Kernel]) -> None:
        value = getattr(kernels[self.kernel], self.name)
        if not self.lanes:
            block[self.start] = value.ctypes.data
            return
        if self.entry is not None:
            value = value.flat[self.entry]
        words = np.ravel(signed(value) if isinstance(value, int) else value).view(np.int64)
        block[self.start : self.start + words.size * self.lanes] = words.repeat(self.lanes)


@dataclasses.dataclass(eq=False)
class Array:
    """An array, or the part of it from `offset` on. Without an `address`, it is variables."""

    key: Key
    kind: Kind | None
    shape: tuple[Value, ...]
    address: str | None = None
    varies: bool = False  # In memory, each entry has a word for each lane.
    kept: bool = False  # Stores to it matter, even if the code never reads them.
    offset: Value = dataclasses.field(default_factory=lambda: constant(0))


class State:
    """The fields of `kernels`. The block's first `size` words are the caller's."""

    def __init__(
        self, flow: Flow, kernels: list[Kernel], constants: dict[type, Any], size: int
    ) -> None:
        self.constants = constants
        self.flow, self.code, self.findings = flow, flow.code, flow.findings
        self.numbers = {id(kernel): number for number, kernel in enumerate(kernels)}
        self.size = size
        self.stored: dict[str, Stored] = {}  # By the name that the code has for the words.
        self.initial: dict[Key, tuple[Value, str]] = {}
        self.arrays: dict[Key, Array] = {}
        for number, kernel in enumerate(kernels):
            for name, layout in kernel.fields.items():
                if layout in _NUMBERS:
                    self._variable((number, name, None), _NUMBERS[layout], settled(kernel, name))
                elif isinstance(array := getattr(kernel, name), np.ndarray):
                    self._array(number, name, array)

    def word(self, start: int) -> str:
        return self.code.define(f"getelementptr i64, ptr %block, i64 {start}")

    def _room(self, words: int) -> int:
        """The start of some new words. Vectors start on a cache line."""
        self.size += -self.size % 8 if words > 1 else 0
        self.size += words
        return self.size - words

    def _variable(self, key: tuple[int, str, int | None], kind: Kind, known: Any) -> None:
        code, found = self.code, self.findings.forms["fields"].get(key)
        if found is None and known is not None:
            value, place = constant(known, kind), ""
        else:
            form = Form(max(kind, INT), found is not None and found.varies)
            start = self._room(lanes := code.width if form.varies else 1)
            place = self.word(start)
            value = code.value(f"load {code.type(form)}, ptr {place}, align 8", form)
            self.stored[place] = Stored(start, *key, lanes)
            value = code.convert(value, form._replace(kind=kind))
        self.flow.variables[key], self.initial[key] = value, (value, place)

    def _array(self, number: int, name: str, array: NDArray[Any]) -> None:
        key, kind, code = (number, name), KINDS.get(array.dtype), self.code
        found = self.arrays[key] = Array(key, kind, tuple(map(constant, array.shape)))
        if kind is None:
            return
        if array.size <= SMALL and ("in memory", key) not in self.findings.facts:
            for entry in range(array.size):
                self._variable((*key, entry), kind, None)
            return
        found.varies = ("written", key) in self.findings.facts
        lanes = code.width * found.varies
        start = self._room(max(lanes * array.size, 1))
        place = self.word(start)
        found.address = place if found.varies else code.pointer(place)
        self.stored[place] = Stored(start, number, name, None, lanes)

    def table(self, array: NDArray[Any]) -> Array:
        """A global array, which is a constant."""
        if array.flags.writeable or not 0 < array.size <= _LARGEST_TABLE:
            raise Unsupported("A global array that can change, or is empty or very large.")
        key = "table", id(array)
        if key not in self.arrays:
            shape, address = tuple(map(constant, array.shape)), self.code.table(array.tobytes())
            self.arrays[key] = Array(key, KINDS.get(array.dtype), shape, address, kept=True)
        return self.arrays[key]

    def finish(self) -> None:
        """Store each variable that has changed, if the next call will read it."""
        code = self.code
        for key, (first, place) in self.initial.items():
            if not same(last := self.flow.variables[key], first):
                self.findings.widen("fields", key, last)
                last = code.convert(last, Form(max(first.kind, INT), first.varies))
                if place:
                    code.write(f"store {code.typed(last)}, ptr {place}, align 8", place)

    def field(self, kernel: Kernel, name: str) -> Any:
        key = self.numbers[id(kernel)], name
        found = self.flow.variables.get((*key, None)) or self.arrays.get(key)
        return found or getattr(kernel, name)

    def set_field(self, kernel: Kernel, name: str, value: Any) -> None:
        key = self.numbers[id(kernel)], name, None
        if key not in self.initial:
            raise Unsupported(f"A new value for {name}, which is not a number.")
        self.flow.variables[key] = self._fitted(value, self.initial[key][0].kind)

    def _fitted(self, value: Any, kind: Kind | None) -> Value:
        if not isinstance(value, Value) or kind is None or value.kind is FLOAT is not kind:
            raise Unsupported("A store of something that does not fit.")
        return self.code.convert(value, Form(kind, value.varies))

    def part(self, array: Array, index: Value) -> Array:
        """`array[index]`. A lane whose index is out of range fails, and takes 0 instead."""
        if not array.shape or index.kind not in (INT, WORD) or array.kind is None:
            raise Unsupported("This way of indexing.")
        flow, (length, *rest), index = self.flow, array.shape, as_kind(INT, self.flow, index)
        if index.known is not None and length.known is not None:
            exists = -length.known <= index.known < length.known
            flow.fail_if(constant(not exists))
            index = constant(index.known % length.known if exists else 0)
        else:
            place = "checked", index.text, length.text
            if place not in flow.recalled:
                inside = self.code.apply("icmp ult", index, length, INT)
                flow.fail_if(self.code.negation(inside))
                flow.recalled[place] = self.code.select(inside, index, constant(0))
            index = flow.recalled[place]
        for extent in rest:
            index = binary(flow, ast.Mult, index, extent)
        offset = index if array.offset.known == 0 else binary(flow, ast.Add, array.offset, index)
        return dataclasses.replace(array, shape=tuple(rest), offset=offset)

    def load(self, entry: Array) -> Value:
        assert entry.kind is not None
        if entry.address is None:
            return self.flow.variables.get(self._variable_of(entry)) or constant(0, entry.kind)
        offset, value = self.flow.recalled.get(entry.key, (None, None))
        if not same(offset, entry.offset):
            value = self._load_memory(entry, Form(entry.kind, entry.varies or entry.offset.varies))
            self.flow.recalled[entry.key] = entry.offset, value
        return value  # type: ignore[no-any-return]

    def store(self, entry: Array, value: Any) -> None:
        value = self._fitted(value, entry.kind)
        if entry.address is not None:
            self.flow.recalled[entry.key] = entry.offset, value
            self._store_memory(entry, value)
        elif (key := self._variable_of(entry)) in self.flow.variables:
            self.flow.variables[key] = value

    def _variable_of(self, entry: Array) -> Key:
        """Until the array has moved to memory, its first entry stands in for an unknown one."""
        if entry.offset.known is None and (*entry.key, 0) in self.initial:
            self.findings.note(("in memory", entry.key))
        return *entry.key, entry.offset.known or 0

    def _places(self, entry: Array) -> str:
        """The address of an entry's words, or the addresses if the lanes' entries differ."""
        code, offset = self.code, entry.offset
        if entry.varies:
            offset = code.apply("mul", offset, constant(code.width), INT)
            if offset.varies:
                lanes = ", ".join(f"i64 {lane}" for lane in range(code.width))
                offset = code.apply("add", offset, Value(f"<{lanes}>", INT, True), INT)
        return code.define(f"getelementptr i64, ptr {entry.address}, {code.typed(offset)}")

    def _load_memory(self, entry: Array, form: Form) -> Value:
        code, places = self.code, self._places(entry)
        if not entry.offset.varies:
            return code.value(f"load {code.type(form)}, ptr {places}, align 8", form)
        code.cost += 2 * code.width
        everywhere = code.convert(constant(True), Form(BOOL, True))
        arguments = f"<{code.width} x ptr> {places}, i32 8, {code.typed(everywhere)}"
        gather = self._masked("gather", form, f"v{code.width}p0")
        return code.value(
            f"call {code.type(form)} {gather}({arguments}, {code.type(form)} poison)", form
        )

    def _store_memory(self, entry: Array, value: Value) -> None:
        if entry.kept and not entry.varies:
            raise Unsupported("A store to an array that all lanes share.")
        self.findings.note(("written", entry.key))
        code, form = self.code, Form(value.kind, True)
        places, pointer = self._places(entry), "ptr"
        function = self._masked("store", form, "p0")
        if entry.offset.varies:
            code.cost += 4 * code.width
            pointer = f"<{code.width} x ptr>"
            function = self._masked("scatter", form, f"v{code.width}p0")
        values = code.typed(code.convert(value, form))
        active = code.typed(code.convert(self.flow.active, Form(BOOL, True)))
        call = f"call void {function}({values}, {pointer} {places}, i32 8, {active})"
        code.write(call, None if entry.kept else entry.address)

    def _masked(self, verb: str, form: Form, pointer: str) -> str:
        element = "f64" if form.kind is FLOAT else "i64"
        return f"@llvm.masked.{verb}.v{self.code.width}{element}.{pointer}"
