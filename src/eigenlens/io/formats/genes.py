"""Build tables of cells x genes, for AnnData and 10x Genomics data."""

import numpy as np
import pandas as pd

from eigenlens.io.formats.matrix import check_matrix
from eigenlens.io.grid.cells import format_cell
from eigenlens.io.grid.labels import deduplicate_row_labels
from eigenlens.io.grid.layout import NO_ROWS_MESSAGE
from eigenlens.io.grid.names import deduplicate_names, deduplicate_variable_names
from eigenlens.io.lazy import TableValues, load_if_lazy
from eigenlens.io.table import FeatureMetadata, Table
from eigenlens.utils.containers import find_nested_columns
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

GENE_TYPES = ("Gene Expression", "GEX")


def build_gene_table(
    values: TableValues, cells: pd.DataFrame, genes: pd.DataFrame, has_raw_counts: bool = False
) -> Table:
    """Build a table of `values`, shape (n_cells, n_genes).

    `cells` and `genes` hold the metadata and are indexed by name, like AnnData's `obs` and `var`.
    """
    check_matrix(values)
    if values.shape != (len(cells), len(genes)):
        raise InputError(
            create_message(
                "The matrix is {row_count:,} cells x {column_count:,} genes, but it has names for "
                "{cell_count:,} x {gene_count:,}.",
                row_count=values.shape[0],
                column_count=values.shape[1],
                cell_count=len(cells),
                gene_count=len(genes),
            )
        )
    if not all(values.shape):
        raise InputError(NO_ROWS_MESSAGE)
    names, notes = deduplicate_variable_names(map(format_cell, genes.index.tolist()))
    cells = cells.drop(columns=find_nested_columns(cells))
    # An annotation may have the same name as a gene.
    annotation_names = deduplicate_names([*names, *map(str, cells.columns)])[0][len(names) :]
    variables = pd.Index(names)
    table = Table(
        load_if_lazy(values).astype(np.uint8) if values.dtype.kind == "b" else values,
        cells.index,
        variables,
        cells.set_axis(annotation_names, axis=1).copy(),
        notes=notes,
        has_only_measurements=True,
        features=FeatureMetadata(
            _find_non_gene_features(genes, variables), _find_highly_variable(genes, variables), has_raw_counts
        ),
    )
    return deduplicate_row_labels(table)


def _find_non_gene_features(genes: pd.DataFrame, names: pd.Index) -> dict[str, list[str]]:
    """Group the `names` that are not genes by feature type, if any feature is typed as a gene."""
    column = genes.get("feature_types", genes.get("feature_type"))
    if column is None or not column.isin(GENE_TYPES).any():
        return {}
    types = column.dropna().unique().tolist()
    return {
        str(feature_type): names[column.isin([feature_type])].tolist()
        for feature_type in types
        if feature_type not in (*GENE_TYPES, "")
    }


def _find_highly_variable(genes: pd.DataFrame, names: pd.Index) -> pd.Index | None:
    if "highly_variable" not in genes:
        return None
    flagged_genes = names[genes["highly_variable"].astype(object).isin([True, "True", "TRUE"])]
    return flagged_genes if len(flagged_genes) > 1 else None
