"""What kernels need that numba lacks: vectors of 16 numbers, raw pointers and the `Call` structure.

LLVM lowers a vector to whatever registers the processor has. Every operation here is exactly rounded and
every sum has a fixed order, so all processors give the same bits. Vectors hold float32 and wide vectors
float64. A plain number beside a vector is spread over its lanes.

Kernels use pointers, not arrays, so their machine code needs nothing from numba's runtime.
"""


# mypy: allow-untyped-decorators

import operator
from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature
from itertools import product
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_type_hints

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from fullrobin.common.learners.kernels.runtime.call import LANES, Call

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


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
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
        return emit(builder, *(as_vector(context, builder, *pair, signature.return_type) for pair in pairs))

    typer.pysig = Signature([Parameter(name, Parameter.POSITIONAL_ONLY) for name in "abcd"[:arity]])  # type: ignore[attr-defined]
    type_callable(function)(lambda context: typer)
    for kinds in product((VectorType, types.Number), repeat=arity):
        if result or VectorType in kinds:
            lower_builtin(function, *kinds)(lower)
    return function


def _operation(arity: int, result: VectorType | None = None) -> Callable[[Any], Callable[..., Vector]]:
    """Decorates a function that builds LLVM instructions, so that kernels can call it on vectors."""
    return lambda emit: _lane_wise(emit, arity, emit, result)


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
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
_lane_wise(abs, 1, lambda builder, x: call_llvm(builder, "fabs", x))


@_operation(1, VECTOR)
def vector(builder: Any, x: Any) -> Any:
    """A vector from a number or a wide vector."""
    return x


@_operation(1, WIDE_VECTOR)
def wide(builder: Any, x: Any) -> Any:
    """A wide vector from a number or a vector."""
    return x


@_operation(1)
def square_root(builder: Any, x: Any) -> Any:
    return call_llvm(builder, "sqrt", x)


@_operation(3)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return call_llvm(builder, "fma", a, b, c)


@_operation(4)
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation(4)
def if_equal(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """NaN equals nothing, not even itself."""
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@_operation(1)
def from_exponent(builder: Any, x: Any) -> Any:
    """The power of two whose exponent field is the lowest bits of x."""
    shift = _integers(64, 52) if x.type.element == ir.DoubleType() else _integers(32, 23)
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
def add_totals(typing: Any, pointer: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add the totals of four wide vectors to four neighbouring float64s, in fewer steps than one by one."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [
            builder.fadd(_pick(builder, x, [*range(8)]), _pick(builder, x, [*range(8, 16)]))
            for x in values[1:]
        ]
        # Each round adds the halves of every sum's lanes, and packs two vectors' results into one.
        for lanes in ([0, 1, 2, 3, 8, 9, 10, 11], [0, 1, 4, 5, 8, 9, 12, 13], [0, 2, 4, 6]):
            halves = lanes, [lane + len(parts) for lane in lanes]
            pairs = zip(parts[::2], parts[1::2] or parts, strict=True)
            parts = [builder.fadd(*(_pick(builder, x, half, y) for half in halves)) for x, y in pairs]
        sums = builder.bitcast(values[0], parts[0].type.as_pointer())
        builder.store(builder.fadd(builder.load(sums, align=8), parts[0]), sums, align=8)
        return context.get_dummy_value()

    return types.void(pointer, a, b, c, d), lower


@intrinsic
def load(typing: Any, pointer: Any) -> Any:
    """The 16 float64s from an address on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(
            builder.bitcast(values[0], context.get_value_type(WIDE_VECTOR).as_pointer()), align=8
        )

    return WIDE_VECTOR(pointer), lower


@intrinsic
def store(typing: Any, pointer: Any, x: Any) -> Any:
    """Write 16 float64s from an address on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], builder.bitcast(values[0], values[1].type.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.void(pointer, WIDE_VECTOR), lower


@intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Start to bring a wide vector from memory. Its address need not be valid."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in (0, 64):
            address = builder.gep(builder.bitcast(values[0], byte), [flag(line)])
            builder.call(hint, [address, flag(0), flag(2), flag(1)])  # Data to read, into the second cache.
        return context.get_dummy_value()

    return types.void(pointer), lower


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


Function = TypeVar("Function", bound=Callable[..., Any])

WORK_BETWEEN_ASKING = 20_000_000
"""A few hundredths of a second."""
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def signature_of(function: Callable[..., Any]) -> tuple[Any, ...]:
    return tuple(_numba_type(hint) for name, hint in _hints(function).items() if name != "return")


def kernel(function: Function) -> Function:
    """Compiles a function, once, for the types in its annotations."""
    return cast(Function, njit(signature_of(function), **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel for inner loops, whose vectors must stay in registers. It takes any types."""
    return cast(Function, njit(forceinline=True, **_OPTIONS)(function))


class CallType(types.Type):  # type: ignore[misc]
    """The address of a `Call`. One that extends another can stand in for it."""

    def __init__(self, structure: type[Call]) -> None:
        self.structure = structure
        super().__init__(structure.__name__)

    def field(self, name: str) -> Any:
        return _numba_type(_hints(self.structure)[name])

    def can_convert_to(self, context: Any, other: Any) -> Any:
        extends = isinstance(other, CallType) and issubclass(self.structure, other.structure)
        return Conversion.safe if extends else None


lower_cast(CallType, CallType)(lambda context, builder, given, wanted, address: address)
register_model(CallType)(models.OpaqueModel)
_VECTOR_TYPES = {"vector": VECTOR, "wide vector": WIDE_VECTOR}
_PLAIN_TYPES = {int: types.int64, float: types.float64, bool: types.boolean, WideVector: WIDE_VECTOR}


@cache
def _hints(annotated: Any) -> dict[str, Any]:
    return get_type_hints(annotated, include_extras=True)


def _numba_type(hint: Any) -> Any:
    if isinstance(hint, type) and issubclass(hint, Call):
        return CallType(hint)
    if hint in _PLAIN_TYPES:
        return _PLAIN_TYPES[hint]
    target = hint.__metadata__[0]
    return types.CPointer(_VECTOR_TYPES.get(target) or getattr(types, target))


def _field_address(context: Any, builder: Any, kind: CallType, call: Any, name: str) -> Any:
    address = builder.gep(call, [ir.IntType(64)(getattr(kind.structure, name).offset)])
    return builder.bitcast(address, context.get_value_type(kind.field(name)).as_pointer())


@infer_getattr
class CallFields(AttributeTemplate):  # type: ignore[misc]
    key = CallType

    def generic_resolve(self, call: CallType, name: str) -> Any:
        return call.field(name)


@lower_getattr_generic(CallType)
def _get_field(context: Any, builder: Any, kind: CallType, call: Any, name: str) -> Any:
    return builder.load(_field_address(context, builder, kind, call, name))


@lower_setattr_generic(CallType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, values[1], given, kind.field(name))
    builder.store(value, _field_address(context, builder, kind, values[0], name))


@type_callable(operator.add)
def _type_advance(context: Any) -> Any:
    return lambda pointer, steps: pointer if isinstance(pointer, types.CPointer) else None


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [values[1]])


@intrinsic
def numbers(typing: Any, vectors: Any) -> Any:
    """The same memory, lane by lane."""
    pointer = types.CPointer(vectors.dtype.element)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(pointer))

    return pointer(vectors), lower


@intrinsic
def _ask(typing: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(ir.IntType(64), []).as_pointer()), [])

    return types.int64(address), lower


@kernel
def interrupted(call: Call, steps: int) -> bool:
    """Count some steps as done, and say whether to give up. Python is asked only now and then."""
    call.work += steps * call.step_work
    if call.work > WORK_BETWEEN_ASKING and not call.stopped:
        call.work = 0
        call.stopped = _ask(call.should_stop)
    return call.stopped != 0
