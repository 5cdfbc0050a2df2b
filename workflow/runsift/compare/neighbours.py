"""How much correlation between neighbouring samples adds to the variance of their mean."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_FEWEST_SAMPLES = 20
_SMALLEST_BLOCK = 4
# Each of the two checks takes about 1 in 100 independent channels for correlated.
_CHANCE = 0.01
_LAG_ONE_Z = 2.5


class Inflation(NamedTuple):
    """By channel. Where samples look independent, `factor` is 1 and `blocks` is infinite."""

    factor: NDArray[np.float64]
    blocks: NDArray[np.float64]

    def only(self, channels: NDArray[np.bool_]) -> "Inflation":
        return Inflation(np.where(channels, self.factor, 1), np.where(channels, self.blocks, np.inf))


@np.errstate(all="ignore")
def inflation(residuals: NDArray[np.float64]) -> Inflation:
    """The variance from means of consecutive blocks, over that from single rows, where the rows are related.

    Rows count as related if each resembles the next, or if the blocks differ more than chance allows.
    """
    from scipy.special import chdtri

    n, width = residuals.shape
    if n < _FEWEST_SAMPLES:
        return Inflation(np.ones(width), np.full(width, np.inf))
    blocks = min(n // _SMALLEST_BLOCK, max(10, round(1.4 * n ** (1 / 3))))
    sums = np.add.reduceat(residuals, np.arange(blocks) * n // blocks, axis=0)
    variance = np.einsum("ij,ij->j", residuals, residuals)
    ratio = (sums * sums).sum(axis=0) / variance * blocks / (blocks - 1) * (n - 1) / n
    lag_one = np.einsum("ij,ij->j", residuals[1:], residuals[:-1]) / variance
    related = (lag_one * np.sqrt(n) > _LAG_ONE_Z) | (ratio * (blocks - 1) > chdtri(blocks - 1, _CHANCE))
    return Inflation(np.maximum(ratio, 1), np.full(width, blocks)).only(related)
