"""Per-example files, which are merged by their ids.

`tables` and `harness` read a file into parts, `merge` joins an evaluation's, and `stage` decides what is due.
"""
