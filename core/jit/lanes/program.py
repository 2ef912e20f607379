"""The whole function for lanes. It takes one block of memory, which starts with its arguments."""

import dataclasses
import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exploregym.jit.lanes.code import BOOL, INT, Code, Form, Unsupported, Value
from exploregym.jit.lanes.flow import Findings, Flow
from exploregym.jit.lanes.operations import as_kind
from exploregym.jit.lanes.reading import Call
from exploregym.jit.lanes.state import KINDS, Array, State
from exploregym.kernel import Kernel

_MOST_READINGS, _MOST_LINES = 40, 20_000
_MOST_WORDS = 2**19  # In the block: 4 MB. More would fall out of the processor's cache.
# Given no block it returns the address of the block's layout, so that the cache keeps both.
_FUNCTION = """{helpers}
define i64 @{name}(i64 %address) noinline alignstack(64) "min-legal-vector-width"="512" {{
%asking = icmp eq i64 %address, 0
br i1 %asking, label %answer, label %start
answer:
ret i64 ptrtoint (ptr {layout} to i64)
start:
%block = inttoptr i64 %address to ptr
{body}
failure:
ret i64 -1
}}"""


class Each(NamedTuple):
    """An argument that differs between lanes: an array whose last axis is the lane."""

    array: NDArray[Any]


def words_of(argument: Any) -> list[int]:
    """An argument as the block holds it."""
    if isinstance(argument, Each):
        return words_of(argument.array)[:-1]
    if isinstance(argument, np.ndarray):
        return [argument.ctypes.data, *argument.shape]
    return [argument]


@dataclasses.dataclass
class Program:
    function: Any
    kernels: tuple[Kernel, ...]
    members: list[Kernel]  # The kernels, and all that they hold.
    like: tuple[Any, ...]
    width: int

    def module(self, name: str, constants: dict[type, Any]) -> str:
        """What `linking.Assembly` asks for. A refusal is a module too, and so is cached."""
        try:
            code, body, layout = self._settled(constants)
        except Unsupported as error:
            code, body, layout = Code(self.width), "ret i64 -1", {"refusal": str(error)}
        address = code.table(json.dumps(layout).encode() + b"\0")
        helpers = "\n".join(code.helpers)
        return _FUNCTION.format(helpers=helpers, name=name, layout=address, body=body)

    def _settled(self, constants: dict[type, Any]) -> tuple[Code, str, dict[str, Any]]:
        """Read the code until it is known which variables change, and which vary between lanes."""
        findings, words = Findings(), sum(len(words_of(argument)) for argument in self.like)
        for _ in range(_MOST_READINGS):
            findings.grew, code = False, Code(self.width)
            flow = Flow(code, findings)
            state = State(flow, self.members, constants, words)
            result = Call(state, self.function).run(*self.kernels, *self._parameters(state))
            flow.check()
            state.finish()
            if not findings.grew:
                break
        unfinished = code.any(code.negation(as_kind(BOOL, flow, result)))
        code.write(f"ret {code.typed(as_kind(INT, flow, code.negation(unfinished)))}")
        body, used = code.needed()
        if findings.grew or body.count("\n") > _MOST_LINES or state.size > _MOST_WORDS:
            raise Unsupported("Too much code, or too much state.")
        stored = [entry for symbol, entry in state.stored.items() if symbol in used]
        return code, body, {"size": state.size, "stored": stored}

    def _parameters(self, state: State) -> list[Array | Value]:
        code, parameters, position = state.code, list[Array | Value](), 0
        for argument in self.like:
            places = [state.word(position + i) for i in range(len(words_of(argument)))]
            first, *shape = (code.value(f"load i64, ptr {p}", Form(INT, False)) for p in places)
            if shape:
                array, address = getattr(argument, "array", argument), code.pointer(places[0])
                kind, varies = KINDS[array.dtype], array is not argument
                parameters.append(Array((position,), kind, tuple(shape), address, varies, True))
            else:
                parameters.append(first)
            position += len(places)
        return parameters
