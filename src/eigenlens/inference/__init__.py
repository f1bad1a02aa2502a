"""Infer the role of each row and column of a table, whether it is in memory, streamed or distributed."""
