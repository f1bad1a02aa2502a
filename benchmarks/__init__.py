"""Run each script from the root of the repository, as in `python -m benchmarks.dense`."""
