"""Convert rows of cells to a table: find the header, the body, and the numeric columns."""
