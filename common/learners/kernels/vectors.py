"""A vector of 16 numbers for numba, which LLVM lowers to whatever registers the processor has.

Every operation here is exactly rounded and every sum has a fixed order, so all processors give the same
bits. Vectors hold float32 and wide vectors float64. A plain number beside a vector is spread over its lanes.
"""

# mypy: allow-untyped-decorators

import operator
from collections.abc import Callable
from inspect import Parameter, Signature
from itertools import product
from typing import Annotated, Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fullrobin.common.learners.kernels.layout import LANES

Vector: TypeAlias = Any
WideVector: TypeAlias = Annotated[Any, "wide"]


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
_lane_wise(operator.neg, 1, ir.IRBuilder.fneg)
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


@intrinsic
def _total(typing: Any, x: Any) -> Any:
    """The sum of the lanes, as a float64."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        folded = values[0]
        while folded.type.count > 1:
            lanes = list(range(folded.type.count))
            half = len(lanes) // 2
            folded = builder.fadd(_pick(builder, folded, lanes[:half]), _pick(builder, folded, lanes[half:]))
        return context.cast(
            builder, builder.extract_element(folded, ir.IntType(32)(0)), x.element, types.float64
        )

    return types.float64(x), lower


total: Callable[[Vector], float] = _total


@intrinsic
def collect(typing: Any, pointer: Any) -> Any:
    """The sums of the lanes of 16 neighbouring vectors, as one vector."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.load(builder.gep(values[0], [ir.IntType(32)(k)])) for k in range(LANES)]
        # Each round halves the vectors: lanes with a bit clear take sums from one, and the rest from another.
        for bit in (8, 4, 2, 1):
            stay = [lane + (LANES if lane & bit else 0) for lane in range(LANES)]
            cross = [lane ^ bit for lane in stay]
            parts = [
                builder.fadd(_pick(builder, a, stay, b), _pick(builder, a, cross, b))
                for a, b in zip(parts[:bit], parts[bit:], strict=True)
            ]
        return parts[0]

    return VECTOR(pointer), lower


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
