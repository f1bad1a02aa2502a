"""Percentile intervals over a stream of draws, storing only the extreme draws."""

import numpy as np

from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message

SPARE_CELLS = 2_000_000


class TailBuffer:
    """The smallest and largest draws so far of each of `size` statistics."""

    def __init__(self, size: int, n_draws: int, tail_probability: float, dtype: type = float) -> None:
        self.is_integer = np.issubdtype(dtype, np.integer)
        self.endpoint_rank = float(np.clip(tail_probability * (n_draws + 1), 1, (n_draws + 1) / 2))  # 1-based
        self.tail_size = min(n_draws, int(self.endpoint_rank * (2 if self.is_integer else 1)) + 1)
        capacity = min(n_draws, 2 * self.tail_size + max(self.tail_size, SPARE_CELLS // size))
        require_memory(size * capacity * np.dtype(dtype).itemsize, create_message("the bootstrap"))
        self.values: np.ndarray = np.empty((size, capacity), dtype)
        self.draw_count = 0

    def add_draws(self, draws: np.ndarray) -> None:
        """Add `draws`, shape (m, size), discarding the central values whenever the buffer is full."""
        while len(draws):
            if self.draw_count == self.values.shape[1]:
                self.values.sort()
                self.values[:, self.tail_size : 2 * self.tail_size] = self.values[:, -self.tail_size :]
                self.draw_count = 2 * self.tail_size
            batch, draws = np.split(draws, [self.values.shape[1] - self.draw_count])
            self.values[:, self.draw_count : self.draw_count + len(batch)] = batch.T
            self.draw_count += len(batch)

    def compute_interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds, each of shape (size,)."""
        values = self.values[:, : self.draw_count]
        values.sort()
        return self._compute_lower_bound(values[:, : self.tail_size]), -self._compute_lower_bound(
            -values[:, ::-1][:, : self.tail_size]
        )

    def _compute_lower_bound(self, sorted_draws: np.ndarray) -> np.ndarray:
        rank, fraction = divmod(self.endpoint_rank, 1)
        bound = sorted_draws[:, int(rank) - 1]
        if not self.is_integer:
            return bound + fraction * (sorted_draws[:, min(int(rank), self.tail_size - 1)] - bound)
        # Many integer draws equal the bound. Counting those as half (mid-p) avoids an overly wide interval.
        doubled_mid_rank = (sorted_draws < bound[:, None]).sum(axis=1) + (sorted_draws <= bound[:, None]).sum(
            axis=1
        )
        return bound + (doubled_mid_rank < 2 * rank - 1)
