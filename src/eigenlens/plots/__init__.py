"""Static charts and the interactive score plot of an analysis."""

from eigenlens.plots.canvas.figures import render_chart
from eigenlens.plots.gallery import Plots

__all__ = ["Plots", "render_chart"]
