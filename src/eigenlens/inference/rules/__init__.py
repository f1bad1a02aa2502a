"""Inference rules. Each returns decisions, or ambiguities that the user must resolve."""
