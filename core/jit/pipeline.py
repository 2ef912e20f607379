"""Our changes to Numba's compiler: a check of stores, hints for LLVM, and less repeated work."""

import ctypes
from typing import Any

from llvmlite import ir
from numba.core import codegen, compiler, compiler_machinery, errors, lowering, typed_passes, types
from numba.core import ir as numba_ir

from exploregym.jit.lowering import KernelType, tag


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
                if (
                    isinstance(access, ir.LoadInstr | ir.StoreInstr)
                    and "tbaa" not in access.metadata
                ):
                    tag(access, "other")


class _InlineLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise and emit each function again at every level of a chain of calls."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "exploregym_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> bool:
        """A function that Python never calls is only inlined, so it needs no machine code."""
        if not state.flags.no_cpython_wrapper:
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
