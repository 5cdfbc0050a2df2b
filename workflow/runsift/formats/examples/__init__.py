"""Telling per-example files, and what their paths and columns mean. Imports no polars or numpy."""
