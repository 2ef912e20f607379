"""LLVM instructions as text, on numbers that are the same in every lane or vary between them."""

import contextlib
import dataclasses
import enum
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

_NAME = re.compile(r"%v\d+")
DEAR = 1000  # The cost of a loop or a call: enough that it is skipped when no lane needs it.


class Unsupported(Exception):
    """This code cannot run in lanes."""


class Kind(enum.IntEnum):
    """What a number is. Where two kinds meet, the result has the later one."""

    BOOL = 0
    INT = 1
    WORD = 2
    FLOAT = 3


BOOL, INT, WORD, FLOAT = Kind
_ELEMENTS = "i1", "i64", "i64", "double"


class Form(NamedTuple):
    kind: Kind
    varies: bool


@dataclasses.dataclass(eq=False, slots=True)
class Value:
    """A number in the compiled code. `known` is the number itself, if it is a constant."""

    text: str
    kind: Kind
    varies: bool = False
    known: Any = None

    @property
    def form(self) -> Form:
        return Form(self.kind, self.varies)


def constant(number: Any, kind: Kind | None = None) -> Value:
    if kind is None:
        whole = BOOL if isinstance(number, bool) else INT if number < 2**63 else WORD
        kind = FLOAT if isinstance(number, float) else whole
    if kind is FLOAT:
        return Value(f"0x{struct.pack('>d', number).hex()}", kind, known=float(number))
    if kind is BOOL:
        return TRUE if number else FALSE
    wrapped = (int(number) + 2**63) % 2**64 - 2**63
    return Value(str(wrapped), kind, known=wrapped % 2**64 if kind is WORD else wrapped)


TRUE, FALSE = Value("true", BOOL, known=True), Value("false", BOOL, known=False)


def same(one: Any, other: Any) -> bool:
    """Whether two variables are sure to hold the same thing."""
    numbers = isinstance(one, Value) and isinstance(other, Value)
    return one is other or (numbers and one.text == other.text and one.form == other.form)


def widest(*values: Value | Form) -> Form:
    """The form that can hold any of these."""
    return Form(max(value.kind for value in values), any(value.varies for value in values))


@dataclasses.dataclass(slots=True)
class Line:
    """A line of code. One that `serves` a name is kept only if that name is used."""

    text: str
    serves: str | None


class Code:
    """The body of one function, for `width` lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[Line] = []
        self.cost = 0  # Roughly, the instructions written so far.
        self.count = 0
        self.helpers: dict[str, None] = {}  # The text of each function and table that it uses.

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def label(self) -> str:
        return f"block{self.name()[2:]}"

    def write(self, text: str, serves: str | None = None) -> None:
        self.lines.append(Line(text, serves))
        self.cost += 1

    def define(self, instruction: str) -> str:
        name = self.name()
        self.write(f"{name} = {instruction}", name)
        return name

    def value(self, instruction: str, form: Form) -> Value:
        return Value(self.define(instruction), *form)

    def pointer(self, place: str) -> str:
        return self.define(f"load ptr, ptr {place}")

    def table(self, contents: bytes) -> str:
        """The address of a constant."""
        name, escaped = f"@table{len(self.helpers)}", "\\" + contents.hex("\\")
        text = f'{name} = internal constant [{len(contents)} x i8] c"{escaped}", align 8'
        self.helpers[text] = None
        return name

    def enter(self, label: str) -> str:
        """Go on in a new block, so that a phi can name where it comes from."""
        self.write(f"br label %{label}\n{label}:")
        return label

    @contextlib.contextmanager
    def into(self, lines: list[Line]) -> Iterator[None]:
        """Write elsewhere for a while."""
        self.lines, outer = lines, self.lines
        try:
            yield
        finally:
            self.lines = outer

    def type(self, form: Form | Value) -> str:
        element = _ELEMENTS[form.kind]
        return f"<{self.width} x {element}>" if form.varies else element

    def typed(self, value: Value) -> str:
        return f"{self.type(value)} {value.text}"

    def convert(self, value: Value, form: Form) -> Value:
        """`value` as another kind of number, and spread over the lanes if the form varies."""
        if value.kind is not form.kind:
            value = self._as_kind(value, form.kind)
        if value.varies or not form.varies:
            return value
        if value.known is not None:
            return Value(f"splat ({self.typed(value)})", *form)
        vector = self.type(form)
        first = self.define(f"insertelement {vector} poison, {self.typed(value)}, i32 0")
        places = f"<{self.width} x i32> zeroinitializer"
        return self.value(f"shufflevector {vector} {first}, {vector} poison, {places}", form)

    def _as_kind(self, value: Value, kind: Kind) -> Value:
        form = Form(kind, value.varies)
        if value.known is not None and (value.kind is not FLOAT or kind is BOOL):
            return constant(value.known, kind)
        if kind is BOOL:
            test = "fcmp une" if value.kind is FLOAT else "icmp ne"
            return self.value(f"{test} {self.typed(value)}, zeroinitializer", form)
        if value.kind is FLOAT:  # Idle lanes may hold any number, which must not poison the rest.
            whole = self.define(f"fptosi {self.typed(value)} to {self.type(form)}")
            return self.value(f"freeze {self.type(form)} {whole}", form)
        if kind is not FLOAT and value.kind is not BOOL:
            return Value(value.text, *form)
        cast = "zext" if kind is not FLOAT else "sitofp" if value.kind is INT else "uitofp"
        return self.value(f"{cast} {self.typed(value)} to {self.type(form)}", form)

    def apply(self, opcode: str, one: Value, other: Value, kind: Kind) -> Value:
        """An instruction on two numbers, which are first made this kind."""
        form = Form(kind, one.varies or other.varies)
        operands = f"{self.typed(self.convert(one, form))}, {self.convert(other, form).text}"
        return self.value(
            f"{opcode} {operands}", form._replace(kind=BOOL if "cmp" in opcode else kind)
        )

    def select(self, test: Value, chosen: Value, other: Value) -> Value:
        form = widest(chosen, other)
        if test.known is not None or same(chosen, other):
            return self.convert(other if test is FALSE else chosen, form._replace(varies=False))
        if chosen is TRUE and other is FALSE:
            return test
        form = widest(form, test)
        choices = (self.typed(self.convert(value, form)) for value in (chosen, other))
        return self.value(f"select {self.typed(test)}, {', '.join(choices)}", form)

    def both(self, one: Value, other: Value) -> Value:
        return one if other is TRUE else self.select(one, other, FALSE)

    def negation(self, test: Value) -> Value:
        return self.select(test, FALSE, TRUE)

    def any(self, test: Value) -> Value:
        """Whether the test holds in any lane."""
        if not test.varies:
            return test
        bits = self.define(f"bitcast {self.typed(test)} to i{self.width}")
        return self.value(f"icmp ne i{self.width} {bits}, 0", Form(BOOL, False))

    def needed(self) -> tuple[str, set[str]]:
        """The text without the lines that nothing depends on, and the names that are left in it."""
        serving: dict[str | None, list[Line]] = {}
        for line in self.lines:
            serving.setdefault(line.serves, []).append(line)
        used, waiting = set[str](), list(serving[None])
        while waiting:
            for name in _NAME.findall(waiting.pop().text):
                if name not in used:
                    used.add(name)
                    waiting += serving.get(name, [])
        kept = (line.text for line in self.lines if line.serves is None or line.serves in used)
        return "\n".join(kept), used
