"""Colours, shapes and palettes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgb

from eigenlens import InputError, analyze
from eigenlens.plots.canvas.style import FAINT_COLOR, PALETTE
from tests.plots.chart_helpers import get_texts, make_grouped_data


def get_sample_styles(analysis, ax):
    """Return each sample's colour, marker shape and colour bar value, as drawn on `ax`."""
    styles = {}
    for collection in (artist for artist in ax.collections if isinstance(artist, PathCollection)):
        collection.update_scalarmappable()
        xy, numbers = collection.get_offsets(), collection.get_array()
        for index, color in enumerate(np.broadcast_to(collection.get_facecolors(), (len(xy), 4))):
            row = np.abs(analysis.scores["PC1"].to_numpy() - xy[index, 0]).argmin()
            styles[row] = (
                to_hex(color),
                collection.get_paths()[0].vertices.tobytes(),
                np.nan if numbers is None else numbers[index],
            )
    assert len(styles) == len(analysis.scores)
    return pd.DataFrame(
        [styles[row] for row in sorted(styles)], analysis.scores.index, ["color", "shape", "number"]
    )


def has_same_partition(first, second):
    return np.array_equal(pd.factorize(np.asarray(first))[0], pd.factorize(np.asarray(second))[0])


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts() if text.get_text()]


@pytest.fixture(scope="module")
def frame():
    return make_grouped_data(36).assign(sex=np.repeat(["f", "m"], 18))


@pytest.fixture(scope="module")
def analysis(frame):
    return analyze(frame, 2)


@pytest.mark.parametrize("chart", ["scores", "biplot"])
def test_color_and_shape_encode_separate_factors(analysis, frame, chart):
    ax = getattr(analysis.plot, chart)(color="group", shape="sex")
    styles = get_sample_styles(analysis, ax)
    assert has_same_partition(styles["color"], frame["group"])
    assert has_same_partition(styles["shape"], frame["sex"])
    assert get_legend_labels(ax) == ["group", "a", "b", "c", "sex", "f", "m"]


def test_shape_combines_with_numeric_absent_or_identical_color(analysis, frame):
    styles = get_sample_styles(analysis, analysis.plot.scores(color="v1", shape="sex"))
    np.testing.assert_allclose(styles["number"], frame["v1"])
    assert has_same_partition(
        styles["color"][frame["v1"].idxmax()] == styles["color"], frame["v1"] == frame["v1"].max()
    )
    assert has_same_partition(styles["shape"], frame["sex"])
    assert get_sample_styles(analysis, analysis.plot.scores(color=False, shape="sex"))["color"].nunique() == 1
    assert get_legend_labels(analysis.plot.scores(color="sex", shape="sex")) == ["f", "m"]
    assert get_sample_styles(analysis, analysis.plot.scores(shape=False))["shape"].nunique() == 1
    assert has_same_partition(
        get_sample_styles(analysis, analysis.plot.scores(shape="group"))["color"], frame["sex"]
    )


def test_times_get_ordered_colors_and_batches_categorical_colors(frame):
    sheet = pd.DataFrame(
        {"minute": np.tile([120, 0, 5, 15, 30, 60], 6), "batch": np.tile([1, 2, 3], 12)}, frame.index
    )
    analysis = analyze(frame, 2, annotations=sheet)
    ax = analysis.plot.scores(color="minute")
    assert get_legend_labels(ax) == ["0", "5", "15", "30", "60", "120"]
    colors = np.array(
        list(map(to_rgb, get_sample_styles(analysis, ax)["color"].groupby(sheet["minute"]).first()))
    )
    assert (np.diff(colors @ [0.299, 0.587, 0.114]) > 0).all()
    assert np.linalg.norm(np.diff(colors, axis=0), axis=1).min() > 0.2
    assert set(get_sample_styles(analysis, analysis.plot.scores(color="batch"))["color"]) == set(
        map(str.lower, PALETTE[:3])
    )


def test_integer_rating_gets_ordered_colors(frame):
    ratings = frame.assign(v0=np.tile([1, 2, 3, 4], 9))
    analysis = analyze(ratings, 2, keep=["v0"])
    colors = get_sample_styles(analysis, analysis.plot.scores(color="v0"))["color"][:4]
    assert (np.diff([np.dot(to_rgb(color), [0.299, 0.587, 0.114]) for color in colors]) > 0).all()


def test_many_dates_use_colorbar(analysis):
    ax = analysis.plot.scores(color=pd.Series(pd.date_range("2024-03-01", periods=36), name="day"))
    assert get_sample_styles(analysis, ax)["number"].tolist() == list(range(36))
    assert "day: days from 2024-03-01" in get_texts(ax)


@pytest.mark.parametrize(
    ("palette", "colors"),
    [
        ("set2", colormaps["Set2"].colors[:3]),
        (["red", "#123456", (0, 1, 0)], ["red", "#123456", (0, 1, 0)]),
        ({"c": "red", "a": "k", "b": "grey", "elsewhere": "blue"}, ["k", "grey", "red"]),
        ({"b": PALETTE[0]}, [PALETTE[1], PALETTE[0], PALETTE[2]]),
        ("black", ["k"] * 3),
    ],
)
def test_palette_sets_group_colors(analysis, palette, colors):
    assert get_sample_styles(analysis, analysis.plot.scores(color="group", palette=palette))["color"][
        :3
    ].tolist() == list(map(to_hex, colors))


def test_numeric_palette_is_ascending_and_excludes_white(analysis, frame):
    colors = get_sample_styles(analysis, analysis.plot.scores(color="v0", palette=["blue", "red"]))["color"]
    assert colors[[frame["v0"].idxmin(), frame["v0"].idxmax()]].tolist() == ["#0000ff", "#ff0000"]
    assert (
        max(get_sample_styles(analysis, analysis.plot.scores(color="v0", palette="Greys"))["color"])
        < "#e0e0e0"
    )


def test_series_aligns_by_label_and_list_by_position(frame):
    analysis = analyze(frame, 2, exclude_rows=["s3"])
    expected = frame["v2"].drop("s3")
    for values in (
        frame["v2"][::-1],
        frame["v2"].tolist(),
        expected.to_numpy(),
        frame["v2"].reset_index(drop=True),
    ):
        np.testing.assert_allclose(
            get_sample_styles(analysis, analysis.plot.scores(color=values))["number"], expected
        )
    assert (
        get_sample_styles(analysis, analysis.plot.scores(color=frame["group"][1:]))["color"]["s0"]
        == FAINT_COLOR.lower()
    )


def test_row_numbers_are_one_based_for_files_and_zero_based_for_frames(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    analysis, unlabelled = analyze(tmp_path / "t.csv", 2, exclude_rows=["#36"]), frame.reset_index(drop=True)
    np.testing.assert_allclose(
        get_sample_styles(analysis, analysis.plot.scores(color=unlabelled["v0"]))["number"],
        unlabelled["v0"][:35],
    )
    for subset in (unlabelled[::-1], unlabelled[10:], unlabelled[:20]):
        analysis = analyze(subset, 2)
        np.testing.assert_allclose(
            get_sample_styles(analysis, analysis.plot.scores(color=unlabelled["v0"]))["number"], subset["v0"]
        )


def test_panel_data_accepts_own_scores_as_color(examples):
    analysis = analyze(examples / "regions_panel.csv", 2, missing="drop")
    np.testing.assert_allclose(
        get_sample_styles(analysis, analysis.plot.scores(color=analysis.scores["PC2"][::-1]))["number"],
        analysis.scores["PC2"],
    )


def test_color_by_excluded_gene_is_normalized(examples):
    top_genes, all_genes = (
        analyze(examples / "counts.csv", 2, counts=True, top=top) for top in (20, 100_000)
    )
    for gene in (top_genes.data.columns[0], all_genes.data.columns.difference(top_genes.data.columns)[0]):
        ax = top_genes.plot.scores(color=gene)
        np.testing.assert_allclose(get_sample_styles(top_genes, ax)["number"], all_genes.data[gene])
        assert f"{gene} (normalised, log)" in get_texts(ax)


def test_color_by_variable_applies_missing_codes_and_log(frame):
    table = np.exp(frame.iloc[:, :6])
    table.iloc[4, 0] = -99
    analysis = analyze(table, 2, log=True, top=2, missing_codes=[-99], missing="impute")
    for name in table:
        expected = np.log2(table[name].where(table[name] > 0))
        np.testing.assert_allclose(
            get_sample_styles(analysis, analysis.plot.scores(color=name))["number"], expected
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "v0"}, "'v0' has 36 values"),
        ({"shape": "sxe"}, "Did you mean 'sex'"),
        ({"color": [1, 2]}, "2 values for 36 samples"),
        ({"color": pd.Series([1, 2], ["x", "y"])}, "labels as its index"),
        ({"color": np.ones((36, 2))}, "2 dimensions"),
        ({"palette": "virdis"}, "Did you mean 'viridis'"),
        ({"palette": ["red", "blue"]}, "palette.* 2 colours.* 3 groups"),
        ({"palette": ["red", "bleu", "k"]}, "'bleu' in palette"),
        ({"palette": {"aa": "red"}}, "Unknown group 'aa'"),
        ({"palette": {"a": "red"}, "color": "v0"}, "palette.* groups a "),
        ({"palette": 3}, "a list of colours"),
    ],
)
def test_invalid_style_options_raise_input_error(analysis, options, message):
    with pytest.raises(InputError, match=message):
        analysis.plot.scores(**options)
