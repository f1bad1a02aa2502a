"""Figure formats and layout for publication."""

import pickle
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_pdf import PdfPages
from PIL import Image

from eigenlens import analyze
from eigenlens.plots import render_chart
from eigenlens.plots.canvas import fonts
from eigenlens.plots.canvas.encoding import encode_figure
from eigenlens.plots.canvas.figures import create_axes
from eigenlens.plots.canvas.settings import get_default_style, override_rc_params
from tests.plots.chart_helpers import CHARTS, get_texts, make_grouped_data


@pytest.fixture(scope="module")
def plot():
    frame = make_grouped_data(groups=("untreated control", "low dose", "high dose")).assign(
        sex=["f", "m"] * 20
    )
    return analyze(frame, 2, directions="higher").plot


def save_and_read(draw, method, path):
    if method == "path":
        draw(path=path)
    else:
        ax = draw(ax=pyplot.subplots()[1] if method == "own axes" else None)
        ax.figure.savefig(path)
    return path.read_bytes()


def get_embedded_font_signatures(pdf):
    """Return the first four bytes of each embedded font, which identify its outline format."""
    streams = re.findall(rb"/Length1 \d+[^>]*>>\s*stream\n(.*?)endstream", pdf, re.DOTALL)
    return {zlib.decompress(stream)[:4] for stream in streams}


@pytest.mark.parametrize("method", ["path", "savefig", "own axes"])
def test_pdf_embeds_truetype_and_svg_keeps_text(plot, method, tmp_path):
    pdf = save_and_read(plot.scores, method, tmp_path / "a.pdf")
    assert b"/Type3" not in pdf
    assert get_embedded_font_signatures(pdf) == {b"\0\1\0\0"}
    svg = ElementTree.fromstring(save_and_read(plot.scores, method, tmp_path / "a.svg"))
    assert "low dose" in [text.text for text in svg.findall(".//{*}text")]


def test_chinese_font_is_embedded_as_truetype(examples, tmp_path):
    if not fonts.find_cjk_families("zh"):
        pytest.skip("no Chinese font is installed")
    ax = analyze(examples / "credit.csv").plot.loadings(lang="zh", path=tmp_path / "a.pdf")
    assert get_embedded_font_signatures((tmp_path / "a.pdf").read_bytes()) == {b"\0\1\0\0"}
    assert ax.title.get_fontproperties().get_file() is None


def test_figure_supports_pickle_and_pdfpages(plot, tmp_path):
    figure = pickle.loads(pickle.dumps(plot.scores(shape="sex").figure))
    with PdfPages(tmp_path / "a.pdf") as pages:
        pages.savefig(figure)
    assert b"/Type3" in (tmp_path / "a.pdf").read_bytes()  # PdfPages uses the global font type.


def test_tiff_is_compressed_rgb_at_600_dpi(plot, tmp_path):
    plot.scree(ax=pyplot.subplots(figsize=(3.35, 2.5))[1], path=tmp_path / "a.tif")
    with Image.open(tmp_path / "a.tif") as image:
        assert (image.mode, image.size, image.info["dpi"]) == ("RGB", (2010, 1500), (600, 600))
        assert image.info["compression"] == "tiff_lzw"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chart", CHARTS)
@pytest.mark.parametrize("layout", ["constrained", "no layout", "tight layout", "resized"])
def test_single_column_figure_is_not_clipped(plot, chart, layout):
    options = {"scores": {"shape": "sex"}, "weights": {"intervals": False}, "ranks": {"intervals": False}}
    ax = (
        None
        if layout == "resized"
        else pyplot.subplots(figsize=(3.35, 3), layout=layout if " " not in layout else None)[1]
    )
    ax = getattr(plot, chart)(ax=ax, **options.get(chart, {}))
    ax.figure.set_size_inches(3.35, 3)
    if layout == "tight layout":
        ax.figure.tight_layout()
    get_texts(ax)
    page = ax.figure.bbox.padded(0.5)
    texts = [text for text in [*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label] if text.get_text()]
    artists = [*texts, ax.get_legend(), *ax.figure.axes]
    for artist in (artist for artist in artists if artist and artist.get_visible()):
        box = artist.get_tightbbox() if artist in ax.figure.axes else artist.get_window_extent()
        assert page.contains(*box.min), artist
        assert page.contains(*box.max), artist


@pytest.fixture
def fallback_font(monkeypatch):
    """Use DejaVu Sans, which is wider than Arial and is the only font on a minimal system."""
    monkeypatch.setattr(fonts, "LATIN_FAMILIES", ())
    fonts.find_latin_families.cache_clear()
    yield
    fonts.find_latin_families.cache_clear()


@pytest.mark.usefixtures("fallback_font")
@pytest.mark.parametrize("width", [2.6, 2.9, 3.1, 3.2, 3.35, 3.6])
def test_note_wrapped_by_tight_layout_is_not_clipped(plot, width):
    figure, ax = pyplot.subplots(figsize=(width, 3))
    plot.scree(ax=ax, parallel=False)
    figure.tight_layout()
    figure.canvas.draw()
    (note,) = (text for text in ax.texts if text.get_text().startswith("Kept"))
    assert (note.get_window_extent().min >= 0).all()
    assert (note.get_window_extent().max <= figure.bbox.max).all()


@pytest.mark.parametrize("loc", ["center", "left"])
def test_user_title_replaces_default_above_notes(plot, loc):
    assert "Scores" not in get_texts(plot.scores(ax=pyplot.subplots()[1]))
    ax = plot.scores(labels=False)
    assert "Scores" in get_texts(ax)
    title = ax.set_title("Mine", loc=loc)
    assert "Scores" not in get_texts(ax)
    assert title.get_window_extent().y0 >= max(note.get_window_extent().y1 for note in ax.texts)


def test_render_leaves_rcparams_of_other_threads_unchanged(plot):
    def draw_scree(ax):
        plot.scree(ax=ax, parallel=False)
        with ThreadPoolExecutor() as other:
            snapshots.append(other.submit(lambda: dict(matplotlib.rcParams)).result())
            other.submit(matplotlib.rcParams.update, {"lines.linewidth": 7}).result()

    with matplotlib.rc_context({"axes.facecolor": "black", "lines.linewidth": 7}):
        original, snapshots = dict(matplotlib.rcParams), []
        with ThreadPoolExecutor(3) as pool:
            assert len(set(pool.map(lambda _: render_chart(draw_scree, "svg"), range(3)))) == 1
        assert snapshots == [original] * 3
        assert dict(matplotlib.rcParams) == original
        matplotlib.rcParams["lines.linewidth"] = 1
        render_chart(draw_scree, "svg")
        assert matplotlib.rcParams["lines.linewidth"] == 7  # A concurrent change is preserved.
    assert type(matplotlib.rcParams) is matplotlib.RcParams


def test_rendered_svg_matches_savefig_layout():
    plots = analyze(make_grouped_data()).plot
    with override_rc_params(get_default_style()):
        ax = create_axes(on_screen=False)
        expected = encode_figure(plots.biplot(ax=ax).figure, "svg", 72)
    assert render_chart(lambda ax: plots.biplot(ax=ax), "svg") == expected
