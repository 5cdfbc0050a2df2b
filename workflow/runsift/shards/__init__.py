"""From per-rank shards and per-example files to one exact partition for each data set and step.

files -> reading (text, plain, bulk) -> merge -> partition and statistics; `stage` decides what is due.
`examples` does the same for files with a column of ids.
"""

from runsift.shards.examples.stage import files_used
from runsift.shards.stage import update

__all__ = ["files_used", "update"]
