"""`TruncatedSVD` and `IncrementalPCA` of `eigenlens.sklearn`, against scikit-learn's own."""

import argparse
from functools import partial

import numpy as np
import scipy.sparse
from sklearn import decomposition
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import data
from benchmarks.harness import REPEATS, print_table
from benchmarks.scale import compare_with_peers, fit_eigenvalues
from eigenlens.sklearn import IncrementalPCA, TruncatedSVD


def make_tf_idf(n_documents, n_terms, n_topics=200, seed=0):
    """Simulate documents of about 150 words. Words follow Zipf's law, with weights that vary by topic."""
    rng = np.random.default_rng(seed)
    topics = []
    for size in rng.multinomial(n_documents, rng.dirichlet(np.ones(n_topics))):
        probabilities = rng.lognormal(0, 1, n_terms) / np.arange(10, n_terms + 10)
        documents = np.repeat(np.arange(size), rng.lognormal(4.8, 0.6, size).astype(int) + 1)
        term_indices = rng.choice(n_terms, len(documents), p=probabilities / probabilities.sum())
        topics.append(
            scipy.sparse.csr_array((np.ones(len(term_indices)), (documents, term_indices)), (size, n_terms))
        )
    return TfidfTransformer().fit_transform(scipy.sparse.vstack(topics, "csr")[rng.permutation(n_documents)])


def fit_singular_values(model, X):
    model.fit_transform(X)
    return model.singular_values_


def benchmark_truncated_svd(n_documents, n_terms, k=100):
    """Run ARPACK with its default tolerance, and with the loosest one that meets ours."""
    X = make_tf_idf(n_documents, n_terms)

    def make_peer(**options):
        return partial(fit_singular_values, decomposition.TruncatedSVD(k, random_state=0, **options), X)

    exact, fit = make_peer(algorithm="arpack")(), partial(fit_singular_values, TruncatedSVD(k), X)
    name = f"TruncatedSVD, TF-IDF {n_documents:,} x {n_terms:,}, k = {k}"
    # SciPy squares `tol` to get the residual, so 1e-3 corresponds to our documented 1e-6.
    accurate_peers = {f"arpack, tol={tol}": make_peer(algorithm="arpack", tol=tol) for tol in (0, 1e-3)}
    yield compare_with_peers(name, fit, accurate_peers, exact, REPEATS)
    yield compare_with_peers(name, fit, {"default": make_peer()}, exact)


def fit_batches(model, X, batch_size):
    for start in range(0, len(X), batch_size):
        model.partial_fit(X[start : start + batch_size])
    return model.explained_variance_


def benchmark_incremental_pca(n, p, k=20):
    """Compare `fit` with the peer's best batch size, and `partial_fit` with the same batches for both."""
    X = data.make_dense_data(n, p, spectrum="slow")
    exact, name = data.ExactSolution(X).eigenvalues, f"IncrementalPCA, {n:,} x {p:,}, k = {k}"
    peers = {
        f"batch_size={size}": partial(fit_eigenvalues, decomposition.IncrementalPCA(k, batch_size=size), X)
        for size in (p, 5 * p, 25 * p)
    }
    yield compare_with_peers(f"{name}, fit", partial(fit_eigenvalues, IncrementalPCA(k), X), peers, exact)

    def run_batches(estimator_class):
        return fit_batches(estimator_class(k), X, 5 * p)

    peers = {"the same batches": partial(run_batches, decomposition.IncrementalPCA)}
    yield compare_with_peers(
        f"{name}, partial_fit of {5 * p:,} rows", partial(run_batches, IncrementalPCA), peers, exact
    )


def main():
    jobs = {
        "svd-tall": (benchmark_truncated_svd, 100_000, 20_000),
        "svd-wide": (benchmark_truncated_svd, 20_000, 100_000),
        "incremental": (benchmark_incremental_pca, 200_000, 200),
        "incremental-wide": (benchmark_incremental_pca, 60_000, 784),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(jobs), help=f"of {', '.join(jobs)}")
    parser.add_argument("--rows", type=float, default=1, help="multiply each workload's rows by this")
    options = parser.parse_args()
    selected_jobs = [jobs[name] for name in options.names]
    print_table([row for job, n, p in selected_jobs for row in job(int(n * options.rows), p)])


if __name__ == "__main__":
    main()
