"""SciPy's PROPACK on a centred operator, as an estimator: the fastest peer on most large jobs."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, svds
from threadpoolctl import ThreadpoolController

LIBRARIES = ThreadpoolController()
SCIPY_BLAS = LIBRARIES.select(
    filepath=[library.filepath for library in LIBRARIES.lib_controllers if "scipy.libs" in library.filepath]
)


class Propack:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        self.fit_transform(X)
        return self

    def fit_transform(self, X):
        mean, transposed = np.ravel(X.mean(0)).astype(X.dtype), X.T
        centred = LinearOperator(
            X.shape,
            matvec=lambda v: X @ v.ravel() - mean @ v.ravel(),
            rmatvec=lambda u: transposed @ u.ravel() - mean * u.sum(),
            dtype=X.dtype,
        )
        tolerance = 1e-4 if X.dtype == np.float32 else 1e-7
        # NumPy's and SciPy's BLAS threads would contend, and double the time on wide data.
        with SCIPY_BLAS.limit(limits=1):
            left_vectors, values, axes = svds(
                centred,
                self.n_components,
                tol=tolerance,
                solver="propack",
                maxiter=20 * self.n_components + 100,
                rng=0,
            )
        self.explained_variance_, self.components_ = values[::-1] ** 2 / (X.shape[0] - 1), axes[::-1]
        return (left_vectors * values)[:, ::-1]
