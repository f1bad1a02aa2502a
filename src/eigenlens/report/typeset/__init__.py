"""Format-independent layout of text, numbers and tables."""
