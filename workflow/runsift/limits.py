"""Sizes past which input is refused, so that a hostile or corrupt file cannot exhaust a job."""

LINE_BYTES = 16 * 2**20
RECORD_BYTES = 256 * 2**20
SHARD_LINES = 2_000_000
EXAMPLE_BYTES = 2 * 2**30
EXAMPLE_EVALUATIONS = 5_000
CHANNELS = 20_000
RANKS = 65_536
NESTING = 64
CONFIG_BYTES = 8 * 2**20
CONFIG_NODES = 200_000
