"""Small products of matrices, whose sums stay in registers.

A matrix is a pointer to vectors or numbers, the step from row to row, and the step from column to column.
How many sums are built at once suits the processor. Each keeps its own order, so the bits are the same.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fullrobin.common.learners.kernels.runtime.intrinsics import VECTOR, as_vector, call_llvm

columns_at_once = 2
"""Three rows of these fill AVX2's registers. The compiler raises it for AVX-512."""


def tile(rows: int, columns: int) -> Any:
    """A function of (result, start, left, right, depth) that sets result = start + left @ right."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.args[0][0].dtype
        # A wide vector takes two registers of AVX-512, or four of AVX2's sixteen.
        step = columns_at_once if kind == VECTOR or columns_at_once > 2 else 1

        def address(matrix: int, *place: Any) -> Any:
            pointer, *steps = cgutils.unpack_tuple(builder, values[matrix])
            for index, step in zip(place, steps, strict=True):
                index = ir.IntType(64)(index) if isinstance(index, int) else index
                pointer = builder.gep(pointer, [builder.mul(index, step)])
            return pointer

        def read(matrix: int, *place: Any) -> Any:
            value = builder.load(address(matrix, *place))
            return as_vector(context, builder, value, signature.args[matrix][0].dtype, kind)

        for first in range(0, columns, step):
            cells = list(product(range(rows), range(first, min(first + step, columns))))
            sums = {cell: cgutils.alloca_once_value(builder, read(1, *cell)) for cell in cells}
            with cgutils.for_range(builder, values[4]) as loop:
                for (row, column), kept in sums.items():
                    factors = read(2, row, loop.index), read(3, loop.index, column)
                    builder.store(call_llvm(builder, "fma", *factors, builder.load(kept)), kept)
            for cell, kept in sums.items():
                builder.store(builder.load(kept), address(0, *cell))
        return context.get_dummy_value()

    def multiply(typing: Any, result: Any, start: Any, left: Any, right: Any, depth: Any) -> Any:
        return types.void(result, start, left, right, types.int64), lower

    return intrinsic(multiply)
