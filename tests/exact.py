"""Reference results independent of the engine, and an assertion of the documented tolerances."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np


def make_gaussian_data(n, deviations, seed=0):
    """Return `n` Gaussian rows with these principal standard `deviations`, randomly rotated."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.standard_normal((len(deviations), len(deviations))))[0]
    return (rng.standard_normal((n, len(deviations))) * deviations) @ rotation


def make_data_with_spectrum(n, p, eigenvalues, seed=0):
    """Return centred data, shape (n, p), whose covariance has these `eigenvalues`, and its axes."""
    rng = np.random.default_rng(seed)
    draws = rng.standard_normal((n, len(eigenvalues)))
    left_vectors = np.linalg.qr(draws - draws.mean(0))[0]
    axes = np.linalg.qr(rng.standard_normal((p, len(eigenvalues))))[0].T
    return (left_vectors * np.sqrt(np.asarray(eigenvalues) * (n - 1))) @ axes, axes


def compute_exact_covariance(X):
    columns = [[Fraction(value) for value in column] for column in X.T.tolist()]
    denominators = [max(value.denominator for value in column) for column in columns]
    integers = np.array(
        [
            [int(value * denominator) for value in column]
            for column, denominator in zip(columns, denominators, strict=True)
        ],
        object,
    )
    n, sums = len(X), integers.sum(1)
    scatter = n * (integers @ integers.T) - np.outer(sums, sums)
    return np.frompyfunc(Fraction, 2, 1)(
        scatter, n * (n - 1) * np.outer(np.array(denominators, object), np.array(denominators, object))
    )


def compute_exact_eigenvalues(X, scale=False):
    """Return the eigenvalues as Decimals, by integer arithmetic and 80-digit Jacobi. For few columns."""
    with localcontext(prec=80):
        A = np.frompyfunc(lambda value: Decimal(value.numerator) / value.denominator, 1, 1)(
            compute_exact_covariance(X)
        )
        if scale:
            deviations = np.array([value.sqrt() or Decimal(1) for value in A.diagonal()])
            A = A / deviations / deviations[:, None]
        negligible = A.trace() * Decimal("1e-60")
        while pairs := [
            pair for pair in zip(*np.tril_indices(len(A), -1), strict=True) if abs(A[pair]) > negligible
        ]:
            for i, j in pairs:
                _apply_jacobi_rotation(A, i, j)
        return np.array(sorted((value * (value > negligible) for value in A.diagonal()), reverse=True))


def _apply_jacobi_rotation(A, i, j):
    if not A[i, j]:
        return
    half = (A[j, j] - A[i, i]) / (2 * A[i, j])
    tangent = Decimal(1).copy_sign(half) / (abs(half) + (half * half + 1).sqrt())
    cosine = 1 / (tangent * tangent + 1).sqrt()
    for M in (A, A.T):
        M[i], M[j] = cosine * (M[i] - tangent * M[j]), cosine * (tangent * M[i] + M[j])


def centre_columns(X, scale=False):
    Z = np.asarray(X, np.float64) - np.asarray(X[0], np.float64)
    Z -= Z.mean(0)
    deviations = Z.std(0, ddof=1)
    return Z / np.where(deviations > 0, deviations, 1) if scale else Z


def assert_within_tolerance(model, X, scale=False):
    """Assert that `model` meets the documented tolerances against LAPACK's SVD of the centred `X`."""
    is_float32 = X.dtype.kind == "f" and X.itemsize <= 4
    rtol, floor, residual_rtol, residual_floor = (
        (1e-4, 1e-8, 1e-3, 1e-6) if is_float32 else (1e-8, 1e-12, 1e-6, 1e-13)
    )
    Z = centre_columns(X, scale) / np.sqrt(len(X) - 1)
    exact = np.linalg.svd(Z, compute_uv=False)[: len(model.spectrum)] ** 2
    assert (np.abs(model.spectrum - exact) <= rtol * np.maximum(exact, floor * exact[0])).all()
    retained, axes = exact[: model.n_components], model.axes
    residuals = np.linalg.norm((axes @ Z.T) @ Z - retained[:, None] * axes, axis=1)
    assert (residuals <= residual_rtol * retained + residual_floor * exact[0]).all()
    np.testing.assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=1e-5 if is_float32 else 1e-9)
    np.testing.assert_allclose(model.total_variance, (Z * Z).sum(), rtol=rtol)
