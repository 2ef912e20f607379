"""The compiled bodies of `primitives`."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from exploregym.jit import primitives
from exploregym.jit.lowering import WORD, packed, release
from exploregym.jit.pipeline import OPTIONS


def _cast_to(target: Any) -> Any:
    def cast(typing: Any, number: Any) -> Any:
        return target(number), lambda context, builder, signature, args: context.cast(
            builder, args[0], signature.args[0], target
        )

    return intrinsic(cast)


def _recast(source: Any, target: Any) -> Any:
    def cast(typing: Any, number: Any) -> Any:
        return target(source), lambda context, builder, signature, args: builder.bitcast(
            args[0], context.get_value_type(target)
        )

    return intrinsic(cast)


def assembly(name: str, write: Callable[[], str]) -> Any:
    """The function of a `linking.Assembly`. It is written only if the cache lacks it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        module = binding.parse_assembly(write())
        module.triple, module.data_layout = builder.module.triple, builder.module.data_layout
        module.verify()
        context.active_code_library.add_llvm_module(module)
        called = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORD, [WORD]), name)
        return builder.call(called, args)

    return intrinsic(lambda typing, number: (types.int64(types.int64), generate))


def _grown(typing: Any, array: Any, rows: Any, fill: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, item = context.make_array(array)(context, builder, args[0]), args[2].type
        shape = [args[1], *cgutils.unpack_tuple(builder, old.shape)[1:]]
        count = functools.reduce(builder.mul, shape)
        owner = context.nrt.meminfo_alloc_aligned(builder, builder.mul(count, old.itemsize), 32)
        data = builder.bitcast(context.nrt.meminfo_data(builder, owner), old.data.type)
        copy = _copier(context, builder.module, array.dtype, old.data.type, item)
        builder.call(copy, [data, count, old.data, old.nitems, args[2]])
        return packed(context, builder, signature.return_type, data, shape, owner)

    if array.layout == "C":
        return array.copy(readonly=False)(array, types.int64, array.dtype), generate
    return None


def _copier(context: Any, module: Any, dtype: Any, pointer: Any, item: Any) -> Any:
    """`copy(new, count, old, kept, fill)`. Tables seldom grow, so one copy of it serves all."""
    kind = ir.FunctionType(ir.VoidType(), [pointer, WORD, pointer, WORD, item])
    function = cgutils.get_or_insert_function(module, kind, f"exploregym_grow_{dtype}")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        builder, (new, count, old, kept, fill) = (
            ir.IRBuilder(function.append_basic_block()),
            function.args,
        )
        kept = builder.select(builder.icmp_signed("<", count, kept), count, kept)
        cgutils.raw_memcpy(
            builder, new, old, kept, context.get_abi_sizeof(context.get_data_type(dtype))
        )
        with cgutils.for_range(builder, count, start=kept) as loop:
            context.pack_value(builder, dtype, fill, builder.gep(new, [loop.index]))
        builder.ret_void()
    return function


def _copy_bytes(typing: Any, target: Any, source: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to, start = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, to, start, args[2], 1)

    return types.void(target, source, size), generate


def _release_at(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        release(context, builder, builder.inttoptr(args[0], cgutils.voidptr_t.as_pointer()))

    return types.void(address), generate


def _kernel_at(typing: Any, like: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], args[0].type)

    return like(like, address), generate


copy_bytes, release_at, kernel_at = map(intrinsic, (_copy_bytes, _release_at, _kernel_at))


def _restore(snapshot: Any) -> None:
    for i in range(snapshot.owners.size):
        release_at(snapshot.owners[i])
    for i in range(snapshot.spans.shape[0]):
        copy_bytes(snapshot.spans[i, 0], snapshot.spans[i, 1], snapshot.spans[i, 2])


def _member(group: Any, position: int) -> Any:
    return kernel_at(group.first, group.addresses[position])


BODIES = {
    primitives.unsigned: _cast_to(types.uint64),
    primitives.signed: _cast_to(types.int64),
    primitives.bits_of: _recast(types.float64, types.int64),
    primitives.from_bits: _recast(types.int64, types.float64),
    primitives.grown: intrinsic(_grown),
    primitives.restore: register_jitable(**OPTIONS)(_restore),
    primitives.member: register_jitable(**OPTIONS)(_member),
}
