"""Each option, declared once. Nothing here imports NumPy or pandas, so that --help is quick.

A group of options is a `TypedDict`. Each key is annotated with its type, which editors and mypy read, and
with an `Option`, which gives its default, its validation, its flags and its help.
"""
