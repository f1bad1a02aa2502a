"""Detect rows that aggregate other rows: totals, subtotals, means and other statistics."""
