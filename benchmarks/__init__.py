"""Seeded workloads, with runsift and its peers side by side: `python -m benchmarks --help`."""
