"""Settings for merging per-rank shards and naming their channels."""

from runsift.settings.base import Section


class ShardSettings(Section):
    pass
