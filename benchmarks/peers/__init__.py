"""What users would run instead of runsift. Each is a script: `python -m ... LOGS RESULTS`."""
