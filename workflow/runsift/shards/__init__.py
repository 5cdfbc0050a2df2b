"""From per-rank shards to one exact partition for each data set and step, with its statistics.

files -> reading (text, plain, bulk) -> merge -> partition and statistics; `stage` decides what is due.
"""

from runsift.shards.stage import update

__all__ = ["update"]
