"""Which checkpoint to take, and whether one run is better than another.

runs -> tasks (primary) -> standings (checkpoints, labels) -> baselines -> pairs (steps, evidence, seeds).
"""

from runsift.compare.tables import build

__all__ = ["build"]
