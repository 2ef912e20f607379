"""The compiled side of a kernel's struct: a Numba type that is a bare pointer to it.

Reading an array field borrows the array, so a hot loop counts no references.
"""

import ctypes
import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, compiler, compiler_machinery, errors, typed_passes, types
from numba.core import ir as numba_ir
from numba.core.runtime.nrt import MemInfo
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

from exploregym.jit import memory
from exploregym.jit.freezing import digest
from exploregym.jit.memory import DATA, OWNER, RETIRED, SHAPE, ArrayField

WORD = ir.IntType(64)
LIVE_TYPES: dict[str, "KernelType"] = {}
memory.REFERENCE_TYPE[:] = [MemInfo]


class KernelType(types.Type):  # type: ignore[misc]
    """A kernel class, together with the types of the kernels that it holds."""

    def __init__(self, cls: Any, children: dict[str, "KernelType"]) -> None:
        self.cls = cls
        self.members = {
            name: children.get(name) or _field_type(layout) for name, layout in cls.fields.items()
        }
        attributes = {name: getattr(cls, name, None) for name in dir(cls)}
        self.constants = {k: v for k, v in attributes.items() if type(v) in (bool, int, float)}
        self.methods: set[str] = set()
        layout = [(name, str(member)) for name, member in self.members.items()]
        super().__init__(f"{cls.__name__}_{digest(cls.__module__, layout)[:10]}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name, so that a cache file never imports the kernel's module."""
        return _live_type, (self.name,)

    def add_method(self, name: str, function: Any) -> None:
        if name not in self.methods:
            self.methods.add(name)
            choose = functools.wraps(function)(lambda *args, **kwargs: function)
            overload_method(type(self), name, jit_options=OPTIONS)(choose)


def kernel_type(cls: Any, children: dict[str, KernelType]) -> KernelType:
    """Numba looks methods up by the class of a type, so each type gets a class of its own."""
    subclass = type(cls.__name__, (KernelType,), {})
    register_model(subclass)(models.OpaqueModel)
    kernel: KernelType = subclass(cls, children)
    return kernel


def _live_type(name: str) -> KernelType:
    return LIVE_TYPES[name]


def _field_type(layout: Any) -> Any:
    if isinstance(layout, ArrayField):
        return types.Array(numba.from_dtype(np.dtype(layout.dtype)), layout.ndim, "C")
    return numba.from_dtype(np.dtype(layout))


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = KernelType

    def generic_resolve(self, kernel: KernelType, name: str) -> Any:
        if name in kernel.constants:
            return numba.typeof(kernel.constants[name])
        return kernel.members.get(name)


def _unbox(kernel: KernelType, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(address))


def _pointer(builder: Any, kernel: KernelType, struct: Any, name: str, to: Any) -> Any:
    offset = getattr(kernel.cls.struct_type, name).offset
    return builder.bitcast(builder.gep(struct, [WORD(offset)], inbounds=True), to.as_pointer())


def _word(builder: Any, row: Any, index: int, to: Any = WORD) -> Any:
    return builder.bitcast(builder.gep(row, [WORD(index)], inbounds=True), to.as_pointer())


def _get(context: Any, builder: Any, kernel: KernelType, struct: Any, name: str) -> Any:
    if name in kernel.constants:
        return context.get_constant(numba.typeof(kernel.constants[name]), kernel.constants[name])
    member = kernel.members[name]
    if not isinstance(member, types.Array):
        place = _pointer(builder, kernel, struct, name, context.get_data_type(member))
        return context.unpack_value(builder, member, place)
    row = _pointer(builder, kernel, struct, name, WORD)
    item = context.get_data_type(member.dtype)
    shape = [builder.load(_word(builder, row, SHAPE + axis)) for axis in range(member.ndim)]
    strides = [WORD(context.get_abi_sizeof(item))]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(member)(context, builder)
    data = builder.load(_word(builder, row, DATA, item.as_pointer()))
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (kernel, member), (struct, value) = signature.args, args
    if not isinstance(member, types.Array):
        place = _pointer(builder, kernel, struct, name, context.get_data_type(member))
        context.pack_value(builder, member, value, place)
        return
    row = _pointer(builder, kernel, struct, name, WORD)
    array = context.make_array(member)(context, builder, value)
    with builder.if_else(cgutils.is_null(builder, array.meminfo)) as (borrowed, owned):
        with borrowed:  # It belongs to a field, which may let go of it, so store a copy.
            size = builder.mul(array.nitems, array.itemsize)
            array.meminfo = context.nrt.meminfo_alloc_aligned(builder, size, 32)
            data = context.nrt.meminfo_data(builder, array.meminfo)
            cgutils.raw_memcpy(builder, data, array.data, size, 1)
            array.data = builder.bitcast(data, array.data.type)
        with owned:
            context.nrt.incref(builder, member, value)
    owner, retired = (_word(builder, row, at, array.meminfo.type) for at in (OWNER, RETIRED))
    release(context, builder, retired)
    builder.store(builder.load(owner), retired)
    builder.store(array.meminfo, owner)
    builder.store(array.data, _word(builder, row, DATA, array.data.type))
    for axis, extent in enumerate(cgutils.unpack_tuple(builder, array.shape)):
        builder.store(extent, _word(builder, row, SHAPE + axis))


def release(context: Any, builder: Any, place: Any) -> None:
    """Drop the reference stored at `place`, if there is one."""
    context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), builder.load(place))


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


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckStores, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


infer_getattr(_Attributes)
unbox(KernelType)(_unbox)
lower_getattr_generic(KernelType)(_get)
lower_setattr_generic(KernelType)(_set)
compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)(_CheckStores)

# With everything inlined, no cached function calls another by a symbol that could clash.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "pipeline_class": _Pipeline}
