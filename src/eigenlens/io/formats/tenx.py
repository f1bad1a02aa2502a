"""Read 10x Genomics counts: a Matrix Market file with gene and barcode lists, or one .h5 file."""

import csv
import io
import re
from itertools import compress, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from eigenlens.io.errors import prefix_errors_with_path
from eigenlens.io.formats.arrays import load_matrix_market
from eigenlens.io.formats.byte_source import ByteSource
from eigenlens.io.formats.genes import GENE_TYPES, build_gene_table
from eigenlens.io.formats.hdf5 import read_h5_array, read_h5_sparse
from eigenlens.io.options import ReadRequest
from eigenlens.io.table import Table
from eigenlens.io.types import SparseMatrix
from eigenlens.options.questions import Answer, Question
from eigenlens.utils.errors import InputError, require_valid_name
from eigenlens.utils.messages import create_message

if TYPE_CHECKING:
    import h5py

MATRIX_FILE_NAME_PATTERN = re.compile(
    r"(.*)matrix\.mtx(\.gz)?", re.IGNORECASE
)  # GEO prefixes the sample name
NUMBER_PATTERN, ACCESSION_PATTERN = re.compile(r"\d+"), re.compile(r"\d+|(.*_)?ENS[A-Z]+[\d.]+")


class SampleFiles(NamedTuple):
    matrix: Path
    genes: Path
    barcodes: Path


def find_samples(path: Path) -> list[SampleFiles]:
    """Return the 10x samples in the directory `path`, or the one whose matrix file is `path`, or []."""
    if not path.is_dir():
        return list(filter(None, [_find_sample_files(path)]))
    matrices = [
        file
        for file in path.rglob("*.[mM][tT][xX]*")
        if not any(name.startswith(".") for name in file.relative_to(path).parts)
    ]
    # A file may exist both gzipped and uncompressed.
    sample_by_barcodes = {
        sample.barcodes: sample
        for sample in map(_find_sample_files, sorted(matrices, reverse=True))
        if sample
    }
    # Skip raw_feature_bc_matrix (all droplets) if the filtered matrix (cells only) exists.
    sample_by_path = {str(sample.matrix.relative_to(path)): sample for sample in sample_by_barcodes.values()}
    return sorted(
        sample
        for name, sample in sample_by_path.items()
        if "raw_" not in name or _get_filtered_path(name) not in sample_by_path
    )


def _get_filtered_path(name: str) -> str:
    return "filtered_".join(name.rsplit("raw_", 1))


def _find_sample_files(matrix: Path) -> SampleFiles | None:
    if not (match := MATRIX_FILE_NAME_PATTERN.fullmatch(matrix.name)):
        return None
    genes = _find_sibling_file(matrix, match[1], "features", "genes")
    barcodes = _find_sibling_file(matrix, match[1], "barcodes")
    return SampleFiles(matrix, genes, barcodes) if genes and barcodes else None


def _find_sibling_file(matrix: Path, prefix: str, *stems: str) -> Path | None:
    files = (matrix.with_name(f"{prefix}{stem}.tsv{suffix}") for stem in stems for suffix in ("", ".gz"))
    return next(filter(Path.is_file, files), None)


def read_samples(samples: list[SampleFiles]) -> Table:
    """Read `samples` as one table. Several are stacked by rows, with the annotation `sample`."""
    from scipy.sparse import vstack

    genes, *other_genes = (_read_genes(sample.genes) for sample in samples)
    if not all(genes.equals(other) for other in other_genes):
        raise InputError(
            create_message(
                "The directory holds 10x matrices with different genes: {paths}.",
                paths=[str(sample.matrix) for sample in samples],
                remedy=create_message("Pass one of them."),
            )
        )
    barcodes = [pd.Index([row[0] for row in _read_rows(sample.barcodes)]) for sample in samples]
    matrices = [
        _read_counts(sample.matrix, len(cells), len(genes))
        for sample, cells in zip(samples, barcodes, strict=True)
    ]
    if len(samples) == 1:
        return build_gene_table(matrices[0], pd.DataFrame(index=barcodes[0]), genes, has_raw_counts=True)
    names = _derive_sample_names(samples)
    cells = pd.concat(
        pd.DataFrame({"sample": name}, name + "_" + sample_barcodes)
        for name, sample_barcodes in zip(names, barcodes, strict=True)
    )
    return build_gene_table(vstack(matrices, "csr"), cells.astype("category"), genes, has_raw_counts=True)


def _derive_sample_names(samples: list[SampleFiles]) -> list[str]:
    """Name each sample by the part of its path that differs from the others."""
    path_tokens = [re.split(r"(?<=[/\\_.])", str(sample.matrix).removesuffix(".gz")) for sample in samples]
    prefix_length = _count_common_prefix(path_tokens)
    suffix_length = _count_common_prefix([tokens[::-1] for tokens in path_tokens])
    names = [
        "".join(tokens[prefix_length : len(tokens) - suffix_length]).strip("/\\_.") for tokens in path_tokens
    ]
    return [name or sample.matrix.name for name, sample in zip(names, samples, strict=True)]


def _count_common_prefix(token_lists: list[list[str]]) -> int:
    return next(
        (index for index, tokens in enumerate(zip(*token_lists, strict=False)) if len(set(tokens)) > 1), 0
    )


def _read_counts(path: Path, n_cells: int, n_genes: int) -> SparseMatrix:
    """Read a matrix stored in either orientation as CSR, shape (n_cells, n_genes)."""
    from scipy.sparse import csr_array

    with prefix_errors_with_path(path):
        stored = load_matrix_market(ByteSource(path))
        if stored.shape not in ((n_genes, n_cells), (n_cells, n_genes)):
            raise InputError(
                create_message(
                    "The matrix has {rows:row/rows} and {columns:column/columns}, but the files beside it "
                    "list {genes:gene/genes} and {cells:barcode/barcodes}, one on each line with no header.",
                    rows=stored.shape[0],
                    columns=stored.shape[1],
                    genes=n_genes,
                    cells=n_cells,
                )
            )
    return csr_array(stored.T if stored.shape == (n_genes, n_cells) else stored)


def _read_rows(path: Path) -> list[list[str]]:
    """Read the non-empty rows of a gene or barcode list, with whitespace normalised."""
    with (
        prefix_errors_with_path(path),
        io.TextIOWrapper(ByteSource(path).open(), "utf-8-sig", newline="") as file,
    ):
        lines = list(file)
    # A spreadsheet may have saved it with another separator.
    separator = next((candidate for candidate in "\t;," if lines and candidate in lines[0]), "\t")
    rows = ([" ".join(cell.split()) for cell in row] for row in csv.reader(lines, delimiter=separator))
    return [row for row in rows if any(row)]


def _read_genes(path: Path) -> pd.DataFrame:
    """Read a feature list, identifying its columns by content.

    Cell Ranger writes the ID, the symbol and, from version 3, the type. Other programs use other orders.
    """
    columns = [np.array(cells, object) for cells in zip_longest(*_read_rows(path), fillvalue="")]
    is_type = [np.isin(column, GENE_TYPES).any() for column in columns]
    types = next(compress(columns, is_type), "")
    names = [
        column
        for column, is_type_column in zip(columns, is_type, strict=True)
        if not is_type_column and _is_mostly_unique(column)
    ]
    names = names or columns[:1] or [np.empty(0, object)]
    # On a tie, the second column is the symbol.
    symbols = min([*names[1:2], names[0], *names[2:]], key=_score_identifier_likeness)
    return _build_feature_frame(
        next((column for column in names if column is not symbols), symbols), symbols, types
    )


def _is_mostly_unique(column: np.ndarray) -> bool:
    """Return whether most values are distinct, as names are and feature types or chromosomes are not."""
    filled = column[column != ""]
    return len(set(filled)) > len(filled) / 2


def _score_identifier_likeness(column: np.ndarray) -> int:
    """Return 2 for plain numbers, 1 for Ensembl IDs and 0 for gene symbols."""
    sample = column[:: len(column) // 1000 + 1]
    match_counts = (
        sum(bool(pattern.fullmatch(cell)) for cell in sample)
        for pattern in (NUMBER_PATTERN, ACCESSION_PATTERN)
    )
    return sum(count > len(sample) / 2 for count in match_counts)


def _build_feature_frame(ids: np.ndarray, symbols: np.ndarray, types: np.ndarray | str) -> pd.DataFrame:
    names = pd.Index(np.where(symbols == "", ids, symbols))
    return pd.DataFrame({"id": ids, "feature_types": types}, names)


def list_genomes(file: h5py.File) -> list[str]:
    """Return the matrix groups: one per genome in Cell Ranger 2, or only "matrix" in later releases."""
    return [name for name in file if f"{name}/barcodes" in file and f"{name}/indptr" in file]


def read_h5(file: h5py.File, path: Path, request: ReadRequest) -> Table:
    """Read the genome that `layer` selects from the open `file`. Raise `Question` if it is ambiguous."""
    genomes, requested_genome = list_genomes(file), request.options.layer
    if requested_genome is None and len(genomes) > 1:
        answers = [Answer(create_message("Read {name}", name=name), {"layer": name}) for name in genomes]
        raise Question([create_message("The file holds the counts for several genomes.")], answers)
    require_valid_name(requested_genome or genomes[0], genomes, create_message("layer"))
    group = file[requested_genome or genomes[0]]
    if "features" in group:
        genes = _build_feature_frame(
            *(read_h5_array(group["features"][name]) for name in ("id", "name", "feature_type"))
        )
    else:
        genes = _build_feature_frame(read_h5_array(group["genes"]), read_h5_array(group["gene_names"]), "")
    # A CSC matrix of genes x cells is a CSR matrix of cells x genes.
    values = read_h5_sparse(group, read_h5_array(group["shape"])[::-1], is_csr=True, path=path)
    return build_gene_table(
        values, pd.DataFrame(index=pd.Index(read_h5_array(group["barcodes"]))), genes, has_raw_counts=True
    )
