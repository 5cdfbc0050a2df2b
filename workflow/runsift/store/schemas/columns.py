"""Column types and keys that the tables share."""

import polars as pl

Columns = dict[str, pl.DataType]

TEXT, INT, FLOAT, BOOL = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean()

EVALUATION: Columns = {"run": TEXT, "split": TEXT, "dataset": TEXT, "step": INT}
CHANNEL: Columns = {**EVALUATION, "metric": TEXT, "channel": TEXT, "channel_index": INT}
