"""The compiled side of a kernel's struct: a Numba type that is a bare pointer to it.

Reading an array field borrows the array, so a hot loop counts no references.
"""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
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

    def add_method(self, name: str, function: Any, options: dict[str, Any]) -> None:
        if name not in self.methods:
            self.methods.add(name)
            choose = functools.wraps(function)(lambda *args, **kwargs: function)
            overload_method(type(self), name, jit_options=options)(choose)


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


def _load(builder: Any, place: Any, name: str) -> Any:
    return tag(builder.load(place), f"field {name}")


def _store(builder: Any, value: Any, place: Any, name: str) -> None:
    tag(builder.store(value, place), f"field {name}")


def tag(access: Any, region: str) -> Any:
    """Tell LLVM that a load or store cannot touch the memory of any other `region`."""
    module = access.module
    tags = vars(module).setdefault("tags", {})
    if region not in tags:
        kind = module.add_metadata([region, module.add_metadata(["exploregym"]), WORD(0)])
        tags[region] = module.add_metadata([kind, kind, WORD(0)])
    access.set_metadata("tbaa", tags[region])
    return access


def _get(context: Any, builder: Any, kernel: KernelType, struct: Any, name: str) -> Any:
    if name in kernel.constants:
        return context.get_constant(numba.typeof(kernel.constants[name]), kernel.constants[name])
    member = kernel.members[name]
    if not isinstance(member, types.Array):
        place = _pointer(builder, kernel, struct, name, context.get_data_type(member))
        return context.data_model_manager[member].from_data(builder, _load(builder, place, name))
    row = _pointer(builder, kernel, struct, name, WORD)
    item = context.get_data_type(member.dtype)
    shape = [_load(builder, _word(builder, row, SHAPE + axis), name) for axis in range(member.ndim)]
    data = _load(builder, _word(builder, row, DATA, item.as_pointer()), name)
    return packed(context, builder, member, data, shape)


def packed(context: Any, builder: Any, kind: Any, data: Any, shape: Any, owner: Any = None) -> Any:
    """A contiguous array. It remembers if it is `borrowed`, so that no code need ask later."""
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    parts = {
        "nitems": functools.reduce(builder.mul, shape),
        "itemsize": strides[-1],
        "data": data,
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    } | ({} if owner is None else {"meminfo": owner})
    model, array = context.data_model_manager[kind], context.get_constant_null(kind)
    for part, value in parts.items():
        array = model.set(builder, array, value, part)
    array.borrowed = owner is None
    return array


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (kernel, member), (struct, value) = signature.args, args
    if not isinstance(member, types.Array):
        place = _pointer(builder, kernel, struct, name, context.get_data_type(member))
        _store(builder, context.data_model_manager[member].as_data(builder, value), place, name)
        return
    row = _pointer(builder, kernel, struct, name, WORD)
    array = context.make_array(member)(context, builder, value)
    if getattr(
        value, "borrowed", True
    ):  # If it belongs to a field, which may let go, store a copy.
        with builder.if_else(cgutils.is_null(builder, array.meminfo)) as (borrowed, owned):
            with borrowed:
                size = builder.mul(array.nitems, array.itemsize)
                array.meminfo = context.nrt.meminfo_alloc_aligned(builder, size, 32)
                data = context.nrt.meminfo_data(builder, array.meminfo)
                cgutils.raw_memcpy(builder, data, array.data, size, 1)
                array.data = builder.bitcast(data, array.data.type)
            with owned:
                context.nrt.incref(builder, member, value)
    else:
        context.nrt.incref(builder, member, value)
    owner, retired = (_word(builder, row, at, array.meminfo.type) for at in (OWNER, RETIRED))
    release(context, builder, retired)
    builder.store(builder.load(owner), retired)
    builder.store(array.meminfo, owner)
    _store(builder, array.data, _word(builder, row, DATA, array.data.type), name)
    for axis, extent in enumerate(cgutils.unpack_tuple(builder, array.shape)):
        _store(builder, extent, _word(builder, row, SHAPE + axis), name)


def release(context: Any, builder: Any, place: Any) -> None:
    """Drop the reference stored at `place`, if there is one."""
    context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), builder.load(place))


infer_getattr(_Attributes)
unbox(KernelType)(_unbox)
lower_getattr_generic(KernelType)(_get)
lower_setattr_generic(KernelType)(_set)
