"""The syntax tree of a function, if its source still says what the function does."""

import ast
import functools
import linecache
from types import CodeType

from exploregym.jit.freezing import codes_in
from exploregym.jit.lanes.code import Unsupported


@functools.cache
def definition(code: CodeType, filename: str) -> ast.FunctionDef:
    linecache.checkcache(filename)
    module = _parsed("".join(linecache.getlines(filename)))
    line = code.co_firstlineno
    for statement in module.body:
        if not statement.lineno - 1 <= line <= (statement.end_lineno or 0):
            continue
        # A notebook compiles each statement by itself, which can give other instructions.
        if code in _compiled(module) or code in _compiled(ast.Module([statement], [])):
            for node in _functions(statement):
                if min([node.lineno, *(x.lineno for x in node.decorator_list)]) == line:
                    return node
    raise Unsupported(f"The source of {code.co_name} is missing, or has been edited since.")


@functools.lru_cache(64)
def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])


@functools.lru_cache(64)
def _compiled(module: ast.Module) -> set[CodeType]:
    try:
        return set(codes_in(compile(module, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return set()


def _functions(node: ast.stmt) -> list[ast.FunctionDef]:
    inner = [found for child in getattr(node, "body", ()) for found in _functions(child)]
    return [node, *inner] if isinstance(node, ast.FunctionDef) else inner
