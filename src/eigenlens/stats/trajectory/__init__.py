"""Fit principal curves, and test whether the samples follow one."""
