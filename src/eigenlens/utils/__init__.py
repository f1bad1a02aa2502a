"""Utilities that every layer may import. They stay valid on Python 3.12, since the engine uses them."""
