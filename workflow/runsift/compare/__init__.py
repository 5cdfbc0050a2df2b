"""Which checkpoint to take, and whether one run is better than another.

runs -> tasks (directions, primary) -> standings (checkpoints, best_step, labels) -> baselines
-> recipes (seeds) and pairs (steps, evidence).
"""

from runsift.compare.tables import build

__all__ = ["build"]
