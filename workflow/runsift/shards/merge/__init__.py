"""Deciding which lines count. Pure functions of what was read; nothing here touches a file.

A pass is merged by its samples' `identity` where there is one, and else by the `samplers` that its
`twins` allow. `passes` picks one of several `spans`, `survey` sums up an evaluation, `profile` pools the
surveys of a data set, `plan` decides in that light, and `rows` labels each line.
"""
