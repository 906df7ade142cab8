"""A vector of 16 numbers for numba, which LLVM lowers to whatever registers the processor has.

Every operation here is exactly rounded and every sum has a fixed order, so all processors give the same
bits. Vectors hold float32 and wide vectors float64. A plain number beside a vector is spread over its lanes.
"""

import operator
from collections.abc import Callable
from inspect import Parameter, Signature
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fullrobin.common.training.kernels.layout import LANES

Vector: TypeAlias = Any


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x{LANES}")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.element].get_value_type(), LANES))


VECTOR, WIDE_VECTOR = VectorType(types.float32), VectorType(types.float64)


def _pick(builder: Any, vector: Any, lanes: list[int], other: Any = None) -> Any:
    return builder.shuffle_vector(vector, other or vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    vector = context.get_value_type(wanted)
    if isinstance(given, VectorType):
        resize = builder.fpext if wanted == WIDE_VECTOR else builder.fptrunc
        return value if given == wanted else resize(value, vector)
    number = context.cast(builder, value, given, wanted.element)
    return _pick(
        builder, builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0)), [0] * LANES
    )


def _lane_wise(function: Any, arity: int, emit: Callable[..., Any], result: VectorType | None = None) -> Any:
    """Teach numba `function`, which `emit` builds from arguments made into vectors of one type."""

    def typer(*given: Any) -> Any:
        return result or next((kind for kind in (WIDE_VECTOR, VECTOR) if kind in given), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair, signature.return_type) for pair in pairs))

    typer.pysig = Signature([Parameter(name, Parameter.POSITIONAL_ONLY) for name in "abcd"[:arity]])  # type: ignore[attr-defined]
    type_callable(function)(lambda context: typer)
    for kinds in product((VectorType, types.Number), repeat=arity):
        if result or VectorType in kinds:
            lower_builtin(function, *kinds)(lower)
    return function


def _operation(arity: int, result: VectorType | None = None) -> Callable[[Any], Callable[..., Vector]]:
    """Decorates a function that builds LLVM instructions, so that kernels can call it on vectors."""
    return lambda emit: _lane_wise(emit, arity, emit, result)


def _llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(vectors)), name
    )
    return builder.call(function, vectors)


def _integers(bits: int, value: int) -> Any:
    return ir.VectorType(ir.IntType(bits), LANES)([value] * LANES)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _lane_wise(getattr(operator, _prefix + _name), 2, getattr(ir.IRBuilder, _instruction))
_lane_wise(abs, 1, lambda builder, x: _llvm(builder, "fabs", x))


@_operation(1, VECTOR)
def vector(builder: Any, x: Any) -> Any:
    """A vector from a number or a wide vector."""
    return x


@_operation(1, WIDE_VECTOR)
def wide(builder: Any, x: Any) -> Any:
    """A wide vector from a number or a vector."""
    return x


@_operation(3)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _llvm(builder, "fma", a, b, c)


@_operation(4)
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation(4)
def if_equal(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """NaN equals nothing, not even itself."""
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@_operation(1, VECTOR)
def from_exponent(builder: Any, x: Any) -> Any:
    """The power of two whose exponent field is the lowest bits of x."""
    shift = _integers(32, 23)
    return builder.bitcast(builder.shl(builder.bitcast(x, shift.type), shift), x.type)


@_operation(1, WIDE_VECTOR)
def mantissa(builder: Any, x: Any) -> Any:
    """From 1 up to 2, for a positive x."""
    fraction, one = _integers(64, 2**52 - 1), _integers(64, 1023 << 52)
    return builder.bitcast(builder.or_(builder.and_(builder.bitcast(x, one.type), fraction), one), x.type)


@_operation(1, WIDE_VECTOR)
def exponent(builder: Any, x: Any) -> Any:
    """The power of two by which the mantissa of a positive x is multiplied."""
    field = builder.lshr(builder.bitcast(x, _integers(64, 0).type), _integers(64, 52))
    bias = _integers(32, 1023)
    return builder.sitofp(builder.sub(builder.trunc(field, bias.type), bias), x.type)


def _fold(builder: Any, x: Any) -> Any:
    half = x.type.count // 2
    return builder.fadd(_pick(builder, x, list(range(half))), _pick(builder, x, list(range(half, 2 * half))))


@intrinsic
def total(typing: Any, x: Any) -> Any:
    """The sum of the lanes, as a float64."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded = values[0]
        while folded.type.count > 1:
            folded = _fold(builder, folded)
        return context.cast(
            builder, builder.extract_element(folded, ir.IntType(32)(0)), x.element, types.float64
        )

    return types.float64(x), lower


@intrinsic
def add_totals(typing: Any, pointer: Any, a: Any, b: Any) -> Any:
    """Add the sums of two vectors' lanes to two neighbouring numbers, in fewer steps than two `total`s."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = _fold(builder, values[1]), _fold(builder, values[2])
        low, high = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
        mixed = builder.fadd(_pick(builder, first, low, second), _pick(builder, first, high, second))
        sums = _fold(builder, _fold(builder, mixed))
        pair = builder.bitcast(values[0], sums.type.as_pointer())
        builder.store(builder.fadd(builder.load(pair, align=4), sums), pair, align=4)

    return types.void(pointer, a, b), lower


@intrinsic
def load(typing: Any, pointer: Any) -> Any:
    """The 16 float64s from an address on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(
            builder.bitcast(values[0], context.get_value_type(WIDE_VECTOR).as_pointer()), align=8
        )

    return WIDE_VECTOR(pointer), lower


@intrinsic
def gather(typing: Any, pointer: Any, places: Any) -> Any:
    """The float64s at the 16 places that `places` points to."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        gathered = context.get_value_type(WIDE_VECTOR)(ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            place = builder.load(builder.gep(values[1], [lane]))
            gathered = builder.insert_element(gathered, builder.load(builder.gep(values[0], [place])), lane)
        return gathered

    return WIDE_VECTOR(pointer, places), lower
