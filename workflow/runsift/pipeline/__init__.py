"""Planning a build in Snakemake's main process, and showing its progress."""

# Set by `runsift run` for its Snakemake: its own process id, and where relative paths start.
PARENT_VARIABLE = "RUNSIFT_PARENT"
BASE_VARIABLE = "RUNSIFT_BASE"
