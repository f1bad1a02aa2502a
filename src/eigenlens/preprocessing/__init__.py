"""Transformations from the selected rows and columns of a table to the values that are fitted."""
