"""Draws speed.png from the first table of docs/performance.md."""

from pathlib import Path

from matplotlib.figure import Figure

IMAGE_DIRECTORY = Path(__file__).parent
table = (
    (IMAGE_DIRECTORY.parent / "performance.md").read_text("utf-8").split("\n| Workload")[1].split("\n\n")[0]
)
rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()[2:]]

figure = Figure((7.5, 3), layout="constrained")
ax = figure.subplots()
bars = ax.barh([row[0] for row in rows], [float(row[4]) for row in rows], 0.7, color="#0072B2")
ax.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
ax.axvline(1, color="#444444", linewidth=0.8, linestyle=":")
ax.invert_yaxis()
ax.set_xlabel("Times as fast as the fastest equally accurate peer")
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(IMAGE_DIRECTORY / "speed.png", dpi=120)
