# runsift: logs -> store -> tables -> reports, alerts and central tracking.

import gc
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# Spares the collector its walks through all that Snakemake has imported, from here to the exit.
gc.freeze()

# In a checkout the package lies beside the rules. An installed one is on the path already.
HERE = Path(str(workflow.current_basedir))
if (HERE / "workflow" / "runsift").is_dir():
    sys.path.insert(0, str(HERE / "workflow"))

from runsift.pipeline.build import Build


configfile: str(HERE / "config" / "config.yaml")


build = Build(workflow, config)


include: "workflow/rules/common.smk"
include: "workflow/rules/store.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/outlets.smk"
include: "workflow/rules/targets.smk"


rule all:
    """Tables, reports and, where they are configured, alerts."""
    default_target: True
    input:
        build.everything,


rule tables:
    """All the Parquet, and no report."""
    input:
        build.tables,


rule alerts:
    """Tables and alerts, and no report."""
    input:
        build.alerts,


rule publish:
    """Tables, and their copy in W&B and MLflow."""
    input:
        build.publications,


onsuccess:
    build.finish()


onerror:
    build.finish()
