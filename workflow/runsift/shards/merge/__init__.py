"""Deciding which lines count. Pure functions of what was read; nothing here touches a file.

`survey` sums up one evaluation, `profile` pools the surveys of a data set, and `plan` judges each line
of an evaluation in that light.
"""
