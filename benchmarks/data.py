"""Seeded benchmark data, and its exact solution by a method that shares no code with eigenlens."""

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.sparse

# The i-th variance is i ** -exponent. There is no spectral gap to help an iterative solver.
SPECTRA = {"steep": 2.0, "decaying": 1.0, "slow": 0.5, "flat": 0.0}


def make_dense_data(n, p, dtype="float64", spectrum="decaying", seed=0):
    """Return correlated Gaussian data, shape (n, p), with means about as large as the standard deviations."""
    rng = np.random.default_rng(seed)
    deviations = rng.permutation(np.arange(1, p + 1) ** (-SPECTRA[spectrum] / 2))
    X = rng.standard_normal((n, p), dtype)
    X *= (deviations / np.sqrt(np.mean(deviations**2))).astype(dtype)
    X = scipy.fft.dct(X, axis=1, norm="ortho", overwrite_x=True, workers=-1)
    X += rng.standard_normal(p).astype(dtype)
    return X


def make_sparse_data(n, p, density, dtype="float32", seed=0, n_groups=80):
    """Return log counts from groups of unequal size that favour different columns, like single-cell data."""
    rng = np.random.default_rng(seed)
    sizes = rng.multinomial(n, rng.dirichlet(np.full(n_groups, 2.0)))
    base_rates, groups = rng.lognormal(0, 1, p), []
    for size in sizes:
        probabilities = base_rates * rng.lognormal(0, 0.7, p)
        probabilities *= density / probabilities.mean()
        group = scipy.sparse.csr_array(rng.random((size, p), np.float32) < probabilities).astype(dtype)
        group.data = np.log1p(rng.geometric(0.5, group.nnz)).astype(dtype)
        groups.append(group)
    return scipy.sparse.vstack(groups, format="csr")[rng.permutation(n)]


class ExactSolution:
    """The leading eigenvalues of dense data, and the errors of a fit against them."""

    def __init__(self, X, scale=False):
        self.tolerances = (1e-4, 1e-3, 1e-6) if X.dtype == np.float32 else (1e-8, 1e-6, 1e-13)
        Z = X - X.mean(0, dtype=np.float64)
        Z /= Z.std(0, ddof=1) * np.sqrt(len(Z) - 1) if scale else np.sqrt(len(Z) - 1)
        cross = Z.T @ Z if len(Z) >= Z.shape[1] else Z @ Z.T
        self.eigenvalues = scipy.linalg.eigvalsh(cross)[::-1]
        self.multiply_by_covariance = (
            (lambda V: V @ cross) if len(Z) >= Z.shape[1] else (lambda V: (V @ Z.T) @ Z)
        )

    def evaluate_fit(self, eigenvalues, axes):
        """Return the largest relative eigenvalue error, and whether the fit meets the tolerances."""
        rtol, residual_rtol, residual_floor = self.tolerances
        exact, axes = self.eigenvalues[: len(eigenvalues)], np.asarray(axes, np.float64)
        is_nonzero = exact > 1e-12 * exact[0]
        error = float(np.abs(eigenvalues[is_nonzero] / exact[is_nonzero] - 1).max())
        residuals = np.linalg.norm(self.multiply_by_covariance(axes) - exact[:, None] * axes, axis=1)
        return error, error <= rtol and (residuals <= residual_rtol * exact + residual_floor * exact[0]).all()
