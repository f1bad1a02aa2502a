"""Subclasses of scikit-learn's `PCA`, `IncrementalPCA` and `TruncatedSVD` that fit on the exact engine."""

from eigenlens.sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from eigenlens.sklearn.onnx import register_onnx

__all__ = ["PCA", "IncrementalPCA", "TruncatedSVD", "register_onnx"]
