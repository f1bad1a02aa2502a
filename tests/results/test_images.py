import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from eigenlens import InputError, analyze, load
from tests.factories import make_image_stack
from tests.report.helpers import build_report, collect_tables, get_section_titles


def compute_reference_svd(images, k):
    """Return the mean, the first `k` axes and the reconstructed images."""
    flat = images.reshape(len(images), -1).astype(float)
    mean = flat.mean(axis=0)
    axes = np.linalg.svd(flat - mean, full_matrices=False)[2][:k]
    return mean, axes, (mean + (flat - mean) @ axes.T @ axes).reshape(images.shape)


def create_axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 1), (9, 7, 3), (6, 5, 4), (3, 9, 7)])
def test_fitted_and_loaded_models_reconstruct_image_shape(shape, tmp_path):
    images, new = make_image_stack(shape), make_image_stack(shape, 4, seed=1)
    mean, vectors, expected = compute_reference_svd(images, 3)
    analysis = analyze(images, 3)
    analysis.save(tmp_path / "model.npz")
    model = pickle.loads(pickle.dumps(load(tmp_path / "model.npz")))
    assert_allclose(analysis.reconstruct(), expected, atol=1e-3)
    assert_allclose(np.concatenate(list(analysis.reconstruct_blocks())), expected, atol=1e-3)
    assert_allclose(model.inverse_transform(model.transform(images)), expected, atol=1e-3)
    expected_new = (mean + (new.reshape(4, -1) - mean) @ vectors.T @ vectors).reshape(new.shape)
    for predictor in (analysis, model):
        assert_allclose(np.abs(predictor.component_images()), np.abs(vectors).reshape(3, *shape), atol=1e-6)
        assert_allclose(predictor.reconstruct(new), expected_new, atol=1e-3)
        assert_allclose(predictor.reconstruct(new[2]), expected_new[2], atol=1e-3)
        assert len(predictor.plot.component_images(ax=create_axes()).images) == 4


def test_pixels_are_standardised_only_on_request():
    flat = make_image_stack().reshape(30, -1)
    assert_allclose(analyze(make_image_stack(), 2, scale=True).scores, analyze(flat, 2).scores)
    assert_allclose(analyze(make_image_stack(), 2).scores, analyze(flat, 2, scale=False).scores)


def test_reconstruction_with_excluded_pixels_and_images():
    images = make_image_stack().astype(float)
    images[3, 0] = 0  # the border is constant only without this image
    images[:, -1, -1] = np.nan
    analysis = analyze(images, None, exclude_rows=[3], exclude="x63")
    assert_allclose(analysis.reconstruct(), np.delete(images, 3, axis=0), atol=1e-8)
    first = analysis.plot.rebuilt_images(samples=[4], ax=create_axes()).images[0].get_array()
    assert_allclose(first * np.nanmax(images[4] - np.nanmin(images[4])), images[4] - np.nanmin(images[4]))


def test_plotted_images_share_scale_and_constant_pixels_are_grey():
    images = make_image_stack()
    analysis = analyze(images, 3)
    original, reconstructed, difference = (
        image.get_array() for image in analysis.plot.rebuilt_images(samples=[5], ax=create_axes()).images
    )
    low, span = images[5].min(), np.ptp(images[5])
    assert_allclose(low + span * original, images[5], atol=1e-4)
    assert_allclose(low + span * reconstructed, analysis.reconstruct()[5].clip(low, low + span), atol=1e-3)
    assert_allclose(span * (difference - 0.5), images[5] - analysis.reconstruct()[5], atol=1e-3)
    for image in analysis.plot.loadings(ax=create_axes()).images[1:]:
        assert_array_equal(image.get_array()[0], 0.5)


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 3)])
def test_image_files_match_array_input(shape, tmp_path):
    images = make_image_stack(shape)
    np.save(tmp_path / "stack.npy", images)
    np.savez_compressed(tmp_path / "stack.npz", images)
    pages = list(map(Image.fromarray, images))
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    for index, page in enumerate(pages):
        (directory := tmp_path / "folder" / "ab"[index // 15]).mkdir(parents=True, exist_ok=True)
        page.save(directory / f"{index}.png")
    (tmp_path / "folder" / "README.txt").write_text("Thirty images")
    expected = analyze(images, 3).reconstruct()
    for name in ("stack.npy", "stack.npz", "stack.tif", "folder"):
        analysis = analyze(tmp_path / name, 3)
        assert_allclose(analysis.reconstruct(), expected, atol=1e-6)
    assert analysis.annotations["folder"]["b/20"] == "b"
    assert_allclose(
        analysis.project(tmp_path / "folder" / "b" / "20.png").loc["20"],
        analysis.scores.loc["b/20"],
        atol=1e-6,
    )


def test_colour_model_accepts_greyscale_file(tmp_path):
    grey, analysis = make_image_stack()[0], analyze(make_image_stack((9, 7, 3)), 3)
    Image.fromarray(grey).save(tmp_path / "grey.png")
    assert_allclose(analysis.project(tmp_path / "grey.png"), analysis.project(np.dstack([grey] * 3)))


def test_invalid_image_input_raises(tmp_path):
    analysis = analyze(make_image_stack(), 2)
    for index, image in enumerate([*make_image_stack()[:2], make_image_stack((7, 9))[0]]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    for attempt, message in [
        (lambda: analyze(tmp_path), "2.png.*7 × 9.*9 × 7"),
        (lambda: analyze(tmp_path / "0.png"), "one image"),
        (lambda: analyze(make_image_stack((20, 3))), "one image"),
        (lambda: analyze(make_image_stack((5, 6, 7))), "30 × 5 × 6 × 7"),
        (lambda: analysis.project(make_image_stack((7, 9))), "7 × 9.*9 × 7"),
        (lambda: analysis.plot.rebuilt_images(samples=[99], ax=create_axes()), "sample.*'99'"),
        (lambda: analyze(make_image_stack()[:, 1]).component_images(), "needs images"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    (tmp_path / "1.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"1\.png cannot be read"):
        analyze(tmp_path)


def test_report_shows_images_instead_of_pixel_tables():
    analysis = analyze(make_image_stack((5, 5), n=60), 3)
    document = build_report(analysis)
    charts = {getattr(block, "chart_name", None) for section in document.sections for block in section.blocks}
    assert {"component_images", "rebuilt_images"} <= charts
    assert not {"Correlations", "Equations", "Indicator weights"} & set(get_section_titles(document))
    assert f"error of {analysis.compression().rmse:.3g}." in str(document)
    assert_allclose(collect_tables(analysis)["axes"], analysis.axes)


@pytest.mark.parametrize("white", [1, 255])
def test_uniform_mean_image_keeps_its_colour(white):
    images = white * np.random.default_rng(0).uniform(0, [0.9, 0.8, 0.6], (200, 8, 8, 3))
    mean = analyze(images, 2).plot.component_images(ax=create_axes()).images[0].get_array()
    assert_allclose(mean, images.mean(axis=0) / white, atol=1e-6)
