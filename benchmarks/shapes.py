"""Noisy loops and open paths, on which `benchmarks.quality` measures the loop detection rate."""

import numpy as np


def _make_polar_points(turns, radius=1.0):
    return np.column_stack([radius * np.cos(2 * np.pi * turns), radius * np.sin(2 * np.pi * turns)])


def _interpolate_corners(t, *corners):
    """Interpolate along straight lines from corner to corner, at constant speed."""
    corners = np.array(corners, float)
    lengths = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    return np.column_stack([np.interp(t * lengths[-1], lengths, column) for column in corners.T])


# Each maps times from 0 to 1 to points about 1 from their centre. The test's thresholds were chosen on
# LOOPS and OPEN, with other seeds. The UNSEEN shapes served only to compare rules for under 100 samples.
LOOPS = {
    "circle": _make_polar_points,
    "ellipse": lambda t: _make_polar_points(t) * [1.4, 0.7],
    "uneven circle": lambda t: _make_polar_points(t + 0.06 * np.sin(2 * np.pi * t)),
    "saddle": lambda t: np.column_stack([_make_polar_points(t), 0.5 * np.cos(4 * np.pi * t)]),
}
OPEN = {
    "half circle": lambda t: _make_polar_points(0.5 * t),
    "arc of 0.75": lambda t: _make_polar_points(0.75 * t),
    "arc of 0.85": lambda t: _make_polar_points(0.85 * t),
    "spiral of 1 turn": lambda t: _make_polar_points(t, 0.5 + t),
    "spiral of 1.5 turns": lambda t: _make_polar_points(1.5 * t, 0.4 + t),
    "spiral of 2 turns": lambda t: _make_polar_points(2 * t, 0.3 + 1.3 * t),
    "helix": lambda t: np.column_stack([_make_polar_points(1.3 * t), 2 * t]),
    "three clusters": lambda t: _make_polar_points(np.floor(3 * t) / 3) + 0.2 * _make_polar_points(17 * t),
}
UNSEEN_LOOPS = {
    "square": lambda t: _interpolate_corners(t, (1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)),
    "egg": lambda t: _make_polar_points(t, 1 + 0.3 * np.cos(2 * np.pi * t)) * [1.2, 0.9],
    "two laps": lambda t: _make_polar_points(2 * t),
    "waves of genes": lambda t: np.exp(2 * np.cos(2 * np.pi * (t[:, None] - np.arange(8) / 8))) / 6,
}
UNSEEN_OPEN = {
    "horseshoe": lambda t: _interpolate_corners(t, (-0.7, 1), (-1, -0.5), (0, -1), (1, -0.5), (0.7, 1)),
    "letter S": lambda t: np.column_stack([np.sin(2 * np.pi * t), 3 * t]),
    "gradient of genes": lambda t: np.exp(-(((t[:, None] - np.linspace(0, 1, 8)) / 0.2) ** 2)),
    "widening spiral": lambda t: _make_polar_points(1.75 * t, 0.4 * 4**t),
    "spiral of 1.25 turns": lambda t: _make_polar_points(-1.25 * t, 1.5 - t) * [1.2, 0.9],
    "rise and fade": lambda t: 2.5 * np.column_stack([np.sin(2.7 * t**0.7), 0.5 * t]),
    "fork": lambda t: 2.5 * np.column_stack([t, np.maximum(t - 0.4, 0) * (-1) ** np.arange(len(t))]),
}
FAMILIES = {"loop": LOOPS, "open": OPEN, "unseen loop": UNSEEN_LOOPS, "unseen open": UNSEEN_OPEN}


def sample_shape(shape, n, noise, seed):
    """Return rows of 10 variables at `n` random times, and those times."""
    rng = np.random.default_rng(seed)
    times = rng.random(n)
    points = shape(times)
    axes = np.linalg.qr(rng.normal(size=(10, points.shape[1])))[0]
    return points @ axes.T + noise * rng.normal(size=(n, 10)), times
