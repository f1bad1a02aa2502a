"""Data that is ready to fit: in memory, streamed, or a covariance matrix."""
