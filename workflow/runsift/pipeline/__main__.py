"""`python -m runsift.pipeline RESULTS RECEIPT ATTEMPT [STATUS]`: one job, in a process of its own.

Starting and ending is a third of a usual job's time, so the process is set up for a short life.
"""

import gc
import os
import sys

os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
# polars' allocator would hold on to what one stage has freed while the next one fills up.
os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:100,muzzy_decay_ms:0")
gc.set_threshold(200_000)

from runsift.pipeline.execute import execute  # noqa: E402

status = execute(*sys.argv[1:])
# Spares the collector a last walk through every imported module.
gc.freeze()
sys.exit(status)
