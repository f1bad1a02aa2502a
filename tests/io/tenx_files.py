"""Seeded single-cell counts, and writers for the 10x Genomics formats."""

import gzip
import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

GENE_TYPE = "Gene Expression"


def make_counts(n_cells=120, n_genes=150, seed=0):
    """Simulate two cell types, with sequencing depths that vary more than the types differ."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(-1.5, 1, n_genes) * np.where(
        np.arange(n_cells)[:, None] % 2, 1, rng.lognormal(0, 1, n_genes)
    )
    return rng.poisson(levels * rng.lognormal(0, 0.6, (n_cells, 1)))


def make_barcodes(n_cells):
    return [
        "".join("ACGT"[index >> 2 * position & 3] for position in range(16)) + "-1"
        for index in range(n_cells)
    ]


def write_tenx_directory(directory, values, prefix="", version=3, zipped=True, symbols=None, types=None):
    n_cells, n_genes = values.shape
    columns = [
        [f"ENSG{index}" for index in range(n_genes)],
        symbols or [f"G{index}" for index in range(n_genes)],
        types or [GENE_TYPE] * n_genes,
    ]
    mmwrite(matrix := io.BytesIO(), sparse.coo_array(values.T))
    files = {
        "matrix.mtx": matrix.getvalue(),
        "barcodes.tsv": "\n".join(make_barcodes(n_cells)).encode(),
        "features.tsv" if version == 3 else "genes.tsv": "".join(
            "\t".join(row[:version]) + "\n" for row in zip(*columns, strict=True)
        ).encode(),
    }
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / (prefix + name + ".gz" * zipped)).write_bytes(
            gzip.compress(content) if zipped else content
        )
    return directory


def write_tenx_h5(path, values, groups=("matrix",)):
    matrix, names = (
        sparse.csc_array(values.T),
        np.array([f"G{index}" for index in range(values.shape[1])], "S"),
    )
    with pytest.importorskip("h5py").File(path, "w") as file:
        for group in groups:
            parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
            parts["barcodes"] = np.array(make_barcodes(len(values)), "S")
            if group == "matrix":
                parts |= {"features/id": names, "features/name": names}
                parts["features/feature_type"] = np.array([GENE_TYPE] * len(names), "S")
            else:
                parts |= {"genes": names, "gene_names": names}
            for name, part in parts.items():
                file[f"{group}/{name}"] = part
    return path
