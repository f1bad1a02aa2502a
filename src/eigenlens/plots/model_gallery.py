"""`load(path).plot`: the charts that need no fitted rows, and so work with a saved model."""

from collections.abc import Callable, Hashable, Sequence

from matplotlib.axes import Axes

from eigenlens import results
from eigenlens.io.types import DataSource
from eigenlens.options.report import DEFAULT_ALPHA
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.figures import get_figure_format, provide_axes, save_chart
from eigenlens.plots.charts.alarm import draw_alarm
from eigenlens.plots.charts.images import draw_component_images, draw_rebuilt_images
from eigenlens.plots.charts.monitoring import draw_monitoring
from eigenlens.results import FitResult, Predictor
from eigenlens.utils.errors import require_language
from eigenlens.utils.paths import PathLike


class ModelPlots:
    """`ax`, `lang` and `path` are as in `Plots`. Without `new`, an analysis draws its fitted rows."""

    def __init__(self, source: FitResult | Predictor) -> None:
        self._source = source

    def monitoring(
        self,
        new: DataSource | None = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        ax: Axes | None = None,
        lang: str = "en",
        path: PathLike | None = None,
    ) -> Axes:
        """Draw control charts of T² and Q against the rows' dates or order. Return the axes of T²."""

        def draw_chart(canvas: Canvas, source: FitResult | Predictor) -> None:
            draw_monitoring(
                canvas, results.build_monitoring_history(results.detect_outliers(source, new, alpha))
            )

        return self._draw_chart(ax, lang, path, draw_chart)

    def alarm_contributions(
        self,
        new: DataSource | None = None,
        sample: Hashable = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        ax: Axes | None = None,
        lang: str = "en",
        path: PathLike | None = None,
    ) -> Axes:
        """Draw the variables' contributions to T² and Q in the row `sample`, by default the most extreme."""

        def draw_chart(canvas: Canvas, source: FitResult | Predictor) -> None:
            draw_alarm(canvas, results.explain_alarm(results.detect_outliers(source, new, alpha), sample))

        return self._draw_chart(ax, lang, path, draw_chart)

    def component_images(
        self, n: int | None = None, *, ax: Axes | None = None, lang: str = "en", path: PathLike | None = None
    ) -> Axes:
        """Draw the mean image and the first `n` components of an image stack."""
        return self._draw_chart(ax, lang, path, draw_component_images, n)

    def rebuilt_images(
        self,
        new: DataSource | None = None,
        samples: int | Sequence[Hashable] | None = None,
        *,
        ax: Axes | None = None,
        lang: str = "en",
        path: PathLike | None = None,
    ) -> Axes:
        """Draw images with their reconstructions and residuals. `samples` is a count or a list of labels."""
        return self._draw_chart(ax, lang, path, draw_rebuilt_images, new, samples)

    def _draw_chart(
        self, ax: Axes | None, lang: str, path: PathLike | None, draw: Callable[..., None], *options: object
    ) -> Axes:
        require_language(lang)
        if path is not None:
            get_figure_format(path)
        with provide_axes(ax, on_screen=path is None) as axes:
            draw(Canvas(axes, lang), self._source, *options)
        if path is not None:
            save_chart(axes, path, self._source.metadata.paths if isinstance(self._source, FitResult) else ())
        return axes
