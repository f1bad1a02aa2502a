"""Tensors on a device, beside scikit-learn with array API dispatch, `torch.cov` and `torch.pca_lowrank`."""

import argparse
import os
from functools import partial

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn's dispatch needs it before SciPy is imported

import sklearn
import torch
from sklearn.decomposition import PCA as ScikitPCA

from benchmarks.harness import format_duration, measure_best_time, print_table
from eigenlens import PCA

WORKLOADS = [(10_000_000, 128, 10), (2_000_000, 1024, 50), (100_000, 10_000, 20), (3_000_001, 333, 17)]


def by_scikit_learn(X, k, **settings):
    with sklearn.config_context(array_api_dispatch=True):
        return ScikitPCA(k, random_state=0, **settings).fit(X).explained_variance_


METHODS = {
    "eigenlens": lambda X, k: PCA(k).fit(X).explained_variance_,
    "scikit-learn covariance_eigh": partial(by_scikit_learn, svd_solver="covariance_eigh"),
    "scikit-learn randomized": partial(
        by_scikit_learn, svd_solver="randomized", power_iteration_normalizer="QR"
    ),
    "torch.cov, eigh": lambda X, k: torch.linalg.eigh(torch.cov(X.T))[0].flip(0)[:k],
    "torch.pca_lowrank": lambda X, k: torch.pca_lowrank(X, k + 10)[1][:k] ** 2 / (len(X) - 1),
}


def measure(n, p, k, device):
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(p, p, device=device))[0]
    lengths = torch.arange(1, p + 1, device=device) ** -0.5
    X = (
        torch.randn(n, p, device=device) @ (lengths[:, None] * turn)
        + torch.randn(p, device=device) * lengths.mean()
    )
    exact = torch.linalg.eigvalsh(torch.cov(X.double().T)).flip(0)[:k]
    # Copying a result to the host waits for the device to finish.
    read = measure_best_time(lambda: X.sum().cpu())
    for name, method in METHODS.items():
        seconds = measure_best_time(lambda method=method: method(X, k).cpu())
        error = float((method(X, k) / exact - 1).abs().max())
        yield {
            "workload": f"{n:,} x {p:,}, k = {k}",
            "method": name,
            "time": format_duration(seconds),
            "error": f"{error:.0e}",
            "one read": format_duration(read),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=float, default=1, help="multiply each workload's rows by this")
    parser.add_argument("--columns", type=float, default=1, help="multiply each workload's columns by this")
    options = parser.parse_args()
    print(torch.cuda.get_device_name(options.device) if options.device.startswith("cuda") else options.device)
    sizes = [(round(n * options.rows), round(p * options.columns), k) for n, p, k in WORKLOADS]
    print_table([row for size in sizes for row in measure(*size, options.device)])


if __name__ == "__main__":
    main()
