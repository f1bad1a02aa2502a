"""One renderer for each medium."""
