"""Curves from the numbers that a trainer prints. Only `reader` and what it uses need polars and numpy."""
