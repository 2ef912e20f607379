"""Reading kernels' Python, statement by statement, into code for lanes. Every call is inlined."""

import ast
import builtins
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from exploregym.jit.lanes.code import BOOL, FALSE, INT, TRUE, WORD, Unsupported, Value, constant
from exploregym.jit.lanes.flow import Step
from exploregym.jit.lanes.operations import FUNCTIONS, as_kind, binary, negative
from exploregym.jit.lanes.sources import definition
from exploregym.jit.lanes.state import Array, State
from exploregym.kernel import Kernel

_DEEPEST = 24  # Calls.
_MOST_WRITTEN_OUT = 500  # Lines that a loop may become by being written out.
_MOST_TURNS = 64
# A call's own variables. Each of the first three says that a lane has not left something.
_IN_BLOCK, _IN_LOOP, _IN_CALL, _RESULT, _CHOICE = range(5)


class Call:
    """One call of a function. `path` is the calls that led to it."""

    def __init__(self, state: State, function: Any, path: tuple[Any, ...] = ()) -> None:
        self.state, self.flow, self.code = state, state.flow, state.code
        self.path = path
        self.function = function.__wrapped__ if hasattr(function, "is_fused") else function
        if len(path) > _DEEPEST:
            raise Unsupported("Recursion.")

    def __getitem__(self, name: Hashable) -> Any:
        value = self.flow.variables.get((len(self.path), name))
        return tuple(self[name, i] for i in range(value)) if isinstance(value, int) else value

    def __setitem__(self, name: Hashable, value: Any) -> None:
        """A tuple is kept as its length, and a variable for each item."""
        if isinstance(value, tuple):
            for i, item in enumerate(value):
                self[name, i] = item
            value = len(value)
        self.flow.variables[len(self.path), name] = value

    def run(self, *args: Any, **kwargs: Any) -> Any:
        node = definition(self.function.__code__, self.function.__code__.co_filename)
        self.flags(TRUE, _IN_BLOCK, _IN_LOOP, _IN_CALL)
        for name, value in _bound(self.function, args, kwargs).items():
            self[name] = value
        self.block(node.body)
        result, variables = self[_RESULT], self.flow.variables
        if result is not None:  # A lane that ran off the end has no number to return.
            self.flow.fail_if(self[_IN_BLOCK])
        depth = len(self.path)
        for key in [key for key in variables if len(key) == 2 and key[0] == depth]:
            del variables[key]
        return result

    def flags(self, value: Value, *names: int) -> None:
        for name in names:
            self[name] = value

    # Statements.

    def block(self, statements: list[ast.stmt]) -> None:
        for position, statement in enumerate(statements):
            self.statement(statement)
            if self[_IN_BLOCK] is not TRUE:
                if rest := statements[position + 1 :]:
                    self.flow.either(self[_IN_BLOCK], functools.partial(self.go_on, rest))
                return

    def go_on(self, statements: list[ast.stmt]) -> None:
        self.flags(TRUE, _IN_BLOCK, _IN_LOOP, _IN_CALL)
        self.block(statements)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value):
                self.expression(value)
            case ast.Assign(targets, value):
                found = self.expression(value)
                for target in targets:
                    self.assign(target, found)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.expression(value))
            case ast.AugAssign(target, sign, value):
                read, write = self.place(target)
                write(binary(self.flow, type(sign), _number(read()), self.number(value)))
            case ast.If(test, body, otherwise):
                self.flow.either(
                    self.truth(test), lambda: self.block(body), lambda: self.block(otherwise)
                )
            case ast.While(ast.Constant(True), body, []) if not self.flow.retrying:
                self.retry(node, body)
            case ast.While(test, body, []):
                self.loop(node, lambda: self.truth(test), lambda: self.go_on(body), lambda: None)
                self.end_loop()
            case ast.For(orelse=[]):
                self.for_loop(node)
                self.end_loop()
            case ast.Return(value):
                if value is not None and (result := self.expression(value)) is not None:
                    self[_RESULT] = result
                self.flags(FALSE, _IN_BLOCK, _IN_LOOP, _IN_CALL)
            case ast.Break():
                self.flags(FALSE, _IN_BLOCK, _IN_LOOP)
            case ast.Continue():
                self.flags(FALSE, _IN_BLOCK)
            case ast.Raise():
                self.flow.fail_if(TRUE)
            case _:
                raise Unsupported(f"The statement {type(node).__name__}.")

    def loop(self, node: ast.stmt, test: Callable[[], Value], body: Step, after: Step) -> None:
        def goes_on() -> Value:
            self[_IN_LOOP] = self.choice(self[_IN_LOOP], test, lambda: FALSE)
            return _number(self[_IN_LOOP])

        def turn() -> None:
            body()
            self[_IN_BLOCK] = TRUE

        self.flow.repeat(self.site(node), goes_on, turn, after)

    def retry(self, node: ast.stmt, body: list[ast.stmt]) -> None:
        """`while True`. The first turn is mostly the only one, so it stands before the loop."""
        self.go_on(body)
        self.flow.retrying = True
        self.flow.either(self[_IN_LOOP], lambda: self.go_on([node]))
        self.flow.retrying = False
        self.end_loop()

    def end_loop(self) -> None:
        self.flags(self[_IN_CALL], _IN_BLOCK, _IN_LOOP)

    def for_loop(self, node: ast.For) -> None:
        """A short loop is written out turn by turn, which makes its variable a constant."""

        def turn(item: Any) -> None:
            self.assign(node.target, item)
            self.go_on(node.body)

        items, findings = self.expression(node.iter), self.flow.findings
        too_long, first = ("too long", self.site(node)), self.code.count
        if isinstance(items, _Range):
            known = items.start.known is not None and items.stop.known is not None
            turns = range(*(bound.known for bound in items)) if known else range(_MOST_TURNS + 1)
            if len(turns) > _MOST_TURNS or too_long in findings.facts:
                return self.count(node, items, turn)
            items = tuple(constant(number, items.stop.kind) for number in turns)
        if not isinstance(items, tuple):
            raise Unsupported("A loop over something other than a range or a tuple.")
        for item in items:
            self.flow.either(self[_IN_LOOP], functools.partial(turn, item))
            if self.code.count - first > _MOST_WRITTEN_OUT and too_long not in findings.facts:
                return findings.note(too_long)

    def count(self, node: ast.For, over: "_Range", turn: Callable[[Value], None]) -> None:
        counter, before = ("counter", node.lineno), ast.Lt if over.stride.known > 0 else ast.Gt

        def test() -> Value:
            return binary(self.flow, before, self[counter], over.stop)

        def advance() -> None:
            self[counter] = binary(self.flow, ast.Add, self[counter], over.stride)

        self[counter] = over.start
        self.loop(node, test, lambda: turn(self[counter]), advance)

    def site(self, node: ast.stmt | ast.expr) -> tuple[Any, ...]:
        return *self.path, (self.function, node.lineno, node.col_offset)

    def assign(self, target: ast.expr, value: Any) -> None:
        if not isinstance(target, ast.Tuple):
            return self.place(target)[1](value)
        if not isinstance(value, tuple) or len(value) != len(target.elts):
            raise Unsupported("Unpacking something other than a tuple of the same length.")
        for part, item in zip(target.elts, value, strict=True):
            self.assign(part, item)

    def place(self, node: ast.expr) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        """How to read and how to write the target of an assignment."""
        state, partial = self.state, functools.partial
        match node:
            case ast.Name(name):
                return partial(self.name, name), partial(self.__setitem__, name)
            case ast.Attribute(owner, name) if isinstance(kernel := self.expression(owner), Kernel):
                return partial(state.field, kernel, name), partial(state.set_field, kernel, name)
            case ast.Subscript(owner, index):
                entry = self.indexed(self.expression(owner), index)
                if isinstance(entry, Array) and not entry.shape:
                    return partial(state.load, entry), partial(state.store, entry)
        raise Unsupported("This kind of assignment.")

    # Expressions.

    def expression(self, node: ast.expr) -> Any:
        flow = self.flow
        match node:
            case ast.Constant(value):
                return _held(value)
            case ast.Name(name):
                return self.name(name)
            case ast.NamedExpr(target, assigned):
                self.assign(target, found := self.expression(assigned))
                return found
            case ast.Tuple(items):
                return tuple(map(self.expression, items))
            case ast.Attribute(owner, name):
                return self.attribute(self.expression(owner), name)
            case ast.Subscript(owner, index):
                found = self.indexed(self.expression(owner), index)
                is_entry = isinstance(found, Array) and not found.shape
                return self.state.load(found) if is_entry else found
            case ast.BinOp(left, sign, right):
                return binary(flow, type(sign), self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return negative(flow, self.number(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self.code.negation(self.truth(operand))
            case ast.Compare(left, signs, rights):
                return self.comparison(self.number(left), signs, rights)
            case ast.BoolOp(sign, operands):
                return self.logic(isinstance(sign, ast.And), operands)
            case ast.IfExp(test, then, otherwise):
                return self.choice(
                    self.truth(test),
                    lambda: self.expression(then),
                    lambda: self.expression(otherwise),
                )
            case ast.Call(function, args, keywords) if all(word.arg for word in keywords):
                callee, values = self.expression(function), list(map(self.expression, args))
                named = {str(word.arg): self.expression(word.value) for word in keywords}
                return self.call(node, callee, values, named)
        raise Unsupported(f"The expression {type(node).__name__}.")

    def number(self, node: ast.expr) -> Value:
        return _number(self.expression(node))

    def truth(self, node: ast.expr) -> Value:
        return as_kind(BOOL, self.flow, self.number(node))

    def choice(self, test: Value, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        self.flow.either(
            test,
            lambda: self.__setitem__(_CHOICE, then()),
            lambda: self.__setitem__(_CHOICE, otherwise()),
        )
        chosen = self[_CHOICE]
        del self.flow.variables[len(self.path), _CHOICE]
        return chosen

    def logic(self, all_needed: bool, operands: list[ast.expr]) -> Any:
        first = self.number(operands[0])
        if len(operands) == 1:
            return first
        decided = constant(not all_needed) if first.kind is BOOL else first
        ways = (lambda: self.logic(all_needed, operands[1:])), lambda: decided
        return self.choice(as_kind(BOOL, self.flow, first), *ways[:: 1 if all_needed else -1])

    def comparison(self, left: Value, signs: list[ast.cmpop], rights: list[ast.expr]) -> Any:
        right = self.number(rights[0])
        holds = binary(self.flow, type(signs[0]), left, right)
        if len(signs) == 1:
            return holds
        return self.choice(
            holds, lambda: self.comparison(right, signs[1:], rights[1:]), lambda: FALSE
        )

    def name(self, name: str) -> Any:
        code = self.function.__code__
        if name in code.co_varnames:
            if self[name] is None:
                raise Unsupported(f"The variable {name}, which may have no value.")
            return self[name]
        if name in code.co_freevars:
            raise Unsupported(f"The variable {name} of an enclosing function.")
        scope = self.function.__globals__
        return self.read(scope if name in scope else vars(builtins), name)

    def read(self, scope: Mapping[str, Any], name: str) -> Any:
        if name not in scope:
            raise Unsupported(f"The unknown name {name}.")
        value = scope[name]
        return self.state.table(value) if isinstance(value, np.ndarray) else _held(value)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, ModuleType):
            return self.read(vars(owner), name)
        if isinstance(owner, Array) and name == "shape":
            return owner.shape
        if isinstance(owner, Array) and name == "size":
            return functools.reduce(functools.partial(binary, self.flow, ast.Mult), owner.shape)
        if not isinstance(owner, Kernel):
            raise Unsupported(f"The attribute {name}.")
        if name in owner.fields:
            return self.state.field(owner, name)
        if isinstance(method := getattr(type(owner), name, None), FunctionType):
            return MethodType(method, owner)
        return self.read(self.state.constants[type(owner)], name)

    def indexed(self, owner: Any, index: ast.expr) -> Any:
        for part in index.elts if isinstance(index, ast.Tuple) else [index]:
            position = self.number(part)
            if isinstance(owner, Array):
                owner = self.state.part(owner, position)
            elif isinstance(owner, tuple) and position.known in range(-len(owner), len(owner)):
                owner = owner[position.known]
            else:
                raise Unsupported("This way of indexing.")
        return owner

    def call(self, node: ast.Call, callee: Any, args: list[Any], named: dict[str, Any]) -> Any:
        if isinstance(callee, MethodType):
            callee, args = callee.__func__, [callee.__self__, *args]
        if callee is range and args:
            return _range(*map(_number, args))
        if callee is len and isinstance(args[0], Array):
            return args[0].shape[0]
        if isinstance(callee, Hashable) and callee in FUNCTIONS and not named:
            try:
                return FUNCTIONS[callee](self.flow, *map(_number, args))
            except TypeError as error:  # The wrong number of arguments.
                raise Unsupported(f"This call of {callee!r}.") from error
        if not isinstance(callee, FunctionType):
            raise Unsupported(f"A call of {callee!r}.")
        return Call(self.state, callee, self.site(node)).run(*args, **named)


@dataclasses.dataclass
class _Range:
    start: Value
    stop: Value
    stride: Value

    def __iter__(self) -> Iterator[Value]:
        return iter((self.start, self.stop, self.stride))


def _range(*bounds: Value) -> _Range:
    zero, one = (constant(number, bounds[0].kind) for number in (0, 1))
    start, stop, stride, *_ = *([zero] if len(bounds) == 1 else []), *bounds, one
    if {bound.kind for bound in bounds} not in ({INT}, {WORD}) or not stride.known:
        raise Unsupported("A range of anything but whole numbers, with a constant stride.")
    return _Range(start, stop, stride)


def _bound(function: Any, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount]
    values = dict(zip(names[::-1], map(_held, defaults[::-1]), strict=False))
    values |= dict(zip(names, args, strict=False)) | named
    if len(args) > len(names) or values.keys() != set(names):
        raise Unsupported(f"This call of {code.co_name}.")
    return values


def _held(value: Any) -> Any:
    """A Python object as a variable holds it."""
    if isinstance(value, tuple):
        return tuple(map(_held, value))
    return constant(value) if isinstance(value, bool | int | float) else value


def _number(value: Any) -> Value:
    if not isinstance(value, Value):
        raise Unsupported(f"A {type(value).__name__} where a number is needed.")
    return value
