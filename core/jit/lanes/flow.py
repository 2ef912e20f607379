"""Branches and loops whose lanes may go different ways.

Where they do, both ways are worked out, each from the same variables, and every lane then selects
its own results. So a variable is the same in all lanes until something makes it differ.
"""

import collections
import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from exploregym.jit.lanes.code import (
    DEAR,
    FALSE,
    TRUE,
    Code,
    Form,
    Line,
    Unsupported,
    Value,
    constant,
    same,
    widest,
)

Key = tuple[Any, ...]
Variables = dict[Key, Any]
Step = Callable[[], None]
_FAILED = ("failed",)
_WORTH_SKIPPING = 24  # Instructions. Fewer cost less than asking whether any lane needs them.


class Findings:
    """What earlier readings of the code showed. It is read again until nothing more is found."""

    def __init__(self) -> None:
        # Of the variables that change in a loop, or from call to call.
        self.forms: dict[Hashable, dict[Key, Form]] = collections.defaultdict(dict)
        self.facts: set[Hashable] = set()
        self.grew = True

    def widen(self, place: Hashable, key: Key, value: Value) -> Form:
        forms = self.forms[place]
        form = widest(value, forms.get(key, value))
        self.grew |= form != forms.get(key)
        forms[key] = form
        return form

    def note(self, fact: Hashable) -> None:
        self.grew |= fact not in self.facts
        self.facts.add(fact)


class _Way(NamedTuple):
    """One side of a branch, written but not yet placed."""

    test: Value
    lines: list[Line]
    variables: Variables
    recalled: dict[Hashable, Any]
    cost: int


class Flow:
    """The `variables` at the place being compiled, and the lanes that are `active` there."""

    def __init__(self, code: Code, findings: Findings) -> None:
        self.code, self.findings = code, findings
        self.variables: Variables = {_FAILED: FALSE}
        self.active = TRUE
        self.retrying = False  # This is a later turn of a `while True`, which is seldom reached.
        self.recalled: dict[Hashable, Any] = {}  # What is sure to be in memory here.

    def fail_if(self, test: Value) -> None:
        """These lanes would raise. They go on harmlessly until the next `check`."""
        self.variables[_FAILED] = self.code.select(test, TRUE, self.variables[_FAILED])

    def check(self) -> None:
        """Give up the whole call if a lane has failed."""
        if self.variables[_FAILED] is not FALSE:
            failed, label = self._in_any_lane(self.variables[_FAILED]), self.code.label()
            self.code.write(f"br i1 {failed.text}, label %failure, label %{label}\n{label}:")
            self.variables[_FAILED] = FALSE

    def _in_any_lane(self, test: Value) -> Value:
        return self.code.any(self.code.both(self.active, test))

    def either(self, test: Value, then: Step, otherwise: Step = lambda: None) -> None:
        if test.known is not None:
            return then() if test.known else otherwise()
        ways = [self._way(test, then, TRUE), self._way(test, otherwise, FALSE)]
        untouched = (
            k for k, v in self.recalled.items() if all(w.recalled.get(k) is v for w in ways)
        )
        self.recalled = {key: self.recalled[key] for key in untouched}
        if not test.varies:
            self.variables = self._joined(test, *ways)
            return
        first, second = sorted(ways, key=lambda way: way.cost)
        spare = first.variables
        if first.cost < _WORTH_SKIPPING:
            self.code.lines += first.lines
        else:  # If it is skipped, no active lane selects what it would have set.
            known = {k: v for k, v in spare.items() if getattr(v, "known", None) is not None}
            spare = self._skippable(first, self.variables | known)
        with self.code.into(second.lines):
            merged = self._selected(second, spare)
        if second.cost < _WORTH_SKIPPING:
            self.code.lines += second.lines
            self.variables = merged
        else:
            self.variables = self._skippable(second._replace(variables=merged), spare)

    def _way(self, test: Value, step: Step, outcome: Value) -> _Way:
        code, before, active, recalled = self.code, self.variables, self.active, self.recalled
        self.recalled = dict(recalled)
        own = test if outcome is TRUE else code.negation(test)
        self.variables = {key: outcome if old is test else old for key, old in before.items()}
        if test.varies:
            self.active = code.both(active, own)
        lines, cost = list[Line](), code.cost
        with code.into(lines):
            step()
        way = _Way(own, lines, self.variables, self.recalled, code.cost - cost)
        self.variables, self.active, self.recalled = before, active, recalled
        return way

    def _selected(self, way: _Way, instead: Variables) -> Variables:
        return _merged(way.variables, instead, functools.partial(self.code.select, way.test))

    def _skippable(self, way: _Way, instead: Variables) -> Variables:
        """Place a way behind a jump that passes it by if no lane takes it."""
        return self._joined(self._in_any_lane(way.test), way, _Way(FALSE, [], instead, {}, 0))

    def _joined(self, test: Value, *ways: _Way) -> Variables:
        """Place two ways behind a real jump, and return the variables where they meet again."""
        code = self.code
        starts, ends = ([code.label() for _ in ways] for _ in range(2))
        meeting, phis = code.label(), list[Line]()

        def phi(*values: Value) -> Value:
            form, sources = widest(*values), []
            for value, way, end in zip(values, ways, ends, strict=True):
                with code.into(way.lines):
                    sources.append(f"[{code.convert(value, form).text}, %{end}]")
            with code.into(phis):
                return code.value(f"phi {code.type(form)} {', '.join(sources)}", form)

        joined = _merged(ways[0].variables, ways[1].variables, phi, lonely=True)
        code.write(f"br i1 {test.text}, label %{starts[0]}, label %{starts[1]}")
        for way, start, end in zip(ways, starts, ends, strict=True):
            code.write(f"{start}:")
            code.lines += way.lines
            code.enter(end)
            code.write(f"br label %{meeting}")
        code.write(f"{meeting}:")
        code.lines += phis
        return joined

    def repeat(self, place: Hashable, test: Callable[[], Value], body: Step, after: Step) -> None:
        """Run `body` in the lanes that pass `test`, and `after` in all, until none passes."""
        code, active = self.code, self.active
        code.cost += DEAR
        self.check()
        carried, self.recalled = {}, {}
        for key in self.findings.forms[place]:
            first = self.variables.get(key) or FALSE
            if not isinstance(first, Value):
                raise Unsupported("A variable that is a number only some of the time.")
            carried[key] = code.convert(first, self.findings.widen(place, key, first))
        entry, head, inside, back, beyond = (code.label() for _ in range(5))
        code.enter(entry)
        code.enter(head)
        phis = {key: Line("", code.name()) for key in carried}
        code.lines += phis.values()
        self.variables |= {key: Value(str(phis[key].serves), *carried[key].form) for key in phis}
        at_head = dict(self.variables)
        passed = test()
        self.check()
        at_exit = dict(self.variables)
        code.write(f"br i1 {self._in_any_lane(passed).text}, label %{inside}, label %{beyond}")
        code.write(f"{inside}:")
        if passed.varies:
            way = self._way(passed, body, TRUE)
            code.lines += way.lines
            self.variables = self._selected(way, self.variables)
        elif passed is not FALSE:
            body()
        after()
        self.check()
        for key, last in self.variables.items():
            if isinstance(last, Value) and not same(last, at_head.get(key)):
                self.findings.widen(place, key, last)
            elif not same(last, at_head.get(key) or last):
                raise Unsupported("A loop changes a variable that is not a number.")
        for key, first in carried.items():
            last = code.convert(self.variables[key], first.form)
            sources = f"[{first.text}, %{entry}], [{last.text}, %{back}]"
            phis[key].text = f"{phis[key].serves} = phi {code.type(first)} {sources}"
        code.enter(back)
        code.write(f"br label %{head}\n{beyond}:")
        # Until the loop is known to carry a variable, any number stands in for it afterwards.
        unsettled = {k: v for k, v in self.variables.items() if isinstance(v, Value | int)}
        self.variables, self.active, self.recalled = unsettled | at_exit, active, {}


def _merged(
    ones: Variables, others: Variables, merge: Callable[..., Value], lonely: bool = False
) -> Variables:
    """`merge` of each variable that differs. With `lonely`, also of one that only one side set."""

    def pair(one: Any, other: Any) -> Any:
        if same(one, other):
            return one
        if one is None or other is None:
            only = one or other
            if not isinstance(only, Value):
                return only if isinstance(only, int) else None
            if not lonely or only.known is not None:
                return only
            one, other = (x or constant(0, only.kind) for x in (one, other))
        if not (isinstance(one, Value) and isinstance(other, Value)):
            raise Unsupported("Two branches give a variable different things that are not numbers.")
        return merge(one, other)

    merged = others | ones
    for key, one in merged.items():
        if one is not others.get(key) or key not in ones:
            merged[key] = pair(ones.get(key), others.get(key))
    return merged
