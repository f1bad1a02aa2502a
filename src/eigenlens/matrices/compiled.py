"""Numba kernels that fuse the two products of a Krylov pass, S = X·V and Xᵀ·S, into one loop.

SciPy traverses a sparse row twice with scalar additions, and BLAS spends most of a thin product on packing.
Here a row of V is one vector register. Importing this module imports Numba, so only `fused.py` does so.
"""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import njit, types, uintp
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

from eigenlens.matrices.protocol import CACHE_LINE_BYTES

type IntrinsicDefinition = tuple[Signature, Callable[..., ir.Value | None]]


class SimdVector(types.Type):
    """The Numba type of an array row that is `CACHE_LINE_BYTES` wide, held in a vector register."""

    def __init__(self, dtype: types.Float) -> None:
        element_type = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.dtype, self.vector = dtype, ir.VectorType(element_type, 8 * CACHE_LINE_BYTES // dtype.bitwidth)
        super().__init__(f"Line({dtype})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector_type: SimdVector) -> None:
        super().__init__(manager, vector_type, vector_type.vector)


def _get_row_pointer(
    context: BaseContext, builder: ir.IRBuilder, array: types.Array, arguments: Sequence[ir.Value]
) -> ir.Value:
    start = context.make_array(array)(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(start, SimdVector(array.dtype).vector.as_pointer()), [arguments[1]])


@intrinsic
def _load_row(_: object, array: types.Array, row: types.Integer) -> IntrinsicDefinition:
    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: object, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.load(_get_row_pointer(context, builder, array, arguments), align=1)

    return SimdVector(array.dtype)(array, types.uintp), generate_code


@intrinsic
def _store_row(_: object, array: types.Array, row: types.Integer, vector: SimdVector) -> IntrinsicDefinition:
    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: object, arguments: Sequence[ir.Value]
    ) -> None:
        builder.store(arguments[2], _get_row_pointer(context, builder, array, arguments), align=1)

    return types.void(array, types.uintp, vector), generate_code


@intrinsic
def _prefetch_row(_: object, array: types.Array, row: types.Integer) -> IntrinsicDefinition:
    """Emit a prefetch hint for `array[row]`, which is harmless beyond the end of the array."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: object, arguments: Sequence[ir.Value]
    ) -> None:
        address = builder.bitcast(_get_row_pointer(context, builder, array, arguments), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])

    return types.void(array, types.uintp), generate_code


@intrinsic
def _multiply_add(
    _: object, total: SimdVector, scalar: types.Number, vector: SimdVector
) -> IntrinsicDefinition:
    """Emit `total + scalar * vector`."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: object, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        broadcast = ir.Constant(vector.vector, None)
        for lane in range(vector.vector.count):
            broadcast = builder.insert_element(broadcast, arguments[1], cgutils.int32_t(lane))
        return builder.fadd(
            arguments[0], builder.fmul(broadcast, arguments[2], flags=["contract"]), flags=["contract"]
        )

    return vector(vector, vector.dtype, vector), generate_code


@njit(nogil=True)
def multiply_sparse_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    vectors: np.ndarray,
    scores: np.ndarray,
    total: np.ndarray,
) -> None:
    """Compute scores += X·vectors for the CSR matrix X and, unless `total` is empty, total += Xᵀ·scores.

    `vectors` and `total` have shape (p, n_lanes), and `scores` has shape (n, n_lanes).
    """
    for row in range(len(scores)):
        start, stop, score = uintp(indptr[row]), uintp(indptr[row + 1]), _load_row(scores, row)
        half = (stop - start) >> uintp(1)
        second_score = _multiply_add(score, -1, score)  # zero; two accumulators shorten the dependency chain
        for index in range(start, start + half):
            score = _multiply_add(score, data[index], _load_row(vectors, indices[index]))
            second_score = _multiply_add(
                second_score, data[index + half], _load_row(vectors, indices[index + half])
            )
        for index in range(start + half + half, stop):
            score = _multiply_add(score, data[index], _load_row(vectors, indices[index]))
        score = _multiply_add(score, 1, second_score)
        _store_row(scores, row, score)
        for index in range(start, stop if len(total) else start):
            column = indices[index]
            _store_row(total, column, _multiply_add(_load_row(total, column), data[index], score))


@njit(nogil=True)
def multiply_dense_rows(
    rows: np.ndarray, shift: np.ndarray | None, vectors: np.ndarray, scores: np.ndarray, total: np.ndarray
) -> None:
    """Like `multiply_sparse_rows`, for X = rows - shift. The row count must be a multiple of eight.

    The loop is unrolled over eight rows, whose scores `a` to `h` stay in registers. `shift` may be None.
    """
    p, zero = rows.shape[1], rows.dtype.type(0)
    for i in range(0, len(rows), 8):
        x = rows[i : i + 8]
        a, b, c, d = (
            _load_row(scores, i),
            _load_row(scores, i + 1),
            _load_row(scores, i + 2),
            _load_row(scores, i + 3),
        )
        e, f, g, h = (
            _load_row(scores, i + 4),
            _load_row(scores, i + 5),
            _load_row(scores, i + 6),
            _load_row(scores, i + 7),
        )
        for j in range(p):
            v, m = _load_row(vectors, j), zero if shift is None else shift[j]
            a, b = _multiply_add(a, x[0, j] - m, v), _multiply_add(b, x[1, j] - m, v)
            c, d = _multiply_add(c, x[2, j] - m, v), _multiply_add(d, x[3, j] - m, v)
            e, f = _multiply_add(e, x[4, j] - m, v), _multiply_add(f, x[5, j] - m, v)
            g, h = _multiply_add(g, x[6, j] - m, v), _multiply_add(h, x[7, j] - m, v)
        for r, score in enumerate((a, b, c, d, e, f, g, h)):
            _store_row(scores, i + r, score)
        for j in range(p):
            _prefetch_row(x, (p + j) * 8 * x.itemsize // CACHE_LINE_BYTES)  # the next eight rows
            t, m = _load_row(total, j), zero if shift is None else shift[j]
            t = _multiply_add(_multiply_add(t, x[0, j] - m, a), x[1, j] - m, b)
            t = _multiply_add(_multiply_add(t, x[2, j] - m, c), x[3, j] - m, d)
            t = _multiply_add(_multiply_add(t, x[4, j] - m, e), x[5, j] - m, f)
            _store_row(total, j, _multiply_add(_multiply_add(t, x[6, j] - m, g), x[7, j] - m, h))
