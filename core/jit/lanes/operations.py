"""Python's operators and functions on lanes, each giving the bits that Numba gives."""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from exploregym import kernel
from exploregym.jit import primitives
from exploregym.jit.lanes.code import (
    BOOL,
    DEAR,
    FLOAT,
    INT,
    WORD,
    Form,
    Kind,
    Unsupported,
    Value,
    constant,
)
from exploregym.jit.lanes.flow import Flow

# Python's function, and the instructions for signed, unsigned and real numbers.
_OPERATORS: dict[type[ast.AST], tuple[Any, ...]] = {
    ast.Add: (operator.add, "add", "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "mul", "fmul"),
    ast.Div: (operator.truediv, None, None, "fdiv"),
    ast.FloorDiv: (operator.floordiv, "sdiv", None, None),
    ast.Mod: (operator.mod, "srem", None, None),
    ast.Pow: (operator.pow, None, None, None),
    ast.BitAnd: (operator.and_, "and", "and", None),
    ast.BitOr: (operator.or_, "or", "or", None),
    ast.BitXor: (operator.xor, "xor", "xor", None),
    ast.LShift: (operator.lshift, "shl", "shl", None),
    ast.RShift: (operator.rshift, "ashr", "lshr", None),
    ast.Eq: (operator.eq, "icmp eq", "icmp eq", "fcmp oeq"),
    ast.NotEq: (operator.ne, "icmp ne", "icmp ne", "fcmp une"),
    ast.Lt: (operator.lt, "icmp slt", "icmp ult", "fcmp olt"),
    ast.LtE: (operator.le, "icmp sle", "icmp ule", "fcmp ole"),
    ast.Gt: (operator.gt, "icmp sgt", "icmp ugt", "fcmp ogt"),
    ast.GtE: (operator.ge, "icmp sge", "icmp uge", "fcmp oge"),
}


def binary(flow: Flow, sign: type[ast.AST], one: Value, other: Value) -> Value:
    if sign not in _OPERATORS:
        raise Unsupported(f"The operator {sign.__name__}.")
    function, *opcodes = _OPERATORS[sign]
    kind = FLOAT if sign is ast.Div else max(one.kind, other.kind, INT)
    if kind is WORD and one.kind is not other.kind:
        if sign in (ast.Add, ast.Sub, ast.Mult, ast.BitAnd, ast.BitOr, ast.BitXor):
            kind = INT  # As Numba has it.
        elif other.kind is WORD or other.known is None or other.known < 0:
            raise Unsupported("Signed and unsigned numbers in one operation.")
    if one.kind is other.kind is BOOL and sign in (ast.BitAnd, ast.BitOr, ast.BitXor):
        return flow.code.apply(opcodes[0], one, other, BOOL)
    if one.known is not None and other.known is not None:
        try:
            result = function(one.known, other.known)
            if sign is not ast.Pow or kind is INT or one.known == 2:  # Others may round apart.
                return constant(result, BOOL if isinstance(result, bool) else kind)
        except (ArithmeticError, TypeError, ValueError):
            pass
    if sign is ast.Pow and other.kind is INT and other.known == 2:
        return binary(flow, ast.Mult, one, one)
    opcode = opcodes[kind - INT]
    if opcode is None or (sign in (ast.LShift, ast.RShift) and other.known not in range(64)):
        raise Unsupported(f"The operator {sign.__name__} on these numbers.")
    if sign in (ast.FloorDiv, ast.Mod):
        return _floored(flow, one, other)[sign is ast.Mod]
    return flow.code.apply(opcode, one, other, kind)


def _floored(flow: Flow, top: Value, bottom: Value) -> tuple[Value, Value]:
    """`divmod`, for a positive divisor."""
    code, one = flow.code, constant(1)
    flow.fail_if(wrong := binary(flow, ast.Lt, bottom, one))
    bottom = code.select(wrong, one, bottom)
    quotient, rest = (code.apply(opcode, top, bottom, INT) for opcode in ("sdiv", "srem"))
    below = binary(flow, ast.Lt, rest, constant(0))
    raised = code.select(below, code.apply("add", rest, bottom, INT), rest)
    return code.apply("sub", quotient, below, INT), raised


def negative(flow: Flow, value: Value) -> Value:
    if value.kind is not FLOAT:
        return binary(flow, ast.Sub, constant(0), value)
    if value.known is not None:
        return constant(-value.known)
    return flow.code.value(f"fneg {flow.code.typed(value)}", value.form)


def as_kind(kind: Kind, flow: Flow, value: Value) -> Value:
    return flow.code.convert(value, Form(kind, value.varies))


def _extreme(beats: type[ast.AST], flow: Flow, *values: Value) -> Value:
    if len(values) < 2:
        raise Unsupported("The least or greatest of a collection.")
    return functools.reduce(lambda a, b: flow.code.select(binary(flow, beats, b, a), b, a), values)


def _absolute(flow: Flow, value: Value) -> Value:
    if value.kind is FLOAT:
        return _instruction("fabs", flow, value)
    return _extreme(ast.Gt, flow, value, negative(flow, value))


def _instruction(name: str, flow: Flow, *values: Value) -> Value:
    """A function that processors have for whole vectors, and round alike."""
    code, form = flow.code, Form(FLOAT, any(value.varies for value in values))
    arguments = ", ".join(code.typed(code.convert(value, form)) for value in values)
    suffix = f"v{code.width}f64" if form.varies else "f64"
    return code.value(f"call {code.type(form)} @llvm.{name}.{suffix}({arguments})", form)


_EACH_LANE = """define internal {vector} @"each {name}"({vector} %all, {mask} %active) noinline {{
start:
  %first = bitcast {mask} %active to {bits}
  %numbers = alloca {vector}
  store {vector} %all, ptr %numbers
  br label %head
head:
  %left = phi {bits} [%first, %start], [%rest, %body]
  %done = icmp eq {bits} %left, 0
  br i1 %done, label %end, label %body
body:
  %lane = call {bits} @llvm.cttz.{bits}({bits} %left, i1 true)
  %place = getelementptr double, ptr %numbers, {bits} %lane
  %number = load double, ptr %place
  %result = call double @{name}(double %number)
  store double %result, ptr %place
  %below = sub {bits} %left, 1
  %rest = and {bits} %left, %below
  br label %head
end:
  %results = load {vector}, ptr %numbers
  ret {vector} %results
}}"""


def _library(name: str, flow: Flow, value: Value) -> Value:
    """A function of the C library, whose rounding is its own: it is called for each active lane."""
    code, value = flow.code, as_kind(FLOAT, flow, value)
    code.cost += DEAR
    code.helpers[f"declare double @{name}(double) memory(none) nounwind willreturn"] = None
    if not value.varies:
        return code.value(f"call double @{name}(double {value.text})", value.form)
    active = code.convert(flow.active, Form(BOOL, True))
    types = {"vector": code.type(value), "mask": code.type(active), "bits": f"i{code.width}"}
    code.helpers[_EACH_LANE.format(name=name, **types)] = None
    call = f'call {code.type(value)} @"each {name}"({code.typed(value)}, {code.typed(active)})'
    return code.value(call, value.form)


def _recast(source: Kind, target: Kind, flow: Flow, value: Value) -> Value:
    code, form = flow.code, Form(target, value.varies)
    return code.value(
        f"bitcast {code.typed(as_kind(source, flow, value))} to {code.type(form)}", form
    )


def _is_nan(flow: Flow, value: Value) -> Value:
    return flow.code.apply("fcmp uno", value, value, FLOAT)


def _against_infinity(sign: type[ast.AST], flow: Flow, value: Value) -> Value:
    return binary(flow, sign, _instruction("fabs", flow, value), constant(math.inf))


_partial = functools.partial
_CALLED = "exp", "expm1", "log", "log1p", "log2", "erf", "erfc", "sin", "cos", "tanh"
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    bool: _partial(as_kind, BOOL),
    int: _partial(as_kind, INT),
    float: _partial(as_kind, FLOAT),
    abs: _absolute,
    min: _partial(_extreme, ast.Lt),
    max: _partial(_extreme, ast.Gt),
    math.isnan: _is_nan,
    math.isinf: _partial(_against_infinity, ast.Eq),
    math.isfinite: _partial(_against_infinity, ast.Lt),
    math.floor: lambda flow, value: as_kind(INT, flow, _instruction("floor", flow, value)),
    math.sqrt: _partial(_instruction, "sqrt"),
    math.copysign: _partial(_instruction, "copysign"),
    **{getattr(math, name): _partial(_library, name) for name in _CALLED},
    np.sqrt: _partial(_instruction, "sqrt"),
    np.exp: _partial(_library, "exp"),
    np.log: _partial(_library, "log"),
    kernel.natural: _partial(as_kind, INT),
    primitives.signed: _partial(as_kind, INT),
    primitives.unsigned: _partial(as_kind, WORD),
    primitives.bits_of: _partial(_recast, FLOAT, INT),
    primitives.from_bits: _partial(_recast, INT, FLOAT),
}
