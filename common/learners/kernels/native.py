"""What kernels need from numba besides vectors: raw pointers, the `Call` structure and a decorator.

Kernels use pointers, not arrays, so their machine code needs nothing from numba's runtime.
"""

# mypy: allow-untyped-decorators

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_type_hints

from llvmlite import ir
from numba import njit, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from fullrobin.common.learners.kernels.call import FIELDS, Call
from fullrobin.common.learners.kernels.vectors import VECTOR, WIDE_VECTOR, WideVector

Function = TypeVar("Function", bound=Callable[..., Any])

WORK_BETWEEN_ASKING = 20_000_000
"""A few hundredths of a second."""
WORK_PER_BLOCK = 300
"""What a block costs besides its weights."""
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compiles a function, once, for the types in its annotations."""
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
    return cast(Function, njit(signature, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel for inner loops, whose vectors must stay in registers. It takes any types."""
    return cast(Function, njit(forceinline=True, **_OPTIONS)(function))


class CallType(types.Type):  # type: ignore[misc]
    """The address of a `Call`."""


CALL = CallType("Call")
register_model(CallType)(models.OpaqueModel)
_VECTOR_TYPES = {"vector": VECTOR, "wide vector": WIDE_VECTOR}
_PLAIN_TYPES = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    Call: CALL,
    WideVector: WIDE_VECTOR,
}


def _numba_type(hint: Any) -> Any:
    if hint in _PLAIN_TYPES:
        return _PLAIN_TYPES[hint]
    target = hint.__metadata__[0]
    return types.CPointer(_VECTOR_TYPES.get(target) or getattr(types, target))


def _field_address(context: Any, builder: Any, call: Any, name: str) -> Any:
    address = builder.gep(call, [ir.IntType(64)(getattr(Call, name).offset)])
    return builder.bitcast(address, context.get_value_type(_numba_type(FIELDS[name])).as_pointer())


@infer_getattr
class CallFields(AttributeTemplate):  # type: ignore[misc]
    key = CallType

    def generic_resolve(self, call: CallType, name: str) -> Any:
        return _numba_type(FIELDS[name])


@lower_getattr_generic(CallType)
def _get_field(context: Any, builder: Any, kind: CallType, call: Any, name: str) -> Any:
    return builder.load(_field_address(context, builder, call, name))


@lower_setattr_generic(CallType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    value = context.cast(builder, values[1], signature.args[1], _numba_type(FIELDS[name]))
    builder.store(value, _field_address(context, builder, values[0], name))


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
def interrupted(call: Call, blocks: int) -> bool:
    """Count some blocks as done, and say whether to give up. Python is asked only now and then."""
    call.work += blocks * (call.size + WORK_PER_BLOCK)
    if call.work > WORK_BETWEEN_ASKING and not call.stopped:
        call.work = 0
        call.stopped = _ask(call.should_stop)
    return call.stopped != 0
