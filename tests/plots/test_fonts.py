import warnings

import pytest
from matplotlib import font_manager

from eigenlens import analyze
from eigenlens.plots import render_chart
from eigenlens.plots.canvas import fonts


@pytest.fixture
def cleared_font_caches():
    def clear_caches():
        fonts.find_cjk_families.cache_clear()
        fonts._warn_missing_font.cache_clear()

    clear_caches()
    yield
    clear_caches()


@pytest.fixture
def chinese_font():
    if not fonts.find_cjk_families("zh"):
        pytest.skip("no Chinese font is installed")


@pytest.mark.usefixtures("chinese_font")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("chart", "suffix"), [("biplot", "png"), ("loadings", "pdf"), ("weights", "svg")])
def test_user_savefig_renders_all_chinese_glyphs(examples, tmp_path, chart, suffix):
    ax = getattr(analyze(examples / "credit.csv").plot, chart)(lang="zh")
    ax.figure.savefig(tmp_path / f"chart.{suffix}")
    assert "能力" in [text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]]


@pytest.mark.usefixtures("cleared_font_caches")
def test_missing_cjk_font_warns_once_with_package_name(examples, monkeypatch):
    for group in ("SIMPLIFIED_FAMILIES", "TRADITIONAL_FAMILIES", "PAN_CJK_FAMILIES"):
        monkeypatch.setattr(fonts, group, ())
    plot = analyze(examples / "credit.csv").plot
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        render_chart(lambda ax: plot.biplot(ax=ax), "png")
        render_chart(lambda ax: plot.loadings(ax=ax), "png")
    assert len(caught) == 1
    assert "fonts-noto-cjk" in str(caught[0].message)


@pytest.mark.usefixtures("chinese_font", "cleared_font_caches")
def test_font_missing_from_matplotlib_cache_is_found(monkeypatch):
    cjk_families = {*fonts.SIMPLIFIED_FAMILIES, *fonts.TRADITIONAL_FAMILIES, *fonts.PAN_CJK_FAMILIES}
    cached_fonts = font_manager.fontManager.ttflist
    files = {font.fname for font in cached_fonts if font.name in cjk_families}
    monkeypatch.setattr(
        font_manager.fontManager, "ttflist", [font for font in cached_fonts if font.fname not in files]
    )
    assert fonts.find_cjk_families("zh")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("short", "short"),
        ("two\nlines\t\0here", "two lin…here"),
        ("abcdefghijklmnopqrstuvwxyz", "abcdefg…wxyz"),
        ("每百万人口高等院校毕业生数", "每百万…生数"),
    ],
)
def test_shorten_name_keeps_prefix_and_suffix(name, expected):
    assert fonts.shorten_name(name, 12) == expected
