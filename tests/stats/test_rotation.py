from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens.options.report import RotationMethod
from eigenlens.stats.structure.rotation import compute_rotation_matrix


def align_rows(actual, expected):
    """Return `actual` with the row order and signs of `expected`, and the signed permutation applied."""
    distances = np.linalg.norm(np.abs(expected)[:, None] - np.abs(actual), axis=2)
    permutation = np.eye(len(actual))[distances.argmin(axis=1)] * np.sign(expected @ actual.T)
    return permutation @ actual, permutation


def test_rotations_match_recorded_spss_output(reference):
    loadings = reference.read_frame("ids2_unrotated_loadings").to_numpy().T
    spss = {
        name: np.transpose(matrix) for name, matrix in reference.read_expected("ids2_spss_rotations").items()
    }
    varimax, pattern = np.array(spss["varimax_loadings"]), np.array(spss["promax_pattern"])
    assert_allclose(align_rows(compute_rotation_matrix(loadings) @ loadings, varimax)[0], varimax, atol=0.002)
    rotation = compute_rotation_matrix(loadings, "promax")
    actual, permutation = align_rows(rotation @ loadings, pattern)
    assert_allclose(actual, pattern, atol=0.002)
    assert_allclose(
        permutation @ np.linalg.inv(rotation @ rotation.T) @ permutation.T,
        spss["promax_correlations"],
        atol=0.002,
    )


@pytest.mark.parametrize("method", ["varimax", "quartimax"])
def test_orthogonal_rotation_matches_grid_search(method):
    loadings = np.random.default_rng(0).standard_normal((2, 9)) + 0.5
    angles = np.linspace(0, np.pi / 2, 20_001)
    rotations = np.moveaxis([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]], 2, 0)

    def compute_criterion(rotated):
        return (np.var(rotated**2, axis=-1) if method == "varimax" else np.mean(rotated**4, axis=-1)).sum(-1)

    actual = compute_criterion(compute_rotation_matrix(loadings, method, normalize=False) @ loadings)
    assert actual == pytest.approx(compute_criterion(rotations @ loadings).max(), rel=1e-7)


@pytest.mark.parametrize("method", get_args(RotationMethod))
def test_rotation_recovers_simple_structure(method):
    simple = np.kron(np.eye(3), [0.9, 0.7, -0.6])
    simple = np.column_stack([simple, np.zeros(3)])
    mixed = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 3)))[0] @ simple
    assert_allclose(align_rows(compute_rotation_matrix(mixed, method) @ mixed, simple)[0], simple, atol=1e-7)


@pytest.mark.parametrize("method", get_args(RotationMethod))
@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_rotation_is_invariant_to_loading_scale(method, scale):
    loadings = np.random.default_rng(0).standard_normal((3, 9))
    assert_allclose(
        compute_rotation_matrix(scale * loadings, method, False),
        compute_rotation_matrix(loadings, method, False),
        atol=1e-6,
    )


def test_varimax_converges_from_criterion_minimum():
    loadings = np.array([[0.8, 0.8], [0.6, -0.6]])
    assert np.abs(compute_rotation_matrix(loadings) @ loadings).max() == pytest.approx(1.4 / np.sqrt(2))


def test_batched_rotation_matches_individual_rotations():
    stack = np.random.default_rng(0).standard_normal((5, 4, 12))
    assert_allclose(
        compute_rotation_matrix(stack), [compute_rotation_matrix(loadings) for loadings in stack], atol=1e-12
    )
