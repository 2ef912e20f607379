"""Our changes to Numba's compiler: a check of stores, hints for LLVM, and less repeated work."""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler, compiler_machinery, errors, lowering, typed_passes, types
from numba.core import ir as numba_ir

from exploregym.jit.lowering import WORD, KernelType, tag

_NUMBER = types.Integer | types.Float | types.Boolean


class _CheckStores(compiler_machinery.AnalysisPass):  # type: ignore[misc]
    """Refuse the stores that Python refuses: Numba would truncate a float into an `int` field."""

    _name = "exploregym_check_stores"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for store in block.find_insts(numba_ir.SetAttr):
                kernel, value = state.typemap[store.target.name], state.typemap[store.value.name]
                if isinstance(kernel, KernelType) and not _fits(kernel, store.attr, value):
                    message = f"The field {store.attr!r} cannot be given {value} here."
                    raise errors.TypingError(message, loc=store.loc)
        return False


def _fits(kernel: KernelType, name: str, value: Any) -> bool:
    member = kernel.members.get(name)
    if isinstance(member, types.Array):
        return bool(value == member)
    if member is None or kernel.cls.fields[name] is ctypes.c_void_p:
        return False
    return not (isinstance(member, types.Integer) and isinstance(value, types.Float))


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        """Tune for any CPU. Tuning for a recent one unrolls each loop eightfold, which slows both
        the compiler and our loops over two to ten actions."""
        super().pre_lower()
        set.add(self.function.attributes, '"tune-cpu"="generic"')

    def post_lower(self) -> None:
        """No other access is to a field, so fields can stay in registers while arrays change."""
        super().post_lower()
        for block in self.function.blocks:
            for access in block.instructions:
                if isinstance(access, ir.LoadInstr | ir.StoreInstr) and not access.metadata:
                    tag(access, "other")

    # The rest writes what Numba would, in far fewer instructions for LLVM to clear away.

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (place := self._entry(array, index)) is None:
            return super().lower_getitem(result, expr, array, index, signature)
        item = self.typeof(array.name).dtype
        entry = self.context.unpack_value(self.builder, item, place)
        return self.context.cast(self.builder, entry, item, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        given = self.typeof(value.name)
        if not isinstance(given, _NUMBER) or (place := self._entry(array, index)) is None:
            super().lower_setitem(array, index, value, signature)
            return
        item = self.typeof(array.name).dtype
        entry = self.context.cast(self.builder, self.loadvar(value.name), given, item)
        self.context.pack_value(self.builder, item, entry, place)

    def _entry(self, array: Any, index: Any) -> Any:
        """The address of one number in a contiguous array; None for any other indexing."""
        context, builder = self.context, self.builder
        kind, where = self.typeof(array.name), self.typeof(index.name)
        many = isinstance(where, types.BaseTuple)
        axes = list(where) if many else [where]
        plain = type(kind) is types.Array and kind.layout == "C" and isinstance(kind.dtype, _NUMBER)
        whole = all(isinstance(axis, types.Integer) for axis in axes)
        if not (plain and whole and kind.ndim == len(axes)) or context.enable_boundscheck:
            return None
        model, value = context.data_model_manager[kind], self.loadvar(array.name)
        shape, indices, offset = model.get(builder, value, "shape"), self.loadvar(index.name), None
        for i, axis in enumerate(axes):
            length = builder.extract_value(shape, i)
            at = builder.extract_value(indices, i) if many else indices
            at = context.cast(builder, at, axis, types.intp)
            if axis.signed:
                from_end = builder.icmp_signed("<", at, WORD(0))
                at = builder.select(from_end, builder.add(at, length), at)
            offset = at if offset is None else builder.add(builder.mul(offset, length), at)
        return builder.gep(model.get(builder, value, "data"), [offset])

    def incref(self, kind: Any, value: Any) -> None:
        if not getattr(value, "borrowed", False):
            super().incref(kind, value)

    def decref(self, kind: Any, value: Any) -> None:
        if not getattr(value, "borrowed", False):
            super().decref(kind, value)

    def delvar(self, name: str) -> None:
        if self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
            super().delvar(name)


class _InlineLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba would link, optimise and emit a function again at every level of a chain of calls."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    def own_module(self) -> Any:
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """With all that it calls, for a caller that Numba compiles in its own way."""
        return _linked(self.own_module().clone(), self._linking_libraries)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        _linked(self._final_module, self._linking_libraries)
        self._linking_libraries.clear()
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Tidy each function before it is inlined, where Numba tidies each copy afterwards."""
        early = binding.create_new_module_pass_manager()
        early.add_sroa_pass()
        early.add_instruction_combine_pass()
        early.add_simplify_cfg_pass()
        early.run(self._final_module, self._codegen._pass_builder())
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _linked(module: Any, libraries: list[Any]) -> Any:
    """`module`, with each function that it can reach linked in once, callers first."""

    def callees_first(library: Any) -> None:
        if library not in seen:
            seen.add(library)
            for called in library._linking_libraries if isinstance(library, _InlineLibrary) else ():
                callees_first(called)
            order.append(library)

    order, seen = list[Any](), set[Any]()
    for library in libraries:
        callees_first(library)
    for library in reversed(order):
        inline = isinstance(library, _InlineLibrary)
        part = library.own_module() if inline else library._get_module_for_linking()
        module.link_in(part, preserve=True)
    return module


class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "exploregym_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        """A function that Python never calls is only inlined, so it needs no machine code."""
        if not state.flags.no_cpython_wrapper:
            state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
            return bool(super().run_pass(state))
        state.library = _InlineLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        super().run_pass(state)
        stand_in = [].clear  # Numba knows a function by its entry point: any new built-in will do.
        state.targetctx.insert_user_function(stand_in, state.cr.fndesc, [state.library])
        state.cr = state.cr._replace(cfunc=stand_in)
        return True


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckStores, typed_passes.NopythonTypeInference)
        passes.passes = [
            (_LoweringPass if step is typed_passes.NativeLowering else step, name)
            for step, name in passes.passes
        ]
        passes.finalize()
        return [passes]


compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)(_CheckStores)
compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(_LoweringPass)

# With everything inlined, no cached function calls another by a symbol that could clash.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "pipeline_class": _Pipeline}
