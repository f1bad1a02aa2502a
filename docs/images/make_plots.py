"""Redraw the pictures of docs/plots.md and docs/why.md: python docs/images/make_plots.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from eigenlens import analyze
from eigenlens.plots.canvas import Canvas

IMAGE_DIRECTORY = Path(__file__).parent
EXAMPLES = IMAGE_DIRECTORY.parents[1] / "examples"

arrests = analyze(EXAMPLES / "usarrests.csv")
counts = analyze(EXAMPLES / "counts.csv", counts=True, annotations=EXAMPLES / "samples.csv")
credit = analyze(EXAMPLES / "credit.csv")
for name, ax in {
    "scree": arrests.plot.scree(),
    "scores": counts.plot.scores(color="condition", shape="batch", ellipses=False),
    "biplot": arrests.plot.biplot(labels=True),
    "loadings": credit.plot.loadings(),
    "ranks": credit.plot.ranks(),
}.items():
    ax.figure.savefig(IMAGE_DIRECTORY / f"{name}.png", dpi=150)

pump = analyze(EXAMPLES / "pump_normal.csv")
pump.plot.monitoring(EXAMPLES / "pump_new.csv", path=IMAGE_DIRECTORY / "monitoring.png")
pump.plot.alarm_contributions(EXAMPLES / "pump_new.csv", path=IMAGE_DIRECTORY / "alarm.png")

bivariate = analyze(EXAMPLES / "usarrests.csv", 1, columns=["Murder", "Assault"])
points = bivariate.model.model_.standardise(bivariate.data)
projections = bivariate.scores.to_numpy() @ bivariate.axes.to_numpy().T
figure = Figure(figsize=(10, 4.4), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=(2, 3))
left.plot(*np.stack([points, projections], axis=1).T, color="#999999", linewidth=0.7)
left.axline((0, 0), bivariate.axes["PC1"], color="#D55E00")
left.scatter(*points.T, s=16, color="#0072B2", zorder=3)
left.set(aspect="equal", xlim=(-2.4, 2.4), ylim=(-2.4, 2.4))
Canvas(left, "en").titles("", "Murder, standardised", "Assault, standardised")
bivariate.plot.scores(ax=right, labels=4).set(aspect="equal", ylim=(-1.85, 1.85))
for ax, title in ((left, "Projection on PC1"), (right, "Scores")):
    ax.set_title(title, loc="left", family=ax.xaxis.label.get_family())
figure.savefig(IMAGE_DIRECTORY / "why.png", dpi=130)
