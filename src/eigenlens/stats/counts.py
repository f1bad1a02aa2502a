"""Normalisation of sequencing counts. Arrays have shape (n_samples, n_genes), and no row is all zero."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.matrices.threads import map_in_threads
from eigenlens.stats.rows import argsort_descending, estimate_magnitude, make_block_slices

MIN_REFERENCE_GENES = 20
MAX_REFERENCE_CELLS = 1_000_000
MAX_TREND_GENES = 1000
MIN_DISPERSION = 1e-4


@dataclass(frozen=True)
class CountTransform:
    """The fitted normalisation, which transforms new samples as it did the training samples."""

    method: str
    depth: float  # the total count of a sample with size factor 1
    reference: np.ndarray  # each gene's geometric mean; 0 if the size factors ignore the gene
    knee: float = 0.0  # the mean count at which biological variance equals the Poisson variance

    def transform(self, counts: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
        """Return all genes, or those at the indices `genes`, on a log2-like scale independent of depth."""
        factors = self.compute_size_factors(counts)
        selected_counts = counts if genes is None else counts[:, genes]
        return np.hstack(
            _map_gene_blocks(lambda block: self._transform_block(block, factors), selected_counts)
        )

    def select_top_genes(self, counts: np.ndarray, top: int) -> np.ndarray:
        """Return `select_top_variance(self.transform(counts), top)`, transforming one block at a time."""
        factors = self.compute_size_factors(counts)
        return select_largest(
            np.hstack(
                _map_gene_blocks(
                    lambda block: _compute_scatter(self._transform_block(block, factors)), counts
                )
            ),
            top,
        )

    def compute_size_factors(self, counts: np.ndarray) -> np.ndarray:
        """Return each sample's median ratio to the reference, ignoring zeros, shape (n_samples,).

        If at least half of a sample's reference genes are zero, its total count is used instead.
        """
        genes = np.flatnonzero(self.reference)
        ratios = np.sort(counts[:, genes] / self.reference[genes], axis=1)
        detected_counts = np.count_nonzero(ratios, axis=1)
        factors = np.empty(len(counts))
        dense_rows = np.flatnonzero(2 * detected_counts > len(genes))
        middle = len(genes) - (detected_counts[dense_rows] + 1) / 2
        lower, upper = (
            ratios[dense_rows, np.floor(middle).astype(int)],
            ratios[dense_rows, np.ceil(middle).astype(int)],
        )
        factors[dense_rows] = np.sqrt(lower * upper)
        if (is_sparse_row := 2 * detected_counts <= len(genes)).any():
            factors[is_sparse_row] = counts.sum(axis=1, dtype=float)[is_sparse_row] / self.depth
        return factors

    def _transform_block(self, counts: np.ndarray, factors: np.ndarray) -> np.ndarray:
        if self.method == "logcpm":
            return np.log2(counts / factors[:, None] + 1)
        # The integral of 1 / sd for a negative binomial (Anders and Huber, 2010), which approaches log2.
        values = counts * (0.5 / factors[:, None])
        root = values + self.knee / 2
        root *= values
        values += np.sqrt(root, out=root)
        values += self.knee / 4
        return np.log2(values, out=values)


def fit_count_transform(counts: np.ndarray, method: str = "vst") -> CountTransform:
    """Fit size factors and the mean-variance trend for `method` "vst". "logcpm" is log2(CPM + 1)."""
    reference = np.zeros(counts.shape[1])
    if method == "logcpm":
        return CountTransform(method, 1e6, reference)
    depth = float(np.exp(np.log(counts.sum(axis=1, dtype=float)).mean()))
    gene_totals, detected_counts = np.hstack(
        _map_gene_blocks(lambda block: np.stack([block.sum(0, float), (block > 0).sum(0)]), counts)
    )
    genes_by_total = np.argsort(gene_totals, kind="stable")[np.count_nonzero(detected_counts == 0) :]
    genes = _select_reference_genes(
        genes_by_total, detected_counts[genes_by_total] / len(counts), len(counts)
    )
    reference_counts = counts[:, genes].astype(float)
    reference[genes] = np.exp(
        np.log(reference_counts, out=reference_counts, where=reference_counts > 0).sum(axis=0)
        / detected_counts[genes]
    )
    factors = CountTransform(method, depth, reference).compute_size_factors(counts)
    well_measured = genes_by_total[gene_totals[genes_by_total] > 5 * len(counts)]
    genes = _subsample_evenly(well_measured if len(well_measured) >= 100 else genes_by_total, MAX_TREND_GENES)
    return CountTransform(method, depth, reference, _fit_dispersion_knee(counts[:, genes] / factors[:, None]))


def select_top_variance(values: np.ndarray, top: int) -> np.ndarray:
    """Return the ascending indices of the `top` columns of highest variance, excluding constant ones."""
    unit = estimate_magnitude(values)
    return select_largest(
        np.hstack(
            _map_gene_blocks(lambda block: _compute_scatter(np.divide(block, unit, dtype=float)), values)
        ),
        top,
    )


def _map_gene_blocks(function: Callable[[np.ndarray], np.ndarray], counts: np.ndarray) -> list[np.ndarray]:
    return map_in_threads(
        lambda genes: function(counts[:, genes]), make_block_slices(max(1, counts.shape[1]), len(counts))
    )


def _compute_scatter(block: np.ndarray) -> np.ndarray:
    """Return each column's sum of squared deviations, exactly 0 if it is constant. Overwrites `block`."""
    block -= block[0].copy()
    return np.einsum("ij,ij->j", block, block) - block.sum(axis=0) ** 2 / len(block)


def select_largest(scatter: np.ndarray, top: int) -> np.ndarray:
    """Return the ascending indices of the `top` largest positive entries of `scatter`."""
    indices = argsort_descending(scatter)[:top]
    return np.sort(indices[scatter[indices] > 0])


def _select_reference_genes(
    genes_by_total: np.ndarray, detection_rates: np.ndarray, n_samples: int
) -> np.ndarray:
    """Return the genes that are detected in every sample, or else in 75% of them, or else none."""
    for min_rate in (1, 0.75):
        genes = genes_by_total[detection_rates >= min_rate]
        if len(genes) >= min(MIN_REFERENCE_GENES, len(genes_by_total) / 2):
            return _subsample_evenly(genes, max(2000, MAX_REFERENCE_CELLS // n_samples))
    return genes_by_total[:0]


def _subsample_evenly(genes: np.ndarray, max_count: int) -> np.ndarray:
    return np.sort(genes[:: -(-len(genes) // max_count)])


def _fit_dispersion_knee(normalised: np.ndarray) -> float:
    """Fit variance = noise·mean + dispersion·mean² by gamma regression, and return noise / dispersion."""
    mean = normalised.mean(axis=0)
    observed = normalised.var(axis=0, ddof=min(1, len(normalised) - 1)) / mean**2
    design = np.column_stack([1 / mean, np.ones_like(mean)])
    trend = np.array([1, max(np.median(observed), MIN_DISPERSION)])
    for _ in range(15):
        expected = design @ trend
        # Genes far above the trend have biological variance, and must not bias the fit.
        weights = (observed < 15 * expected) / expected
        trend = np.linalg.lstsq(design * weights[:, None], observed * weights)[0]
        trend = np.maximum(trend, [0.1, MIN_DISPERSION])
    return float(trend[0] / trend[1])
