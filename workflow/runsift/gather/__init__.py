"""Putting the runs together: their parts of the tables, and which run resumed which."""
