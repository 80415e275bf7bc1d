"""A type for numba that is several floats wide, so that a kernel can say what is to stay in the registers.

LLVM cuts such a vector up into those of the processor. An operand may also be one number, which stands for all lanes.
With NUMBA_BOUNDSCHECK=1, every load and store is checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from llvmlite import binding, ir
from numba import config, extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

Floats: TypeAlias = Any
"""A vector, in a kernel's annotations."""
_Function = TypeVar("_Function", bound=Callable[..., Any])
_FOR_COMPILED_CODE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Marks a function that only compiled code calls. It can make no array."""
    return cast(_Function, njit(nogil=True, error_model="numpy", **_FOR_COMPILED_CODE)(function))


def inlined(function: _Function) -> _Function:
    return cast(_Function, njit(forceinline=True, **_FOR_COMPILED_CODE)(function))


def intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a function that gives a signature and the code for it. Kernels call it without its first argument."""
    return extending.intrinsic(prefer_literal=True)(typing)


def _processor() -> tuple[int, int]:
    """The floats in a vector register, and the number of those registers."""
    features = getattr(config, "CPU_FEATURES")  # noqa: B009
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    if "+avx512f" in features:
        return 16, 32
    if "+avx" in features:
        return 8, 16
    return 4, 16 if binding.get_process_triple().startswith("x86") else 32


LANES, REGISTERS = _processor()
_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, lanes), None))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, count: Any) -> Any:
    """To `count` floats of the first argument, from the place that the second gives."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    place = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        last = builder.add(place, builder.sub(count, count.type(1)))
        for end in (place, last):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [place])


def _whole_vector(context: Any, builder: Any, signature: Any, arguments: Any, kind: Vector) -> Any:
    pointer = _pointer(context, builder, signature, arguments, cgutils.intp_t(kind.lanes))
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


def _loading(kind: Vector) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_whole_vector(context, builder, signature, arguments, kind), align=4)

    return generate


@intrinsic
def load(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    """The floats from a place on."""
    kind = Vector(lanes.literal_value)
    return kind(array, place, lanes), _loading(kind)


@intrinsic
def load_like(_: Any, array: Any, place: Any, vector: Any) -> Any:
    """As many floats as another vector has."""
    return vector(array, place, vector), _loading(vector)


@intrinsic
def lanes_of(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda *_: cgutils.intp_t(vector.lanes)


@intrinsic
def item(_: Any, array: Any, place: Any) -> Any:
    """`array[place]`, without the test for a negative place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, cgutils.intp_t(1))
        return context.unpack_value(builder, array.dtype, pointer)

    return array.dtype(array, place), generate


@intrinsic
def store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _whole_vector(context, builder, signature, arguments, vector), align=4)
        return context.get_dummy_value()

    return types.void(array, place, vector), generate


@intrinsic
def fetch(_: Any, array: Any, place: Any) -> Any:
    """Have the line at a place brought into the second cache. It may lie outside the array, since nothing is read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        given = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), _INT(0), _INT(2), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), given)
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _call(builder: Any, name: str, result: Any, given: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in given])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)


@intrinsic
def _store_first(_: Any, array: Any, place: Any, vector: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = arguments[2]
        pointer = _pointer(context, builder, signature, arguments, arguments[3])
        numbers = ir.Constant(ir.VectorType(_INT, vector.lanes), list(range(vector.lanes)))
        mask = builder.icmp_signed("<", numbers, _repeated(builder, builder.trunc(arguments[3], _INT), vector.lanes))
        given = values, builder.bitcast(pointer, values.type.as_pointer()), _INT(4), mask
        _call(builder, f"llvm.masked.store.v{vector.lanes}f32.p0", ir.VoidType(), given)
        return context.get_dummy_value()

    return types.void(array, place, vector, types.intp), generate


@inlined
def store_some(array: Any, place: int, vector: Floats, count: int) -> None:
    """Store at most `count` of a vector's lanes."""
    if count >= lanes_of(vector):
        store(array, place, vector)
    else:
        _store_first(array, place, vector, count)


def _lanewise(make: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
    """The signature and the code of `make(builder, *vectors)`."""
    kind = next(each for each in operands if isinstance(each, Vector))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if given == kind
            else _repeated(builder, context.cast(builder, value, given, types.float32), kind.lanes)
            for value, given in zip(arguments, operands, strict=True)
        ]
        return make(builder, *vectors)

    return kind(*operands), generate


@intrinsic
def multiply_add(_: Any, one: Any, other: Any, added: Any) -> Any:
    def make(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        return _call(builder, f"llvm.fmuladd.v{kind.count}f32", kind, vectors)

    return _lanewise(make, (one, other, added))


@intrinsic
def if_less(_: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if one < other else otherwise`."""

    def make(builder: Any, *vectors: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *vectors[:2]), *vectors[2:])

    return _lanewise(make, (one, other, then, otherwise))


@intrinsic
def larger(_: Any, one: Any, other: Any) -> Any:
    """In each lane the larger, or NaN if either is."""

    def make(builder: Any, first: Any, second: Any) -> Any:
        takes_first = builder.or_(builder.fcmp_ordered(">", first, second), builder.fcmp_unordered("uno", first, first))
        return builder.select(takes_first, first, second)

    return _lanewise(make, (one, other))


@intrinsic
def last_bits_as_exponent(_: Any, vector: Any) -> Any:
    def make(builder: Any, floats: Any) -> Any:
        integers = ir.VectorType(_INT, vector.lanes)
        moved = builder.shl(builder.bitcast(floats, integers), ir.Constant(integers, [23] * vector.lanes))
        return builder.bitcast(moved, floats.type)

    return _lanewise(make, (vector,))


def _define(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, one: Any, other: Any) -> Any:
        return _lanewise(lambda builder, *vectors: getattr(builder, instruction)(*vectors), (one, other))

    @overload(function, jit_options={"forceinline": True})
    def choose(one, other):  # type: ignore[no-untyped-def]  # numba compares the annotations with the lambda's
        if isinstance(one, Vector) or isinstance(other, Vector):
            return lambda one, other: apply(one, other)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
