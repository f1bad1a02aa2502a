"""Indicator weights, composite scores, and their bootstrap intervals."""
